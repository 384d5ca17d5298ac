"""The node as another process sees it: latency, load, CPU and memory.

python -m benchmarks.live [NANOTRACK_FOLDER] [--seconds S] [--rounds N] [--only PART ...]

Each figure is the median of several rounds, with their range. A ratio compares figures of the same round.
"""

import argparse
import gc
import math
import os
import select
import struct
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy
from orbit import FIRST_BOX, Orbit
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message
from rich.console import Console
from rich.table import Table
from rig import Rig, cpu_seconds, local_rig, memory_mb, node_process, pack_packet
from sftrack.msg import Targets
from sftrack.srv import SetTarget

from benchmarks.peers import nanotrack_update_ms
from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State
from sftrack_ros.evaluation.metrics import FALSE_OVERLAP
from sftrack_ros.events.array import make_events
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder

CURRENT_MS = 20
SEVERAL = 16
NOISE_HZ = 0.5  # events a second from each pixel of a sensor at rest


class Run(NamedTuple):
    """An entry for each packet sent."""

    wait_ms: np.ndarray  # until a box came that used its newest event, or a newer one
    on_target: np.ndarray  # the share of the targets that that answer had a current box on
    false: np.ndarray  # the share of its current boxes that were on none
    answered: int
    seconds: float
    core: float  # the node's share of one

    @property
    def p50(self):
        return np.percentile(self.wait_ms, 50)

    @property
    def p99(self):
        return np.percentile(self.wait_ms, 99)

    def in_time(self, packet_ms):
        """The percentage of packets that were answered before the next was due."""
        return 100 * np.mean(self.wait_ms < packet_ms)

    def against(self, echo):
        return {"echo's p50 ms": echo.p50, "p50 / echo's": self.p50 / echo.p50, "p99 / echo's": self.p99 / echo.p99}

    def figures(self):
        shares = {"% on target": 100 * self.on_target.mean(), "% false": 100 * self.false.mean()}
        return {"p50 ms": self.p50, "p99 ms": self.p99, "% of a core": 100 * self.core} | shares


class TargetsReply(NamedTuple):
    """Read only after the run, as that takes longer than the node's answer."""

    at_s: float
    t: int
    state: State  # of the main target
    data: bytes

    def boxes(self):
        current = (each for each in deserialize_message(self.data, Targets).targets if State(each.state).has_target)
        return [Rect.of((each.x, each.y, each.width, each.height)) for each in current]


class TargetsRig(Rig):
    """Times ~/targets, which goes out after ~/track."""

    answers = Targets, "targets"
    _START = struct.Struct("<20xqI4xB")  # after a header with the rig's frame_id

    def _keep(self, data):
        t, _, state = self._START.unpack_from(data.ljust(self._START.size, b"\0"))
        self.replies.append(TargetsReply(time.perf_counter(), t, state, data))


