"""Several targets, the ways to choose them, and their places in metres, through the real node."""

import math

import numpy as np
import pytest

pytest.importorskip("sftrack.msg")

from geometry_msgs.msg import Point
from live_node import LiveNode, answer_on
from nav_msgs.msg import Odometry
from orbit import FIRST_BOX, SIDE, box_at
from rclpy.time import Time
from sftrack.msg import Targets
from sftrack.srv import RemoveTarget
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from throw import write_calibration
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesis, ObjectHypothesisWithPose
from visualization_msgs.msg import Marker, MarkerArray

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.settings import NO_BOX
from sftrack_ros.core.track import State
from sftrack_ros.events.array import join_events

SENSOR, FOCAL, WIDTH = (3 * SIDE, SIDE), 600.0, 0.12


@pytest.fixture(scope="module")
def shared_node(ros, tmp_path_factory):
    folder = tmp_path_factory.mktemp("targets")
    url = write_calibration(folder / "camera.yaml", SENSOR, FOCAL)
    with LiveNode(folder / "node.log", "/several", max_targets=3, camera_info_url=url) as live:
        yield live


def disc(ms, number):
    x, y, width, height = box_at(ms)
    return [float(value) for value in (x + number * SIDE, y, width, height)]


def three_discs(events):
    copies = [events.copy() for _ in range(3)]
    for number, copy in enumerate(copies):
        copy["x"] += number * SIDE
    return np.sort(join_events(copies), order="t", kind="stable")


class Watch:
    """Three discs side by side, and what ~/targets says of them."""

    def __init__(self, live, **settings):
        live.set(**{"initial_box": NO_BOX, "auto_select": False} | settings)
        self.live, self.messages = live, live.collect(Targets, "targets")
        self.camera = live.camera(size=SENSOR)
        self.camera.alter = three_discs

    def targets(self):
        return answer_on(self.live, self.camera, self.messages)[1].targets

    def discs(self):
        """The number of the disc that each id's current box is on, or None."""
        return {target.id: self._disc_of(target) for target in self.targets()}

    def add(self, number):
        return self.live.set_target(disc(self.camera.ms, number), service="add_target")

    def publisher(self, message_type, topic):
        publisher = self.live.probe.node.create_publisher(message_type, f"/several/{topic}", 1)
        self.live.probe.wait_until(publisher.get_subscription_count)
        return publisher

    def _disc_of(self, target):
        box = Rect.of((target.x, target.y, target.width, target.height))
        on = (number for number in range(3) if box.overlap(Rect.of(disc(self.camera.ms, number))) > 0.4)
        return next(on, None) if State(target.state).has_target else None


def detection(box, **scores):
    found = Detection2D()
    found.bbox.center.position.x, found.bbox.center.position.y, found.bbox.size_x, found.bbox.size_y = Rect.of(box)
    found.results = [
        ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=name, score=score))
        for name, score in scores.items()
    ]
    return found


def test_targets_are_added_replaced_removed_and_cleared(live):
    watch, detections = Watch(live), live.collect(Detection2DArray, "detections")
    watch.camera.play(60)
    first, second, third = (watch.add(number).id for number in range(3))
    assert watch.discs() == {first: 0, second: 1, third: 2}
    assert "max_targets is 3" in watch.add(0).reason
    reply, found = answer_on(live, watch.camera, detections)
    assert [each.id for each in found.detections] == [str(first), str(second), str(third)] and reply.id == first
    assert all(live.log.count(f"target {id} picked") == 1 for id in (first, second, third))

    main = live.set_target(disc(watch.camera.ms, 0)).id
    assert live.call(RemoveTarget, "remove_target", id=second).success
    assert list(watch.discs().items()) == [(main, 0), (third, 2)]
    assert f"no target {second}" in live.call(RemoveTarget, "remove_target", id=second).reason
    live.call(Trigger, "clear_target")
    assert watch.discs() == {}


def test_targets_may_be_added_before_the_first_packet(live):
    live.set(initial_box=disc(0, 2))
    added = live.set_target(FIRST_BOX, service="add_target")
    assert "no packet" in live.call(RemoveTarget, "remove_target", id=added.id).reason
    assert list(Watch(live, initial_box=disc(0, 2)).discs().items()) == [(added.id - 1, 2), (added.id, 0)]


def test_moving_objects_fill_the_free_places(live):
    watch = Watch(live, auto_select=True)
    live.probe.wait_until(lambda: set(watch.discs().values()) == {0, 1, 2}, 60)


