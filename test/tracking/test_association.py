import labelled
import numpy as np
import pytest

from sftrack_ros import Detection, InputError, State, Tracker
from sftrack_ros.core.rect import Rect


def overlap(track, box):
    return Rect.of(track.box).overlap(Rect.of(box))


def test_twenty_late_and_wavering_detections_of_each_object_give_one_id_each(scene):
    footage, rng = scene("leaving"), np.random.default_rng(0)
    tracker, objects = (
        Tracker(346, 260, auto_select=False, max_targets=8),
        {"ball": footage.boxes, "cat": footage.others[0]},
    )
    tracker.update(footage.events[: footage.ends[40]])
    for frame in range(45, 145, 5):
        tracker.update(footage.events[footage.ends[frame - 5] : footage.ends[frame]])
        detections = [Detection(boxes[frame - 25] + rng.normal(0, 1.5, 4), name) for name, boxes in objects.items()]
        assert tracker.add_detections([*detections, detections[0]], int(footage.times_us[frame - 25])) == [1, 2, 1]
    assert [track.class_id for track in tracker.tracks] == list(objects)
    assert all(overlap(track, objects[track.class_id][frame]) > 0.6 for track in tracker.tracks)


def test_a_detection_corrects_a_poor_box_and_brings_back_a_lost_target(scene):
    footage, tracker = scene("flicker"), Tracker(346, 260, auto_select=False)
    tracker.update(footage.events[: footage.ends[30]])
    tracker.set_target(footage.boxes[30] * [1, 1, 0.5, 0.5])
    tracker.update(footage.events[footage.ends[30] : footage.ends[60]])
    assert tracker.add_detections([Detection(footage.boxes[50], "ball")], int(footage.times_us[50])) == [1]
    assert tracker.add_detections([Detection(footage.boxes[55], "ball")], int(footage.times_us[55])) == [1]
    assert overlap(tracker.track, footage.boxes[60]) > 0.6
    tracker.restart(346, 260, keep_target=True)
    tracker.answer(footage.events[footage.ends[60] : footage.ends[62]])
    assert tracker.add_detections([Detection(footage.boxes[62], "ball")]) == [1]
    tracker.update(footage.events[footage.ends[62] : footage.ends[90]])
    assert (tracker.track.class_id, tracker.track.state) == ("ball", State.TRACKING)
    assert overlap(tracker.track, footage.boxes[90]) > 0.6


def test_a_detection_without_room_or_off_the_sensor_changes_nothing():
    tracker = Tracker(346, 260)
    tracker.set_target((10, 10, 20, 20))
    assert tracker.add_detections([Detection((200, 100, 20, 20), "cat")]) == [None]
    with pytest.raises(InputError, match="outside"):
        tracker.add_detections([Detection((10, 10, 20, 20), "cat"), Detection((400, 100, 20, 20))])
    assert [(track.id, track.class_id) for track in tracker.tracks] == [(1, "")]


def test_two_boxes_on_one_object_do_not_both_stay_current(scene):
    footage, tracker = scene("flicker"), Tracker(346, 260, auto_select=False, max_targets=2)
    tracker.update(footage.events[: footage.ends[30]])
    for shift in 0, 2:
        tracker.add_target(footage.boxes[30] + [shift, 0, 0, 0])
    tracker.update(footage.events[footage.ends[30] :])
    assert sum(track.state.has_target and overlap(track, footage.boxes[-1]) > 0.3 for track in tracker.tracks) == 1


def test_a_single_target_seldom_slips_onto_a_look_alike():
    evaluations = [clip.evaluated() for clip in labelled.scenes(["look_alikes"], range(8))]
    sr, false = np.median([(each.score.sr, each.false_share) for each in evaluations], 0)
    assert sr > 62 and false < 8
