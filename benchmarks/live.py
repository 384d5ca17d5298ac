"""The node as another process sees it: latency, load, CPU and memory.

python -m benchmarks.live [NANOTRACK_FOLDER] [--seconds S] [--only PART]
"""

import argparse
import gc
import math
import select
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.orbit import FIRST_BOX, Orbit
from benchmarks.peers import nanotrack_update_ms
from benchmarks.rig import cpu_seconds, local_rig, memory_mb, node_process, pack_packet
from sftrack_ros.events.array import make_events
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.tracking.track import State

CURRENT_MS = 20
NOISE_HZ = 0.5  # events a second from each pixel of a sensor at rest


class Run(NamedTuple):
    """An entry for each packet sent."""

    wait_ms: np.ndarray  # until a box came that used its newest event, or a newer one
    overlap: np.ndarray  # of that box with the target; 0 unless the state vouches for it
    answered: int
    seconds: float
    core: float  # the node's share of one

    @property
    def p50(self):
        return np.percentile(self.wait_ms, 50)

    @property
    def p99(self):
        return np.percentile(self.wait_ms, 99)

    @property
    def kept(self):
        return f"on target {np.mean(self.overlap > 0.5):.0%}"

    def __str__(self):
        return f"p50 {self.p50:.2f} ms, p99 {self.p99:.2f} ms, {self.core:.0%} of a core"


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
        overlap = np.array([reply.overlap(reply.t / 1000) for reply in replies] + [0])
        return Run((arrived_s[covering] - sent_s) * 1000, overlap[covering], len(replies), seconds, core)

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


def latency_rows(rig, orbit, seconds, nanotrack_ms):
    with running(rig, orbit, "benchmarks.echo") as camera:
        echo = camera.play(seconds)
    yield "Bare rclpy echo node", str(echo), ""
    with running(rig, orbit, mode="fast", initial_box=FIRST_BOX) as camera:
        fast = camera.play(seconds)
        yield f"fast, 1 ms packets, {orbit.rate / 1e6:.1f} Mev/s", str(fast), fast.kept
        if nanotrack_ms:
            sooner = f"p50 {(echo.p50 + nanotrack_ms) / fast.p50:.1f}x, p99 {(echo.p99 + nanotrack_ms) / fast.p99:.1f}x"
            yield f"Echo and NanoTrack's {nanotrack_ms:.2f} ms", "", f"{sooner} sooner"
        for packet_ms in (4, 10):
            run = camera.play(seconds, packet_ms)
            yield f"fast, {packet_ms} ms packets", str(run), f"p50 {run.p50 / fast.p50:.2f}x fast's, {run.kept}"
        with node_process(rig, "benchmarks.viewer", stdout=subprocess.PIPE) as viewer:
            rig.wait_until(lambda: camera.play(0.2) and select.select([viewer.stdout], [], [], 0)[0])
            run = camera.play(seconds)
            images = len(viewer.stdout.read1().splitlines())
        yield "fast, overlay subscribed", str(run), f"p99 {run.p99 / fast.p99:.2f}x fast's, {images} images"
    for mode in ("hybrid", "slow"):
        with running(rig, orbit, mode=mode, initial_box=FIRST_BOX) as camera:
            run = camera.play(seconds)
        yield f"{mode}, 1 ms packets", str(run), f"p99 {run.p99 / fast.p99:.2f}x fast's, {run.kept}"


