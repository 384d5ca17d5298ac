"""Every format, on files written here."""

import re
import subprocess
import sys
import tracemalloc

import fuzz
import h5py
import numpy as np
import pytest
import samples
import scipy.io

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, make_events
from sftrack_ros.events.codecs import make_decoder
from sftrack_ros.recordings.recording import is_recording, open_recording

EVENTS = samples.random_events()
ARRAYS = (".h5", ".npy", ".npz", ".mat")
SIZELESS = (*ARRAYS, ".csv", ".txt")


def read(path, **options):
    return np.concatenate(list(open_recording(path, **options))).tolist()


def biggest_file(path):
    return max(path.iterdir(), key=lambda part: part.stat().st_size) if path.is_dir() else path


@pytest.mark.parametrize("name", samples.WRITERS)
def test_what_was_written_is_read(tmp_path, name, caplog):
    samples.WRITERS[name](tmp_path / name, EVENTS)
    recording = open_recording(str(tmp_path / name))
    assert (recording.width, recording.height, recording.progress) == (*samples.SIZE, 0)
    for _ in range(2):
        chunks = list(recording)
        assert all(len(chunk) and chunk.dtype == EVENT for chunk in chunks)
        assert np.concatenate(chunks).tolist() == EVENTS.tolist()
    assert recording.progress == 1
    assert is_recording(tmp_path / name)
    assert ["assuming 346x260" in message for message in caplog.messages] == [True] * name.endswith(SIZELESS)


@pytest.mark.parametrize("name", [name for name in samples.WRITERS if not name.endswith(ARRAYS) and "bz2" not in name])
def test_a_file_cut_short_gives_its_start(tmp_path, name, caplog):
    events = samples.random_events(80_000, span_us=2_000_000)
    samples.WRITERS[name](tmp_path / name, events)
    file = biggest_file(tmp_path / name)
    data = file.read_bytes()
    cut = len(data) * 3 // 4
    file.write_bytes(data[: data.index(b"\n", cut) + 3 if name.endswith(SIZELESS) else cut])
    found = read(tmp_path / name, size=samples.SIZE)
    assert 0.25 * len(events) < len(found) < len(events)
    assert found == events[: len(found)].tolist()
    assert "cut short" in caplog.text or name.endswith((".raw", ".dat", ".es", "v2.aedat"))  # these can end at any word


@pytest.mark.parametrize(
    ("name", "wrap_us"),
    [("evt3.raw", 2**24), ("evt2.raw", 2**34), ("cd.dat", 2**32), ("v2.aedat", 2**31), ("v2.aedat", 2**32)]
    + [("v3.aedat", 2**31), ("mcap_libcaer", 2**31), ("seconds.txt", 1_700_000_000 * 10**6)],
)
def test_time_runs_on_over_the_wrap(tmp_path, name, wrap_us):
    events = samples.random_events(start_us=wrap_us - 45_000)
    samples.WRITERS[name](tmp_path / name, events)
    assert read(tmp_path / name) == events.tolist()


@pytest.mark.parametrize("name", ["evt3.raw", "lz4.aedat4", "3et_plus.h5", "eventvot.csv", "mcap_libcaer", "sqlite3"])
def test_memory_does_not_grow_with_length(tmp_path, name):
    peaks = []
    for count in (1000, 300_000, 900_000):
        path = tmp_path / f"{count}{name}"
        samples.WRITERS[name](path, samples.random_events(count, span_us=max(count, 100_000)))
        tracemalloc.start()
        assert sum(map(len, open_recording(path))) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize(
    ("header", "size"),
    [
        ("% evt 3.0\n% system_ID 40\n", (640, 480)),
        ("% system_ID 49\n", (1280, 720)),
        ("% format EVT3;height=320;width=320\r\n% system_ID 49\r\n% end\r\n", (320, 320)),
        ("% evt 3.0\n% geometry 100x50\n% note café\n", (100, 50)),
        ("% evt 3.0\n", (128, 128)),
    ],
)
def test_raw_headers(tmp_path, header, size):
    data = np.array([0x2025, 0x8001, 0x6002, 0x000A, 0x2803], "<u2").tobytes()  # opens like a line of the header
    (tmp_path / "a.raw").write_bytes(header.encode() + data)
    recording = open_recording(tmp_path / "a.raw")
    assert ((recording.width, recording.height), read(tmp_path / "a.raw")) == (size, [(4098, 3, 10, 1)])


