"""The decoders against known vectors, a word-by-word reference, cuts, gaps and arbitrary bytes."""

import struct

import numpy as np
import pytest
import samples

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT, make_events
from sftrack_ros.events.codecs import PACKET_ENCODINGS, make_decoder
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.events.limits import MAX_PACKET_EVENTS
from sftrack_ros.events.messages import CDR_ARRAY, ROS1_ARRAY, parse_array, parse_packet

WRAP_US = 1 << 24


def words(text):
    return b"".join(bytes.fromhex(word)[::-1] for word in text.split())


def decode(encoding, *payloads, size=(640, 480)):
    decoder = make_decoder(encoding, *size)
    return [decoder.decode(payload, (1 + index) * 10**9).tolist() for index, payload in enumerate(payloads)]


@pytest.mark.parametrize(
    ("encoding", "text", "expected"),
    [
        ("evt3", "8001 6002 0005 2803 2004", [[(4098, 3, 5, 1), (4098, 4, 5, 0)]]),
        ("evt3", "8001 6002 0005 3810 4801 5081 A301", [[(4098, x, 5, 1) for x in (16, 27, 28, 35)]]),
        (
            "evt3",
            "8001 6002 0005 3810 4001 / 4002 6003 2007",
            [[(4098, 16, 5, 1)], [(4098, 29, 5, 1), (4099, 7, 5, 0)]],
        ),
        ("evt3", "8FFF 6FFF 0001 2001 8000 6000 2002", [[(16777215, 1, 1, 0), (16777216, 2, 1, 0)]]),
        ("evt3", "8064 6000 0001 2001 8062 6000 2002", [[(409600, 1, 1, 0), (401408, 2, 1, 0)]]),
        ("evt3", "0009 2001 8001 6002 0005 2003 2280 E019 F123 7001", [[(4098, 3, 5, 0)]]),
        ("evt3", "8064 6000 0001 8050 6001 2001", [[(0x50001, 1, 1, 0)]]),
        ("evt3", "8FFF 6000 0001 8000 8FFF 2001 8000 2002", [[(0xFFF000, 1, 1, 0), (WRAP_US, 2, 1, 0)]]),
        ("evt3", "8001 632B 0001 2001 6320 2002", [[(4907, 1, 1, 0), (4896, 2, 1, 0)]]),
        (
            "libcaer_cmp",
            "200A 3805 0001 1002 4010 5081 / 200B 3006",
            [[(1000000, 10, 5, 1), (1004098, 10, 16, 0), (1004098, 10, 23, 0)], [(2000000, 11, 6, 0)]],
        ),
        ("libcaer", "00140017 7fffffff 00160019 00000001", [[(2148483647, 10, 5, 1), (2148483649, 11, 6, 0)]]),
        ("libcaer", "00140017 00000009 00160019 00000008", [[(1000009, 10, 5, 1), (1000008, 11, 6, 0)]]),
        ("mono", "000003e8 8005000a", [[(1000001, 10, 5, 1)]]),
        ("trigger", "000003e8 80030000", [[]]),
        ("evt2", "10805005 80000001 10805005", [[(66, 10, 5, 1)]]),
        ("evt2", "8FFFFFFF 00000000 80000000 00400000", [[(2**34 - 64, 0, 0, 0), (2**34 + 1, 0, 0, 0)]]),
        ("evt21", "8000000100000000 1081000580000003", [[(66, x, 5, 1) for x in (32, 33, 63)]]),
        ("evt21_legacy", "0000000080000001 8000000310810005", [[(66, x, 5, 1) for x in (32, 33, 63)]]),
    ],
)
def test_vectors(encoding, text, expected):
    assert decode(encoding, *map(words, text.split("/"))) == expected


def test_event_array_vector():
    text = "00010000 05000000 e8030000 04000000 63616d00 e0010000 80020000 02000000"
    message = parse_array(bytes.fromhex(f"{text} 01000200 05000000 e8030000 01ff0300 0400ffff 05000000 d0070000 00"))
    assert message[:5] == (5_000_001_000, "cam", 640, 480, None)
    assert decode(message.encoding, message.payload) == [[(5_000_001, 1, 2, 1), (5_000_002, 3, 4, 0)]]