class Camera:
    """Plays an orbit at its own pace, each run going on where the last one stopped."""

    def __init__(self, rig, orbit, process):
        self.rig, self.orbit, self.process = rig, orbit, process
        self.ms = self.seq = 0
        rig.knock(lambda: self._packet(b"", 0))

    def play(self, seconds, packet_ms=1, speed=1.0, payloads=None):
        rig, sent = self.rig, []
        rig.replies.clear()
        cpu_before, began_s = cpu_seconds(self.process), time.perf_counter()
        due_s = began_s
        while time.perf_counter() < began_s + seconds:
            payload, newest_us = (payloads or self.orbit.evt3)(self.ms, self.ms + packet_ms)
            packet = self._packet(payload, newest_us)
            self.ms += packet_ms
            sent.append((time.perf_counter(), newest_us))
            rig.publisher.publish(packet)
            # After a hiccup of its own it does not send in a burst, which no camera would.
            due_s = max(due_s + packet_ms / 1000 / speed, time.perf_counter())
            rig.listen(due_s)
        seconds = time.perf_counter() - began_s
        core = (cpu_seconds(self.process) - cpu_before) / seconds
        while not (rig.replies and rig.replies[-1].t >= newest_us) and time.perf_counter() < due_s + 1:
            rig.listen(time.perf_counter() + 0.001)
        replies = [reply for reply in rig.replies if reply.state != State.STALE]
        sent_s, newest = np.array(sent).T
        covering = np.searchsorted([reply.t for reply in replies], newest)
        arrived_s = np.array([reply.at_s for reply in replies] + [time.perf_counter()])
        on_target, false = np.array([*map(self._shares, replies), (0, 0)])[covering].T
        return Run((arrived_s[covering] - sent_s) * 1000, on_target, false, len(replies), seconds, core)

    def _shares(self, reply):
        if not isinstance(reply, TargetsReply):
            overlap = reply.overlap(reply.t / 1000)
            return overlap > 0.5, State(reply.state).has_target and overlap < FALSE_OVERLAP
        boxes, discs = reply.boxes(), list(map(Rect.of, self.orbit.boxes_at(reply.t / 1000)))
        overlaps = np.reshape([[disc.overlap(box) for disc in discs] for box in boxes], (-1, len(discs)))
        return (overlaps > 0.5).any(0).mean(), (overlaps < FALSE_OVERLAP).all(1).sum() / len(discs)

    def _packet(self, payload, newest_us):
        self.seq += 1
        size = self.orbit.width, self.orbit.height
        return pack_packet(payload, self.seq, size, time_base=newest_us)  # EVT3 ignores it, and the echo returns it


@contextmanager
def running(rig, orbit, module=None, **parameters):
    with node_process(rig, module, **parameters) as process:
        camera = Camera(rig, orbit, process)
        camera.play(0.3)
        yield camera


def echo_runs(orbit, seconds, *packets_ms):
    with local_rig() as rig, running(rig, orbit, "benchmarks.echo") as camera:
        return [camera.play(seconds, packet_ms) for packet_ms in packets_ms]


def lead(run, echo, nanotrack_folder):
    """Over the echo plus one NanoTrack update."""
    if not nanotrack_folder:
        return run.against(echo)
    peer_ms = nanotrack_update_ms(nanotrack_folder, updates=20)
    p50, p99 = (echo.p50 + peer_ms) / run.p50, (echo.p99 + peer_ms) / run.p99
    return run.against(echo) | {"NanoTrack ms": peer_ms, "lead at p50": p50, "lead at p99": p99}