def test_a_given_size_wins_and_what_it_loses_is_said(tmp_path, caplog):
    samples.write_dat(tmp_path / "a.dat", EVENTS)
    inside = EVENTS[EVENTS["x"] < 100]
    assert read(tmp_path / "a.dat", size=(100, 260)) == inside.tolist()
    assert "states a 346x260 sensor" in caplog.text
    assert f"left out {len(EVENTS) - len(inside):,} events" in caplog.text


@pytest.mark.parametrize(
    ("corner", "size"), [((127, 127), (128, 128)), ((400, 400), (640, 480)), ((1999, 5), (2000, 6))]
)
def test_the_smallest_common_sensor_is_assumed(tmp_path, corner, size):
    samples.write_csv(tmp_path / "a.csv", make_events([5], *corner, 1))
    recording = open_recording(tmp_path / "a.csv")
    assert (recording.width, recording.height) == size


def test_dvs128_and_atis_addresses(tmp_path):
    (tmp_path / "a.aedat").write_bytes(b"#!AER-DAT2.0\r\n" + bytes.fromhex("00000206 00000009 00008000 0000000a"))
    (tmp_path / "b.aedat").write_bytes(b"#!AER-DAT1.0\r\n" + bytes.fromhex("0207 00000009"))
    (tmp_path / "c.es").write_bytes(b"Event Stream" + bytes.fromhex("020000 02 3001 f000 fe 0503000400 0a01000200"))
    found = [read(tmp_path / name) for name in ("a.aedat", "b.aedat", "c.es")]
    assert found == [[(9, 124, 125, 1)], [(9, 124, 125, 0)], [(129, 1, 237, 1)]]


@pytest.mark.parametrize("name", ["evt2.raw", "evt3.raw", "evt4.raw"])
def test_a_raw_file_without_its_header_is_told_by_its_words(tmp_path, name):
    samples.WRITERS[name](tmp_path / name, EVENTS)
    data = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[re.match(rb"(% [ -~]*\n)*", data).end() :])
    assert read(tmp_path / name) == EVENTS.tolist()


def test_an_evt4_mask_may_come_in_the_next_payload():
    decoder = make_decoder("evt4", 640, 480)
    parts = [0xE000_0001, 0xD080_0000 | 32 << 11 | 5], [0xE000_0001, 0xA0C0_0806]
    found = [decoder.decode(np.array(part, "<u4").tobytes()).tolist() for part in parts]
    assert found == [[], [*((66, x, 5, 1) for x in (32, 61, 62, 63)), (67, 1, 6, 0)]]


@pytest.mark.parametrize(("chip", "second"), [("Tmpdiff128StereoPair", 1 << 15), ("MultiDAVIS346BCameraChip", 1)])
def test_a_stereo_aedat2_file_gives_each_camera(tmp_path, chip, second):
    events = samples.random_events(size=(128, 128))
    t, x, y, p = samples.columns(events)
    pixels = (259 - y) << 22 | (345 - x) << 12 | p << 11 if second == 1 else (127 - y) << 8 | (127 - x) << 1 | 1 - p
    records = np.stack([pixels | second * (np.arange(len(t)) % 2), t], 1).astype(">u4")
    (tmp_path / "a.aedat").write_bytes(f"#!AER-DAT2.0\r\n# AEChip: {chip}\r\n".encode() + records.tobytes())
    with pytest.raises(InputError, match="--topic: 0, 1$"):
        open_recording(tmp_path / "a.aedat")
    assert [read(tmp_path / "a.aedat", topic=topic) for topic in "01"] == [events[n::2].tolist() for n in (0, 1)]


def test_a_matlab_file_that_crashes_its_parser_is_an_error(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"t": np.zeros(9)})
    data = (tmp_path / "a.mat").read_bytes()
    (tmp_path / "a.mat").write_bytes(data[:176] + b"\xff\x7f" + data[178:])  # the type of its numbers
    done = subprocess.run([sys.executable, "-m", "sftrack_ros", "info", tmp_path / "a.mat"], capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1) and b"as MATLAB" in done.stderr


