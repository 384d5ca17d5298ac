"""numba's cache, after an upgrade and where nothing can be written; and the warm-up."""

import os
import subprocess
import sys
from pathlib import Path

import samples
from numba.core.event import install_recorder

from sftrack_ros.events.messages import parse_array, parse_packet
from sftrack_ros.events.stream import MessageStream, warm_up

USER = """
from constants import SCALE
from sftrack_ros.core.compiled import kernel

@kernel
def scaled(value):
    return SCALE * value

@kernel("int64(int64)")
def outer(value):
    return scaled(value)

print(outer(1), len(outer.stats.cache_hits))
"""


def run(folder, scale, cache):
    (folder / "constants.py").write_text(f"SCALE = {scale}")

    settings = {"PYTHONPATH": str(Path(__file__).parents[2]), "XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    return subprocess.check_output([sys.executable, "-B", folder / "user.py"], env=os.environ | settings).split()


def test_a_read_only_install_caches_elsewhere_and_never_runs_old_constants(tmp_path):
    (tmp_path / "user.py").write_text(USER)
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    assert [run(tmp_path, scale, tmp_path / "cache") for scale in (2, 2, 3)] == [
        [b"2", b"0"],
        [b"2", b"1"],
        [b"3", b"0"],
    ]
    assert run(tmp_path, 4, tmp_path / "__pycache__") == [b"4", b"0"]


def test_nothing_is_compiled_after_the_warm_up():
    messages = {encoding: samples.messages_of(samples.random_events(), encoding) for encoding in samples.ENCODINGS}
    warm_up()
    with install_recorder("numba:compiler_lock") as recorder:
        for encoding, serialized in messages.items():
            stream, parse = MessageStream(), parse_array if encoding == "array" else parse_packet
            for shift, data in enumerate(serialized):
                buffer = (bytes, bytearray)[shift % 2](bytes(shift // 2) + data)
                assert len(stream.push(parse(memoryview(buffer)[shift // 2 :])).events)
    assert recorder.buffer == []
