"""Time and memory of whole commands, start-up included: python -m benchmarks.commands"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from orbit import Orbit, box_at
from rich.console import Console
from rich.table import Table
from rig import keep_dds_local

from sftrack_ros.evaluation.files import read_labels, write_labels
from sftrack_ros.recordings.writer import write_raw

# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""
# `track` with a stopwatch on the tracker. It prints the CPU seconds before the first update, in updates, and in all.
SPLIT = """
import atexit, time
from sftrack_ros.cli import main
from sftrack_ros.tracking.tracker import Tracker
build, update, seconds = Tracker.__init__, Tracker.update, [0, 0]
def timed_build(*arguments, **options):
    build(*arguments, **options)
    seconds[:] = time.process_time(), 0
def timed_update(*arguments):
    began, tracks = time.process_time(), update(*arguments)
    seconds[1] += time.process_time() - began
    return tracks
Tracker.__init__, Tracker.update = timed_build, timed_update
atexit.register(lambda: print(*seconds, time.process_time()))
main()
"""
LENS = {"camera_model": "pinhole", "distortion_model": "radtan", "distortion_coeffs": [-0.1, 0.01, 0, 0]}
INPUTS = {  # width, height, events a second, milliseconds
    "346x260, 4 s": (346, 260, 0.5e6, 4000),
    "346x260, 40 s": (346, 260, 0.5e6, 40_000),
    "1280x720, 50 M events/s, 2 s": (1280, 720, 50e6, 2000),
}


def write_input(folder, width, height, rate, duration_ms):
    orbit = Orbit(width, height, rate)
    write_raw(folder / "in.raw", width, height, [])
    with (folder / "in.raw").open("ab") as file:
        file.writelines(orbit.evt3(ms, ms + 1)[0] for ms in range(duration_ms))
    times_ms = np.arange(50, duration_ms, 10)
    labels = np.column_stack([times_ms / 1000, *np.broadcast_arrays(*box_at(times_ms))])
    write_labels(folder / "in.csv", labels)
    write_labels(folder / "seen.csv", labels[::20])
    camera = LENS | {"intrinsics": [width, width, width / 2, height / 2], "resolution": [width, height]}
    (folder / "camera.yaml").write_text(yaml.safe_dump({"cam0": camera}))


def numbers_from(folder, script, arguments, **environment):
    command = [sys.executable, "-c", script, *(part.replace("{}", str(folder)) for part in arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return map(float, done.stdout.split())


def measure(folder, arguments, **environment):
    """Seconds, CPU seconds and peak megabytes."""
    return numbers_from(folder, MEASURE, [sys.executable, "-m", "sftrack_ros", *arguments], **environment)


def commands(folder):
    start, *box = read_labels(folder / "in.csv")[0]
    unaided = ["track", "{}/in.raw", f"--start={start}", "--output={}/boxes.csv"]
    track = [*unaided, f"--box={','.join(map(str, box))}"]
    return {
        "info --snapshot": ["info", "{}/in.raw", "--snapshot={}/frame.png"],
        "track --max-targets 16": [*unaided, "--max-targets=16"],
        "track --point": [*unaided, f"--point={box[0] + box[2] / 2},{box[1] + box[3] / 2}"],
        "track --detections": [*unaided, "--detections={}/seen.csv"],
        "track --calibration": [*track, "--calibration={}/camera.yaml", "--target-width=0.1"],
        "track": track,
        "track --video": [*track, "--video={}/video.mp4"],
        "eval": ["eval", "{}/in.raw"],
        "eval --report": ["eval", "{}/in.raw", "--report={}/report.html"],
        "score": ["score", "{}/boxes.csv", "{}/in.csv"],
        "frames": ["frames", "{}/in.raw", "{}/frames", "--boxes={}/boxes.csv"],
        "play": ["play", "{}/in.raw", "--no-wait", "--to=/sftrack_benchmark/events"],
    }


def run(inputs=INPUTS, clips=8):
    table = Table("Input", "Command", "Seconds", "CPU seconds", "Peak MB", title="Commands")
    split = Table("Input", "Start-up", "Tracker", "Reading and writing", title="CPU seconds of track")

    def add_row(name, command, arguments, **environment):
        seconds, cpu_seconds, megabytes = measure(folder, arguments, **environment)
        table.add_row(name, command, f"{seconds:.2f}", f"{cpu_seconds:.2f}", f"{megabytes:.0f}")

    keep_dds_local()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_input(folder, 346, 260, 0, 200)
        measure(folder, commands(folder)["track --video"])  # fills the caches of compiled code
        add_row("", "--help", ["--help"])
        add_row("", "simulate", ["simulate", "{}"])
        add_row("", f"simulate --count {clips}", ["simulate", "{}/clips", "--scene=unlike", f"--count={clips}"])
        add_row(f"{clips} crowds", "eval, one core", ["eval", "{}/clips"], LOKY_MAX_CPU_COUNT="1")
        add_row(f"{clips} crowds", "eval, all cores", ["eval", "{}/clips"])
        for name, settings in inputs.items():
            write_input(folder, *settings)
            table.add_section()
            for command, arguments in commands(folder).items():
                add_row(name, command, arguments)
            shutil.rmtree(folder / "frames")
            start_up, tracker, whole = numbers_from(folder, SPLIT, commands(folder)["track"])
            split.add_row(name, *(f"{part:.2f}" for part in (start_up, tracker, whole - start_up - tracker)))
    Console().print(table, split)


if __name__ == "__main__":
    run()
