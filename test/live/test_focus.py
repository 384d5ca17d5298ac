import time

import numpy as np
import pytest
from orbit import FIRST_BOX, Orbit, box_at

from sftrack_ros.core.rect import Rect
from sftrack_ros.core.track import State, Track
from sftrack_ros.events.array import join_events, make_events
from sftrack_ros.events.codecs.evt3 import Evt3Decoder
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.events.codecs.evt3_words import VECT_12
from sftrack_ros.events.messages import Message
from sftrack_ros.live.arrivals import Arrival
from sftrack_ros.live.choices import Choices
from sftrack_ros.live.focus import Focus
from sftrack_ros.live.pipeline import Pipeline
from sftrack_ros.tracking.tracker import Tracker

SIZE = 1280, 720
BOXES = [(600, 300, 40, 20), (-5, 700, 30, 30)]


def thinned(payloads):
    focus, decoder = Focus(), Evt3Decoder(*SIZE)
    focus.packet_us, tracks = 1000, [Track(0, 1, box, (0, 0), 1, State.TRACKING) for box in BOXES]
    messages = (focus.thin(Message(0, "", *SIZE, 0, 0, "evt3", payload), tracks) for payload in payloads)
    return join_events([decoder.decode(message.payload) for message in messages]), focus.shed_events


@pytest.mark.parametrize("seed", range(3))
def test_all_near_a_target_is_kept_and_the_rest_thinned_and_counted_wherever_packets_are_cut(seed):
    rng = np.random.default_rng(seed)
    t, y, x = np.sort(rng.integers(4000, size=60_000)), rng.integers(720, size=60_000), rng.integers(1260, size=60_000)
    runs = rng.choice([1, 1, 2, 20], 60_000)
    along = np.arange(runs.sum()) - np.repeat(runs.cumsum() - runs, runs)
    events = make_events(t.repeat(runs), x.repeat(runs) + along, y.repeat(runs), (x % 2).repeat(runs))
    words = np.frombuffer(Evt3Encoder().encode(events), "<u2")
    assert (words >> 12 == VECT_12).any()

    cuts = np.arange(1, 4) * len(words) // 4 + rng.integers(9, size=3)
    kept, shed = thinned(part.tobytes() for part in np.split(words, cuts))

    assert len(kept) + shed == len(events) and len(kept) < len(events) / 3
    assert set(kept.tolist()) <= set(events.tolist()) and kept[-1] == events[-1]
    for x, y, width, height in map(Rect.of, BOXES):
        ours, all_ = (
            each[(abs(each["x"] - x) < 2.5 * width) & (abs(each["y"] - y) < 2.5 * height)] for each in (kept, events)
        )
        assert sorted(ours.tolist()) == sorted(all_.tolist())
    assert np.histogram2d(kept["x"], kept["y"], 8)[0].min() > 50


@pytest.mark.parametrize("payload", [b"\0\0", b"\0\x20\0", b"\xff" * 999, np.random.default_rng(0).bytes(99_999)])
def test_any_bytes_are_thinned(payload):
    kept, shed = thinned([payload])
    assert len(kept) <= len(Evt3Decoder(*SIZE).decode(payload)) and shed >= 0


class Silent:
    publish_track = publish_rest = lambda *_: None


@pytest.fixture(scope="module")
def flood():
    return Orbit(640, 480, 25e6)


@pytest.mark.parametrize("places", [1, 2])
def test_a_flood_is_thinned_round_a_target_that_stays_followed_unless_others_are_looked_for(flood, places):
    tracker, settings = Tracker(640, 480, max_targets=places), {"initial_box": FIRST_BOX, "auto_select": True}
    pipeline = Pipeline(tracker, Choices(tracker, settings), Silent(), lambda events: None)
    for ms in range(0, 200 if places == 1 else 12, 4):
        message = Message(0, "", 640, 480, ms // 4, 0, "evt3", flood.evt3(ms, ms + 4)[0])
        pipeline.process([Arrival(message, time.time_ns())], lambda each: each)
        tracker.refine()
    counts = pipeline.totals()
    assert counts["shed_events"] > counts["events"] if places == 1 else not counts["shed_events"]
    assert Rect.of(pipeline.newest.track.box).overlap(Rect.of(box_at(ms + 4))) > 0.5
