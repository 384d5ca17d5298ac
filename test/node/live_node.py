"""The real node as a process, with a simulated camera whose every field a test can bend."""

import time
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from dvs_msgs.msg import EventArray
from event_camera_msgs.msg import EventPacket
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.time import Time
from ros_helpers import NodeProcess, Probe
from sftrack.srv import SetTarget

from benchmarks import samples
from benchmarks.orbit import SIDE, Orbit, box_at
from benchmarks.rig import WRAP_US, Rig, pack_packet
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.settings import SETTINGS

PACKET_MS = 4
FIRST_BOX = [float(value) for value in box_at(0)]
# A test's own pauses on a busy machine must not read as a silent camera.
LIVE_SETTINGS = {name: each.default for name, each in SETTINGS.items() if each.live} | {
    "initial_box": FIRST_BOX,
    "stale_after": 60.0,
}

orbit = cache(Orbit)


class Camera:
    def __init__(self, rig, encoding="evt3", origin_us=0):
        self.rig, self.encoding, self.origin_us = rig, encoding, origin_us
        self.ms, self.seq, self.size = 0, 1000, (SIDE, SIDE)
        self.stamp = time.time_ns  # gives the header's stamp
        self.alter = lambda events: events
        self.newest_us = 0

    def packet(self, ms=PACKET_MS):
        events = orbit().events(self.ms, self.ms + ms) if ms else orbit().events(0, 1)[:0]
        events["t"] += self.origin_us
        events = self.alter(events)
        self.ms, self.seq = self.ms + ms, self.seq + 1
        self.newest_us = events["t"].item(-1) if len(events) else self.newest_us
        if self.encoding == "array":
            return samples.array(events, self.stamp(), self.size)
        if self.encoding == "evt3" or not len(events):
            payload, time_base = Evt3Encoder().encode(events), 0
        else:
            payload, time_base = samples.payload_of(events, self.encoding)
        fields = {"encoding": self.encoding, "time_base": time_base, "stamp_ns": self.stamp()}
        return pack_packet(payload, self.seq, self.size, **fields)

    def connect(self):
        self.rig.knock(lambda: self.packet(0))
        return self

    def send(self, *packets):
        for packet in packets:
            self.rig.publisher.publish(packet)
            self.rig.listen(time.perf_counter() + PACKET_MS / 2000)

    def play(self, ms):
        """Returns the answer to the last packet."""
        for _ in range(ms // PACKET_MS - 1):
            self.send(self.packet())
        seen = len(self.rig.replies)
        self.send(self.packet())
        self.rig.wait_until(
            lambda: len(self.rig.replies) > seen and (self.rig.replies[-1].t - self.newest_us) % WRAP_US == 0, 20
        )
        return self.rig.replies[-1]

    def follows(self, ms=200):
        """Whether the box is on the target after that much more of the stream."""
        return self.play(ms).overlap(self.ms) > 0.4


class LiveNode(AbstractContextManager):
    def __init__(self, log_path, namespace, *ros_args, **parameters):
        self.namespace, self.name = namespace, f"{namespace}/sftrack"
        self.node = NodeProcess(log_path, "-r", f"__ns:={namespace}", *ros_args, **LIVE_SETTINGS | parameters)
        self.probe, self.rig, self._log_start = Probe(), None, 0
        self._caller, self._clients = Probe(), {}  # kept, since discovering a service takes long

    def __exit__(self, *_):
        self._close_probe()
        self._caller.__exit__()
        self.node.stop()

    @property
    def log(self):
        return self.node.log[self._log_start :]

    def children(self):
        pid = self.node.process.pid
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    def reset(self):
        self._close_probe()
        self.probe = Probe()
        assert self.change_state("deactivate")
        assert self.set(**LIVE_SETTINGS).successful
        self._log_start = len(self.node.log)
        assert self.change_state("activate")

    def camera(self, encoding="evt3", origin_us=0, topic="events"):
        if self.rig:
            self.rig.__exit__()
        self.rig = Rig(self.probe.node, self.namespace, EventArray if encoding == "array" else EventPacket, topic)
        return Camera(self.rig, encoding, origin_us).connect()

    def collect(self, message_type, topic, **options):
        messages = self.probe.collect(message_type, f"{self.name}/{topic}", **options)
        subscription = list(self.probe.node.subscriptions)[-1]
        self.probe.wait_until(subscription.get_publisher_count)
        return messages

    def call(self, service_type, name, **fields):
        if name not in self._clients:
            self._clients[name] = self._caller.node.create_client(service_type, f"{self.name}/{name}")
            self._caller.wait_until(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(service_type.Request(**fields))
        self._caller.wait_until(future.done)
        return future.result()

    def change_state(self, label):
        return self.call(ChangeState, "change_state", transition=Transition(label=label)).success

    def set(self, **values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call(SetParametersAtomically, "set_parameters_atomically", parameters=parameters).result

    def set_target(self, box, stamp_ns=0):
        fields = dict(zip(("x", "y", "width", "height"), map(float, box), strict=True))
        return self.call(SetTarget, "set_target", **fields, stamp=Time(nanoseconds=stamp_ns).to_msg())

    def diagnostics(self, condition=lambda values: True):
        """The next report that meets the condition, as a dictionary."""
        reports = self.probe.collect(DiagnosticArray, "/diagnostics")

        def found():
            for status in (status for report in reports for status in report.status):
                values = {pair.key: int(pair.value) if pair.value.isdigit() else pair.value for pair in status.values}
                if status.name.startswith(f"{self.name[1:]}:") and condition(values):
                    return values | {"level": status.level, "message": status.message}

        return self.probe.wait_until(found, 20)

    def _close_probe(self):
        if self.rig:
            self.rig.__exit__()
        self.rig = None
        self.probe.__exit__()
