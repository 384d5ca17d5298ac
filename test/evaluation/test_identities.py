"""Scores for several targets."""

import numpy as np
import pytest

from sftrack_ros.core.track import State, Track
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.files import read_labels
from sftrack_ros.evaluation.identities import IdentityScore
from sftrack_ros.evaluation.metrics import overlap
from sftrack_ros.evaluation.result_files import score_paths

LABELS = "t,id,x,y,w,h\n" + "".join(f"{t},{n},{50 * n},0,10,10\n" for t in range(1, 5) for n in (1, 2))


def scored(folder, boxes, labels=LABELS):
    (folder / "boxes.csv").write_text(boxes)
    (folder / "labels.csv").write_text(labels)
    return score_paths(folder / "boxes.csv", folder / "labels.csv")[0].as_dict()


def test_a_swap_halfway_and_a_loss(tmp_path):
    rows = ["0,7,50,tracking", "0,8,100,still", "2.5,7,100,tracking", "2.5,8,50,tracking", "4,8,50,lost"]
    found = scored(tmp_path, "t,id,x,state,y,w,h\n" + "".join(f"{row},0,10,10\n" for row in rows))
    association = 4 / 6 + 4 / 6 + 4 / 5 + 1 / 6  # each pair's matches squared, over its sightings less those
    assert [found[name] for name in ("hota", "idf1", "mota")] == pytest.approx(
        [100 * np.sqrt(association / 8), 100 * 8 / 15, 100 * (1 - 3 / 8)], abs=1e-3
    )


def test_labels_with_gaps_and_names_score_themselves_in_full(tmp_path):
    labels = LABELS.replace("2,2,100,0,10,10\n", "").replace("4,1,50,0,10,10\n", "").replace(",1,", ",Car,")
    found = scored(tmp_path, labels, labels)
    assert found["hota"] == found["idf1"] == found["mota"] == 100 > found["never_moving"]["mota"]
    with pytest.raises(InputError, match="labels 2 targets"):
        read_labels(tmp_path / "labels.csv")


@pytest.mark.parametrize("ids", [(3, 3, 3), (1, 2, 3)])
def test_one_id_or_row_numbers_are_one_target(tmp_path, ids):
    labels = "t,id,x,y,w,h\n" + "".join(f"{t},{n},5,5,10,10\n" for t, n in enumerate(ids))
    assert scored(tmp_path, labels, labels)["pr"] == 100


@pytest.mark.parametrize("seed", range(10))
def test_trackeval_agrees(seed):
    metrics = pytest.importorskip("trackeval.metrics")
    rng = np.random.default_rng(seed)
    truth = np.dstack(
        [rng.normal(0, 2, (40, 5, 2)).cumsum(axis=0) + rng.uniform(0, 40, (5, 2)), np.full((40, 5, 2), 20)]
    )
    boxes = truth + rng.normal(0, 2, truth.shape)
    boxes[25:] = boxes[25:, rng.permutation(5)]
    present, offered = rng.random((2, 40, 5)) < rng.choice([0.3, 0.9])
    targets = {n: np.column_stack([np.arange(40), truth[:, n] * present[:, n, None]]) for n in range(5)}
    tracks = [
        Track(t * 10**6, n, tuple(boxes[t, n]), (0, 0), 1, State.TRACKING if offered[t, n] else State.LOST)
        for t, n in np.ndindex(40, 5)
    ]
    overlaps = overlap(truth.repeat(5, axis=1).reshape(-1, 4), np.tile(boxes, (1, 5, 1)).reshape(-1, 4))
    data = {"num_timesteps": 40, "num_gt_ids": 5, "num_tracker_ids": 5}
    data["similarity_scores"] = [each[present[t]][:, offered[t]] for t, each in enumerate(overlaps.reshape(40, 5, 5))]
    for side, seen in ("gt", present), ("tracker", offered):
        data |= {f"{side}_ids": list(map(np.flatnonzero, seen)), f"num_{side}_dets": seen.sum()}
    score = IdentityScore.of(targets, tracks)
    assert score.hota_curve == pytest.approx(100 * metrics.HOTA().eval_sequence(data)["HOTA"])
    assert score.idf1 == pytest.approx(100 * metrics.Identity().eval_sequence(data)["IDF1"])
    assert score.mota == pytest.approx(100 * metrics.CLEAR().eval_sequence(data)["MOTA"])