def test_all_targets_go_stale_with_the_camera_and_lose_their_markers(live):
    watch, markers = Watch(live, target_width=WIDTH), live.collect(MarkerArray, "markers")
    watch.camera.play(60)
    ids = [watch.add(number).id for number in range(2)]
    live.probe.wait_until(lambda: watch.targets() and markers and len(markers[-1].markers) > 1)
    live.set(stale_after=0.07)
    live.probe.wait_until(lambda: watch.messages[-1].targets[0].state == State.STALE)
    assert [(each.id, each.state, each.vx) for each in watch.messages[-1].targets] == [(i, State.STALE, 0) for i in ids]
    live.probe.wait_until(lambda: [each.action for each in markers[-1].markers] == [Marker.DELETEALL])


def test_only_chosen_targets_outlast_a_restart(live):
    watch = Watch(live, initial_box=FIRST_BOX)
    (initial,) = watch.discs()
    added = watch.add(2).id
    watch.camera.play(1200)
    watch.camera.ms, watch.camera.seq = 0, 0
    watch.camera.play(300)
    (renewed, on_first), (kept, _) = watch.discs().items()
    assert "restarted" in live.log
    assert (renewed != initial, on_first, kept) == (True, 0, added)


def test_a_late_detector_starts_and_names_targets_once(live):
    watch = Watch(live)
    publisher = watch.publisher(Detection2DArray, "detections")
    for _ in range(5):
        seen, ms = watch.camera.play(40), watch.camera.ms
        watch.camera.play(100)  # by now the discs have left those boxes
        found = [detection(disc(ms, 1), cup=0.2, ball=0.7), detection((0, 0, math.nan, 5)), detection(disc(ms, 2))]
        message = Detection2DArray(detections=found)
        message.header.stamp = Time(nanoseconds=seen.stamp_ns).to_msg()
        publisher.publish(message)
        live.probe.wait_until(watch.targets)
    assert list(watch.discs().values()) == [1, 2]
    assert [each.class_id for each in watch.targets()] == ["ball", ""]
    assert len({each.id for message in watch.messages for each in message.targets}) == 2
    assert "left out a detection" in live.log

    message.header.stamp.sec -= 3600
    publisher.publish(message)
    live.probe.wait_until(lambda: watch.targets() and "no target from the detections: the stamp" in live.log)


def test_a_click_makes_the_object_there_the_main_target(live):
    watch = Watch(live, initial_box=FIRST_BOX)
    clicks, (before,) = watch.publisher(Point, "sftrack/overlay_mouse_left"), watch.discs()
    clicks.publish(Point(x=math.nan, y=5.0))
    live.probe.wait_until(lambda: "no target from the click" in live.log)
    assert watch.discs() == {before: 0}
    x, y, _, _ = Rect.of(disc(watch.camera.ms, 1))
    clicks.publish(Point(x=x, y=y))
    live.probe.spin_for(0.5)
    watch.camera.play(100)
    assert watch.discs() == {before + 1: 1}


def test_a_width_gives_odometry_frames_and_markers(live):
    watch, odometry = Watch(live), live.collect(Odometry, "odometry")
    frames, markers = live.probe.collect(TFMessage, "/tf"), live.collect(MarkerArray, "markers")
    watch.camera.play(60)
    ids = [watch.add(number).id for number in (1, 2)]
    live.probe.wait_until(lambda: watch.targets() and "no odometry: it needs target_width" in live.log)
    assert not (odometry or frames or markers)

    live.set(target_width=WIDTH)
    reply, found = answer_on(live, watch.camera, odometry)
    box, position = Rect.of(reply.box), found.pose.pose.position
    assert (found.header.frame_id, found.child_frame_id) == ("cam", f"several/sftrack/target_{ids[0]}")
    assert position.z == pytest.approx(FOCAL * WIDTH / box.width, rel=0.01)
    assert FOCAL * np.array([position.x, position.y]) / position.z + np.divide(SENSOR, 2) == pytest.approx(
        box[:2], abs=0.5
    )

    live.probe.wait_until(lambda: watch.targets() and frames and markers and len(markers[-1].markers) == 9)
    shown = {(each.ns, each.id): each for each in markers[-1].markers[1:]}
    assert set(shown) == {(name, id) for name in ("target", "name", "velocity", "trail") for id in ids}
    ball = shown["target", ids[1]]
    transforms = live.probe.wait_until(
        lambda: next((e.transforms for e in frames if e.transforms[0].header == ball.header), None)
    )
    assert [each.child_frame_id for each in transforms] == [f"several/sftrack/target_{id}" for id in ids]
    assert (transforms[1].transform.translation.x, ball.scale.x) == (ball.pose.position.x, WIDTH)
    assert shown["trail", ids[1]].points[-1] == shown["velocity", ids[1]].points[0] == ball.pose.position


def test_its_own_detections_are_refused_as_its_input(start_node):
    node = start_node("-r", "detections:=/sftrack/detections")
    assert node.process.wait(120) == 2 and "confirm itself" in node.log
