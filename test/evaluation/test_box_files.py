import os
import stat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sftrack_ros.core.outputs import replacing
from sftrack_ros.core.track import State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.files import read_labels, read_tracks, track_writer, write_labels

LABELS = [[0.5, 1.5, -2, 30, 40], [1.25, 0, 0, 0, 0]]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "boxes.csv").write_bytes(text.encode())
        return tmp_path / "boxes.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y,w,h\n0.5,1.5,-2,30,40\n1.25,0,0,0,0\n",
        "0.5 1.5 -2 30 40\n1.25 0 0 0 0",
        "\ufeffFlight 3\r\n\r\nT;X;Y;W;H\r\n0,5;1,5;-2;30;40\r\n;;;;\r\n1,25;0;0;0;0\r\n",
        "Height (px),width_px,note,Y,X,Time [ms]\n40,30,fine,-2,1.5,500\n0,0,,0,0,1250\n",
        "0.5,1.5,-2,30,40\n1.25\t0\t0\t0\t0\n1.25\t0\t0\t0\t0\n",
        "0.5, 1.5, -2, 30, 40\n1.25 0 0 0 0\n1.25 0 0 0 0\n",
        "Flight 3\n1.25,,,,\n\n0.5,1.5,-2,30,40\n",
        "t,id,x,y,w,h,state\n0.5,1,9,9,9,9,tracking\n0.5,1,1.5,-2,30,40,still\n1.25,1,5,5,30,40,lost\n",
        "t,x,y,w,h\n1.25,,,,\n0.5,1.5,-2,30,40\n",
        "t,x,y,w,h\n0.5,1.5,-2,30,40\n0.5,1.5,-2,30,40\n1.25,NaN,NaN,NaN,NaN\n",
    ],
)
def test_labels_as_people_save_them(saved, text):
    assert read_labels(saved(text)).tolist() == LABELS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "t,x,y,w,h"),
        ("t,x,y,w,h\n", "no labels"),
        ("0.25,7\n\n0.5,1,2,3,4\n", "line 1: a part of the box"),
        ("frame,x,y,w,h\n0,1,2,3,4\n", "t is missing"),
        ("t,x1,y1,x2,y2\n0,1,2,3,4\n", "x is missing"),
        ("t,x,y,w,h\n0,1,2,3,4\n1,1,2,-3,4\n", "line 3: not a box"),
        ("t,x,y,w,h\n0,1,2,3,4\n1,1,2,3\n", "line 3: a part of the box"),
        ("t,x,y,w,h\n0,1,2,3,4\n0,5,2,3,4\n", "line 3: a second box"),
        ("t,x,y,w,h\n0,1,2,3,4\nnan,1,2,3,4\n", "line 3: t is missing"),
        ("t,x,y,w,h\n0,1,2,3,4\n1,1,two,3,4\n", "line 3: 'two' is not a number"),
    ],
)
def test_bad_labels_name_the_cause(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(saved(text))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.lists(st.sampled_from(["0", "1.5", "-3", "1e400", "nan", "", "7", "x", '"', "lost"]), max_size=7)))
def test_any_rows_give_finite_boxes_or_an_input_error(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "any_rows.csv"
    path.write_text("\n".join(["t,x,y,w,h,state", *map(",".join, rows)]))
    for read in read_labels, lambda path: [track.box for track in read_tracks(path)]:
        try:
            assert np.isfinite(read(path)).all()
        except InputError as error:
            assert str(path) in str(error)


def test_labels_and_tracks_come_back_as_written(tmp_path):
    write_labels(tmp_path / "labels.csv", np.array(LABELS))
    assert read_labels(tmp_path / "labels.csv").tolist() == LABELS
    tracks = [Track(290_000 + state, 3, (1.25, -2, 30, 40), (5, -6), 0.5, state) for state in State]
    with track_writer(tmp_path / "boxes.csv") as write:
        write(tracks)
    assert (tmp_path / "boxes.csv").read_text().splitlines()[:3:2] == [
        "t,id,x,y,w,h,vx,vy,score,state",
        "0.290001,3,1.25,-2.00,30.00,40.00,5.0,-6.0,0.500,tracking",
    ]
    assert [(t.t, t.box, t.state) for t in read_tracks(tmp_path / "boxes.csv")] == [
        (t.t, t.box, t.state) for t in tracks
    ]


def test_another_trackers_empty_box_is_lost(saved):
    tracks = read_tracks(saved("t,x,y,w,h\n0,1,2,3,4\n1,0,0,0,0\n2,nan,nan,nan,nan\n"))
    assert [track.state for track in tracks] == [State.TRACKING, State.LOST, State.LOST]


def test_an_interrupted_write_keeps_the_earlier_file(saved):
    path = saved("earlier")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]


def test_a_replaced_file_keeps_its_links_and_permissions(saved):
    path = saved("earlier")
    path.chmod(0o600)
    link = path.with_name("link.csv")
    link.symlink_to(path)
    with replacing(link) as draft:
        draft.write_text("later")
    assert (link.is_symlink(), path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (True, "later", 0o600)


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with replacing(tmp_path / "pipe") as draft:
        assert draft.is_fifo()
