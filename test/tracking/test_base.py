"""Tracking with base. A network that finds the middle of the ink makes the boxes predictable."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from sftrack_ros import State, Tracker
from sftrack_ros.events.array import make_events
from sftrack_ros.inference.loading import open_model
from sftrack_ros.inference.model import Framing
from sftrack_ros.model.checkpoint import save_model

BOX = 32, 52, 20, 20


def ring(start_us, end_us, y=62):
    """It moves right at 400 px/s, and fills BOX at 5 ms."""
    t = np.arange(start_us, end_us, 20)
    return make_events(t, 40.5 + t / 2500 + 9 * np.cos(t), y + 9 * np.sin(t), np.cos(t) > 0)


class InkFinder:
    points, batch, accumulates, framing, score = 300, 1, False, Framing(10_000, 1), 0.9

    def __init__(self):
        self.calls = Counter()

    def run(self, function, batch):
        self.calls[function] += 1
        if function.endswith("_template"):
            return [{}]
        rows, columns = np.nonzero(np.ptp(batch[0]["image"][0], axis=2) > 50)
        return [{"peak": np.array([[self.score, columns.mean() / 256, rows.mean() / 256, 0.25, 0.25]])}]


@pytest.fixture
def following(monkeypatch):
    def make(mode="fast", own_frames=None):
        model = InkFinder()
        monkeypatch.setattr(
            "sftrack_ros.tracking.tracker.open_model", lambda path, device: model if path else open_model(path, device)
        )
        tracker = Tracker(346, 260, mode, model="ink", auto_select=False, frames=own_frames)
        model.calls.clear()
        tracker.update(ring(0, 10_001))
        tracker.set_target(BOX)
        return tracker, model

    return make


def centre(track):
    return track.box[0] + track.box[2] / 2, track.box[1] + track.box[3] / 2


@pytest.mark.parametrize(("mode", "passes"), [("fast", (10, 0)), ("slow", (0, 10)), ("hybrid", (8, 2))])
def test_each_frame_gives_a_box_at_its_end(following, mode, passes):
    tracker, model = following(mode)
    tracks = [track for track in tracker.update(ring(10_020, 110_001)) if track.t > 15_000]
    assert [track.t for track in tracks] == list(range(20_000, 110_001, 10_000))
    assert centre(tracks[-1]) == pytest.approx((82.5, 62), abs=1)
    assert np.mean([track.velocity for track in tracks[1:]], 0) == pytest.approx((400, 0), abs=30)
    assert (model.calls["fast"], model.calls["slow"]) == passes


def test_a_benchmarks_frames_are_kept_to(following):
    own = np.array([[6000, 10_010], [20_000, 24_000], [41_000, 45_000]])
    tracker, model = following(own_frames=own)
    tracks = tracker.update(ring(10_020, 60_000))
    assert [track.t for track in tracks[-2:]] == [24_000, 45_000] and model.calls["fast"] == 2
    assert centre(tracks[-1]) == pytest.approx((40.5 + 43 * 0.4, 62), abs=1)


def test_a_live_answer_skips_the_frames_that_it_missed(following):
    tracker, model = following()
    track = tracker.answer(ring(10_020, 50_000))
    assert model.calls["fast"] == 1 and track.t == 49_980
    assert centre(track) == pytest.approx((58.5, 62), abs=1)


def test_a_blank_crop_holds_the_box_and_a_lost_target_is_found_elsewhere(following):
    tracker, model = following()
    held = tracker.update(ring(10_020, 30_000))[-1]
    resting = tracker.update(ring(30_000, 60_000, y=220))[-1]
    assert resting.state == State.STILL and centre(resting) == pytest.approx(centre(held), abs=5)
    model.score = 0.1
    assert tracker.update(ring(60_000, 130_000))[-1].state == State.LOST
    model.score = 0.9
    found = tracker.update(ring(130_000, 200_000, y=220))[-1]
    assert found.state == State.TRACKING and centre(found)[1] == pytest.approx(220, abs=1)


def test_a_target_set_before_any_event_is_learned_when_it_shows(following):
    tracker, model = following()
    tracker.restart(346, 260, keep_target=False)
    tracker.set_target(BOX)
    tracks = tracker.update(ring(0, 50_000))
    assert model.calls["fast_template"] == 1 and min(track.t for track in tracks) >= 0
    assert tracks[-1].state == State.TRACKING


@pytest.mark.parametrize("mode", ["fast", "hybrid"])
def test_accumulated_boxes_are_causal_and_the_same_however_the_stream_is_cut(mode, tiny_base, tmp_path):
    model = tiny_base()
    model.config = replace(model.config, boxes_per_frame=4)
    save_model(model, tmp_path / "model.safetensors")

    def tracks(*packets):
        tracker = Tracker(346, 260, mode, model=tmp_path, device="cpu", auto_select=False)
        tracker.update(ring(0, 10_001))
        tracker.set_target(BOX)
        return [track for packet in packets for track in tracker.update(packet)]

    events = ring(10_020, 40_001)
    whole = tracks(events)
    assert [track.t for track in whole if track.t >= 20_000] == list(range(20_000, 40_001, 2500))
    assert tracks(*np.split(events, np.sort(np.random.default_rng(0).integers(len(events), size=40)))) == whole
    other_future = tracks(ring(10_020, 27_500), ring(27_500, 27_501, y=70))
    assert other_future[-1].t == 27_500 and other_future == whole[: len(other_future)]
    assert len({track.box for track in whole if 20_000 <= track.t < 30_000}) > 1
