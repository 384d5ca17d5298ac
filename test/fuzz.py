"""Feeds the decoders and readers damaged input.

Each case must give events on the sensor or a one-line InputError, soon and without much memory.
"""

import itertools
import logging
import resource
import tempfile
import time
import traceback
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import samples

from sftrack_ros.errors import InputError
from sftrack_ros.events.array import EVENT
from sftrack_ros.events.codecs import PACKET_ENCODINGS, make_decoder
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.events.messages import CDR_ARRAY, ROS1_ARRAY, WIDE_ARRAY, parse_array, parse_packet
from sftrack_ros.events.stream import MessageStream
from sftrack_ros.recordings.recording import open_recording

MAX_CASE_SECONDS = 10
MAX_GROWTH_KB = 300_000
TOKENS = (b"\xff" * 8, bytes(8), b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\n", b",", b'"', b"nan", b"-", b"e99", b"9" * 25)


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 2, 4, 30])):
        # Headers and indexes lie at the two ends.
        at = int(rng.choice([rng.integers(len(data) + 1), rng.integers(300), max(0, len(data) - rng.integers(600))]))
        length = int(rng.choice([1, 2, 8, 200]))
        token = TOKENS[rng.integers(len(TOKENS))]
        start = rng.integers(len(data) + 1)
        end, new = [
            (at + 1, bytes(byte ^ 1 << rng.integers(8) for byte in data[at : at + 1])),
            (at + length, rng.bytes(length)),
            (at + len(token), token),
            (at + length, b""),
            (at, data[start : start + length]),
            (len(data), b""),
        ][rng.choice(6, p=[0.35, 0.25, 0.25, 0.05, 0.05, 0.05])]
        data[at:end] = new
    return bytes(data)


def check(events, width, height):
    assert events.dtype == EVENT
    assert (events["x"] < width).all() and (events["y"] < height).all() and (events["p"] <= 1).all()


def fuzz_decoders(rng):
    for encoding in (*PACKET_ENCODINGS, "evt21_legacy", "evt4", CDR_ARRAY, ROS1_ARRAY, WIDE_ARRAY):
        size = rng.choice([1, 2, 346, 1280, 2048, 4096], 2).tolist()
        decoder = make_decoder(encoding, *size)
        for _ in range(4):
            count = rng.choice([3, 70, 5000])
            kinds = rng.choice(16, count, p=rng.dirichlet(np.full(16, 0.2)))
            fields = rng.integers(4096, size=count) & rng.choice([0xFFF, 0x83F]) | rng.choice([0, 0, 0xFFF])
            data = (kinds << 12 | fields).astype("<u2").tobytes()
            check(
                decoder.decode(memoryview(data)[rng.choice([0, 0, 1]) :], int(rng.integers(2**64, dtype="u8"))), *size
            )
            if rng.random() < 0.2:
                decoder.resync(int(rng.integers(2**55)))


def fuzz_encoder(rng):
    events = samples.random_events(200, rng.integers(2**32), size=(2048, 2048))
    events["t"] = np.cumsum(rng.integers(-9, rng.choice([2, 5000, 2**40]), 200)) + rng.integers(-9, 2**50)
    decoded = make_decoder("evt3", 2048, 2048).decode(Evt3Encoder().encode(events))
    assert decoded[["x", "y", "p"]].tolist() == events[["x", "y", "p"]].tolist()


def fuzz_stream(messages, rng):
    stream, index = MessageStream(), 0
    for _ in range(60):
        index = rng.integers(len(messages)) if rng.random() < 0.1 else (index + 1) % len(messages)
        parse, data = messages[index]
        try:
            message = parse(damaged(data, rng) if rng.random() < 0.3 else data)
            batch = stream.skip(message) if rng.random() < 0.05 else stream.push(message)
        except InputError:
            continue
        if batch:
            check(batch.events, stream.width, stream.height)
        assert stream.dropped_packets >= 0 and stream.lost_packets >= 0


def fuzz_file(path, originals, rng):
    victim = rng.integers(len(originals))
    for index, (file, data) in enumerate(originals.items()):
        file.write_bytes(damaged(data, rng) if index == victim else data)
    recording = open_recording(path)
    newest_us = -(2**63)
    for events in recording:
        assert (np.diff(events["t"]) >= 0).all() and events["t"][0] >= newest_us
        newest_us = events["t"][-1]
        check(events, recording.width, recording.height)
        assert len(events) and 0 <= recording.progress <= 1


def make_targets(folder):
    events = samples.random_events(1500)
    messages = [
        (parse_array if encoding == "array" else parse_packet, data)
        for encoding in samples.ENCODINGS
        for data in samples.messages_of(events, encoding)
    ]
    targets = {"decoders": fuzz_decoders, "encoder": fuzz_encoder, "stream": partial(fuzz_stream, messages)}
    for name, write in samples.WRITERS.items():
        write(folder / name, events)
        files = sorted((folder / name).iterdir()) if (folder / name).is_dir() else [folder / name]
        targets[name] = partial(fuzz_file, folder / name, {file: file.read_bytes() for file in files})
    return targets


def usage():
    return np.array([time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss])


def finding_of(target, rng, is_warm):
    before = usage()
    try:
        target(rng)
    except InputError as error:
        if "\n" in str(error):
            return f"an error of several lines: {error!r}"
    except Exception:
        return traceback.format_exc(limit=-2)
    seconds, growth_kb = usage() - before
    if is_warm and (seconds > MAX_CASE_SECONDS or growth_kb > MAX_GROWTH_KB):
        return f"took {seconds:.1f} s and {growth_kb / 1000:.0f} MB more"
    return None


def run(seconds=180.0, seed=0, rounds=None):
    """Return the findings. A round tries every target once, and the clock starts after the first, which compiles."""
    findings, cases, end = [], 0, None
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        targets = make_targets(Path(folder))
        warnings.simplefilter("error", RuntimeWarning)
        for number in itertools.islice(itertools.count(seed), rounds):
            for index, (name, target) in enumerate(targets.items()):
                if finding := finding_of(target, np.random.default_rng([number, index]), end is not None):
                    findings.append(f"{name}, seed {number}: {finding}")
                    print(findings[-1], flush=True)
            cases, end = cases + len(targets), end or time.monotonic() + seconds
            if time.monotonic() > end:
                break
    logging.disable(logging.NOTSET)
    print(f"{cases:,} cases, {len(findings)} findings")
    return findings
