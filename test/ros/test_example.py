"""The worked example, behind the real node."""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("sftrack.msg")

from live_node import LiveNode
from rig import pack_packet
from throw import AHEAD_MS, GIVEN_MS, SIZE, WIDTH, Throw, write_calibration

from sftrack_ros.core.settings import NO_BOX
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder

EXAMPLE = Path(__file__).parents[2] / "examples/catch.py"


def test_the_planner_tells_where_and_when_a_thrown_ball_crosses_its_plane(ros, tmp_path):
    throw, printed = Throw(seed=0), tmp_path / "printed"
    settings = {"camera_info_url": write_calibration(tmp_path / "camera.yaml"), "target_width": WIDTH}
    with (
        LiveNode(tmp_path / "node.log", "/throw", initial_box=NO_BOX, auto_select=False, **settings) as live,
        printed.open("w") as output,
        subprocess.Popen([sys.executable, EXAMPLE, "--ros-args", "-r", "__ns:=/throw"], stdout=output) as planner,
    ):
        try:
            camera = live.camera(size=SIZE)
            rig = camera.rig
            live.probe.wait_until(lambda: live.probe.node.count_subscribers("/throw/sftrack/odometry"))
            for ms, events in enumerate(throw.packets[: throw.flight_ms - AHEAD_MS]):
                if ms == GIVEN_MS:
                    assert live.set_target(throw.given_box).success
                camera.seq += 1
                camera.send(pack_packet(Evt3Encoder().encode(events), camera.seq, SIZE))
                rig.wait_until(lambda events=events: rig.replies[-1].t == events["t"][-1], 20)
                if ms > throw.flight_ms - AHEAD_MS - 20:
                    rig.listen(time.perf_counter() + 0.05)  # for the planner, on a busy machine
        finally:
            planner.terminate()

    seen_s, x, y, flight_ms = map(float, re.findall(r"[-+]?[\d.]+", printed.read_text().splitlines()[-1]))
    seen_ms = min(rig.replies, key=lambda reply: abs(reply.stamp_ns / 1e9 - seen_s)).t / 1000
    assert np.hypot(*(throw.crossing[:2] - (x, y))) < WIDTH / 2
    assert flight_ms == pytest.approx(throw.flight_ms - seen_ms, rel=0.5)