@pytest.mark.parametrize("ros1", [False, True])
@pytest.mark.parametrize("frame_id", ["", "a", "cam", "four", "camera_0", "caméra/optical"])
def test_messages_match_an_independent_serializer(frame_id, ros1):
    data = samples.packet(b"abcde", "libcaer", 2**63, 5_000_000_007, 2**62, frame_id=frame_id, ros1=ros1)
    assert parse_packet(data + bytes(3), ros1) == (5_000_000_007, frame_id, 346, 260, 2**63, 2**62, "libcaer", b"abcde")
    types = samples.typestore(ros1).types
    for count in (0, 1, 2, 9):
        events = samples.random_events(9, start_us=1_700_000_000 * 10**6)[:count]
        time, event = types["builtin_interfaces/msg/Time"], types["dvs_msgs/msg/Event"]
        items = [event(x, y, time(t // 10**6, t % 10**6 * 1000 + 999), bool(p)) for t, x, y, p in events.tolist()]
        array = types[samples.ARRAY](samples.header(0, frame_id, ros1), 260, 346, items)
        message = parse_array(samples.serialize(array, samples.ARRAY, ros1), ros1)
        assert decode(message.encoding, message.payload) == [events.tolist()]


def test_a_message_cut_anywhere_is_refused():
    for parse, data in (
        (parse_packet, samples.packet(b"abcd")),
        (parse_array, samples.array(samples.random_events(3))),
    ):
        for length in range(len(data)):
            with pytest.raises(InputError):
                parse(data[:length])
        with pytest.raises(InputError, match="little-endian"):
            parse(b"\0\0" + data[2:])


def reference(encoding, data, width, height):
    """The two vector encodings, word by word, for a stream that opens with its time and never wraps."""
    is_evt3 = encoding == "evt3"
    high_kind, low_kind, line_kind, single, base_kind = (8, 6, 0, 2, 3) if is_evt3 else (0, 1, 2, 3, 4)
    lengths = {4: 12, 5: 8} if is_evt3 else {5: 8}
    events, high, low, line, base, polarity = [], 0, 0, 10**6, 10**6, 0
    for word in data.tolist():
        kind, field, found = word >> 12, word & 0xFFF, []
        if kind == high_kind and field != high:
            high, low = field, 0 if is_evt3 else low
        elif kind == low_kind:
            low = field
        elif kind == line_kind:
            line = field & 0x7FF
        elif kind == single:
            found = [(field & 0x7FF, field >> 11)]
        elif kind == base_kind:
            base, polarity = field & 0x7FF, field >> 11
        elif kind in lengths:
            found = [(base + bit, polarity) for bit in range(lengths[kind]) if field >> bit & 1]
            base += lengths[kind]
        t = high * 4096 + low + (0 if is_evt3 else 10**6)
        events += [(t, along, line, p) if is_evt3 else (t, line, along, p) for along, p in found]
    return [event for event in events if event[1] < width and event[2] < height]


@pytest.mark.parametrize("encoding", ["evt3", "libcaer_cmp"])
@pytest.mark.parametrize("seed", range(8))
def test_random_words_decode_as_the_reference_does(encoding, seed):
    rng = np.random.default_rng(seed)
    kinds = rng.choice(16, 6000, p=rng.dirichlet(np.full(16, 0.4)))
    data = np.concatenate([[0x8000, 0x6000], kinds << 12 | rng.integers(4096, size=6000)])
    data[data >> 12 == 8] &= 0x87FF
    size = [(640, 480), (4096, 4096), (1280, 2048), (1, 1)][seed % 4]
    assert decode(encoding, data.astype("<u2").tobytes(), size=size) == [reference(encoding, data, *size)]


def test_endless_vectors_run_off_the_sensor_and_stay_off():
    (events,) = decode("evt3", words("8000 6000 0001 3000") + words("4001") * 20_000 + words("2005"))
    assert events == [(0, x, 1, 0) for x in (*range(0, 640, 12), 5)]


@pytest.mark.parametrize("encoding", ["evt3", "evt2", "evt21"])
@pytest.mark.parametrize("seed", range(10))
def test_decoding_is_the_same_wherever_packets_are_cut(encoding, seed):
    rng = np.random.default_rng(seed)
    data = rng.bytes(8000)
    decoder = make_decoder(encoding, 1280, 720)
    cuts = np.sort(rng.integers(8000, size=rng.choice([2, 30, 2000]))) // decoder.word.itemsize * decoder.word.itemsize
    parts = [decoder.decode(data[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    (whole,) = decode(encoding, data, size=(1280, 720))
    assert np.concatenate(parts).tolist() == whole != []


@pytest.mark.parametrize("encoding", [*PACKET_ENCODINGS, CDR_ARRAY, ROS1_ARRAY])
def test_any_bytes_give_events_on_the_sensor(encoding):
    rng = np.random.default_rng(0)
    decoder = make_decoder(encoding, 2000, 1500)
    for length in (*range(40), 1001, 20_000):
        for data in (rng.bytes(length), b"\xff" * length, bytes(length), b"\x4f" * length):
            events = decoder.decode(memoryview(b"." + data)[1:], 2**64 - 1)
            assert events.dtype == EVENT
            assert (events["x"] < 2000).all() and (events["y"] < 1500).all() and (events["p"] <= 1).all()


def test_what_is_skipped_is_counted():
    decoder = make_decoder("evt3", 640, 480)
    assert len(decoder.decode(words("8001 6002 0005 1000 2003 9000 B000 A301 E019 2280 3278 4FFF"))) == 9
    assert (decoder.unknown_words, decoder.off_sensor_events) == (3, 5)


def test_after_a_gap_nothing_comes_until_time_and_row_are_known():
    decoder = make_decoder("evt3", 640, 480)
    decoder.decode(words("8FFF 6000 0001 3000 8000 6000"))
    decoder.resync()
    assert decoder.decode(words("2001 4001 8001 2002 6005 2003 0002 4001 2004")).tolist() == [(WRAP_US + 4101, 4, 2, 0)]


@pytest.mark.parametrize(("expected_us", "wraps"), [(None, 0), (3 * WRAP_US + 90_000, 3), (WRAP_US // 2, 0)])
def test_wraps_within_a_gap_are_counted_if_the_expected_time_fits(expected_us, wraps):
    decoder = make_decoder("evt3", 640, 480)
    decoder.decode(words("8001 6000"))
    decoder.resync(expected_us)
    assert decoder.decode(words("8002 6000 0001 2001"))["t"].tolist() == [wraps * WRAP_US + 8192]


def test_limits_and_unknown_encodings_are_refused():
    with pytest.raises(InputError, match="'evt9'.*evt3.*libcaer_cmp"):
        make_decoder("evt9", 640, 480)
    for size in ((0, 480), (640, 4097)):
        with pytest.raises(InputError, match="1 to 4096"):
            make_decoder("evt3", *size)
    with pytest.raises(InputError, match="the limit is 8,388,608"):
        decode("evt3", words("8000 6000") + words("4FFF") * (MAX_PACKET_EVENTS // 12 + 1))
    with pytest.raises(InputError, match="announces"):
        parse_packet(samples.packet(b"")[:-4] + struct.pack("<I", 2**32 - 1))


@pytest.mark.parametrize("span_us", [50, 100_000, 10**8, 10**10])
def test_encoding_keeps_events_and_their_order(span_us):
    events = samples.random_events(start_us=5 * WRAP_US - 30, span_us=span_us, size=(2048, 2048))
    encoder = Evt3Encoder()
    decoded = decode("evt3", *map(encoder.encode, np.array_split(events, 7)), size=(2048, 2048))
    events["t"] -= events["t"][0] // WRAP_US * WRAP_US
    assert sum(decoded, []) == events.tolist()


def test_encoding_is_compact_and_bounded():
    assert len(Evt3Encoder().encode(make_events([7] * 1200, range(1200), 3, 1))) == 2 * (4 + 100)
    assert len(Evt3Encoder().encode(make_events([0, 2**60], 1, 1, 1))) < 4000
    with pytest.raises(InputError, match="2048x2048"):
        Evt3Encoder().encode(make_events([0], 2048, 0, 0))