def test_a_pickle_is_never_run(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"t": 1}]))
    with pytest.raises(InputError, match="Python objects"):
        open_recording(tmp_path / "a.npy")


def test_dat_of_version_1(tmp_path):
    (tmp_path / "a.dat").write_bytes(b"% Version 1\n\0\x08" + np.array([9, 1 << 17 | 200 << 9 | 300], "<u4").tobytes())
    assert read(tmp_path / "a.dat") == [(9, 300, 200, 1)]


def test_hdf5_rows_that_were_never_written_are_left_out(tmp_path, caplog):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("events", (10**12,), EVENT, chunks=(1000,))[:3000] = EVENTS
    assert read(tmp_path / "a.h5") == EVENTS.tolist()
    assert "only its first 3,000 events" in caplog.text


def test_a_stereo_file_asks_which_camera(tmp_path):
    samples.write_aedat4(tmp_path / "a.aedat4", EVENTS, cameras=2)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        rows = np.stack([EVENTS["x"], EVENTS["y"], EVENTS["t"] / 1e6 + 1.5e9, EVENTS["p"] * 2.0 - 1], 1)
        file["davis/left/events"], file["davis/right/events"], file["davis/left/pose"] = rows, rows[:9], rows
    with pytest.raises(InputError, match="--topic: 0, 1$"):
        open_recording(tmp_path / "a.aedat4")
    with pytest.raises(InputError, match="--topic: /davis/left/events, /davis/right/events$"):
        open_recording(tmp_path / "a.h5")
    assert read(tmp_path / "a.aedat4", topic="0") == EVENTS.tolist()
    assert read(tmp_path / "a.h5", topic="davis/left/events") == [(t + 15 * 10**14, *r) for t, *r in EVENTS.tolist()]


def test_blosc_is_read_with_its_plugin(tmp_path):
    samples.write_dsec(tmp_path / "a.h5", EVENTS, **pytest.importorskip("hdf5plugin").Blosc("zstd"))
    assert read(tmp_path / "a.h5") == EVENTS.tolist()


@pytest.mark.parametrize(("code", "cure"), [(0x8ECF, r"\.raw file"), (32999, "pip install hdf5plugin")])
def test_a_missing_hdf5_filter_names_the_cure(tmp_path, code, cure):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("CD/events", data=EVENTS, compression=code, allow_unknown_filter=True)
    with pytest.raises(InputError, match=cure):
        open_recording(tmp_path / "a.h5")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.raw", None, "No such file"),
        ("empty.raw", b"", "is empty"),
        ("picture.png", b"\x89PNG\0\0", "no format that sftrack reads"),
        ("pointer.h5", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.raw", b"% format HISTO3D\n% end\n", "'histo3d'"),
        ("a.raw", b"\1\2\3\4", "names no encoding"),
        ("a.raw", b"% evt 3.0\n% geometry 640x480\n", "no readable events"),
        ("a.raw", b"% evt 3.0\n% geometry 99999x480\n", "1 to 4096"),
        ("a.dat", b"% Version 2\n\x0e\x08", "no pixel events"),
        ("a.es", b"Event Stream\2\0\0\4\1\1\1\1", "type 4"),
        ("a.aedat4", b"#!AER-DAT4.0\r\n\xff\xff", "header is damaged"),
        ("a.h5", b"\x89HDF\r\n\x1a\n", "as HDF5"),
        ("a.npy", b"\x93NUMPY\1", "as NumPy"),
        ("a.mat", b"MATLAB 5.0", "as MATLAB"),
        ("a.mcap", b"text", "not an MCAP"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        read(tmp_path / name)
    assert name in str(caught.value) and "\n" not in str(caught.value)


def test_a_short_seeded_fuzz_finds_nothing():
    assert fuzz.run(seconds=120, rounds=6) == []


def test_importing_loads_no_reader():
    heavy = {"numba", "h5py", "zstandard", "sqlite3"}
    code = f"import sys, sftrack_ros.recordings.recording; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
