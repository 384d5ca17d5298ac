import numpy as np
import pytest

from sftrack_ros.events.array import make_events
from sftrack_ros.features.history import CHUNK, DEPTH, RING, History


def test_a_hot_pixel_is_dropped_and_its_neighbours_are_not():
    history, x = History(64, 64), np.where(np.arange(1000) % 100, 9, 10)
    history.add(make_events(np.arange(1000), x, 9, 1))
    kept = history.before(history.count)[0]["x"]
    assert (kept == 10).sum() == 10 and (kept == 9).sum() < 30


@pytest.mark.parametrize("count", [RING - 1, RING, RING + 1, RING + DEPTH // 2, 2 * RING + 5])
def test_any_run_of_the_held_events_is_read_across_the_wrap(count):
    history, numbers = History(256, 256), np.arange(count)
    events = make_events(numbers // 3, numbers % 251, numbers % 241, 1)
    for start in range(0, count, CHUNK):
        history.add(events[start : start + CHUNK])
    oldest = max(count - RING, 0)
    for end in count, oldest + 9, *np.random.default_rng(count).integers(oldest + 1, count, 9).tolist():
        samples, times = history.before(end)
        wanted = events[max(end - DEPTH, oldest) : end]
        assert np.array_equal(samples["x"], wanted["x"]) and np.array_equal(times, wanted["t"])
        assert history.number_at(times[-1]) == max(events["t"].searchsorted(times[-1]), oldest)
