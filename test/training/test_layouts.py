import json
import shutil

import numpy as np
import pytest
from small_sets import EPOCH_US, FRAME_US, FRAMES, footage, write_benchmark, write_users_folder

from sftrack_ros.cli import make_app
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation import toolkit
from sftrack_ros.evaluation.datasets import find_clips
from sftrack_ros.training.recordings import prepare, training_clips

ENDS = (np.arange(FRAMES) + 2) * FRAME_US
SPANS = {
    "eventvot": np.column_stack([ENDS - FRAME_US, ENDS]),
    "fe108": EPOCH_US + np.column_stack([ENDS - FRAME_US, ENDS]),
    "coesot": EPOCH_US + np.column_stack([ENDS - FRAME_US + 2000, ENDS - 100]),
}


def sftrack(capsys, *words):
    make_app()(list(map(str, words)), standalone_mode=False)
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("layout", SPANS)
def test_a_benchmark_is_scored_by_its_rule_and_its_result_files_score_the_same(layout, tmp_path, capsys):
    root = write_benchmark(tmp_path / "set", layout, absent=() if layout == "fe108" else (0, 9))
    scores = sftrack(capsys, "eval", root, "--mode", "fast", "--json", "--results", tmp_path / "out")
    assert scores["rule"] == toolkit.RULE and list(scores["clips"]) == ["take0", "take1"]
    assert scores["sr"] > scores["never_moving"]["sr"] + 25

    boxes = np.loadtxt(tmp_path / "out/sftrack_fast_tracking_result/take0.txt", delimiter="\t")
    assert boxes.shape == (FRAMES, 4) and boxes[0].any() == (layout == "fe108")
    again = sftrack(capsys, "score", tmp_path / "out", root / "test", "--json")
    assert [again[key] for key in ("sr", "pr", "npr")] == pytest.approx(
        [scores[key] for key in ("sr", "pr", "npr")], abs=0.2
    )


@pytest.mark.parametrize("layout", SPANS)
def test_training_reads_the_train_splits_frames(layout, tmp_path):
    write_benchmark(tmp_path, layout, "test", seeds=[0])
    clips = training_clips(write_benchmark(tmp_path, layout, "train", seeds=[1], absent=[3]), None, None)
    np.testing.assert_allclose(clips[0].frames(), SPANS[layout], rtol=0, atol=1000 * (layout == "eventvot"))

    (recording,) = prepare(clips, tmp_path / "cache", FRAME_US, lambda share: None)
    events, (start, end) = footage(1)[0], clips[0].frames()[5] % EPOCH_US
    assert recording.frame(5)["x"].tolist() == events["x"][(events["t"] >= start) & (events["t"] < end)].tolist()
    assert recording.sensor == ((1280, 720) if layout == "eventvot" else (346, 260))
    whole = max((recording.excerpt(np.random.default_rng(seed)) for seed in range(99)), key=lambda part: len(part.ends))
    assert np.flatnonzero(whole.visible == 0).tolist() == [3] and (whole.boxes[3] == whole.boxes[2]).all()


def test_the_cache_follows_the_labels(tmp_path):
    folder = write_users_folder(tmp_path / "mine", seeds=[0])

    def boxes():
        return prepare(training_clips(folder, None, None), tmp_path / "cache", FRAME_US, lambda share: None)[0].boxes

    assert len(boxes()) == FRAMES
    (folder / "take0.csv").write_text("t,x,y,w,h\n0.1,1,2,3,4\n0.2,1,2,3,4\n")
    assert boxes().tolist() == [[1, 2, 3, 4]] * 2
    (folder / "take0.csv").write_text("t,x,y,w,h\n100,1,2,3,4\n200,1,2,3,4\n")
    with pytest.raises(InputError, match="take0: the labels run from 100"):
        boxes()


def test_a_list_chooses_the_sequences(tmp_path):
    write_benchmark(tmp_path, "coesot")
    (tmp_path / "test/list.txt").write_text("\ufefftake1\r\n\r\n")
    assert [clip.name for clip in find_clips(tmp_path)] == ["take1"]
    assert [clip.name for clip in find_clips(tmp_path / "test/take0")] == ["take0"]
    shutil.rmtree(tmp_path / "test/take1")
    with pytest.raises(InputError, match=r"take1.* is missing"):
        find_clips(tmp_path)


@pytest.mark.parametrize(
    ("layout", "file", "text", "cause"),
    [
        ("coesot", "test/take1/take1.aedat4", None, "has no events"),
        ("coesot", "test/take1/take1.aedat4", "", "is empty"),
        ("coesot", "test/take1/take1.aedat4", "something else", "AEDAT 4"),
        ("coesot", "test/take1/groundtruth.txt", None, "has no groundtruth.txt"),
        ("coesot", "test/take1/groundtruth.txt", "1,2,3,4\n1,2,x,4\n", "line 2"),
        ("coesot", "test/take1/groundtruth.txt", "0,0,0,0\n" * FRAMES, "two rows"),
        ("coesot", "test/take1/absent.txt", "1\n1\n", "each of the 24 frames"),
        ("fe108", "pair.txt", "take0 1\n", "no line with this name"),
    ],
)
def test_a_bad_sequence_stops_the_run_before_any_is_tracked(layout, file, text, cause, tmp_path, capsys):
    path = write_benchmark(tmp_path, layout) / file
    path.unlink() if text is None else path.write_text(text)
    with pytest.raises(InputError, match=f"take1.*{cause}"):
        sftrack(capsys, "eval", tmp_path, "--results", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_labels_beyond_the_last_frame_are_an_error(tmp_path, capsys):
    (write_benchmark(tmp_path, "fe108", seeds=[0]) / "pair.txt").write_text("take0 5\n")
    with pytest.raises(InputError, match=r"take0.* has 25 frames, but the labels need 29"):
        sftrack(capsys, "eval", tmp_path)
