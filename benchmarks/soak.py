"""A long live run with a fault in the stream every few seconds: does the node recover, leak or slow down?

python -m benchmarks.soak [--minutes M]
"""

import argparse
import gc
import sys
import time
from collections import Counter
from itertools import cycle

import numpy as np
from faults import FAULTS, PACKET_MS, RESTARTS, Camera
from orbit import FIRST_BOX
from rich.console import Console
from rich.table import Table
from rig import Rig, local_rig, memory_mb, node_process

from sftrack_ros.events.codecs.evt3_words import WRAP_US

RECOVERY_MS = 200
STEADY_MS = 1600
COMPARING_TURNS = 12
MOST_GROWTH, MOST_SLOWING = 0.02, 1.5


def steady_latencies_ms(camera):
    """Round trips of packets sent one at a time, at the camera's pace."""
    latencies, rig = [], camera.rig
    for _ in range(STEADY_MS // PACKET_MS):
        packet, sent_s = camera.packet(), time.perf_counter()
        rig.replies.clear()
        camera.send(packet)
        rig.wait_until(lambda: any((reply.t - camera.newest_us) % WRAP_US == 0 for reply in rig.replies), 60)
        latencies.append((rig.replies[-1].at_s - sent_s) * 1000)
    return latencies


def p99_beside_a_new_node(camera):
    """As a ratio, measured in turns. It tells a node that has slowed down from a machine that has."""
    node, old, new = camera.rig.node, [], []
    namespace = f"{camera.rig.namespace}/new"
    with Rig(node, namespace) as rig, node_process(rig, initial_box=FIRST_BOX):
        other = Camera(rig, speed=1).connect()
        other.play(RECOVERY_MS)
        for _ in range(COMPARING_TURNS):
            old += steady_latencies_ms(camera)
            new += steady_latencies_ms(other)
    return np.percentile(old, 99) / np.percentile(new, 99)


def run(minutes=20):
    """Returns whether the node met the limits."""
    table = Table("Minute", "Memory, MB", "p50, ms", "p99, ms", "Faults", "Not recovered")
    faults, memory, p99, failed = cycle([*FAULTS, *RESTARTS]), [], [], Counter()
    gc.freeze()  # a pause here would be blamed on the node
    with local_rig() as rig, node_process(rig, initial_box=FIRST_BOX) as process:
        camera = Camera(rig, origin_us=3_000_000, speed=1).connect()
        camera.play(RECOVERY_MS)
        for minute in range(1, minutes + 1):
            end_s, latencies, count, missed = time.perf_counter() + 60, [], 0, []
            while time.perf_counter() < end_s:
                fault = next(faults)
                fault(camera)
                count += 1
                if not camera.follows(RECOVERY_MS):
                    missed.append(fault.__name__)
                camera.mend()
                latencies += steady_latencies_ms(camera)
            failed.update(missed)
            memory.append(memory_mb(process))
            p99.append(np.percentile(latencies, 99))
            figures = f"{memory[-1]:.1f}", f"{np.median(latencies):.2f}", f"{p99[-1]:.2f}", str(count)
            table.add_row(str(minute), *figures, ", ".join(missed))
            print(f"minute {minute} of {minutes}:", *figures, *missed, file=sys.stderr)
        aging = p99_beside_a_new_node(camera)
    growth, slowing = memory[-1] / memory[0] - 1, p99[-1] / p99[0]
    Console().print(table)
    print(f"memory grew {growth:.2%} after the first minute (limit {MOST_GROWTH:.0%})")
    print(f"the last minute's p99 is {slowing:.2f}x the first's (limit {MOST_SLOWING}x)")
    print(f"at the end its p99 is {aging:.2f}x that of a new node")
    print(f"{failed.total()} faults were not recovered from within {RECOVERY_MS} ms")
    return growth < MOST_GROWTH and slowing <= MOST_SLOWING and not failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    sys.exit(not run(**vars(parser.parse_args())))
