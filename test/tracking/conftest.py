from functools import cache

import pytest

from sftrack_ros.simulation.scenes import make_scene


@pytest.fixture(scope="package")
def scene():
    return cache(make_scene)
