from types import SimpleNamespace

import numpy as np
import pytest

from sftrack_ros.live.arrivals import Arrivals

MS = 10**6


class Queue:
    """A middleware that tells only who sent a message and when, and a clock that the test sets."""

    def __init__(self, monkeypatch):
        self.now_ns, self.publishers, self.arrivals = 1_800_000_000_000 * MS, 1, Arrivals()
        clock = SimpleNamespace(time_ns=lambda: self.now_ns, monotonic=lambda: self.now_ns / 1e9)
        monkeypatch.setattr("sftrack_ros.live.arrivals.time", clock)

    def drain(self, after_ms, *messages):
        self.now_ns += after_ms * MS
        waiting = iter(messages)
        return list(self.arrivals.drain(lambda: next(waiting, None), 1000, lambda: self.publishers))

    def hear(self, after_ms, publishers):
        """Returns whose packets were passed on, with a capital for a change of publisher."""
        passed = self.drain(after_ms, *((name, name, self.now_ns) for name in publishers))
        return "".join(each.data.upper() if each.is_new_publisher else each.data for each in passed)


@pytest.fixture
def queue(monkeypatch):
    return Queue(monkeypatch)


@pytest.mark.parametrize("skew_ms", [0, -3_600_000, 40])
@pytest.mark.parametrize("drift", [-5e-4, 0, 5e-4])
def test_a_packets_wait_is_known_whatever_the_publishers_clock_says(queue, skew_ms, drift):
    start_ns = queue.now_ns
    for count in np.random.default_rng(0).choice([1, 1, 1, 2, 35], 500).tolist():
        came_ns = [queue.now_ns + 4 * MS * (index + 1) for index in range(count)]
        sent_ns = [ns + skew_ms * MS + round((ns - start_ns) * drift) for ns in came_ns]
        is_first = queue.now_ns == start_ns
        arrivals = queue.drain(4 * count, *((b"", b"a", ns) for ns in sent_ns))
        assert is_first or [each.received_ns for each in arrivals] == pytest.approx(came_ns, abs=MS / 2, rel=0)


@pytest.mark.parametrize("step_ms", [-3_600_000, 3_600_000])
def test_a_step_of_the_publishers_clock_is_no_wait(queue, step_ms):
    for index in range(6000):
        (arrival,) = queue.drain(1, (b"", b"a", (index + step_ms * (index > 100)) * MS))
        assert 0 <= queue.now_ns - arrival.received_ns <= MS
    assert arrival.received_ns == queue.now_ns


def test_the_first_publisher_is_followed_until_it_has_been_silent_for_a_second(queue):
    queue.publishers = 2
    assert queue.hear(0, "abab") == "aa"
    assert queue.hear(5000, "ba") == "a"  # the node was held up, not the publisher
    assert [queue.hear(400, "b") for _ in range(4)] == ["", "", "", "B"]
    assert queue.hear(1, "ab") == "b"
    assert queue.arrivals.ignored_packets == 7


def test_a_restarted_driver_is_followed_at_once(queue):
    assert (queue.hear(0, "a"), queue.hear(200, ""), queue.hear(1, "bb")) == ("a", "", "Bb")
