import numpy as np
import pytest

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import make_events
from sftrack_ros.events.codecs import make_decoder
from sftrack_ros.live import player_packets
from sftrack_ros.live.player_packets import cut_packets, read_ahead


def events_at(times):
    index = np.arange(len(times))
    return make_events(times, index % 640, index // 640, index % 2)


def decoded(packets):
    decoder = make_decoder("evt3", 640, 480)
    return [decoder.decode(packet.payload, 0).copy() for packet in packets]


@pytest.mark.parametrize("seed", range(20))
def test_every_event_leaves_once_at_the_end_of_its_period_wherever_chunks_are_cut(seed):
    random = np.random.default_rng(seed)
    period = int(random.choice([100, 1000, 4321]))
    since_first = np.cumsum([0, *random.choice([0, 1, 30, 9000], 2000, p=[0.3, 0.3, 0.39, 0.01])])
    chunks = np.split(events_at(since_first + 1_700_000_000_000_000), np.unique(random.integers(1, 2000, 7)))

    packets = list(read_ahead(cut_packets(chunks, period), period))

    assert [packet.end_us for packet in packets] == list(range(0, since_first[-1] + period, period))
    payloads = decoded(packets)
    assert np.concatenate(payloads).tolist() == events_at(since_first).tolist()
    for packet, events in zip(packets, payloads, strict=True):
        assert all(packet.end_us - period < t <= packet.end_us for t in events["t"])
        assert packet.newest_us == (events["t"][-1] if len(events) else None)


def test_events_before_the_first_period_are_left_out():
    packets = list(cut_packets([events_at([100, 1600]), events_at([1601, 2600, 2601])], 1000, 2500))
    assert [events["t"].tolist() for events in decoded(packets)] == [[1501, 2500], [2501]]


def test_a_leap_of_the_clock_is_not_waited_for():
    packets = list(cut_packets([events_at([0, 10, 10**15 + 1])], 1000))
    assert [(each.end_us, each.after_leap) for each in packets] == [(0, False), (1000, False), (10**15 + 1000, True)]


def test_packets_stay_bounded_when_time_steps_back(monkeypatch):
    monkeypatch.setattr(player_packets, "MAX_PACKET_EVENTS", 100)
    events = events_at([0, 5000, *range(4100, 4600)])
    payloads = decoded(cut_packets(np.array_split(events, 3), 1000))
    assert max(map(len, payloads)) == 100
    assert np.concatenate(payloads).tolist() == events.tolist()


def test_a_reading_error_reaches_the_player():
    with pytest.raises(InputError, match="no events"):
        list(read_ahead(cut_packets([], 1000), 1000))
