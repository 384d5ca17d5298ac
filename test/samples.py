"""Writers of every format, made from the formats' descriptions and sharing no code with the readers, EVT3 aside."""

import struct
from functools import cache, partial

import h5py
import lz4.frame
import numpy as np
import scipy.io
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sftrack_ros.events.array import make_events
from sftrack_ros.events.codecs.evt3_encoder import Evt3Encoder
from sftrack_ros.recordings.writer import write_raw

SIZE = (346, 260)
TOPIC = "/event_camera/events"
EPOCH_NS = 1_700_000_000 * 10**9
PACKET, ARRAY = "event_camera_msgs/msg/EventPacket", "dvs_msgs/msg/EventArray"
ENCODINGS = ("evt3", "libcaer", "libcaer_cmp", "mono", "array")
DEFINITIONS = {
    PACKET: "std_msgs/Header header\nuint32 height\nuint32 width\nuint64 seq\nuint64 time_base\nstring encoding\n"
    "bool is_bigendian\nuint8[] events",
    "dvs_msgs/msg/Event": "uint16 x\nuint16 y\ntime ts\nbool polarity",
    ARRAY: "std_msgs/Header header\nuint32 height\nuint32 width\ndvs_msgs/Event[] events",
}


def random_events(count=3000, seed=0, start_us=1000, span_us=100_000, size=SIZE):
    """Events in order of time, in short runs along a row, as sensors give them."""
    rng = np.random.default_rng(seed)
    run = np.cumsum(rng.random(count) < 0.4)
    t = np.sort(rng.integers(span_us, size=count + 1))[np.searchsorted(run, run)] + start_us
    x = (rng.integers(size[0], size=count + 1)[run] + np.cumsum(rng.integers(1, 4, count))) % size[0]
    return make_events(t, x, rng.integers(size[1], size=count + 1)[run], rng.integers(2, size=count + 1)[run])


def columns(events):
    return (events[field].astype(np.int64) for field in "txyp")


