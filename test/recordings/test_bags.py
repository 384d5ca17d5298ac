"""Bags as robots leave them."""

import shutil
import sqlite3
import struct

import numpy as np
import pytest
import samples
from mcap.writer import CompressionType, Writer
from rosbags import rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from samples import ARRAY, PACKET, TOPIC

from sftrack_ros.errors import InputError
from sftrack_ros.recordings.bags import Bag
from sftrack_ros.recordings.recording import open_recording

EVENTS = samples.random_events(30_000, start_us=0, span_us=600_000)
PARTS = samples.split(EVENTS, 10_000)
MESSAGES = samples.messages_of(EVENTS)
TEXT = ("std_msgs/msg/String", [b"\0\1\0\0\3\0\0\0hi\0"])


def read(path, **options):
    return np.concatenate(list(open_recording(path, **options))).tolist()


def without(*missing):
    return [event for index, part in enumerate(PARTS) if index not in missing for event in part.tolist()]


def write_mcap(path, messages, **options):
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=1, **options)
        writer.start("ros2")
        channel = writer.register_channel(TOPIC, "cdr", writer.register_schema(PACKET, "ros2idl", b""))
        for index, message in enumerate(messages):
            writer.add_message(channel, index, message, index)
        writer.add_metadata("note", {"robot": "7"})
        writer.finish()


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_trigger_silent_and_other_topics_are_no_rivals(tmp_path, storage):
    topics = {"/trigger": (PACKET, [samples.packet(bytes(8), "trigger")]), "/silent": (ARRAY, []), "/chat": TEXT}
    samples.write_topics(tmp_path / "bag", {**topics, TOPIC: (PACKET, MESSAGES)}, storage)
    assert read(tmp_path / "bag") == EVENTS.tolist()
    with pytest.raises(InputError, match="/trigger: it has no pixel events"):
        open_recording(tmp_path / "bag", "/trigger")
    assert [bytes(message.data) for message in Bag(tmp_path / "bag").messages({"/chat"})] == TEXT[1]


def test_several_event_topics_or_none_are_listed(tmp_path):
    samples.write_topics(tmp_path / "stereo", {"/left": (PACKET, MESSAGES[:1]), "/right": (PACKET, MESSAGES)})
    samples.write_topics(tmp_path / "chat", {"/chat": TEXT})
    samples.write_topics(tmp_path / "odd", {TOPIC: (PACKET, [samples.packet(b"ab", "evt9")])})
    samples.write_dat(tmp_path / "a.dat", EVENTS)
    for name, topic, cause in (
        ("stereo", None, "--topic: /left, /right"),
        ("stereo", "/middle", "no event topic '/middle'; it has /left, /right"),
        ("chat", None, r"no event topic; it has /chat \(std_msgs/msg/String\)"),
        ("odd", None, "unknown encoding 'evt9'"),
        ("a.dat", "/left", "has no topics"),
    ):
        with pytest.raises(InputError, match=cause):
            open_recording(tmp_path / name, topic)
    assert read(tmp_path / "stereo", topic="right") == EVENTS.tolist()


@pytest.mark.parametrize(
    "options", [{"compression": CompressionType.LZ4}, {"use_chunking": False}, {"use_summary_offsets": False}], ids=str
)
def test_mcap_from_the_reference_writer(tmp_path, options, caplog):
    write_mcap(tmp_path / "a.mcap", MESSAGES, **options)
    assert (read(tmp_path / "a.mcap"), caplog.messages) == (EVENTS.tolist(), [])


def test_a_split_bag_is_read_in_order_whatever_its_metadata(tmp_path, caplog):
    for part in range(12):
        write_mcap(tmp_path / f"run_{part}.mcap", MESSAGES[5 * part : 5 * part + 5])
    assert (read(tmp_path), caplog.messages) == (EVENTS.tolist(), [])
    (tmp_path / "metadata.yaml").write_text("paths: [" + "".join(f"\n- old/run_{n}.mcap" for n in range(12)))
    (tmp_path / "run_3.mcap").unlink()
    (tmp_path / "run_11.mcap").write_bytes(b"")
    write_mcap(tmp_path / "other.mcap", MESSAGES)
    assert read(tmp_path) == without(*range(15, 20), *range(55, 60))
    for notice in ("lacks run_3.mcap", "run_11.mcap: it is empty", "left out other.mcap", "from the sequence: 5"):
        assert notice in caplog.text
    (tmp_path / "metadata.yaml").unlink()
    with pytest.raises(InputError, match="several bags"):
        open_recording(tmp_path)


@pytest.mark.parametrize("compression", [CompressionType.NONE, CompressionType.ZSTD])
@pytest.mark.parametrize("length", [1, 4000])
def test_damage_within_an_mcap_costs_only_its_chunks(tmp_path, compression, length, caplog):
    write_mcap(tmp_path / "a.mcap", MESSAGES, compression=compression)
    data = bytearray((tmp_path / "a.mcap").read_bytes())
    middle = len(data) // 2
    data[middle : middle + length] = bytes(byte ^ 0xFF for byte in data[middle : middle + length])
    (tmp_path / "a.mcap").write_bytes(data)
    found = read(tmp_path / "a.mcap")
    missing = [index for index, part in enumerate(PARTS) if part[0].item() not in set(found)]
    assert found == without(*missing) and 1 <= len(missing) <= 5
    assert "chunk at byte" in caplog.text


