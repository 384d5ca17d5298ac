"""The two ends of a test over DDS: the real node as a process, and a probe that talks to it."""

import json
import signal
import subprocess
import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path

import rclpy
from ament_index_python import get_package_prefix
from rclpy.executors import SingleThreadedExecutor

TIMEOUT_S = 120  # a first start compiles kernels, perhaps on a busy machine


class NodeProcess:
    def __init__(self, log_path, *ros_args, program=(), **parameters):
        executable = Path(get_package_prefix("sftrack"), "lib", "sftrack", "tracker_node")
        settings = [word for name, value in parameters.items() for word in ("-p", f"{name}:={json.dumps(value)}")]
        self._log_path = log_path
        with log_path.open("w") as log:
            command = [sys.executable, *(program or [executable]), "--ros-args", *ros_args, *settings]
            self.process = subprocess.Popen(command, stdout=log, stderr=subprocess.STDOUT)

    @property
    def log(self):
        return self._log_path.read_text()

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


class Probe(AbstractContextManager):
    """Its callbacks run only inside `wait_until`, `spin_for` and `call`."""

    def __init__(self):
        self.node = rclpy.create_node("probe")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)

    def __exit__(self, *_):
        self._executor.shutdown()
        self.node.destroy_node()

    def collect(self, message_type, topic, qos=1000, **options):
        """Returns the list that the topic's messages are appended to."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos, **options)
        return messages

    def wait_until(self, condition, timeout_s=TIMEOUT_S):
        deadline = time.monotonic() + timeout_s
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still false after {timeout_s} s"
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def spin_for(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def call(self, service_type, name, request=None):
        client = self.node.create_client(service_type, name)
        self.wait_until(client.service_is_ready)
        future = client.call_async(request or service_type.Request())
        self.wait_until(future.done)
        self.node.destroy_client(client)
        return future.result()
