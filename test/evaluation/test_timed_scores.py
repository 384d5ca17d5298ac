import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sftrack_ros.core.track import State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.files import read_labels
from sftrack_ros.evaluation.latency import Latencies
from sftrack_ros.evaluation.offline import packets
from sftrack_ros.evaluation.timed import Evaluation, check_span, hold
from sftrack_ros.events.array import make_events

BOX = (10.0, 10.0, 20.0, 10.0)
ABSENT = (0, 0, 0, 0)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def labels_of(*boxes):
    return np.array([(t, *box) for t, box in enumerate(boxes)], float)


def track(seconds, box=BOX, state=State.TRACKING):
    return Track(round(seconds * 1e6), 1, box, (0, 0), 1, state)


def test_a_perfect_tracker_scores_95_2():
    boxes = np.random.default_rng(0).uniform(1, 300, (200, 4)).round(1)
    run = Evaluation.of(labels_of(*boxes), [track(t, tuple(box)) for t, box in enumerate(boxes)])
    assert (run.score.sr, run.score.pr, run.score.npr) == pytest.approx((100 * 20 / 21, 100, 100))


def test_scores_of_a_shifted_box():
    # 5 px along a width of 20: an overlap of 0.6, which is above 12 thresholds, and a quarter of the box's size.
    run = Evaluation.of(labels_of(BOX, BOX), [track(0, (15, 10, 20, 10))])
    assert (run.score.sr, run.score.pr, run.score.npr) == pytest.approx((100 * 12 / 21, 100, 0))


def test_a_label_meets_the_box_of_its_own_microsecond_and_no_later_one():
    labels = np.array([(0, *BOX), (0.29, *BOX)])  # 0.29 * 1e6 is just under 290000
    tracks = [track(0, (99, 99, 5, 5)), track(0.29), track(0.290001, (99, 99, 5, 5))]
    assert Evaluation.of(labels, tracks).score.pr == 100


@pytest.mark.parametrize("state", State)
def test_only_a_box_offered_as_the_targets_counts(state):
    run = Evaluation.of(labels_of(BOX, BOX), [track(0, state=state)])
    assert run.score.pr == (100 if state in (State.TRACKING, State.STILL) else 0)


def test_the_first_label_and_absent_ones_are_not_scored():
    labels = labels_of(ABSENT, BOX, ABSENT, ABSENT, BOX, (200, 10, 20, 10))
    run = Evaluation.of(labels, [track(1.5, state=State.LOST), track(2.5)])
    assert run.score.pr == run.never_moving.pr == 50
    assert run.details() == {"labels": 2, "lost_when_present": 0, "lost_when_absent": 50}


def test_a_box_off_the_target_or_without_one_is_false_unless_it_is_lost():
    far = (200, 10, 20, 10)
    labels = labels_of(ABSENT, BOX, BOX, far, ABSENT, ABSENT, far)
    run = Evaluation.of(labels, [track(0), track(4, state=State.STILL), track(5, state=State.LOST)])
    assert (run.false_share, run.score.false_share, run.never_moving.false_share) == (40, 40, 80)


def test_a_label_before_the_first_box_is_a_miss():
    assert Evaluation.of(labels_of(BOX, BOX, BOX), [track(1.5)]).score.pr == 50


def test_one_label_cannot_be_scored():
    with pytest.raises(InputError, match="two rows"):
        Evaluation.of(labels_of(BOX, ABSENT), [track(0)])


@pytest.mark.parametrize("times", [(0, 2000), (5, 6), (1.7e9, 1.7e9 + 1), (-3, 1)])
def test_labels_on_another_clock_are_refused(times):
    with pytest.raises(InputError, match="recording from 0 to 2 s"):
        check_span(np.array([(t, *BOX) for t in times]), duration=2)


@seeded
@given(st.lists(st.integers(0, 40), unique=True, min_size=1).map(sorted), st.lists(st.integers(-5, 45), unique=True))
def test_hold_finds_the_last_track_in_any_order(label_times, track_times):
    held = hold(np.array(label_times, float), map(track, track_times))
    expected = [max((t for t in track_times if t <= label), default=None) for label in label_times]
    assert [each.t // 10**6 if each.state.has_target else None for each in held] == expected


@seeded
@given(st.lists(st.integers(0, 900), min_size=1), st.integers(1, 9), st.integers(0, 3000), st.booleans())
def test_packets_keep_every_event_and_respect_the_cuts(gaps, chunks, cut_us, in_order):
    events = make_events(10**15 + (np.cumsum(gaps) if in_order else np.array(gaps)), 0, 0, 0)
    pieces = [packet.events for packet in packets(np.array_split(events, chunks), 1000, [cut_us])]
    assert np.concatenate(pieces)["t"].tolist() == events["t"].tolist()
    for piece in pieces if in_order else ():
        first, last = piece["t"][[0, -1]] - events["t"][0]
        assert last <= cut_us or (first > cut_us and (first - 1) // 1000 == (last - 1) // 1000)


def test_latency_percentiles_are_good_to_one_percent():
    samples = np.random.default_rng(0).lognormal(-1, 1, 5000)
    latencies = Latencies.merge([Latencies(samples[:100]), Latencies(samples[100:])])
    for percent in 0, 50, 99, 100:
        assert latencies.percentile(percent) == pytest.approx(np.percentile(samples, percent), rel=0.01)


@pytest.mark.parametrize(("clip", "sr"), [("bat", 1.4), ("cars", 5.9), ("eye", 43.3), ("spinner", 1.9), ("tags", 58.1)])
def test_the_never_moving_box_scores_as_an_independent_scorer_found(shared, clip, sr):
    labels = read_labels(shared / "clips" / f"{clip}.csv")
    assert Evaluation.of(labels, []).never_moving.sr == pytest.approx(sr, abs=0.05)
