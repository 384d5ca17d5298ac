"""The commands as users run them, with the shipped weights, on a moving ring."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from html.parser import HTMLParser
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.evaluation.files import read_labels, read_tracks, write_labels
from sftrack_ros.events.array import make_events
from sftrack_ros.recordings.writer import write_raw

COMMAND = [sys.executable, "-m", "sftrack_ros"]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path)])}
BOX = ["--box", "50,100,40,40", "--start", "0.05"]
ODD_NAME = "<img src=x onerror=alert(1)> [red]"


def sftrack(folder, *arguments, status=0):
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def ring(start_us=0):
    """Half a second of a dark disc of 40 px that moves right at 200 px/s."""
    t = np.arange(0, 500_001, 8)
    angle = np.arcsin(np.random.default_rng(0).uniform(-1, 1, len(t))) + np.pi * (np.arange(len(t)) % 2)
    return make_events(start_us + t, 60 + t / 5000 + 20 * np.cos(angle), 120 + 20 * np.sin(angle), np.cos(angle) < 0)


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


@pytest.fixture
def folder(tmp_path):
    write_raw(tmp_path / "ring.raw", 320, 240, [ring(700_000)])
    write_labels(tmp_path / "ring.csv", np.array([(t, 40 + 200 * t, 100, 40, 40) for t in np.arange(5, 50) / 100]))
    return tmp_path


def test_track_then_score_agrees_with_eval(folder):
    sftrack(folder, "track", "ring.raw", *BOX, "--output", "out/boxes.csv")
    sftrack(folder, "track", "ring.raw", *BOX, "--video", "out/ring.mp4")
    assert (folder / "boxes.csv").read_text() == (folder / "out/boxes.csv").read_text()
    first, *_, last = read_tracks(folder / "boxes.csv")
    assert (first.t, first.box) == (50_000, (50, 100, 40, 40))
    assert centre(last.box) == pytest.approx((160, 120), abs=10)
    with av.open(str(folder / "out/ring.mp4")) as video:
        assert video.duration / av.time_base == pytest.approx(4.5, abs=0.1)

    scored = json.loads(sftrack(folder, "score", "boxes.csv", "ring.csv", "--json").stdout)
    evaluated = json.loads(sftrack(folder, "eval", "ring.raw", "--labels", "ring.csv", "--json").stdout)
    assert scored["sr"] == pytest.approx(evaluated["sr"], abs=0.25)  # the file rounds boxes to 0.01 px
    assert evaluated["sr"] > 50 > 20 > evaluated["never_moving"]["sr"]
    assert (evaluated["rule"], evaluated["model"], scored["model"]) == (scored["rule"], "shipped", None)
    assert evaluated["false_share"] == scored["false_share"] == 0 < evaluated["never_moving"]["false_share"]


def test_the_summary_weighs_states_by_time(folder):
    """The ring moves for half a second, which gives most of the rows. Then a corner flickers for 4.5 s."""
    write_raw(folder / "a.raw", 320, 240, [ring(), make_events(np.arange(600_000, 5_000_001, 100_000), 300, 9, 1)])
    summary = sftrack(folder, "track", "a.raw", *BOX).stderr
    tracks = list(read_tracks(folder / "boxes.csv"))
    lasted_us = np.diff([track.t for track in tracks], append=5_000_000)
    is_tracking = [str(track.state) == "tracking" for track in tracks]
    assert f"tracking {np.average(is_tracking, weights=lasted_us):.0%}" in summary
    assert np.mean(is_tracking) > 2 * np.average(is_tracking, weights=lasted_us)


def test_two_models_stand_side_by_side(folder):
    shutil.copytree(WEIGHTS, folder / "mine")
    arguments = "eval ring.raw --model shipped --model mine --json --report a.html --results out"
    trackers = json.loads(sftrack(folder, *arguments.split()).stdout)["trackers"]
    assert {name: each["model"] for name, each in trackers.items()} == {
        "shipped hybrid": "shipped",
        "mine hybrid": "mine",
    }
    assert trackers["shipped hybrid"]["sr"] == trackers["mine hybrid"]["sr"] > 50
    assert "Model: shipped, mine" in Page((folder / "a.html").read_text()).text
    assert len(list(folder.glob("out/*/ring.txt"))) == 2


def test_without_a_box_tracking_begins_after_the_start(folder):
    sftrack(folder, "track", "ring.raw", "--start", "0.1")
    first, *_, last = read_tracks(folder / "boxes.csv")
    assert 100_000 <= first.t <= 400_000
    assert centre(last.box) == pytest.approx((160, 120), abs=10)


def test_info_describes_and_draws(folder):
    facts = json.loads(sftrack(folder, "info", "ring.raw", "--json", "--snapshot", "a.png", "--at", "0.2").stdout)
    assert (facts["width"], facts["height"], facts["events"], facts["duration_s"]) == (320, 240, 62_501, 0.5)
    blue, _, red = cv2.split(cv2.imread(str(folder / "a.png")).astype(int))
    leading_edge = np.nonzero(blue - red > 150)[1].max()
    assert (leading_edge - 56) / 2 == pytest.approx(120, abs=2)  # a margin, and twice the sensor's size


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_a_folder_in_two_modes_gives_one_table_and_one_self_contained_page(folder):
    for suffix in ".raw", ".csv":
        shutil.copy(folder / f"ring{suffix}", folder / f"{ODD_NAME}{suffix}")
    shutil.copy(folder / "ring.raw", folder / "unlabelled.raw")
    (folder / "ring.bias").write_text("0 % bias_diff")

    done = sftrack(folder, "eval", ".", "--mode", "fast,hybrid", "--report", "report.html")

    heading, _, odd, plain, mean, model, rule = done.stdout.splitlines()
    assert heading.split() == ["fast", "hybrid", "never-moving", "box"]
    assert odd.removeprefix(ODD_NAME).split() == plain.split()[1:] == mean.split()[1:]
    assert (model, rule[:11]) == ("Model: shipped", "Rule: timed")
    assert "unlabelled.raw" in done.stderr
    page = Page((folder / "report.html").read_text())
    links = [attributes[name] for _, attributes in page.tags for name in ("src", "href") if name in attributes]
    assert all(link.startswith(("data:", "#")) for link in links)
    tags = [tag for tag, _ in page.tags]
    assert (tags.count("svg"), tags.count("img"), tags.count("script")) == (3 + 1 + 2, 2 * 2 * 4, 0)
    assert ODD_NAME in page.text
    assert float(re.search(r"SR(\d+\.\d)", page.text)[1]) == pytest.approx(float(mean.split()[1]), abs=0.06)


def test_a_folder_scores_as_its_clips_do_alone_and_passes_on_their_notices(folder):
    np.save(folder / "slower.npy", make_events(2 * ring()["t"] // 1000, *(ring()[field] for field in "xyp")))
    write_labels(folder / "slower.csv", read_labels(folder / "ring.csv") * [2, 1, 1, 1, 1])
    assert "--time-unit" in sftrack(folder, "eval", ".", status=2).stderr
    done = sftrack(folder, "eval", ".", "--json", "--time-unit", "ms")
    assert done.stderr.count("sftrack: slower.npy: it does not state") == 1
    for name in "ring.raw", "slower.npy":
        alone = json.loads(sftrack(folder, "eval", name, "--json", "--time-unit", "ms").stdout)
        assert json.loads(done.stdout)["clips"][name[:-4]]["sr"] == alone["sr"] > 30


def test_labels_of_several_targets_are_scored_by_identity(folder):
    rows = [f"{t},1,{x},100,40,40\n{t},2,5,5,9,9\n" for t, x, *_ in read_labels(folder / "ring.csv")]
    (folder / "ring.csv").write_text("t,id,x,y,w,h\n" + "".join(rows))
    evaluated = json.loads(sftrack(folder, "eval", "ring.raw", "--json", "--report", "a.html").stdout)
    assert 10 < evaluated["idf1"] < 67  # the second target makes no events
    assert f"HOTA{evaluated['hota']:.1f}" in Page((folder / "a.html").read_text()).text
    assert sftrack(folder, "score", "ring.csv", "ring.csv").stdout.split("\n")[2].split()[1:4] == ["100.00"] * 3


def test_frames_go_to_cvat_and_its_export_serves_as_labels(folder):
    sftrack(folder, "track", "ring.raw", *BOX)
    sftrack(folder, "frames", "ring.raw", "ring.frames", "--rate", "30", "--boxes", "boxes.csv")
    pictures = sorted(folder.glob("ring.frames/img1/*"))
    blue, _, red = cv2.split(cv2.imread(str(pictures[5])).astype(int))
    assert (len(pictures), pictures[5].name, blue.shape) == (15, "000006.png", (240, 320))
    assert np.nonzero(blue - red > 150)[1].max() == pytest.approx(120, abs=2)
    with zipfile.ZipFile(folder / "ring.frames/upload.zip") as upload:
        guesses = np.loadtxt(upload.open("gt/gt.txt"), delimiter=",")
    assert guesses[:, :2].tolist() == [[frame, 1] for frame in range(2, 16)]
    assert centre(guesses[-1, 2:6]) == pytest.approx((160, 120), abs=10)

    with zipfile.ZipFile(folder / "ring.frames/job_7.zip", "w") as export:
        export.writestr(
            "gt/gt.txt", "".join(f"{n},1,{40 + n * 20 / 3},100.0,40.0,40.0,1,1,1.0\r\n" for n in range(2, 15))
        )
    expected = [[n / 30, *((40 + n * 20 / 3, 100, 40, 40) if 2 <= n < 15 else [0] * 4)] for n in range(1, 16)]
    assert read_labels(folder / "ring.frames") == pytest.approx(np.array(expected), abs=5e-7)
    assert "two sets of labels" in sftrack(folder, "eval", ".", status=2).stderr
    (folder / "ring.csv").unlink()
    evaluated = json.loads(sftrack(folder, "eval", ".", "--json").stdout)
    assert evaluated["sr"] > 50 and evaluated["clips"]["ring"]["labels"] == 12
    assert json.loads(sftrack(folder, "score", "boxes.csv", "ring.frames", "--json").stdout)["sr"] > 50


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("track missing.raw", "missing.raw: No such file"),
        ("track ring.raw --mode quick", "fast, slow, hybrid"),
        ("track ring.raw --box 1,2,3", "four numbers"),
        ("track ring.raw --box 1,2,0,4", "at least 1"),
        ("track ring.raw --box 900,2,30,40 --video earlier.mp4", "outside the 320x240 sensor"),
        ("track ring.raw --point 1", "two numbers"),
        ("track ring.raw --point 320,9", "outside the 320x240 sensor"),
        ("track ring.raw --point 1,2 --point 3,4", "give it once"),
        ("track ring.raw --max-targets 65", "1 to 64"),
        ("track ring.raw --box 1,2,30,40 --point 9,9 --max-targets 1", "2 targets are given"),
        ("track ring.raw --live --point 5,5", "--live takes one first box"),
        ("track ring.raw --no-auto-select", "nothing to follow"),
        ("track ring.raw --detections ms.txt", "run to 400 s, but the recording lasts 0.5 s"),
        ("track ring.raw --detections far.txt", "far.txt, line 1: the box 500,100,40,40 lies outside"),
        ("track ring.raw --target-width 0.1", "needs both --calibration and"),
        ("track ring.raw --target-width 0.1 --calibration no.yaml", "cannot use the calibration no.yaml"),
        ("eval ring.raw --first-boxes --point 9,9", "one or the other"),
        ("track ring.raw --start 9", "lasts 0.5 s"),
        ("track ring.raw --start nan", "cannot be nan"),
        ("track ring.raw --size big", "WIDTHxHEIGHT"),
        ("track ring.raw --output ring.raw", "will not write over ring.raw"),
        ("track ring.raw --output ring.csv", "will not write over ring.csv"),
        ("track ring.raw --video out.avi", ".mp4 or .gif"),
        ("track ring.raw --bocks 1", "--bocks"),
        ("info ring.raw --snapshot a.png --at 9", "lasts 0.5 s"),
        ("eval ring.raw --labels ms.txt --report earlier.html", "from 0 to 400 s, but the recording from 0 to 0.5 s"),
        ("frames ring.raw .", "will not write over"),
        ("frames ring.raw out --rate 1e6", "500,000 pictures"),
        ("eval ring.raw --labels export.zip", "has no times"),
        ("info ring.raw --time-unit days", "s, ms, us or ns"),
        ("score boxes.csv missing.csv", "missing.csv: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(folder, arguments, cause):
    (folder / "ms.txt").write_text("t,x,y,w,h\n0,40,100,40,40\n400,120,100,40,40\n")
    (folder / "far.txt").write_text("0.1,500,100,40,40\n")
    for name in "boxes.csv", "earlier.mp4", "earlier.html":
        (folder / name).write_text("t,id,x,y,w,h,vx,vy,score,state\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    done = sftrack(folder, *arguments.split(), status=2)
    assert done.stderr.count("\n") == 1 and cause in done.stderr
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_is_quiet_and_leaves_nothing(tmp_path, stop):
    write_raw(tmp_path / "long.raw", 320, 240, (ring(lap * 500_008) for lap in range(40)))
    command = [*COMMAND, "track", "long.raw", *BOX, "--video", "long.mp4"]
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(draft.stat().st_size for draft in tmp_path.glob(".boxes.*")):
            time.sleep(0.02)
        process.send_signal(stop)
        assert (process.stderr.read(), process.wait()) == ("", 128 + stop)
    assert [path.name for path in tmp_path.iterdir()] == ["long.raw"]


def test_help_loads_no_heavy_library():
    code = "import sys, sftrack_ros.cli as cli; cli.make_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], env=ENVIRONMENT, text=True).split()
    assert not {"numpy", "numba", "cv2", "torch", "rclpy"} & set(loaded)
