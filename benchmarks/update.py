"""One update through the Python API, events in and box out, beside NanoTrack's."""

import argparse
import time
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.peers import nanotrack_update_ms
from sftrack_ros import Tracker
from sftrack_ros.features.history import History
from sftrack_ros.features.window import Window
from sftrack_ros.simulation.scenes import make_scene
from sftrack_ros.tracking.engine import Inputs, OnnxNetwork

SCENES = {"10 px, HD": "tiny_ball", "300 px, HD": "large_object", "38 px, moving camera": "camera_motion"}
PARTS = {"sensor history": (History, "add"), "window": (Window, "feed")}
PARTS |= {"crop and graph": (Inputs, "fill"), "network": (OnnxNetwork, "cells")}


def answer_times(footage, mode, spent):
    """Milliseconds of each answer to a 1 ms packet that ran the network, and of its parts."""
    events, (start, *box) = footage.events, footage.labels[0]
    cuts = events["t"].searchsorted(np.arange(events["t"][0] + start * 1e6, events["t"][-1], 1000))
    before, *packets = np.split(events, cuts)
    tracker, rows = Tracker(footage.width, footage.height, mode, auto_select=False), []
    tracker.update(before)
    tracker.set_target(box)
    for packet in packets:
        spent.update(dict.fromkeys(PARTS, 0.0))
        began = time.perf_counter()
        tracker.answer(packet)
        whole = time.perf_counter() - began
        if spent["network"]:
            rows.append([whole, *spent.values()])
        tracker.refine()
    return 1e3 * np.array(rows)


def timed(method, name, spent):
    def wrapper(*arguments):
        began = time.perf_counter()
        result = method(*arguments)
        spent[name] += time.perf_counter() - began
        return result

    return wrapper


def run(nanotrack_folder):
    spent, originals = dict.fromkeys(PARTS, 0.0), {name: getattr(*place) for name, place in PARTS.items()}
    table = Table("Target", "Mode", "p50 ms", "p99 ms", "NanoTrack ms", "Ratio", *PARTS, title="One update")
    for name, place in PARTS.items():
        setattr(*place, timed(originals[name], name, spent))
    for target, scene in SCENES.items():
        footage, peer_ms = make_scene(scene, seed=7), nanotrack_update_ms(nanotrack_folder)
        for mode in "fast", "hybrid", "slow":
            rows = answer_times(footage, mode, spent)
            whole, *parts = np.median(rows, axis=0)
            times = (f"{ms:.3f}" for ms in (whole, np.percentile(rows[:, 0], 99), peer_ms))
            table.add_row(target, mode, *times, f"{peer_ms / whole:.1f}x", *(f"{ms:.3f}" for ms in parts))
    for name, place in PARTS.items():
        setattr(*place, originals[name])
    Console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanotrack_folder", type=Path)
    run(**vars(parser.parse_args()))
