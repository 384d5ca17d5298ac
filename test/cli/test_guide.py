"""The guide's own commands, from a bag to the node."""

import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import samples

from sftrack_ros.core.track import State
from sftrack_ros.recordings.recording import open_recording

GUIDE = Path(__file__).parents[2] / "docs/guide.md"
BRIEFLY = " --stage joint:2 --scenes 0 --batch 4"


def shell(commands):
    return ["bash", "-ec", f'sftrack() {{ "{sys.executable}" -m sftrack_ros "$@"; }}\n{commands}']


def test_the_guide_leads_from_a_bag_to_a_tuned_model_in_the_node(moving_square, tmp_path, probe, start_node):
    pytest.importorskip("lightning")
    from sftrack.msg import Track

    def run(commands):
        done = subprocess.run(shell(commands), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 and not re.search("^(?!sftrack: ).", done.stderr, re.MULTILINE), done.stderr
        return done.stdout

    guess, draw, score, tune, launch, play = re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    messages = samples.messages_of(np.concatenate(list(open_recording(moving_square.path))), size=(320, 240))
    for bag in tmp_path / "learn/throw", tmp_path / "judge/catch":
        bag.parent.mkdir()
        samples.write_topics(bag, {samples.TOPIC: (samples.PACKET, messages)})

    run(guess + draw)
    for folder in tmp_path.glob("*/*.frames"):  # what CVAT exports, once the boxes are right
        with zipfile.ZipFile(folder / "job_1.zip", "w") as export:
            export.writestr("gt/gt.txt", "".join(f"{n},1,{60 + 5 * n},{80 + n},40,40,1,1,1.0\n" for n in range(2, 20)))
    before = run(score).splitlines()[2].split()
    heading, _, after, *_ = run(re.sub("(sftrack train .*)", rf"\1{BRIEFLY}", tune)).splitlines()[-5:]
    assert heading.split()[:4] == ["shipped", "hybrid", "tuned", "hybrid"]
    assert after.split()[:5] == before[:5] and float(after.split()[5]) > 50

    # ROS 2's wheels have no `ros2 launch`, so the node is given that line's arguments. test_launch.py has the rest.
    *_, file, model, events = run(f"echo {launch}").split()
    assert (GUIDE.parents[1] / "launch" / file).exists()
    tracks = probe.collect(Track, "/sftrack/track")
    start_node("-p", model, "-r", events)
    with subprocess.Popen(shell(f"{play.strip()} --loop"), cwd=tmp_path, process_group=0) as player:
        try:
            probe.wait_until(lambda: any(track.state == State.TRACKING for track in tracks))
        finally:
            os.killpg(player.pid, signal.SIGINT)
