"""Time and memory of whole commands, start-up included: python -m benchmarks.commands"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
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
    write_labels(folder / "in.csv", np.column_stack([times_ms / 1000, *np.broadcast_arrays(*box_at(times_ms))]))


def measure(folder, arguments):
    """Seconds, CPU seconds and peak megabytes."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "sftrack_ros", *arguments]
    arguments = [part.replace("{}", str(folder)) for part in command]
    done = subprocess.run(arguments, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return map(float, done.stdout.split())


def commands(folder):
    start, *box = read_labels(folder / "in.csv")[0]
    track = ["track", "{}/in.raw", f"--box={','.join(map(str, box))}", f"--start={start}", "--output={}/boxes.csv"]
    return {
        "info --snapshot": ["info", "{}/in.raw", "--snapshot={}/frame.png"],
        "track": track,
        "track --video": [*track, "--video={}/video.mp4"],
        "eval": ["eval", "{}/in.raw"],
        "eval --report": ["eval", "{}/in.raw", "--report={}/report.html"],
        "score": ["score", "{}/boxes.csv", "{}/in.csv"],
        "play": ["play", "{}/in.raw", "--no-wait", "--to=/sftrack_benchmark/events"],
    }


def run(inputs=INPUTS):
    table = Table("Input", "Command", "Seconds", "CPU seconds", "Peak MB", title="Commands")

    def add_row(name, command, arguments):
        seconds, cpu_seconds, megabytes = measure(folder, arguments)
        table.add_row(name, command, f"{seconds:.2f}", f"{cpu_seconds:.2f}", f"{megabytes:.0f}")

    keep_dds_local()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_input(folder, 346, 260, 0, 200)
        measure(folder, commands(folder)["track --video"])  # fills the caches of compiled code
        add_row("", "--help", ["--help"])
        add_row("", "simulate", ["simulate", "{}"])
        for name, settings in inputs.items():
            write_input(folder, *settings)
            table.add_section()
            for command, arguments in commands(folder).items():
                add_row(name, command, arguments)
    Console().print(table)


if __name__ == "__main__":
    run()
