"""The real node as a process, and the means to drive it."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from dvs_msgs.msg import EventArray
from event_camera_msgs.msg import EventPacket
from faults import Camera
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from orbit import FIRST_BOX, SIDE
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.time import Time
from rig import Rig
from ros_helpers import NodeProcess, Probe
from sftrack.srv import SetTarget

from sftrack_ros.core.settings import SETTINGS

# A test's own pauses on a busy machine must not read as a silent camera.
LIVE_SETTINGS = {name: each.default for name, each in SETTINGS.items() if each.live} | {
    "initial_box": FIRST_BOX,
    "stale_after": 60.0,
}


def nanoseconds(message):
    return Time.from_msg(message.header.stamp).nanoseconds


def answer_on(live, camera, messages):
    """Play until that topic has a message for the newest packet, and return both."""

    def arrived():
        reply = camera.play(20)
        live.probe.spin_for(0.05)
        return next(((reply, each) for each in messages if nanoseconds(each) == reply.stamp_ns), None)

    return live.probe.wait_until(arrived, 60)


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

    def painters(self):
        """The ids of its child processes, but for multiprocessing's own helper."""
        pid = self.node.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        with suppress(OSError):  # one ended meanwhile
            return [int(each) for each in children if b"spawn_main" in Path(f"/proc/{each}/cmdline").read_bytes()]
        return self.painters()

    def reset(self):
        self._close_probe()
        self.probe = Probe()
        assert self.change_state("deactivate")
        assert self.set(**LIVE_SETTINGS).successful
        self._log_start = len(self.node.log)
        assert self.change_state("activate")

    def camera(self, encoding="evt3", origin_us=0, topic="events", size=(SIDE, SIDE)):
        if self.rig:
            self.rig.__exit__()
        self.rig = Rig(self.probe.node, self.namespace, EventArray if encoding == "array" else EventPacket, topic)
        return Camera(self.rig, encoding, origin_us, size=size).connect()

    def collect(self, message_type, topic, **options):
        messages = self.probe.collect(message_type, f"{self.name}/{topic}", **options)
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

    def set_target(self, box, stamp_ns=0, service="set_target"):
        fields = dict(zip(("x", "y", "width", "height"), map(float, box), strict=True))
        return self.call(SetTarget, service, **fields, stamp=Time(nanoseconds=stamp_ns).to_msg())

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