def test_damage_within_a_database_costs_only_its_pages(tmp_path, caplog):
    samples.write_bag(tmp_path / "bag", EVENTS, storage="sqlite3")
    with (tmp_path / "bag/bag.db3").open("r+b") as file:
        file.seek(20 * 4096)
        file.write(bytes(4096))
    found = read(tmp_path / "bag")
    assert 0.85 * len(EVENTS) < len(found) < len(EVENTS) and found[-1] == EVENTS[-1].item()
    assert "damaged after message" in caplog.text


def test_a_database_cut_within_a_page_gives_only_whole_messages(tmp_path):
    samples.write_topics(tmp_path / "bag", {TOPIC: (PACKET, MESSAGES)}, "sqlite3")
    data = (tmp_path / "bag/bag.db3").read_bytes()
    for cut in range(20 * 4096, 22 * 4096, 500):
        (tmp_path / "a.db3").write_bytes(data[:cut])
        found = [message.data for message in Bag(tmp_path / "a.db3").messages({TOPIC})]
        assert len(found) > 10 and found == MESSAGES[: len(found)]


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_messages_that_threads_compressed_are_read_in_order_of_time(tmp_path, storage):
    messages = samples.messages_of(EVENTS, period_us=1000)
    writer = rosbag2.Writer(tmp_path / "bag", version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)
    with writer:
        connection = writer.add_connection(TOPIC, PACKET, typestore=samples.typestore())
        for index in np.argsort(np.arange(len(messages)) + np.random.default_rng(0).uniform(0, 30, len(messages))):
            writer.write(connection, int(index), messages[index])
    assert read(tmp_path / "bag") == EVENTS.tolist()


@pytest.mark.parametrize(
    ("size", "event"),
    [
        ("uint32 height\nuint32 width", "uint16 x\nuint16 y\nbuiltin_interfaces/Time ts\nbool polarity"),
        ("int32 width\nint32 height", "int32 x\nint32 y\nbool polarity\nbuiltin_interfaces/Time ts"),
    ],
)
def test_both_ports_of_prophesees_messages(tmp_path, size, event):
    store, name = get_typestore(Stores.ROS2_JAZZY), "prophesee_event_msgs/msg/Event"
    store.register(get_types_from_msg(event, name))
    store.register(get_types_from_msg(f"std_msgs/Header header\n{size}\nEvent[] events", f"{name}Array"))
    time, parts, messages = store.types["builtin_interfaces/msg/Time"], [EVENTS[:1], EVENTS[1:3], EVENTS[3:500]], []
    for part in parts:
        events = [store.types[name](x=x, y=y, ts=time(0, 1000 * t), polarity=p) for t, x, y, p in part.tolist()]
        array = store.types[f"{name}Array"](samples.header(0, "cam", False), width=346, height=260, events=events)
        messages.append(store.serialize_cdr(array, f"{name}Array"))
    with rosbag2.Writer(tmp_path / "bag", version=8) as writer:
        connection = writer.add_connection(TOPIC, f"{name}Array", typestore=store)
        for message in messages:
            writer.write(connection, 0, message)
    assert (read(tmp_path / "bag"), open_recording(tmp_path / "bag").width) == (EVENTS[:500].tolist(), 346)


def test_messages_left_in_the_log_of_a_killed_recorder_are_read(tmp_path):
    samples.write_topics(tmp_path / "live", {TOPIC: (PACKET, MESSAGES[:5])}, "sqlite3")
    database = sqlite3.connect(tmp_path / "live/live.db3")
    database.execute("PRAGMA journal_mode = WAL")
    with database:
        database.executemany("INSERT INTO messages VALUES (NULL, 1, 0, ?)", [(each,) for each in MESSAGES[5:]])
    shutil.copytree(tmp_path / "live", tmp_path / "odd ?name#", ignore=shutil.ignore_patterns("*.yaml", "*-shm"))
    database.close()
    assert read(tmp_path / "odd ?name#") == EVENTS.tolist()


def test_a_ros1_bag_that_was_never_closed_is_read(tmp_path):
    samples.write_bag(tmp_path / "a.bag", EVENTS, storage="ros1")
    data = (tmp_path / "a.bag").read_bytes()
    at = data.index(b"index_pos=") + 10
    (end,) = struct.unpack_from("<Q", data, at)
    (tmp_path / "b.bag.active").write_bytes(data[:at] + bytes(8) + data[at + 8 : end])
    assert read(tmp_path / "b.bag.active") == EVENTS.tolist()


def test_bad_messages_are_left_out_and_counted(tmp_path, caplog):
    messages = [b"junk", *MESSAGES[:9], MESSAGES[8], MESSAGES[9][:70], *MESSAGES[10:]]
    samples.write_topics(tmp_path / "bag", {TOPIC: (PACKET, messages)})
    recording = open_recording(tmp_path / "bag")
    assert np.concatenate(list(recording)).tolist() == np.concatenate(list(recording)).tolist() == without(9)
    assert [message.rpartition(": ")[2] for message in caplog.messages] == ["2", "1", "1"]


def test_time_runs_on_after_a_restart_of_the_driver(tmp_path, caplog):
    samples.write_topics(tmp_path / "bag", {TOPIC: (PACKET, MESSAGES * 2)})
    shift = int(np.ptp(EVENTS["t"])) + 1
    assert read(tmp_path / "bag") == EVENTS.tolist() + [(t + shift, *rest) for t, *rest in EVENTS.tolist()]
    assert "restarts of the stream" in caplog.text


def test_a_size_left_at_zero_is_inferred(tmp_path, caplog):
    samples.write_topics(tmp_path / "bag", {TOPIC: (ARRAY, samples.messages_of(EVENTS, "array", size=(0, 0)))})
    assert read(tmp_path / "bag") == EVENTS.tolist()
    assert "assuming 346x260" in caplog.text
