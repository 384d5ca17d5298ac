"""SR and false boxes of each mode, on simulated scenes and on folders of labelled recordings, beside NanoTrack's SR."""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import labelled
import numpy as np
from rich.console import Console
from rich.table import Table

from benchmarks.peers import FRAME_LENGTHS_MS, nanotrack, peer_sr
from sftrack_ros.simulation.scenes import HARD_SCENES, TRAPS


def sr_and_false(evaluation):
    return evaluation.score.sr, evaluation.false_share


def show(title, clips, modes, model, nanotrack_folder=None, figures=sr_and_false):
    rows = defaultdict(list)
    for clip in clips:
        row = [figure for mode in modes for figure in figures(clip.evaluated(mode, model=model))]
        if nanotrack_folder:
            peer = partial(nanotrack, nanotrack_folder)
            row.append(max(peer_sr(peer, *clip[1:], length) for length in FRAME_LENGTHS_MS))
        rows[clip.name].append(row)
    headings = [heading for mode in modes for heading in (mode, "false")] + ["NanoTrack"] * bool(nanotrack_folder)
    table = Table("", *headings, title=title)
    for name, own in {**rows, "mean": sum(rows.values(), [])}.items():
        table.add_row(name, *(f"{figure:.1f}" for figure in np.mean(own, axis=0)))
    Console().print(table)


def run(nanotrack_folder, clips, specks, seeds, modes, model):
    modes = modes.split(",")
    for folder in clips:
        recordings = list(labelled.recordings(folder))
        show(f"SR on {folder.name}", recordings, modes, model, nanotrack_folder)
        for change in labelled.thinned, labelled.noisy, labelled.loose:
            show(f"SR on {folder.name}, {change.__name__}", map(change, recordings), ["hybrid"], model)
    for folder in specks:
        show(f"Held on {folder.name}", labelled.recordings(folder), modes, model, figures=labelled.held_and_false)
    if seeds:
        show("SR on the hard scenes", labelled.scenes(HARD_SCENES, range(seeds)), modes, model, nanotrack_folder)
        show("SR on the traps", labelled.scenes(TRAPS, range(4 * seeds)), modes, model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nanotrack_folder", nargs="?", type=Path)
    parser.add_argument(
        "--clips", type=Path, nargs="*", default=[], help="folders of recordings with labels as NAME.csv"
    )
    parser.add_argument("--specks", type=Path, nargs="*", default=[], help="likewise, with targets of a few pixels")
    parser.add_argument("--seeds", type=int, default=3, help="for each hard scene; each trap gets four times as many")
    parser.add_argument("--modes", default="fast,hybrid,slow")
    parser.add_argument("--model", type=Path)
    run(**vars(parser.parse_args()))
