"""How fast recordings are read and packets decoded: `python -m benchmarks.reading [RECORDING ...]`.

EVT3 is timed beside faery and evt3 from PyPI, where they are installed. Each time is the best of several whole
passes in CPU time, opening included, on a file in the page cache.
"""

import logging
import sys
import tempfile
import time
import timeit
from collections import deque
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import samples
from rich.console import Console
from rich.table import Table

from sftrack_ros.events.array import make_events
from sftrack_ros.events.messages import parse_array, parse_packet
from sftrack_ros.events.stream import MessageStream
from sftrack_ros.recordings.recording import open_recording
from sftrack_ros.recordings.writer import write_raw

SIZE = (1280, 720)
SHARED = Path(__file__).parents[2] / "shared"
REAL = ("clips/bat.raw", "formats/evt3_no_geometry.raw", "formats/evt3_wrap.raw")
# Events a second, and the mean length of a run of neighbours in a row.
SCENES = {"sparse": (2e5, 1), "busy": (2e7, 2), "vector-heavy": (2e8, 24)}
PEERS = {
    "faery": [lambda faery, path: deque(faery.events_stream_from_file(path), 0)],
    "evt3": [
        lambda evt3, path: evt3.decode_file(str(path)),
        lambda evt3, path: deque(evt3.decode_file_batches(str(path)), 0),
    ],
}


def scene(count, rate, run, seed=0):
    """Runs of events at random places, each with one time, row and polarity, as a sensor reads them out."""
    rng = np.random.default_rng(seed)
    run_of = np.cumsum(rng.random(count) < 1 / run)
    runs = run_of[-1] + 1
    steps = np.cumsum(rng.geometric(0.6, count))
    x = (rng.integers(SIZE[0], size=runs)[run_of] + steps) % SIZE[0]
    t = np.cumsum(rng.exponential(1e6 * run / rate, runs))
    return make_events(t[run_of], x, rng.integers(SIZE[1], size=runs)[run_of], rng.integers(2, size=runs)[run_of])


def best_seconds(*jobs, seconds=1.0):
    """Time the jobs in turn, so that all meet the same load, and each a few times, so that none meets cold caches."""
    best = [np.inf] * len(jobs)
    end = time.perf_counter() + seconds
    while np.inf in best or time.perf_counter() < end:
        for index, job in enumerate(jobs):
            best[index] = min(best[index], *timeit.repeat(job, timer=time.process_time, repeat=3, number=1))
    return best


def read(path):
    return sum(map(len, open_recording(path, time_unit="us")))


def evt3_table(paths):
    peers = {name: import_module(name) for name in PEERS if find_spec(name)}
    table = Table("EVT3 file", "events", "sftrack", *peers, "lead", title="Million events a second")
    for path in paths:
        jobs = [(name, lambda n=name, job=job, p=path: job(peers[n], p)) for name in peers for job in PEERS[name]]
        ours, *times = best_seconds(lambda p=path: read(p), *(job for _, job in jobs))
        theirs = [min(t for (each, _), t in zip(jobs, times, strict=True) if each == name) for name in peers]
        count = read(path)
        rates = (f"{count / seconds / 1e6:.0f}" for seconds in (ours, *theirs))
        table.add_row(path.name, f"{count:,}", *rates, f"{min(theirs) / ours:.1f}x" if theirs else "")
    return table


def formats_table(folder, count):
    table = Table("Format", "million events a second", title=f"{count:,} busy events")
    events = scene(count, *SCENES["busy"])
    events["x"] //= 4  # small enough for every format
    events["y"] //= 4
    for name, write in samples.WRITERS.items():
        write(folder / name, events)
        (seconds,) = best_seconds(lambda name=name: read(folder / name), seconds=0.3)
        table.add_row(name, f"{count / seconds / 1e6:.1f}")
    return table


def packets_table():
    counts = (100, 2_000, 50_000)
    table = Table("Encoding", *(f"{count:,} events" for count in counts), title="µs from a 1 ms message to its events")
    for encoding in samples.ENCODINGS:
        parse = parse_array if encoding == "array" else parse_packet
        cells = []
        for count in counts:
            events = scene(40 * count, 1000 * count, SCENES["busy"][1])
            messages = samples.messages_of(events, encoding, size=SIZE, period_us=1000)

            def decode(messages=messages, parse=parse):
                stream = MessageStream()
                for message in messages:
                    stream.push(parse(message))

            cells.append(f"{best_seconds(decode, seconds=0.2)[0] / len(messages) * 1e6:.1f}")
        table.add_row(encoding, *cells)
    return table


def run(recordings=(), small=100_000, large=10_000_000):
    logging.getLogger("sftrack_ros").setLevel(logging.ERROR)
    console = Console()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        paths = [*map(Path, recordings), *(SHARED / name for name in REAL if (SHARED / name).exists())]
        for name, (rate, run_length) in SCENES.items():
            for label, count in (("small", small), ("large", large)):
                paths.append(folder / f"{name}, {label}.raw")
                write_raw(paths[-1], *SIZE, [scene(count, rate, run_length)])
        console.print(evt3_table(paths))
        console.print(formats_table(folder, large // 10))
    console.print(packets_table())


if __name__ == "__main__":
    run(sys.argv[1:])
