"""SR of each mode on the hard scenes, and on a folder of labelled recordings, beside NanoTrack at its best."""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.peers import FRAME_LENGTHS_MS, nanotrack, peer_sr
from sftrack_ros import State, Tracker, open_recording
from sftrack_ros.evaluation.datasets import recording_beside
from sftrack_ros.evaluation.files import read_labels
from sftrack_ros.evaluation.offline import evaluate
from sftrack_ros.simulation.scenes import HARD_SCENES, make_scene
from sftrack_ros.simulation.stage import HIDDEN_BELOW

MODES = "fast", "hybrid", "slow"
PLAIN_VIEW = 0.9


def hard_scenes(seeds):
    for name in HARD_SCENES:
        for seed in range(seeds):
            footage = make_scene(name, seed)
            visible = footage.visible[footage.label_frames]
            yield name, footage.events, (footage.width, footage.height), footage.labels, visible


def recordings(folder):
    for path in sorted(folder.glob("*.csv")):
        recording, labels = open_recording(recording_beside(path)), read_labels(path)
        yield path.stem, np.concatenate(list(recording)), (recording.width, recording.height), labels, labels[:, 3] > 0


def return_delays_ms(evaluation, visible):
    """For each absence, from when half of the target shows again until a box overlaps it by half."""
    times, found = evaluation.labels[:, 0], evaluation.comparisons[:, 0] > 0.5
    telling = np.flatnonzero((visible < HIDDEN_BELOW) | (visible > 0.5))
    for back in telling[1:][np.diff((visible[telling] > 0.5).astype(int)) > 0]:
        yield 1e3 * (times[back + found[back:].argmax()] - times[back]) if found[back:].any() else np.inf


def table_of(title, clips, nanotrack_folder, model):
    scores, states = defaultdict(list), {mode: defaultdict(list) for mode in MODES}
    for name, events, size, labels, visible in clips:
        row = []
        for mode in MODES:
            evaluation = evaluate(Tracker(*size, mode, model=model), [events], labels)
            lost = np.array([track.state == State.LOST for track in evaluation.held])
            row.append(evaluation.score.sr)
            states[mode]["lost while away, %"] += list(100 * lost[visible < HIDDEN_BELOW])
            states[mode]["lost in plain view, %"] += list(100 * lost[visible > PLAIN_VIEW])
            states[mode]["returns found in 100 ms, %"] += [
                100 * (ms <= 100) for ms in return_delays_ms(evaluation, visible)
            ]
        if nanotrack_folder:
            peer = partial(nanotrack, nanotrack_folder)
            row.append(max(peer_sr(peer, events, size, labels, length) for length in FRAME_LENGTHS_MS))
        scores[name].append(row)
    table = Table("SR", *MODES, *["NanoTrack, best length"] * bool(nanotrack_folder), title=title)
    means = {name: np.mean(rows, axis=0) for name, rows in scores.items()}
    for name, row in {**means, "mean": np.mean(list(means.values()), axis=0)}.items():
        table.add_row(name, *(f"{sr:.1f}" for sr in row))
    table.add_section()
    for name, values in states["fast"].items():
        if values:
            table.add_row(name, *(f"{np.mean(states[mode][name]):.1f}" for mode in MODES))
    return table


def run(nanotrack_folder=None, clips=None, seeds=3, model=None):
    if clips:
        Console().print(table_of("Recordings", recordings(clips), nanotrack_folder, model))
    if seeds:
        Console().print(table_of("Hard scenes", hard_scenes(seeds), nanotrack_folder, model))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanotrack_folder", nargs="?", type=Path)
    parser.add_argument("--clips", type=Path, help="a folder of recordings, each with its labels as NAME.csv")
    parser.add_argument("--seeds", type=int, default=3, help="takes of each hard scene")
    parser.add_argument("--model", type=Path)
    run(**vars(parser.parse_args()))
