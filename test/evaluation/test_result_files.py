import tarfile
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.result_files import score_paths
from sftrack_ros.events.array import make_events
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.recordings.writer import write_raw

REPOSITORY = Path(__file__).resolve().parents[2]
HERE, FAR = (10, 10, 20, 20), (200, 200, 20, 20)
PERFECT = 100 * 20 / 21


def save(path, rows, header=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%g", delimiter=",", header=header, comments="")
    return path


@pytest.mark.parametrize(
    ("boxes", "truth", "absent", "hits"),
    [
        pytest.param([FAR, HERE], [HERE, HERE], [0, 0], (2, 2), id="the first box is replaced by the truth"),
        pytest.param([HERE, HERE, (np.nan,) * 4, (5, 5, 0, 5)], [HERE] * 4, [0] * 4, (4, 4), id="bad boxes repeat"),
        pytest.param([HERE, HERE], [HERE, HERE], [0, 1], (1, 1), id="an absent frame is a miss"),
        pytest.param([HERE, FAR], [HERE, (0, 10, 20, 20)], [0, 0], (1, 2), id="an edge box is a hit for precision"),
        pytest.param([HERE, HERE, FAR], [HERE, HERE], [0, 0], (2, 2), id="surplus boxes are cut"),
    ],
)
def test_the_toolkits_quirks(tmp_path, boxes, truth, absent, hits):
    save(tmp_path / "absent/a.txt", absent)
    score = score_paths(save(tmp_path / "a.txt", boxes), save(tmp_path / "gt_rect/a.txt", truth))[0].score
    assert (score.sr, score.pr) == pytest.approx((PERFECT * hits[0] / len(truth), 100 * hits[1] / len(truth)))


@pytest.mark.parametrize(
    ("truth", "absence", "flags"),
    [("gt_rect/a.txt", "absent/a.txt", [0, 1, 0, 0]), ("a/groundtruth.txt", "a/absent.txt", [1, 0, 1, 1])],
)
def test_each_layout_marks_absence_its_own_way(tmp_path, truth, absence, flags):
    save(tmp_path / "labels" / truth, [HERE] * 4)
    save(tmp_path / "labels" / absence, flags)
    save(tmp_path / "ours_tracking_result/a.txt", [HERE] * 4)
    save(tmp_path / "ours_tracking_result/a_time.txt", [0.01] * 4)
    (summary,) = score_paths(tmp_path / "ours_tracking_result", tmp_path / "labels")
    assert (summary.tracker, summary.score.pr) == ("ours", 75)
    assert "toolkit" in summary.rule


def test_the_toolkit_leaves_out_an_all_zero_curve_and_the_timed_rule_does_not(tmp_path):
    for name, box in ("a", HERE), ("b", (0, 0, 20, 20)):
        save(tmp_path / f"frames/{name}.txt", [box] * 2)
        save(tmp_path / f"labels/{name}.csv", [(0, *HERE), (1, *HERE)])
        save(tmp_path / f"boxes/{name}.csv", [(0, *HERE), (1, *(HERE if name == "a" else FAR))])
    assert score_paths(tmp_path / "frames", tmp_path / "frames")[0].score.sr == pytest.approx(PERFECT)
    assert score_paths(tmp_path / "boxes", tmp_path / "labels")[0].score.sr == pytest.approx(PERFECT / 2)


@pytest.mark.parametrize(
    ("results", "labels", "cause"),
    [
        ([HERE] * 2, [HERE] * 3, "2 boxes for the 3 frames"),
        ([HERE] * 2, [(0, *HERE), (1, *HERE)], "one box a frame"),
        ([(5, *HERE), (6, *HERE)], [(0, *HERE), (1, *HERE)], "from 5 to 6 s"),
        ([(0, *HERE), (2, *HERE)], [(ms, *HERE) for ms in (0, 1000, 2000)], "from 0 to 2000 s"),
        ([(ms, *HERE) for ms in (0, 1000, 2000)], [(0, *HERE), (1, *HERE), (2, *HERE)], "from 0 to 2000 s"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, results, labels, cause):
    with pytest.raises(InputError, match=cause):
        score_paths(save(tmp_path / "results.txt", results), save(tmp_path / "labels.txt", labels))


def test_a_missing_result_does_not_raise_the_mean(tmp_path):
    for name in "labels/a.txt", "labels/b.txt", "results/a.txt":
        save(tmp_path / name, [HERE] * 2)
    with pytest.raises(InputError, match="no result for b"):
        score_paths(tmp_path / "results", tmp_path / "labels")


def test_the_published_fe108_results(shared, tmp_path):
    with tarfile.open(shared / "fe108/fe108.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    summaries = {s.tracker: s for s in score_paths(tmp_path / "fe108/results", tmp_path / "fe108/annos/gt_rect")}
    published = {"ostrack": (54.59, 87.11, 58.23), "hit": (55.91, 88.54, 58.34), "sdtrack_base": (59.92, 91.55, 65.52)}
    for tracker, figures in published.items():
        score = summaries[tracker].score
        assert (score.sr, score.pr, score.npr) == pytest.approx(figures, abs=0.01)


def record(folder, first_event_us, node_clock_us, *, with_events, loops=1):
    """A bag in which the node moves its box from HERE to FAR at exactly 0.05 s, and labels that say so."""
    types = get_typestore(Stores.ROS2_JAZZY)
    packet_type, track_type = "event_camera_msgs/msg/EventPacket", "sftrack/msg/Track"
    types.register(get_types_from_msg((REPOSITORY / "msg/Track.msg").read_text(), track_type))
    types.register(get_types_from_msg(next(REPOSITORY.glob("scripts/**/EventPacket.msg")).read_text(), packet_type))
    header = types.types["std_msgs/msg/Header"](types.types["builtin_interfaces/msg/Time"](0, 0), "camera")
    encoder = Evt3Encoder()
    with Writer(folder / "run", version=8) as bag:
        packets = bag.add_connection("/events", packet_type, typestore=types)
        tracks = bag.add_connection("/sftrack/track", track_type, typestore=types)
        for index, ms in enumerate(list(range(100)) * loops):
            if with_events:
                payload = np.frombuffer(encoder.encode(make_events([first_event_us + 1000 * ms], 1, 1, 1)), np.uint8)
                packet = types.types[packet_type](header, 480, 640, index, 0, "evt3", False, payload)
                bag.write(packets, index * 10**6, types.serialize_cdr(packet, packet_type))
            box = HERE if ms < 50 and index < 100 else FAR
            track = types.types[track_type](header, node_clock_us + 1000 * ms, 1, 1, 0.9, *box, 0, 0)
            bag.write(tracks, index * 10**6 + 1, types.serialize_cdr(track, track_type))
    return folder / "run", save(folder / "flight.csv", [(0, *HERE), (0.04999, *HERE), (0.05, *FAR), (0.099, *FAR)])


@pytest.mark.parametrize("wraps", [0, 3])
def test_a_recorded_bag_is_timed_by_its_events(tmp_path, wraps):
    bag, labels = record(tmp_path, 700_000, 700_000 + wraps * 2**24, with_events=True)
    assert score_paths(bag, labels)[0].score.sr == pytest.approx(PERFECT)


def test_a_bag_without_events_is_timed_by_the_recording_beside_the_labels(tmp_path):
    bag, labels = record(tmp_path, 700_000, 700_000, with_events=False)
    with pytest.raises(InputError, match="record the events topic too"):
        score_paths(bag, labels)
    write_raw(tmp_path / "flight.raw", 640, 480, [make_events([700_000, 800_000], 1, 1, 1)])
    assert score_paths(bag, labels)[0].score.sr == pytest.approx(PERFECT)


def test_a_bag_from_a_looping_player_is_scored_on_its_first_pass(tmp_path, caplog):
    bag, labels = record(tmp_path, 0, 0, with_events=False, loops=2)
    assert score_paths(bag, labels)[0].score.sr == pytest.approx(PERFECT)
    assert "restarts after 0.099 s" in caplog.text
