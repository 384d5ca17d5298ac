"""A camera before the real node and a planner behind it, light enough not to show in what they measure."""

import json
import os
import struct
import subprocess
import sys
import time
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from event_camera_msgs.msg import EventPacket
from orbit import box_at
from rclpy.qos import QoSProfile
from sftrack.msg import Track as TrackMessage

from sftrack_ros.core.track import State
from sftrack_ros.live.wire import unpack_track
from sftrack_ros.ros.internals import RawSubscription
from sftrack_ros.ros.player import DRIVER_QOS, OLD_PROFILE, PROFILE, player_node

FRAME_ID = b"cam"  # with its NUL, four bytes: the layout below counts on that
TRACKER = "import sys; from sftrack_ros.ros.node import main; sys.exit(main())"
START_TIMEOUT_S = 300
_START = struct.Struct("<4siII4sIIQQI")


class Reply(NamedTuple):
    at_s: float  # by perf_counter
    stamp_ns: int
    t: int
    id: int
    state: State
    box: tuple

    def overlap(self, ms):
        """Intersection over union with the orbit's target at that time; 0 for a box that is not vouched for."""
        (x, y, w, h), (u, v, a, b) = self.box, box_at(ms)
        shared = max(0, min(x + w, u + a) - max(x, u)) * max(0, min(y + h, v + b) - max(y, v))
        return shared / (w * h + a * b - shared) if self.state.has_target else 0.0


def pack_packet(payload, seq, size, *, encoding="evt3", time_base=0, stamp_ns=None):
    """A serialised EventPacket, in a few microseconds. The stamp is by default now."""
    seconds, nanoseconds = divmod(time.time_ns() if stamp_ns is None else stamp_ns, 10**9)
    name = encoding.encode() + b"\0"
    start = _START.pack(b"\0\1\0\0", seconds, nanoseconds, 4, FRAME_ID, size[1], size[0], seq, time_base, len(name))
    return b"".join((start, name, bytes(1 + -(len(name) + 1) % 4), struct.pack("<I", len(payload)), payload))


class Rig(AbstractContextManager):
    """Publishes serialised packets on `events`, and keeps what comes back on `sftrack/track` in `replies`."""

    answers = TrackMessage, "track"

    def __init__(self, node, namespace="", message_type=EventPacket, topic="events"):
        self.node, self.namespace, self.replies = node, namespace, []
        self.publisher = node.create_publisher(message_type, f"{namespace}/{topic}", DRIVER_QOS)
        answer_type, name = self.answers
        self._tracks = RawSubscription(node, answer_type, f"{namespace}/sftrack/{name}", QoSProfile(depth=1000))

    def __exit__(self, *_):
        self._tracks.close()
        self.node.destroy_publisher(self.publisher)

    @property
    def connected(self):
        return self.publisher.get_subscription_count() and self.node.count_publishers(self._tracks.topic)

    def listen(self, until_s):
        """Take replies until that `perf_counter` time."""
        while True:
            while taken := self._tracks.take():
                self._keep(taken[0])
            if (left_s := until_s - time.perf_counter()) <= 0:
                return
            self._tracks.wait(left_s)

    def wait_until(self, condition, timeout_s=START_TIMEOUT_S):
        deadline = time.perf_counter() + timeout_s
        while not condition():
            if time.perf_counter() > deadline:
                raise TimeoutError(f"no answer in {timeout_s} s; the last were {self.replies[-3:]}")
            self.listen(time.perf_counter() + 0.005)

    def knock(self, empty_packet):
        """Send `empty_packet()` until one is answered: only that shows both topics to be connected."""
        self.wait_until(lambda: self.connected)
        self.replies.clear()
        self.wait_until(lambda: self.replies or self.publisher.publish(empty_packet()))

    def diagnostics(self):
        """The counts in the tracker's next report."""
        reports = self.node.create_subscription(DiagnosticArray, "/diagnostics", lambda _: None, 10)
        name = f"{self.namespace[1:]}/sftrack: tracker"
        found = {}

        def arrived():
            taken = reports.handle.take_message(DiagnosticArray, False)
            for status in taken[0].status if taken else ():
                if status.name == name:
                    found.update({pair.key: int(pair.value) for pair in status.values if pair.value.isdigit()})
            return found

        self.wait_until(arrived)
        self.node.destroy_subscription(reports)
        return found

    def _keep(self, data):
        at_s = time.perf_counter()
        stamp_ns, track = unpack_track(data)
        self.replies.append(Reply(at_s, stamp_ns, track.t, track.id, track.state, track.box))


def keep_dds_local():
    """For this process and its children."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@contextmanager
def local_rig(kind=Rig):
    """A rig whose DDS stays on this machine, in a namespace of its own."""
    keep_dds_local()
    with (
        player_node(f"/benchmark_{os.getpid()}_{time.monotonic_ns()}") as node,
        kind(node, node.get_namespace()) as rig,
    ):
        yield rig


@contextmanager
def node_process(rig, module=None, stdout=None, **parameters):
    """The tracker, or another module, in the rig's namespace."""
    program = ["-m", module] if module else ["-c", TRACKER]
    settings = [word for name, value in parameters.items() for word in ("-p", f"{name}:={json.dumps(value)}")]
    place = ["-r", f"__ns:={rig.namespace}", "--log-level", "error"]
    # The profile for large packets is the camera's alone. It would add 16 MB to the node.
    env = {name: value for name, value in os.environ.items() if name not in (OLD_PROFILE, PROFILE)}
    process = subprocess.Popen([sys.executable, *program, "--ros-args", *place, *settings], stdout=stdout, env=env)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()
    if not stdout:
        rig.wait_until(lambda: not rig.connected)


def cpu_seconds(process):
    """Of all its threads."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9


def memory_mb(process):
    resident_pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return resident_pages * os.sysconf("SC_PAGE_SIZE") / 1e6
