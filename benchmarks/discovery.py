"""With no box given: several movers, one among decoys, none at all, and a click. Also velocity and covariance."""

import argparse
from pathlib import Path

import labelled
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from sftrack_ros import Tracker, open_recording
from sftrack_ros.core.rect import Rect
from sftrack_ros.evaluation.datasets import recording_beside
from sftrack_ros.evaluation.files import read_targets
from sftrack_ros.evaluation.timed import Evaluation, hold_each
from sftrack_ros.simulation.scenes import CROWDS, DECOYS, make_scene


def show(name, figures, rows):
    means, least, most = (np.round(of(rows, 0), 1) for of in (np.mean, np.min, np.max))
    cells = (
        f"{figure} {mean} ({low} to {high})"
        for figure, mean, low, high in zip(figures, means, least, most, strict=True)
    )
    print(f"{name:22}", ", ".join(cells), flush=True)


def read(labels, recording=None):
    recording = open_recording(recording or recording_beside(labels))
    return np.concatenate(list(recording)), (recording.width, recording.height), read_targets(labels)


def drone_counts(labels):
    """True, false and missed targets every 50 ms, on a recording of EV-UAV. Centres match within 5 px.

    An unmatched one is excused within 10 px of a drone's event of the surrounding second, unless it doubles a match.
    """
    (events, size, targets), marked = read(labels), np.load(labels.with_suffix(".npz"))["ev"]
    drone, rows, counts = marked[marked["label"] == 1], np.vstack(list(targets.values())), np.zeros(3)
    times = np.arange(0.05, np.ptp(events["t"]) / 1e6, 0.05)
    for t, current in zip(times, hold_each(times, labelled.unaided(events, size, 16)), strict=True):
        true = np.reshape([Rect.of(row[1:])[:2] for row in rows[abs(rows[:, 0] - t) < 0.01]], (-1, 2))
        found = np.reshape([Rect.of(track.box)[:2] for track in current], (-1, 2))
        near = cdist(found, true) <= 5
        matched = [i for i, j in zip(*linear_sum_assignment(near, maximize=True), strict=True) if near[i, j]]
        recent, others = drone[abs(drone["t"] - marked["t"].min() - 1e3 * t) <= 500], np.delete(found, matched, 0)
        excused = (cdist(others, np.c_[recent["x"], recent["y"]]) <= 10).any(1) & (
            cdist(others, found[matched]) >= 10
        ).all(1)
        counts += len(matched), np.count_nonzero(~excused), len(true) - len(matched)
    return counts


def clicked_sr(clip):
    start, *box = clip.labels[0]
    origin, tracker = int(clip.events["t"][0]), Tracker(*clip.size, auto_select=False)
    before, after = np.split(clip.events, [clip.events["t"].searchsorted(origin + 1e6 * start)])
    tracker.update(before)
    tracker.pick(*Rect.of(box)[:2])
    tracks = [track._replace(t=track.t - origin) for track in (tracker.track, *tracker.update(after))]
    return Evaluation.of(clip.labels, tracks).score.sr


def run(several, drones, clips, seeds):
    for pair in several:
        score = labelled.identities_of(*read(*map(Path, pair.split("="))))
        show(pair.split("=")[0][-22:], ["IDF1", "HOTA"], [(score.idf1, score.hota)])
    if drones:
        true, false, missed = sum(map(drone_counts, sorted(drones.glob("*.csv"))))
        print(f"{drones.name:22} F1 {200 * true / (2 * true + false + missed):.1f}", true, false, missed)
    for folder in clips:
        show(f"click, {folder.name}", ["SR"], [[clicked_sr(clip)] for clip in labelled.recordings(folder)])
    for name in CROWDS if seeds else ():
        show(name, ["IDF1"], [[labelled.identities(make_scene(name, seed)).idf1] for seed in range(seeds)])
    for name in DECOYS if seeds else ():
        show(name, ["SR", "false"], [labelled.picked(clip) for clip in labelled.scenes([name], range(2 * seeds))])
        streams = (labelled.without_its_target(name, seed) for seed in range(4 * seeds))
        rows = [
            (len({track.id for track in labelled.unaided(each, (346, 260), 16)}), np.ptp(each["t"]) / 1e6)
            for each in streams
        ]
        print(f"{'':22} without the mover: {{:.0f}} targets in {{:.0f}} s".format(*np.sum(rows, 0)))
    if seeds:
        rows = [labelled.motion_errors(make_scene("curving", seed)) for seed in range(3 * seeds)]
        show("curving", ["velocity error", "in the 95% region", "width error"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--several", nargs="*", default=[], metavar="LABELS[=RECORDING]", help="labels with ids")
    parser.add_argument("--drones", type=Path, help="a folder of EV-UAV's recordings, with labels as NAME.csv")
    parser.add_argument("--clips", type=Path, nargs="*", default=[], help="folders of labelled recordings to click on")
    parser.add_argument("--seeds", type=int, default=5)
    run(**vars(parser.parse_args()))
