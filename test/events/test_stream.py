"""A topic's messages through the faults of real drivers and networks."""

import numpy as np
import pytest
import samples

from sftrack_ros.errors import InputError
from sftrack_ros.events.messages import parse_array, parse_packet
from sftrack_ros.events.stream import MessageStream

WRAP_US = 1 << 24
NUMBERED = samples.ENCODINGS[:-1]


def stream_of(encoding, packets=400, start_us=WRAP_US - 150_000, period_us=1000, **fields):
    """Return messages, and the events of each. By default the evt3 clock wraps on the way."""
    events = samples.random_events(40 * packets, start_us=start_us, span_us=packets * period_us)
    parse = parse_array if encoding == "array" else parse_packet
    messages = [parse(data) for data in samples.messages_of(events, encoding, period_us, **fields)]
    return messages, [part.tolist() for part in samples.split(events, period_us)]


def play(messages):
    """Return the stream, and its events in runs that each begin with a restart."""
    stream, runs = MessageStream(), [[]]
    for batch in filter(None, [*map(stream.push, messages), stream.flush()]):
        runs += [[]] * batch.restarted
        runs[-1] += batch.events.tolist()
    return stream, runs


def joined(*parts):
    return [event for group in parts for part in group for event in part]


@pytest.mark.parametrize("encoding", samples.ENCODINGS)
def test_a_clean_stream_is_passed_on_at_once(encoding):
    messages, parts = stream_of(encoding)
    stream = MessageStream()
    assert [stream.push(message).events.tolist() for message in messages] == parts
    assert (stream.lost_packets, stream.dropped_packets, stream.unknown_words) == (0, 0, 0)
    assert (stream.width, stream.height) == samples.SIZE


@pytest.mark.parametrize("encoding", NUMBERED)
def test_packets_lost_across_a_wrap_are_counted(encoding):
    messages, parts = stream_of(encoding)
    stream, runs = play(messages[:100] + messages[300:])
    assert runs == [joined(parts[:100], parts[300:])]
    assert stream.lost_packets == 200


@pytest.mark.parametrize("leaves_a_gap", [True, False])
def test_whole_wraps_in_a_pause_are_counted_from_the_stamps(leaves_a_gap):
    before, parts = stream_of("evt3", 20, 1000)
    after, later_parts = stream_of("evt3", 20, 3 * WRAP_US + 5000, first_seq=len(before) + 9 * leaves_a_gap)
    assert play(before + after)[1] == [joined(parts, later_parts)]


@pytest.mark.parametrize("encoding", samples.ENCODINGS)
def test_repeated_and_late_packets_are_dropped(encoding):
    messages, parts = stream_of(encoding)
    order = [*range(50), 49, 49, 50, 52, 51, *range(53, 200), *range(150, 200), 3, *range(200, len(parts))]
    stream, runs = play([messages[index] for index in order])
    assert runs == [joined(parts[:51], parts[52:])]
    assert stream.dropped_packets == 2 + 1 + 50 + 1


@pytest.mark.parametrize("encoding", samples.ENCODINGS)
@pytest.mark.parametrize(("packets", "period_us"), [(400, 1000), (90, 1000), (30, 10_000)])
def test_a_loop_restarts_once_and_loses_nothing(encoding, packets, period_us):
    messages, parts = stream_of(encoding, packets, 10_000, period_us)
    stream, runs = play(messages * 2)
    assert runs == [joined(parts)] * 2
    assert stream.dropped_packets == 0


@pytest.mark.parametrize("encoding", samples.ENCODINGS)
def test_a_very_short_loop_restarts_within_100_ms(encoding):
    messages, parts = stream_of(encoding, 20, 1000)
    _, runs = play(messages * 6)
    assert runs[0] == runs[1] == joined(parts)


def test_a_driver_that_restarts_early_is_followed_at_once():
    messages, parts = stream_of("evt3", 20, 1000)
    again = [message._replace(stamp_ns=message.stamp_ns + 10**9) for message in messages[:3]]
    assert play(messages + again)[1] == [joined(parts), joined(parts[:3])]


