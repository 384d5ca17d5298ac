"""Places in metres, and the crossing that examples/catch.py predicts, on simulated throws at a calibrated camera.

python -m benchmarks.throws [--throws N] [--mode MODE] [--model PATH] [--auto]
"""

import argparse
import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rich.console import Console
from rich.table import Table
from scipy.stats import chi2
from throw import AHEAD_MS, GIVEN_MS, PLANE_Z, SIZE, WIDTH, Throw, write_calibration

from examples.catch import crossing
from sftrack_ros.core.track import DEFAULT_MODE
from sftrack_ros.live.lens import Lens
from sftrack_ros.live.place import locate
from sftrack_ros.tracking.tracker import Tracker

SETTLING_MS = 100  # after the box is given; not scored


def places(throw, tracker, lens):
    """As the node would publish them for 1 ms packets, with their times in ms, until AHEAD_MS before the crossing."""
    for ms, events in enumerate(throw.packets[: throw.flight_ms - AHEAD_MS]):
        if ms == GIVEN_MS and not tracker.auto_select:
            tracker.set_target(throw.given_box)
        track = tracker.answer(events)
        tracker.refine()
        if ms >= GIVEN_MS + SETTLING_MS and (place := locate(lens, track, WIDTH)):
            yield track.t / 1000, place


def figures(throw, timed_places):
    if not timed_places:
        return {"% placed": 0.0}
    truth = np.array([(*throw.position(ms), *throw.velocity(ms)) for ms, _ in timed_places])
    errors = np.array([(*place.position, *place.velocity) for _, place in timed_places]) - truth
    covariances = np.array([place.covariance for _, place in timed_places])
    distances = np.einsum("ni,nij,nj->n", errors, np.linalg.inv(covariances), errors)
    depth, speed = (
        errors[:, 2] / truth[:, 2],
        np.linalg.norm(errors[:, 3:], axis=1) / np.linalg.norm(truth[:, 3:], axis=1),
    )

    ms, last = timed_places[-1]
    position, velocity = (dict(zip("xyz", each.tolist(), strict=True)) for each in last[:2])
    x, y, flight_s = crossing(Point(**position), Vector3(**velocity), PLANE_Z)
    return {
        "% placed": 100 * len(timed_places) / (throw.flight_ms - AHEAD_MS - GIVEN_MS - SETTLING_MS),
        "Depth, mean %": 100 * depth.mean(),
        "Depth, RMS %": 100 * math.sqrt(np.mean(depth**2)),
        "Velocity, RMS %": 100 * math.sqrt(np.mean(speed**2)),
        "% inside the 95% region": 100 * np.mean(distances < chi2.ppf(0.95, 6)),
        "Crossing's miss, ball widths": math.dist((x, y), throw.crossing[:2]) / WIDTH,
        "Its time, ms late": ms + 1000 * flight_s - throw.flight_ms,
    }


def run(throws=12, mode=DEFAULT_MODE, model=None, auto=False):
    with TemporaryDirectory() as folder:
        lens = Lens.from_file(write_calibration(Path(folder) / "camera.yaml"))
    measured = {}
    for throw in map(Throw, range(throws)):
        tracker = Tracker(*SIZE, mode, model=model, auto_select=auto)
        for name, value in figures(throw, list(places(throw, tracker, lens))).items():
            measured.setdefault(name, []).append(value)
    table = Table(f"{throws} throws, {mode}, {'picked' if auto else 'given'}", "Median", "Least", "Most")
    for name, values in measured.items():
        table.add_row(name, *(f"{of(values):.2f}" for of in (np.median, min, max)))
    Console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--throws", type=int, default=12)
    parser.add_argument("--mode", choices=("fast", "slow", "hybrid"), default=DEFAULT_MODE)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--auto", action="store_true", help="give no box, so that the tracker must pick the ball")
    run(**vars(parser.parse_args()))
