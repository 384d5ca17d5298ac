from types import SimpleNamespace

import numpy as np
import pytest

from sftrack_ros.evaluation.files import write_labels
from sftrack_ros.events.array import make_events
from sftrack_ros.recordings.writer import write_raw


@pytest.fixture(scope="session")
def moving_square(tmp_path_factory):
    """A second in which the outline of a 40 px square glides 100 px to the right, with labels from 0.1 s on."""
    random = np.random.default_rng(0)
    t = np.arange(0, 1_000_001, 10)
    along, far = random.uniform(0, 40, len(t)), random.integers(0, 2, len(t))
    upright = random.random(len(t)) < 0.7
    x = 60 + t / 1e4 + np.where(upright, 39 * far, along)
    y = 80 + t / 5e4 + np.where(upright, along, 39 * far)
    times = np.arange(10, 100) / 100
    labels = np.column_stack([times, 60 + 100 * times, 80 + 20 * times, np.full((len(times), 2), 40)])

    folder = tmp_path_factory.mktemp("square")
    # The clock starts just before EVT3's 24 bits wrap.
    write_raw(folder / "square.raw", 320, 240, [make_events(t + 2**24 - 500_000, x, y, far)])
    write_labels(folder / "square.csv", labels)
    return SimpleNamespace(path=folder / "square.raw", labels_path=folder / "square.csv", labels=labels, count=len(t))
