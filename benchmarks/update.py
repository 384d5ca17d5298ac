"""One update through the Python API, events in and box out, beside NanoTrack's."""

import argparse
import time
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.peers import nanotrack_update_ms
from sftrack_ros import Tracker
from sftrack_ros.simulation.scenes import make_scene

SCENES = {"10 px, HD": "tiny_ball", "300 px, HD": "large_object", "38 px, moving camera": "camera_motion"}


def times_ms(footage, mode):
    """Rows of the time that `answer` took for a 1 ms packet, and `refine` after it."""
    events, (start, *box) = footage.events, footage.labels[0]
    cuts = events["t"].searchsorted(np.arange(events["t"][0] + start * 1e6, events["t"][-1], 1000))
    before, *packets = np.split(events, cuts)
    tracker, rows = Tracker(footage.width, footage.height, mode, auto_select=False), []
    tracker.update(before)
    tracker.set_target(box)
    for packet in packets:
        began = time.perf_counter()
        tracker.answer(packet)
        answered = time.perf_counter()
        tracker.refine()
        rows.append([answered - began, time.perf_counter() - answered])
    return 1e3 * np.array(rows)


def run(nanotrack_folder):
    headings = "Answer p50", "p99", "Mean with refine", "NanoTrack", "Ratio to p50", "to the mean"
    table = Table("Target", "Mode", *headings, title="One update, ms")
    for target, scene in SCENES.items():
        footage, peer_ms = make_scene(scene, seed=7), nanotrack_update_ms(nanotrack_folder)
        for mode in "fast", "hybrid", "slow":
            rows = times_ms(footage, mode)
            (p50, p99), whole = np.percentile(rows[:, 0], [50, 99]), rows.sum(1).mean()
            times = (f"{ms:.3f}" for ms in (p50, p99, whole, peer_ms))
            table.add_row(target, mode, *times, f"{peer_ms / p50:.0f}x", f"{peer_ms / whole:.1f}x")
    Console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanotrack_folder", type=Path)
    run(**vars(parser.parse_args()))
