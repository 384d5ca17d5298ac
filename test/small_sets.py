"""Small simulated copies of the data sets' layouts, and the base model in miniature."""

import struct
from functools import cache

import flatbuffers
import numpy as np

from sftrack_ros.evaluation.files import write_labels
from sftrack_ros.recordings.writer import write_raw
from sftrack_ros.simulation.scenes import make_scene

TINY_BASE = ["width=32", "heads=2", "slow.depth=3", "fast.depth=1", "head=16", "points=40"]
FRAMES, FRAME_US = 24, 10_000
EPOCH_US = 1_600_000_000_000_000


@cache
def footage(seed):
    """Events of one frame more than there are boxes, and the box at the end of each frame but the first."""
    scene = make_scene("growth", seed)
    ends = (np.arange(FRAMES) + 2) * FRAME_US // 1000 - 1
    return scene.events[: scene.ends[ends[-1]]], scene.boxes[ends]


def write_users_folder(folder, seeds=(0, 1)):
    for seed in seeds:
        events, boxes = footage(seed)
        times = ((np.arange(FRAMES) + 2) * FRAME_US - events["t"][0]) / 1e6
        write_raw(folder / f"take{seed}.raw", 346, 260, [events])
        write_labels(folder / f"take{seed}.csv", np.column_stack([times, boxes]))
    return folder


def write_benchmark(root, layout, split="test", seeds=(0, 1), absent=()):
    for seed in seeds:
        events, boxes = footage(seed)
        name, present = f"take{seed}", ~np.isin(np.arange(FRAMES), absent)
        folder = root / split / name
        (folder / "img").mkdir(parents=True)
        truth = "groundtruth_rect.txt" if layout == "fe108" else "groundtruth.txt"
        np.savetxt(folder / truth, boxes * present[:, None], "%.3f", ",")
        if layout == "fe108":
            write_aedat4(folder / "events.aedat4", events, np.arange(FRAMES + 1) * FRAME_US)
            with (root / "pair.txt").open("a") as file:
                print(name, 1, file=file)
            continue
        np.savetxt(folder / "absent.txt", present, "%d")
        if layout == "coesot":
            write_aedat4(folder / f"{name}.aedat4", events, np.arange(1, FRAMES + 2) * FRAME_US)
        else:
            rows = zip(*(events[field].tolist() for field in "xypt"), strict=True)
            (folder / f"{name}.csv").write_text("".join(f"{x},{y},{p},{t}\n" for x, y, p, t in rows))
    return root


def write_aedat4(path, events, frame_starts):
    """Each frame is exposed from 2 ms after its start until 0.1 ms before its end."""
    info = '<node name="info"><attr key="sizeX">346</attr><attr key="sizeY">260</attr></node>'
    nodes = [
        f'<node name="{number}"><attr key="typeIdentifier">{kind}</attr>{info}</node>'
        for number, kind in enumerate(["EVTS", "FRME"])
    ]
    header = flatbuffers.Builder()
    description = header.CreateString(f'<dv version="2.0"><node name="outInfo">{"".join(nodes)}</node></dv>')
    header.StartObject(3)
    header.PrependUOffsetTRelativeSlot(2, description, 0)
    header.FinishSizePrefixed(header.EndObject(), b"IOHE")

    events = events.copy()
    events["t"] += EPOCH_US
    body = struct.pack("<I4s3H2xiII", 16, b"EVTS", 6, 8, 4, 8, 4, len(events)) + events.tobytes()
    packets = [(0, struct.pack("<I", len(body)) + body)]
    for start in (EPOCH_US + frame_starts).tolist():
        frame = flatbuffers.Builder()
        pixels = frame.CreateByteVector(bytes(1))
        frame.StartObject(11)
        for slot, offset in enumerate([FRAME_US // 2, 0, FRAME_US, 2000, FRAME_US - 100]):
            frame.PrependInt64Slot(slot, start + offset, 0)
        for slot in 6, 7:
            frame.PrependInt16Slot(slot, 1, 0)
        frame.PrependUOffsetTRelativeSlot(10, pixels, 0)
        frame.FinishSizePrefixed(frame.EndObject(), b"FRME")
        packets.append((1, bytes(frame.Output())))
    data = [struct.pack("<ii", stream, len(packet)) + packet for stream, packet in packets]
    path.write_bytes(b"".join([b"#!AER-DAT4.0\r\n", bytes(header.Output()), *data]))
