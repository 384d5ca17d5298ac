import pytest
import torch
from small_sets import TINY_BASE

from sftrack_ros.model import SlowFast
from sftrack_ros.model.config import config_of, with_settings
from sftrack_ros.model.pixel_graph import Points


@pytest.fixture
def tiny_base():
    def make(*settings):
        torch.manual_seed(0)
        return SlowFast(with_settings(config_of("base"), [*TINY_BASE, *settings])).eval()

    return make


@pytest.fixture
def frame_inputs():
    """A batch of three. The last graphs have unused rows."""
    random = torch.Generator().manual_seed(0)
    template, search = (torch.randint(256, (3, side, side, 3), generator=random).byte() for side in (128, 256))
    events = torch.randint(260, (2, 3, 40, 3), generator=random)
    events[..., 2] = events[..., 2] % 2 * 2 - 1
    events[:, 2, 25:] = 0
    return template, search, *(Points(rows, torch.tensor([[346, 260]] * 3)) for rows in events)
