import numpy as np
import pytest

from sftrack_ros.events.array import make_events
from sftrack_ros.features.crop import to_samples
from sftrack_ros.features.tile import Tile


def lit_bins(tile, events):
    image = tile.image(to_samples(events), (346, 260))[0]
    return {(int(column), int(row)) for row, column in np.argwhere(image[:-2:2].any(0))}


@pytest.mark.parametrize("seed", range(8))
def test_an_event_lights_its_own_bin_and_one_outside_the_tile_none(seed):
    rng = np.random.default_rng(seed)
    tile, (x, y) = Tile.around(*rng.uniform(0, 260, 2), int(rng.integers(2, 7))), rng.integers(260, size=(2, 200))
    bins = zip((x - tile.left) // tile.bin, (y - tile.top) // tile.bin, strict=True)
    assert lit_bins(tile, make_events(np.arange(200), x, y, 1)) == {
        each for each in bins if 0 <= min(each) <= max(each) < 64
    }