def load_rows(rig, seconds):
    orbit = Orbit(1280, 720, 50e6)
    with running(rig, orbit, initial_box=FIRST_BOX) as camera:
        run = camera.play(seconds)
        rate = orbit.rate * len(run.wait_ms) / 1000 / run.seconds
        yield f"1280x720, {rate / 1e6:.0f} Mev/s", str(run), f"{np.mean(run.wait_ms < 1):.0%} within 1 ms, {run.kept}"

        held, memory_before, counts_before = rate / run.core, memory_mb(camera.process), rig.diagnostics()
        flood = camera.play(2, speed=3 * held / orbit.rate)
        grown = memory_mb(camera.process) - memory_before
        usual = np.flatnonzero(camera.play(1).wait_ms < 2 * run.p50)
        recovery_ms = flood.wait_ms[-1] + usual[0] if len(usual) else math.inf
        shed, lost = (rig.diagnostics()[name] - counts_before[name] for name in ("shed_packets", "lost_packets"))
        times = orbit.rate * len(flood.wait_ms) / 1000 / flood.seconds / held
        name = f"{times:.1f}x the {held / 1e6:.0f} Mev/s that fill a core, for 2 s"
        yield name, str(flood), f"{np.mean(flood.wait_ms < CURRENT_MS):.0%} within {CURRENT_MS} ms, {flood.kept}"
        yield "  reported", f"{shed} shed and {lost} lost", f"{len(flood.wait_ms) - flood.answered} unanswered"
        yield "  back to normal after", f"{recovery_ms:.0f} ms", f"memory {grown:+.0f} MB"


def quiet_rows(rig, orbit, seconds):
    began_s = time.perf_counter()
    with node_process(rig, initial_box=FIRST_BOX) as process:
        camera = Camera(rig, orbit, process)
        first = camera.play(0.001)
        yield "Start to first box", f"{time.perf_counter() - began_s:.2f} s", f"its packet took {first.p50:.2f} ms"
        camera.play(seconds / 5)
        memory = memory_mb(process)
        camera.play(1.8 * seconds)
        yield "Memory", f"{memory:.0f} MB", f"{memory_mb(process):.0f} MB after ten times as long"

        for packet_ms in (4, 1):
            rest = camera.play(seconds / 2, packet_ms, payloads=_noise(orbit))
            yield f"Target at rest, {packet_ms} ms packets", f"{rest.core:.0%} of a core", str(rig.replies[-1].state)

        last_s, cpu_before = rig.replies[-1].at_s, cpu_seconds(process)
        rig.replies.clear()
        rig.listen(time.perf_counter() + seconds / 2)
        stale = f"{rig.replies[0].state} after {(rig.replies[0].at_s - last_s) * 1000:.0f} ms"
        yield "Silent camera", f"{(cpu_seconds(process) - cpu_before) / (seconds / 2):.1%} of a core", stale
        began_s = time.perf_counter()
        process.terminate()
        process.wait()
        yield "SIGTERM to exit", f"{time.perf_counter() - began_s:.2f} s", ""


def _noise(orbit):
    rng = np.random.default_rng(0)

    def payloads(start_ms, end_ms):
        count = math.ceil(NOISE_HZ * orbit.width * orbit.height * (end_ms - start_ms) / 1000)
        t = np.sort(rng.integers(start_ms * 1000, end_ms * 1000, count))
        x, y, p = (rng.integers(limit, size=count) for limit in (orbit.width, orbit.height, 2))
        return Evt3Encoder().encode(make_events(t, x, y, p)), int(t[-1])

    return payloads


def run(nanotrack_folder=None, seconds=4.0, only=None):
    nanotrack_ms = nanotrack_update_ms(nanotrack_folder) if nanotrack_folder else None
    orbit = Orbit(640, 480, 2e6)
    table = Table("Live, 640x480 unless said", "Measured", "Beside it")
    gc.freeze()  # a pause here would be blamed on the node
    with local_rig() as rig:
        parts = {
            "latency": latency_rows(rig, orbit, seconds, nanotrack_ms),
            "load": load_rows(rig, seconds),
            "quiet": quiet_rows(rig, orbit, seconds),
        }
        for name in [only] if only else parts:
            for row in parts[name]:
                table.add_row(*row)
    Console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanotrack_folder", nargs="?", type=Path)
    parser.add_argument("--seconds", type=float, default=4.0, help="of each measurement")
    parser.add_argument("--only", choices=("latency", "load", "quiet"))
    run(**vars(parser.parse_args()))
