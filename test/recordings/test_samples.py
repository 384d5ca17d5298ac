"""Real recordings of every format, against figures that other decoders gave."""

import csv

import numpy as np
import pytest

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.files import read_labels
from sftrack_ros.recordings.recording import open_recording

FIGURES = ("width", "height", "events", "on_events", "sum_x", "sum_y", "first_t_us", "last_t_us")
CLIPS = {
    "tags": (346, 260, 571266, 211043, 118469679, 78763572, 1744227144732712, 1744227145732708),
    "cars.aedat4": (346, 260, 78830, 41257, 14861513, 15061593, 1589163147368868, 1589163149728813),
    "spinner.raw": (640, 480, 539481, 367855, 171811022, 110162026, 1317888, 1367888),
}


def figures_of(recording):
    events = np.concatenate(list(recording))
    sums = (int(events[field].sum(dtype=np.int64)) for field in "pxy")
    return (recording.width, recording.height, len(events), *sums, int(events["t"][0]), int(events["t"][-1]))


def test_every_expected_row_is_reproduced(shared, caplog):
    with open(shared / "formats/expected.csv") as file:
        rows = list(csv.DictReader(file))
    recordings = {row["file"]: open_recording(shared / "formats" / row["file"]) for row in rows}
    found = {name: figures_of(recording) for name, recording in recordings.items()}
    assert found == {row["file"]: tuple(int(row[name]) for name in FIGURES) for row in rows}
    assert all(recordings[row["file"]].topic == row["topic"] for row in rows if row["topic"])
    assert len(rows) >= 15
    assert caplog.messages == []


@pytest.mark.parametrize("name", CLIPS)
def test_clip_figures(shared, name):
    assert figures_of(open_recording(shared / "clips" / name)) == CLIPS[name]


@pytest.mark.parametrize(
    ("name", "size", "count", "first_us", "seconds"),
    [("bat.raw", (1280, 720), 311809, 611991, 2.005), ("eye.h5", (640, 480), 510944, 0, 8.740)],
)
def test_other_clips(shared, name, size, count, first_us, seconds):
    width, height, events, *_, first, last = figures_of(open_recording(shared / "clips" / name))
    assert ((width, height), events, first) == (size, count, first_us)
    assert (last - first) / 1e6 == pytest.approx(seconds, abs=1e-3)


def test_every_faulty_file_reads_as_the_clean_one(shared):
    folder = shared / "faults"
    clean = set(np.concatenate(list(open_recording(folder / "clean.csv"))).tolist())
    others = {"README.md", "labels.csv", "mixed-separators.csv", "milliseconds.csv"}
    for path in (path for path in folder.iterdir() if path.name not in others):
        recording = open_recording(path)
        events = np.concatenate(list(recording))
        assert (np.diff(events["t"]) >= 0).all() and (recording.width, recording.height) == (346, 260)
        events["t"] -= events["t"][0]
        assert len(events) == 3429 and len(clean - set(events.tolist())) == (path.name == "one-late-stamp.csv"), path
    with pytest.raises(InputError, match="--time-unit"):
        open_recording(folder / "milliseconds.csv")
    assert figures_of(open_recording(folder / "milliseconds.csv", time_unit="ms"))[-2:] == (0, 599_000)
    assert read_labels(folder / "mixed-separators.csv").tolist() == read_labels(folder / "labels.csv").tolist()


def test_the_drones_open(shared):
    paths = list(shared.glob("drones/*.npz"))
    for path in paths:
        own = np.load(path)["ev"]
        expected = (346, 260, len(own), *(own[field].sum() for field in "pxy"), 0, round(1000 * own["t"][-1]))
        assert figures_of(open_recording(path)) == expected
    assert len(paths) == 13


def test_one_file_of_a_bag_reads_like_its_folder(shared):
    for folder, pattern in (("clips/tags", "*.mcap"), ("formats/evt3_vga", "*.db3"), ("formats/mono", "*.yaml")):
        part = next((shared / folder).glob(pattern))
        assert figures_of(open_recording(part)) == figures_of(open_recording(shared / folder))
