"""The figures that describe a recording."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import Events


class Survey(NamedTuple):
    events: int
    on_events: int
    first_event_us: int
    duration_s: float


def survey(chunks: Iterable[Events]) -> Survey:
    count = on_count = first_us = last_us = 0
    for events in chunks:
        if not count:
            first_us = last_us = int(events["t"][0])
        last_us = max(last_us, int(events["t"][-1]))
        count += len(events)
        on_count += int(np.count_nonzero(events["p"]))
    if not count:
        raise InputError("the recording has no events")
    return Survey(count, on_count, first_us, (last_us - first_us) / 1e6)