def busy_rows(rig, orbit, seconds, nanotrack_folder):
    (echo,) = echo_runs(orbit, seconds, 1)
    with running(rig, orbit, initial_box=FIRST_BOX) as camera:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other_work:
            try:
                run, (busy_echo,) = camera.play(seconds), echo_runs(orbit, seconds, 1)
                figures = run.figures() | lead(run, busy_echo, nanotrack_folder)
            finally:
                other_work.kill()
        yield "Beside a process that fills a core", figures
        for thread in Path(f"/proc/{camera.process.pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), {max(os.sched_getaffinity(0))})
        camera.play(0.3)
        run = camera.play(seconds)
        yield "Held to one core", run.figures() | lead(run, echo, nanotrack_folder)


def latency_rows(rig, orbit, seconds, nanotrack_folder):
    echo, *longer_echoes = echo_runs(orbit, seconds, 1, 4, 10)
    yield "Bare rclpy echo node", {"p50 ms": echo.p50, "p99 ms": echo.p99}
    with running(rig, orbit, initial_box=FIRST_BOX) as camera:
        usual = camera.play(seconds)
        yield f"1 ms packets, {orbit.rate / 1e6:.1f} Mev/s", usual.figures() | lead(usual, echo, nanotrack_folder)
        for packet_ms, its_echo in zip((4, 10), longer_echoes, strict=True):
            run = camera.play(seconds, packet_ms)
            ratios = {"p50 / 1 ms packets'": run.p50 / usual.p50, "the echo's likewise": its_echo.p50 / echo.p50}
            yield f"{packet_ms} ms packets", run.figures() | run.against(its_echo) | ratios
        with node_process(rig, "benchmarks.viewer", stdout=subprocess.PIPE) as viewer:
            rig.wait_until(lambda: camera.play(0.2) and select.select([viewer.stdout], [], [], 0)[0])
            viewer.stdout.read1()
            run = camera.play(seconds)
            images = len(viewer.stdout.read1().splitlines()) / run.seconds
        yield "Overlay subscribed", run.figures() | {"p99 / without": run.p99 / usual.p99, "images / s": images}


def mode_rows(rig, orbit, seconds):
    (echo,) = echo_runs(orbit, seconds, 1)
    for mode in ("fast", "slow"):
        with running(rig, orbit, mode=mode, initial_box=FIRST_BOX) as camera:
            run = camera.play(seconds)
        yield f"{mode}, 1 ms packets", run.figures() | run.against(echo)


def several_rows(rig, orbit, seconds):
    (echo,) = echo_runs(orbit, seconds, 1)
    with running(rig, orbit, max_targets=SEVERAL, auto_select=False) as camera:
        add_targets(rig, orbit.boxes_at(camera.ms))
        camera.play(0.3)
        run, memory = camera.play(seconds), memory_mb(camera.process)
        camera.play(2 * seconds)
        memory = {"MB": memory, "MB after three times as long": memory_mb(camera.process)}
    yield f"{SEVERAL} targets, 640x640, {orbit.rate / 1e6:.1f} Mev/s", run.figures() | run.against(echo) | memory


def add_targets(rig, boxes):
    client = rig.node.create_client(SetTarget, "sftrack/add_target")
    executor = SingleThreadedExecutor(context=rig.node.context)
    rig.wait_until(client.service_is_ready)
    for x, y, width, height in boxes:
        reply = client.call_async(SetTarget.Request(x=x, y=y, width=width, height=height))
        rclpy.spin_until_future_complete(rig.node, reply, executor, timeout_sec=60)
        assert reply.result().success, reply.result().reason


def hd_rows(rig, orbit, seconds, packet_ms=4):
    (echo,) = echo_runs(orbit, seconds, packet_ms)
    with node_process(rig, initial_box=FIRST_BOX) as process:
        run = Camera(rig, orbit, process).play(seconds, packet_ms)
    ours, its = run.in_time(packet_ms), echo.in_time(packet_ms)
    in_time = {
        "Mev/s sent": orbit.rate * len(run.wait_ms) * packet_ms / 1e9 / run.seconds,
        "% answered before the next": ours,
        "that / echo's": ours / its if its else math.nan,
    }
    yield f"1280x720, {orbit.rate / 1e6:.0f} Mev/s, {packet_ms} ms packets", run.figures() | run.against(echo) | in_time


def load_rows(rig, orbit, seconds):
    with running(rig, orbit, initial_box=FIRST_BOX) as camera:
        run = camera.play(seconds)
        rate = orbit.rate * len(run.wait_ms) / 1000 / run.seconds
        in_time = {"Mev/s": rate / 1e6, "% answered before the next": run.in_time(1)}
        yield "1280x720", run.figures() | in_time

        held, memory_before, counts_before = rate / run.core, memory_mb(camera.process), rig.diagnostics()
        flood = camera.play(2, speed=3 * held / orbit.rate)
        grown = memory_mb(camera.process) - memory_before
        usual = np.flatnonzero(camera.play(1).wait_ms < 2 * run.p50)
        counts = rig.diagnostics()
        overload = {
            "Mev/s that fill a core": held / 1e6,
            "times that": orbit.rate * len(flood.wait_ms) / 1000 / flood.seconds / held,
            f"% within {CURRENT_MS} ms": 100 * np.mean(flood.wait_ms < CURRENT_MS),
            "packets unanswered": len(flood.wait_ms) - flood.answered,
            "reported shed or lost": sum(
                counts[name] - counts_before[name] for name in ("shed_packets", "lost_packets")
            ),
            "ms until normal": flood.wait_ms[-1] + usual[0] if len(usual) else math.inf,
            "MB gained": grown,
        }
        yield "1280x720, flooded for 2 s", flood.figures() | overload


def quiet_rows(rig, orbit, seconds):
    began_s = time.perf_counter()
    with node_process(rig, initial_box=FIRST_BOX) as process:
        camera = Camera(rig, orbit, process)
        first = camera.play(0.001)
        yield "Start", {"s to the first box": time.perf_counter() - began_s, "ms for its packet": first.p50}
        camera.play(seconds / 5)
        memory = memory_mb(process)
        camera.play(1.8 * seconds)
        yield "Memory", {"MB": memory, "MB after ten times as long": memory_mb(process)}

        for packet_ms in (4, 1):
            rest = camera.play(seconds / 2, packet_ms, payloads=_noise(orbit))
            yield f"Target at rest, {packet_ms} ms packets", {"% of a core": 100 * rest.core}

        last_s, cpu_before = rig.replies[-1].at_s, cpu_seconds(process)
        rig.replies.clear()
        rig.listen(time.perf_counter() + seconds / 2)
        core = (cpu_seconds(process) - cpu_before) / (seconds / 2)
        stale = next(reply for reply in rig.replies if reply.state == State.STALE)
        yield "Silent camera", {"% of a core": 100 * core, "ms until stale": 1000 * (stale.at_s - last_s)}
        began_s = time.perf_counter()
        process.terminate()
        process.wait()
        yield "SIGTERM", {"s to exit": time.perf_counter() - began_s}


def _noise(orbit):
    rng = np.random.default_rng(0)

    def payloads(start_ms, end_ms):
        count = math.ceil(NOISE_HZ * orbit.width * orbit.height * (end_ms - start_ms) / 1000)
        t = np.sort(rng.integers(start_ms * 1000, end_ms * 1000, count))
        x, y, p = (rng.integers(limit, size=count) for limit in (orbit.width, orbit.height, 2))
        return Evt3Encoder().encode(make_events(t, x, y, p)), int(t[-1])

    return payloads


def run(nanotrack_folder=None, seconds=2.0, rounds=7, only=None):
    orbit = cache(Orbit)
    parts = {
        "latency": lambda rig: latency_rows(rig, orbit(640, 480, 2e6), seconds, nanotrack_folder),
        "busy": lambda rig: busy_rows(rig, orbit(640, 480, 2e6), seconds, nanotrack_folder),
        "modes": lambda rig: mode_rows(rig, orbit(640, 480, 2e6), seconds),
        "several": lambda rig: several_rows(rig, orbit(640, 640, discs=SEVERAL), seconds),
        "hd50": lambda rig: hd_rows(rig, orbit(1280, 720, 50e6), seconds),
        "hd140": lambda rig: hd_rows(rig, orbit(1280, 720, 140e6), seconds),
        "load": lambda rig: load_rows(rig, orbit(1280, 720, 50e6), seconds),
        "quiet": lambda rig: quiet_rows(rig, orbit(640, 480, 2e6), seconds),
    }
    measured = defaultdict(lambda: defaultdict(list))
    gc.freeze()  # a pause here would be blamed on the node
    for part in (only or list(parts)) * rounds:
        # A new one, as Fast DDS can take seconds to find a node that replaces another.
        with local_rig(TargetsRig if part == "several" else Rig) as rig:
            for case, figures in parts[part](rig):
                for name, value in figures.items():
                    measured[case][name].append(value)
    table = Table("Live; hybrid, 640x480 unless said", "Figure", "Median", "Least", "Most")
    for case, figures in measured.items():
        for row, (name, values) in enumerate(figures.items()):
            table.add_row("" if row else case, name, *(f"{of(values):.4g}" for of in (np.median, min, max)))
    Console(width=120).print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanotrack_folder", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, default=2.0, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--only", nargs="+", choices=("latency", "busy", "modes", "several", "hd50", "hd140", "load", "quiet")
    )
    run(**vars(parser.parse_args()))
