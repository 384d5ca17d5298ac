import logging

import pytest

from sftrack_ros.core.track import State, Track
from sftrack_ros.live.log import BURST, REPEAT_AFTER_S, TargetLog


@pytest.fixture
def lines(monkeypatch):
    """The lines that (id, state) pairs, a millisecond apart, put in the log."""

    def run(changes):
        said, log = [], TargetLog()
        monkeypatch.setattr(
            logging.getLogger("sftrack_ros.live.log"), "info", lambda text, *values: said.append(text % values)
        )
        for ms, (target, state) in enumerate(changes):
            log.update([Track(0, target, (1, 2, 30, 40), (0, 0), 1, state)] * (state != State.IDLE), ms / 1000)
        return [line.removesuffix(" at 1,2,30,40") for line in said]

    return run


def test_each_pick_loss_and_find_gets_one_line(lines):
    first = [(1, state) for state in (State.TRACKING, State.STILL, State.LOST, State.LOST, State.TRACKING)]
    assert lines([(0, State.IDLE), *first, (0, State.IDLE), (2, State.LOST), (2, State.STILL)]) == [
        "target 1 picked",
        "target 1 lost",
        "target 1 found",
        "target 2 picked, but not yet seen,",
        "target 2 found",
    ]


@pytest.mark.parametrize(("last", "word"), [(State.LOST, "lost"), (State.TRACKING, "found")])
def test_a_flickering_state_is_no_flood_and_its_outcome_is_told(lines, last, word):
    said = lines([(1, State.TRACKING), (1, State.LOST)] * 10_000 + [(1, last)] * 6000)
    assert len(said) <= BURST + 26 / REPEAT_AFTER_S
    assert said[-1] == f"target 1 {word}"


def test_each_of_many_targets_gets_its_lines(monkeypatch):
    said, log = [], TargetLog(places=16)
    logger = logging.getLogger("sftrack_ros.live.log")
    monkeypatch.setattr(logger, "info", lambda text, *values: said.append(text % values))
    tracks = [Track(0, id, (1, 2, 30, 40), (0, 0), 1, State.TRACKING) for id in range(1, 17)]
    log.update(tracks, 0)
    log.update([*tracks[3:15], tracks[15]._replace(state=State.LOST, class_id="ball")], 0)
    assert said == [f"target {id} picked at 1,2,30,40" for id in range(1, 17)] + ["target 16 (ball) lost at 1,2,30,40"]