def split(events, period_us):
    return np.split(events, np.flatnonzero(np.diff(events["t"] // period_us)) + 1)


@cache
def typestore(ros1=False):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store


def header(stamp_ns, frame_id, ros1):
    types = typestore(ros1).types
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    return types["std_msgs/msg/Header"](*[7] * ros1, stamp, frame_id)


def serialize(message, name, ros1):
    store = typestore(ros1)
    return bytes((store.serialize_ros1 if ros1 else store.serialize_cdr)(message, name))


def packet(payload, encoding="evt3", seq=0, stamp_ns=0, time_base=0, size=SIZE, frame_id="cam", ros1=False):
    fields = (size[1], size[0], seq, time_base, encoding, False, np.frombuffer(payload, np.uint8))
    return serialize(typestore(ros1).types[PACKET](header(stamp_ns, frame_id, ros1), *fields), PACKET, ros1)


def array(events, stamp_ns=0, size=SIZE, frame_id="cam", ros1=False):
    empty = typestore(ros1).types[ARRAY](header(stamp_ns, frame_id, ros1), size[1], size[0], [])
    start = serialize(empty, ARRAY, ros1)[:-4] + struct.pack("<I", len(events))
    layout = {"names": ["x", "y", "sec", "nanosec", "p"], "formats": ["<u2", "<u2", "<u4", "<u4", "u1"]}
    records = np.zeros(len(events), layout if ros1 else {**layout, "offsets": [0, 2, 6, 10, 14], "itemsize": 16})
    t, records["x"], records["y"], records["p"] = columns(events)
    records["sec"], records["nanosec"] = t // 10**6, t % 10**6 * 1000
    data = records.tobytes()
    return start + (data if ros1 else data[:4] + data[6:-1])


def libcaer(events):
    t, x, y, p = columns(events)
    return (t % 2**31 << 32 | x << 17 | y << 2 | p << 1 | 1).tobytes()


def payload_of(events, encoding):
    """Return a payload that stands alone, and its time base."""
    t, x, y, p = columns(events)
    if encoding == "libcaer":
        return libcaer(events), int(t[0] - t[0] % 2**31) * 1000
    offset = t - t[0]
    if encoding == "mono":
        return (p << 63 | y << 48 | x << 32 | offset * 1000).tobytes(), int(t[0]) * 1000
    words = np.stack([0x2000 | x, offset >> 12, 0x1000 | offset & 0xFFF, 0x3000 | p << 11 | y], 1)
    needed = np.diff(words, axis=0, prepend=-1).astype(bool) | [False, False, False, True]
    return words[needed].astype("<u2").tobytes(), int(t[0]) * 1000


def messages_of(events, encoding="evt3", period_us=10_000, first_seq=0, **fields):
    encoder = Evt3Encoder()
    messages = []
    for seq, part in enumerate(split(events, period_us), first_seq):
        stamp_ns = EPOCH_NS + int(part["t"][0]) % 10**12 * 1000
        if encoding == "array":
            messages.append(array(part, stamp_ns, **fields))
        else:
            payload, time_base = (encoder.encode(part), 0) if encoding == "evt3" else payload_of(part, encoding)
            messages.append(packet(payload, encoding, seq, stamp_ns, time_base, **fields))
    return messages


def write_topics(path, topics, storage="mcap", compression=None):
    """`topics` maps names to a type and its messages. A ROS 2 bag's `compression` is "file", "message" or "storage"."""
    ros1 = storage == "ros1"
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = 4096
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for name, (kind, messages) in topics.items():
            connection = writer.add_connection(name, kind, typestore=typestore(ros1))
            for index, message in enumerate(messages):
                writer.write(connection, EPOCH_NS + index, message)


def write_bag(path, events, encoding="evt3", storage="mcap", compression=None):
    messages = messages_of(events, encoding, ros1=storage == "ros1")
    write_topics(path, {TOPIC: (ARRAY if encoding == "array" else PACKET, messages)}, storage, compression)


def evt2_words(events):
    """Return the words, and which of them are events."""
    t, x, y, p = columns(events)
    words = np.stack([8 << 28 | (t >> 6) % 2**28, p << 28 | (t & 63) << 22 | x << 11 | y], 1)
    needed = np.stack([np.diff(t >> 6, prepend=-1) != 0, np.ones(len(t), bool)], 1)
    return words[needed], (needed & [False, True])[needed]


def write_evt2(path, events):
    path.write_bytes(b"%% evt 2.0\n%% geometry %dx%d\n" % SIZE + evt2_words(events)[0].astype("<u4").tobytes())


def write_evt21(path, events, endianness="little"):
    words, is_event = evt2_words(events)
    masks = np.where(is_event, 1 << (words >> 11 & 31), 0)
    halves = np.stack([masks, np.where(is_event, words & ~(31 << 11), words)], 1).astype("<u4")
    text = f"% format EVT21;endianness={endianness};height={SIZE[1]};width={SIZE[0]}\n% end\n"
    path.write_bytes(text.encode() + halves[:, :: -1 if endianness == "legacy" else 1].tobytes())


def write_evt4(path, events):
    """Every third event is a vector's word and a mask; a trigger and padding come first."""
    words, is_event = evt2_words(events)
    is_vector = is_event & (np.arange(len(words)) % 3 == 0)
    kinds = np.where(is_event, 0xA + 2 * is_vector + (words >> 28), 0xE)
    heads = kinds << 28 | words & 0xFFFFFFF & ~(is_vector * 31 << 11)
    data = np.stack([heads, 1 << (words >> 11 & 31)], 1)[np.stack([np.ones_like(is_vector), is_vector], 1)]
    data = np.insert(data, 1, [9 << 28, 0xFFFFFFFF])
    path.write_bytes(b"%% format EVT4;width=%d;height=%d\n%% end\n" % SIZE + data.astype("<u4").tobytes())


def write_dat(path, events):
    t, x, y, p = columns(events)
    text = b"%% Version 2\n%% Width %d\n%% Height %d\n" % SIZE
    path.write_bytes(text + b"\x0c\x08" + (t % 2**32 | x << 32 | y << 46 | p << 60).tobytes())


def write_aedat2(path, events):
    t, x, y, p = columns(events)
    records = np.stack([(SIZE[1] - 1 - y) << 22 | (SIZE[0] - 1 - x) << 12 | p << 11, t % 2**32], 1)
    records = np.insert(records, [1, 2], [[1 << 31 | 77 << 12, t[0] % 2**32], [1 << 10, t[1] % 2**32]], axis=0)
    text = b"#!AER-DAT2.0\r\n# AEChip: eu.seebetter.ini.chips.davis.Davis346B\r\n#End Of ASCII Header\r\n"
    path.write_bytes(text + records.astype(">u4").tobytes())


def write_aedat3(path, events):
    data = [b"#!AER-DAT3.1\r\n#Format: RAW\r\n#Source 1: DAVIS346B\r\n#!END-HEADER\r\n"]
    for part in split(events, 1 << 13):
        count, wraps = len(part), part["t"][0] >> 31
        data += [struct.pack("<hh6i", 1, 1, 8, 4, wraps, count + 2, count + 1, count), libcaer(part), bytes(16)]
        data += [struct.pack("<hh6i", 3, 1, 36, 4, wraps, 1, 1, 1), b"\xff" * 36]
    path.write_bytes(b"".join(data))


def write_aedat4(path, events, compression=1, cameras=1):
    """The second camera, if any, sees only the first event of each packet."""
    info = f'<node name="info"><attr key="sizeX">{SIZE[0]}</attr><attr key="sizeY">{SIZE[1]}</attr></node>'
    kinds = ["EVTS"] * cameras + ["IMUS"]
    nodes = [f'<node name="{n}"><attr key="typeIdentifier">{k}</attr>{info}</node>' for n, k in enumerate(kinds)]
    xml = f'<dv version="2.0"><node name="outInfo">{"".join(nodes)}</node></dv>'.encode()
    table = struct.pack("<I4s5H2xiiqII", 20, b"IOHE", 10, 20, 4, 8, 16, 12, compression, -1, 4, len(xml)) + xml + b"\0"
    data = [b"#!AER-DAT4.0\r\n", struct.pack("<I", len(table)), table]
    compress = {0: bytes, 1: lz4.frame.compress, 3: zstandard.compress}[compression]
    for part in split(events, 10_000):
        for stream, chosen in enumerate([part, part[:1], part[:1]][: cameras + 1]):
            body = struct.pack("<I4s3H2xiII", 16, b"EVTS", 6, 8, 4, 8, 4, len(chosen)) + chosen.tobytes()
            packed = compress(struct.pack("<I", len(body)) + body)
            data += [struct.pack("<ii", stream, len(packed)), packed]
    path.write_bytes(b"".join(data))


def write_event_stream(path, events):
    t, x, y, p = columns(events)
    fillers, rest = np.divmod(np.diff(t, prepend=0), 127)
    y = SIZE[1] - 1 - y
    data = np.stack([rest << 1 | p, x & 255, x >> 8, y & 255, y >> 8], 1).astype(np.uint8).ravel()
    data = np.insert(data, np.repeat(5 * np.arange(len(t)), fillers), 0xFF)
    path.write_bytes(b"Event Stream\x02\0\0\x01" + struct.pack("<HH", *SIZE) + b"\xfe" + data.tobytes())


def write_dsec(path, events, **filters):
    t, x, y, p = columns(events)
    with h5py.File(path, "w") as file:
        for name, values in {"t": (t - t[0]).astype("u4"), "x": x.astype("u2"), "y": y.astype("u2"), "p": p}.items():
            file.create_dataset(f"events/{name}", data=values, **filters)
        file["t_offset"], file["ms_to_idx"] = t[0], np.arange(3)


def write_3et(path, events, named=True):
    with h5py.File(path, "w") as file:
        table = np.stack(list(columns(events)), 1).astype("u8")
        file["events"] = table.view([(field, "u8") for field in "txyp"])[:, 0] if named else table


def fields_of(events, names="txyp"):
    return dict(zip(names, columns(events), strict=True))


def write_matlab73(path, arrays):
    """HDF5 behind a block of text, with every array transposed and of two dimensions."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = np.atleast_2d(array.T).astype(float)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def write_csv(path, events, order="txyp", title="t,x,y,p\n", separator=","):
    rows = zip(*(events[field].tolist() for field in order), strict=True)
    path.write_text(title + "".join(f"{separator.join(map(str, row))}\n" for row in rows))


def write_seconds(path, events):
    path.write_text("".join(f"{t // 10**6}.{t % 10**6:06}000 {x} {y} {2 * p - 1}\n" for t, x, y, p in events.tolist()))


WRITERS = {
    "evt3.raw": lambda path, events: write_raw(path, *SIZE, split(events, 10_000)),
    "evt2.raw": write_evt2,
    "evt21.raw": write_evt21,
    "evt21_legacy.raw": partial(write_evt21, endianness="legacy"),
    "evt4.raw": write_evt4,
    "cd.dat": write_dat,
    "v2.aedat": write_aedat2,
    "v3.aedat": write_aedat3,
    "plain.aedat4": partial(write_aedat4, compression=0),
    "lz4.aedat4": write_aedat4,
    "zstd.aedat4": partial(write_aedat4, compression=3),
    "dvs.es": write_event_stream,
    "dsec.h5": partial(write_dsec, compression="lzf"),
    "3et_plus.h5": write_3et,
    "3et.h5": partial(write_3et, named=False),
    "fields.npy": np.save,
    "columns.npz": lambda path, events: np.savez_compressed(path, **fields_of(events)),
    "struct.mat": lambda path, events: scipy.io.savemat(path, {"TD": fields_of(events, ["ts", *"xyp"])}),
    "v73.mat": lambda path, events: write_matlab73(path, fields_of(events, ["TD/ts", "TD/x", "TD/y", "TD/p"])),
    "txyp.csv": write_csv,
    "eventvot.csv": partial(write_csv, order="xypt", title=""),
    "seconds.txt": write_seconds,
    **{f"mcap_{encoding}": partial(write_bag, encoding=encoding) for encoding in ENCODINGS},
    "mcap_zstd_chunks": partial(write_bag, compression="storage"),
    "mcap_zstd_file": partial(write_bag, compression="file"),
    "sqlite3": partial(write_bag, storage="sqlite3"),
    "sqlite3_zstd_file": partial(write_bag, storage="sqlite3", compression="file"),
    "sqlite3_zstd_messages": partial(write_bag, storage="sqlite3", compression="message"),
    "ros1.bag": partial(write_bag, storage="ros1"),
    "ros1_array_lz4.bag": partial(write_bag, encoding="array", storage="ros1", compression="lz4"),
    "ros1_bz2.bag": partial(write_bag, storage="ros1", compression="bz2"),
}
