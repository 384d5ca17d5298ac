"""One recording, saved with any unit, coding and order, and with a few wild events."""

import h5py
import numpy as np
import pytest
import samples
import scipy.io

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import make_events
from sftrack_ros.recordings import order
from sftrack_ros.recordings.recording import open_recording

SCALES = {"s": 1e-6, "ms": 1e-3, "us": 1, "ns": 1000}
CODINGS = [(0, 1), (-1, 1), (1, 2), (0, 255), (255, 1), (-1, 0)]
CAMERA_FILES = ["cd.dat", "v2.aedat", "lz4.aedat4", "evt2.raw"]
TABLES = ["txyp.csv", "3et_plus.h5", "fields.npy"]


def read(path, **options):
    return np.concatenate(list(open_recording(path, **options)))


def canonical(events):
    """Events at one time have no order, and the clock's origin is arbitrary."""
    assert (np.diff(events["t"]) >= 0).all()
    events = events.copy()
    events["t"] -= events["t"][0]
    return sorted(events.tolist())


def shuffle(events, how, rng):
    count = len(events)
    keys = {
        "time": events["t"],
        "pixel": events["y"].astype(int) * 1000 + events["x"],
        "polarity": events["p"],
        "reversed": -events["t"],
        "random": rng.random(count),
        "jitter": np.arange(count) + rng.uniform(0, 20, count),
        "parts": rng.permutation(5)[np.arange(count) * 5 // count],
    }
    return events[np.argsort(keys[how], kind="stable")]


def save(path, columns, is_named):
    table = np.column_stack(list(columns.values()))
    records = np.rec.fromarrays(list(columns.values()), names=list(columns))
    if path.suffix == ".csv":
        path.write_text((",".join(columns) + "\n") * is_named + "".join(f"{str(r)[1:-1]}\n" for r in records.tolist()))
    elif path.suffix == ".npy":
        np.save(path, records if is_named else table)
    elif path.suffix == ".npz":
        np.savez(path, **(columns if is_named else {"arr_0": table}))
    elif path.suffix == ".mat":
        scipy.io.savemat(path, {"data": columns if is_named else table})
    else:
        with h5py.File(path, "w") as file:
            file.update(columns if is_named else {"events": table})


@pytest.mark.parametrize("seed", range(150))
def test_any_way_of_saving_gives_the_same_events_or_asks_for_the_unit(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def any_of(*choices):
        return choices[rng.integers(len(choices))]

    count, rate = any_of(3000, 3000, 40_000), any_of(3000, 20_000)
    events = samples.random_events(count, seed, any_of(0, 5_000_000), 10**6 * count // rate)
    rows = shuffle(events, any_of("time", "time", "pixel", "polarity", "reversed", "random", "jitter", "parts"), rng)
    if any_of(False, True):
        wild = make_events([10**8, 3 * 10**9, rows["t"][0]], [5, 6, 900], [7, 8, 9], 1)
        rows = np.insert(rows, [any_of(0, count, rng.integers(count)) for _ in wild], wild)
    unit, is_named, tells_unit = any_of(*SCALES), any_of(False, True), any_of(False, True)
    t = rows["t"] * SCALES[unit]
    if unit == "us" and (wrap := any_of(None, np.int32, np.uint32)):
        t = (t - int(np.median(t)) + np.iinfo(wrap).max).astype(wrap).astype(np.int64)
    fields = {"t": t, "x": rows["x"], "y": rows["y"], "p": np.array(any_of(*CODINGS))[rows["p"]]}
    names = {"t": f"t_{unit}" if tells_unit else "t"}
    path = tmp_path / f"a.{any_of('csv', 'npy', 'npz', 'mat', 'h5')}"
    save(path, {names.get(field, field): fields[field] for field in any_of("txyp", "xypt", "xytp")}, is_named)
    try:
        recording = open_recording(path)
    except InputError as error:
        assert "--time-unit" in str(error) and unit in ("ms", "ns") and not (is_named and tells_unit)
        recording = open_recording(path, time_unit=unit)
    assert (recording.width, recording.height) == samples.SIZE
    assert canonical(np.concatenate(list(recording))) == canonical(events)


@pytest.mark.parametrize("name", CAMERA_FILES + TABLES)
@pytest.mark.parametrize("count", [3000, 70_000])
def test_wild_stamps_anywhere_decide_nothing(tmp_path, name, count):
    events = samples.random_events(count, start_us=50_000_000, span_us=600_000)
    middle = count // 2
    for places, offsets_us in (
        ([0, 0, 0], [40_600_000, 40_600_100, 40_600_200]),
        ([0, 0, count], [-49_000_000, -48_000_000, 1_100_000]),
        ([1, middle, middle + 70, count - 1], [700_000, -100_000, 3_000_000_000, -50_000_000]),
    ):
        wild = make_events(np.add(offsets_us, 50_000_000), 1, 2, 1)
        samples.WRITERS[name](tmp_path / name, np.insert(events, places, wild))
        assert read(tmp_path / name).tolist() == events.tolist()


@pytest.mark.parametrize("name", CAMERA_FILES[:2] + TABLES)
@pytest.mark.parametrize("how", ["pixel", "random", "jitter", "reversed"])
def test_rows_out_of_order_are_sorted_in_any_format(tmp_path, name, how):
    events = samples.random_events(70_000, span_us=2_000_000)
    samples.WRITERS[name](tmp_path / name, shuffle(events, how, np.random.default_rng(0)))
    assert canonical(read(tmp_path / name)) == canonical(events)


@pytest.mark.parametrize("name", CAMERA_FILES)
def test_a_cameras_clock_that_begins_again_runs_on(tmp_path, name):
    events = samples.random_events(30_000, span_us=600_000)
    samples.WRITERS[name](tmp_path / name, np.concatenate([events, events]))
    assert read(tmp_path / name)["t"].tolist() == [*events["t"], *(events["t"] + np.ptp(events["t"]) + 1)]


def test_a_true_pause_loses_nothing(tmp_path):
    events = samples.random_events(30_000, span_us=600_000)
    for start in 100, 15_000, 29_900:
        events["t"][start:] += 2_000_000
    np.save(tmp_path / "a.npy", events)
    assert read(tmp_path / "a.npy").tolist() == events.tolist()


def test_disorder_beyond_the_limits_is_refused(tmp_path, monkeypatch):
    events = samples.random_events(200_000, span_us=2_000_000)
    np.save(tmp_path / "reversed.npy", events[::-1])
    events["t"][180_000:181_000] = events["t"][:1000]
    np.save(tmp_path / "unforeseen.npy", events)
    monkeypatch.setattr(order, "MAX_SORTED", 100_000)
    for name, cause in ("reversed.npy", "sorts up to 100,000"), ("unforeseen.npy", "sort its rows"):
        with pytest.raises(InputError, match=cause):
            read(tmp_path / name)


@pytest.mark.parametrize("place", [5, 100_000])
def test_a_third_polarity_is_an_error_wherever_it_is(tmp_path, place):
    events = samples.random_events(150_000)
    events["p"][place] = 2
    np.save(tmp_path / "a.npy", events)
    with pytest.raises(InputError, match="two values.* 0, 1, 2"):
        read(tmp_path / "a.npy")


@pytest.mark.parametrize("unit", SCALES)
def test_times_since_1970_show_their_unit(tmp_path, unit):
    events = samples.random_events(start_us=1_700_000_000_000_000, span_us=2_000_000)
    events["t"] -= events["t"] % 1000
    t = events["t"] / 1e6 if unit == "s" else events["t"] // 1000 * round(1000 * SCALES[unit])
    np.savez(tmp_path / "a.npz", **samples.fields_of(events) | {"t": t})
    assert read(tmp_path / "a.npz").tolist() == events.tolist()


def test_whole_milliseconds_of_a_long_recording_are_not_taken_for_microseconds(tmp_path):
    """As µs this would be 30 ms at a fair rate; but the pixels of an edge cannot fire again so soon."""
    t = np.sort(np.random.default_rng(0).integers(30_000, size=90_000))
    np.save(tmp_path / "a.npy", make_events(t, t // 100, np.arange(len(t)) % 30, t % 2))
    with pytest.raises(InputError, match="--time-unit"):
        open_recording(tmp_path / "a.npy")
    assert read(tmp_path / "a.npy", time_unit="ms")["t"].tolist() == (1000 * t).tolist()


@pytest.mark.parametrize(
    ("unit", "size", "span_us"), [("ms", (128, 128), 30_000_000), ("ns", (640, 480), 20_000)], ids=["slow", "fast"]
)
def test_a_unit_that_the_sensor_makes_doubtful_is_asked_for(tmp_path, unit, size, span_us):
    events = samples.random_events(90_000, span_us=span_us, size=size)
    np.savez(tmp_path / "a.npz", **samples.fields_of(events) | {"t": (events["t"] * SCALES[unit]).astype(int)})
    with pytest.raises(InputError, match="--time-unit"):
        open_recording(tmp_path / "a.npz")