@pytest.mark.parametrize("encoding", samples.ENCODINGS)
@pytest.mark.parametrize("leap_us", [-3_000_000, 3_000_000])
def test_a_leap_in_time_that_stays_is_a_restart_only_if_backwards(encoding, leap_us):
    before, parts = stream_of(encoding, 20, 5_000_000)
    after, later_parts = stream_of(encoding, 20, 5_000_000 + leap_us, first_seq=len(before))
    _, runs = play(before + [message._replace(stamp_ns=before[-1].stamp_ns) for message in after])
    assert runs == ([joined(parts), joined(later_parts)] if leap_us < 0 else [joined(parts, later_parts)])


@pytest.mark.parametrize("encoding", samples.ENCODINGS)
def test_a_sparse_stream_without_stamps_or_numbers_loses_nothing(encoding):
    messages, parts = stream_of(encoding, 22, 0, 400_000)
    stream, runs = play([message._replace(stamp_ns=0, seq=message.seq and 0) for message in messages])
    assert (runs, stream.dropped_packets) == ([joined(parts)], 0)


@pytest.mark.parametrize(
    "change",
    [{"seq": 2**63}, {"seq": 250}, {"seq": 0}, {"time_base": 3600 * 10**9}, {"time_base": 0}, {"width": 64}],
    ids=str,
)
def test_one_stray_packet_changes_nothing_else(change):
    messages, parts = stream_of("libcaer_cmp")
    messages[200] = messages[200]._replace(**change)
    stream, runs = play(messages)
    assert runs in ([joined(parts)], [joined(parts[:200], parts[201:])])
    assert stream.lost_packets <= 1


@pytest.mark.parametrize("encoding", samples.ENCODINGS)
@pytest.mark.parametrize(("first", "count"), [(0, 1), (100, 1), (140, 30)])
def test_random_payloads_neither_restart_the_stream_nor_move_its_clock(encoding, first, count):
    rng = np.random.default_rng(first)
    messages, parts = stream_of(encoding, start_us=1000 if first == 0 else WRAP_US - 150_000)
    for index in range(first, first + count):
        messages[index] = messages[index]._replace(payload=rng.bytes(3000))
    (events,) = play(messages)[1]
    tail = joined(parts[first + count :])
    assert events[-len(tail) :] == tail
    assert all(abs(event[0] - parts[200][0][0]) < 400_000 for event in events)


def test_noise_without_events_does_not_pass_for_a_quiet_camera():
    messages, _ = stream_of("libcaer", 5)
    stream = MessageStream()
    assert stream.push(messages[0]._replace(payload=b"\xff" * 800)) is None
    assert stream.dropped_packets == 1


def test_events_after_a_bit_error_in_a_time_word_are_left_out():
    payloads = [[0x8001, 0x6000, 0x0001, 0x2001], [0x8401, 0x6001, 0x2002, 0x8001, 0x6002, 0x2003]]
    data = [samples.packet(np.array(words, "<u2").tobytes(), seq=seq) for seq, words in enumerate(payloads)]
    stream, runs = play(map(parse_packet, data))
    assert (runs, stream.faults.mistimed_events) == ([[(4096, 1, 1, 0), (4098, 3, 1, 0)]], 1)


def test_another_size_restarts_and_another_encoding_carries_on():
    messages, parts = stream_of("evt3")
    others, _ = stream_of("libcaer", size=(640, 480))
    same_size = [message._replace(width=346, height=260) for message in others]
    stream, runs = play(messages[:100] + same_size[100:200] + messages[200:300] + others[300:])
    assert runs == [joined(parts[:300]), joined(parts[300:])]
    assert (stream.width, stream.height, stream.dropped_packets) == (640, 480, 0)


def test_shed_and_refused_packets_leave_the_stream_usable():
    messages, parts = stream_of("evt3")
    stream = MessageStream()
    with pytest.raises(InputError, match="0x0"):
        stream.push(messages[0]._replace(width=0, height=0))
    stream.push(messages[0])
    for message in messages[1:300]:
        stream.skip(message)
    with pytest.raises(InputError, match="unknown encoding"):
        stream.push(messages[300]._replace(encoding="jpeg"))
    assert stream.push(messages[300]).events.tolist() == parts[300]
    assert len(stream.push(messages[301]._replace(payload=b"")).events) == stream.lost_packets == 0
