"""The commands with several targets, a point, a detector's boxes and a calibration."""

import csv
import json
import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import numpy as np
import pytest
import yaml
from test_commands import COMMAND, ENVIRONMENT, Page, ring, sftrack

from sftrack_ros.cli.simulate import simulate
from sftrack_ros.evaluation.datasets import find_clips
from sftrack_ros.evaluation.files import read_targets
from sftrack_ros.recordings.writer import write_raw
from sftrack_ros.simulation.scenes import make_scene

BOXES = ["--box", "50,40,40,40", "--box", "230,160,40,40", "--start", "0.05"]


def upper(t):
    return 40 + 200 * t, 40, 40, 40


def lower(t):
    return 240 - 200 * t, 160, 40, 40


@pytest.fixture
def folder(tmp_path):
    """One ring moves right, and another below it left."""
    first, second = ring(), ring()
    first["y"] -= 60
    second["x"], second["y"] = 320 - second["x"], second["y"] + 60
    write_raw(tmp_path / "two.raw", 320, 240, [np.stack([first, second], 1).ravel()])
    labels = [(t, n, *box(t)) for t in np.arange(5, 50) / 100 for n, box in enumerate([upper, lower], 1)]
    np.savetxt(tmp_path / "two.csv", labels, "%g", ",", header="t,id,x,y,w,h", comments="")
    return tmp_path


def rows(folder):
    with (folder / "boxes.csv").open() as file:
        return list(csv.DictReader(file))


def last_boxes(folder):
    newest = {row["id"]: row for row in rows(folder)}
    return [tuple(float(row[name]) for name in "xywh") for row in newest.values() if row["state"] != "lost"]


def test_given_boxes_share_the_file_and_score_as_eval_does(folder):
    summary = sftrack(folder, "track", "two.raw", *BOXES, "--video", "two.gif").stderr
    times = [float(row["t"]) for row in rows(folder)]
    assert times == sorted(times) and ",".join(rows(folder)[0]) == "t,id,x,y,w,h,vx,vy,score,state"
    assert last_boxes(folder) == [pytest.approx(box(0.5), abs=6) for box in (upper, lower)]
    assert "2 targets" in summary and "id 2, 0.05 to 0.50 s: tracking" in summary

    scored = json.loads(sftrack(folder, "score", "boxes.csv", "two.csv", "--json").stdout)
    evaluated = json.loads(sftrack(folder, "eval", "two.raw", "--first-boxes", "--json", "--report", "a.html").stdout)
    assert scored["hota"] == pytest.approx(evaluated["hota"], abs=0.3) and evaluated["idf1"] > 95
    assert evaluated["clips"]["two"].items() >= {"labels": 90, "tracked_ids": 2, "id_switches": 0}.items()
    strips = [each["class"] for tag, each in Page((folder / "a.html").read_text()).tags if tag == "rect"]
    assert {"id-1", "id-2"} <= set(strips)


def test_a_target_that_is_labelled_later_is_given_then(folder):
    lines = (folder / "two.csv").read_text().splitlines(keepends=True)
    (folder / "two.csv").write_text("".join(line for line in lines if not re.match(r"0\.[01]\d*,2,", line)))
    clip = json.loads(sftrack(folder, "eval", "two.raw", "--first-boxes", "--json").stdout)["clips"]["two"]
    assert (clip["labels"], clip["false_boxes"], clip["misses"]) == (75, 0, 0)


def test_with_no_box_all_are_found(folder):
    sftrack(folder, "track", "two.raw", "--max-targets", "4")
    found = sorted(last_boxes(folder), key=lambda box: box[1])
    assert found == [pytest.approx(box(0.5), abs=8) for box in (upper, lower)]
    done = sftrack(folder, "eval", "two.raw", "--json", "--report", "a.html")
    assert json.loads(done.stdout)["clips"]["two"]["tracked_ids"] == 2


def test_a_point_chooses_the_main_target_and_only_that_is_scored_against_labels_of_one(folder):
    np.savetxt(folder / "lower.csv", [(t, *lower(t)) for t in np.arange(5, 50) / 100], "%g", ",")
    arguments = "eval two.raw --labels lower.csv --point 250,180 --max-targets 2 --json"
    evaluated = json.loads(sftrack(folder, *arguments.split()).stdout)
    assert evaluated["pr"] > 70 and evaluated["false_share"] == 0


def test_many_detections_of_one_object_give_one_named_target(folder):
    seen = "".join("{:g};{:g};{};{};{};Tennis ball\n".format(50 * n / 2, *lower(n / 40)) for n in range(2, 20))
    (folder / "seen.csv").write_text(f"Time (ms);x;y;Width;Height;Label\n0;;;;\n{seen}")
    summary = sftrack(folder, "track", "two.raw", "--detections", "seen.csv", "--max-targets", "4").stderr
    assert {row["id"] for row in rows(folder)} == {"1"} and len(rows(folder)) > 100
    assert last_boxes(folder) == [pytest.approx(lower(0.5), abs=6)]
    assert "id 1 Tennis ball" in summary


def test_a_detection_without_a_place_is_reported(folder):
    (folder / "seen.csv").write_text("0.05,50,40,40,40,ball\n0.05,230,160,40,40,ball\n")
    assert "left out, as --max-targets is 1" in sftrack(folder, "track", "two.raw", "--detections", "seen.csv").stderr


def test_a_calibration_and_a_width_give_metres(folder):
    camera = {"camera_model": "pinhole", "intrinsics": [800, 800, 160, 120], "resolution": [320, 240]}
    camera |= {"distortion_model": "radtan", "distortion_coeffs": [0, 0, 0, 0]}
    (folder / "camera.yaml").write_text(yaml.safe_dump({"cam0": camera}))
    sftrack(folder, "track", "two.raw", *BOXES, "--calibration", "camera.yaml", "--target-width", "0.1")
    places = [[float(row[name]) for name in ("x_m", "y_m", "z_m")] for row in rows(folder)]
    assert places[:2] == [pytest.approx(each, rel=0.02) for each in ([-0.225, -0.15, 2], [0.225, 0.15, 2])]
    assert np.median(places, axis=0)[2] == pytest.approx(2, rel=0.1)
    assert json.loads(sftrack(folder, "score", "boxes.csv", "two.csv", "--json").stdout)["idf1"] > 95


def test_each_labelled_target_is_a_clip_to_learn_from(folder):
    (clip,) = find_clips(folder)
    assert [tuple(each.labels()[0, 1:]) for each in clip.each_target()] == [upper(0.05), lower(0.05)]


def test_a_simulated_crowd_is_labelled_with_ids(tmp_path):
    simulate(tmp_path, "unlike")
    written, filmed = read_targets(tmp_path / "unlike.csv"), make_scene("unlike").labels_of_all
    assert len(filmed) > 1 and written == {id: pytest.approx(labels, abs=0.01) for id, labels in filmed.items()}


def test_a_folder_shows_one_bar_on_a_terminal(folder):
    for suffix in ".raw", ".csv":
        shutil.copy(folder / f"two{suffix}", folder / f"again{suffix}")
    ours, theirs = pty.openpty()
    command, shown = [*COMMAND, "eval", ".", "--first-boxes", "--mode", "fast,slow"], b""
    environment = ENVIRONMENT | {"TERM": "xterm"}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # the terminal's end
            while text := os.read(ours, 4096):
                shown += text
    os.close(ours)
    assert process.returncode == 0 and b"Tracking" in shown and b"100%" in shown
