import json
import os
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from small_sets import TINY_BASE, write_benchmark
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sftrack_ros import State, Tracker
from sftrack_ros.cli import make_app
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError
from sftrack_ros.evaluation.datasets import find_clips
from sftrack_ros.evaluation.offline import evaluate
from sftrack_ros.model.checkpoint import load_model, save_model
from sftrack_ros.model.proposer import Proposer
from sftrack_ros.training import plan as plans
from sftrack_ros.training import rounds, stages
from sftrack_ros.training.frame_losses import frame_losses
from sftrack_ros.training.plan import BASE, Machine, Plan
from sftrack_ros.training.recipes import PaperRecipe
from sftrack_ros.training.trainer import train

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


def sftrack(*words):
    make_app()(list(map(str, words)), standalone_mode=False)


def logged_losses(folder, stage):
    return [event.value for event in EventAccumulator(str(folder / "logs" / stage)).Reload().Scalars("loss")]


def falls(losses):
    third = len(losses) // 3
    return sum(losses[-third:]) < 0.95 * sum(losses[:third])


def same(a, b):
    return all(torch.equal(x, y) for x, y in zip(a.state_dict().values(), b.state_dict().values(), strict=True))


def test_compact_learns_from_simulated_scenes_and_leaves_a_model_that_tracks(tmp_path):
    sftrack("train", tmp_path, "--scenes", 3, "--batch", 16, "--stage", "joint:40")
    assert falls(logged_losses(tmp_path, "joint"))
    assert (tmp_path / "fast.onnx").exists()
    assert Tracker(64, 64, model=tmp_path).track.state == State.IDLE


@pytest.mark.usefixtures("no_export")
def test_the_proposal_network_learns_and_nothing_else_changes(tmp_path):
    start = load_model(WEIGHTS)
    start.proposer = Proposer()
    save_model(start, tmp_path / "start.safetensors")
    plan = Plan(init=[tmp_path / "start.safetensors"], scenes=4, batch=16, stages=["proposals:60:4e-3"])
    after = train(plan, tmp_path / "run", Machine())
    assert falls(logged_losses(tmp_path / "run", "proposals"))
    assert [same(*parts) for parts in zip(start.children(), after.children(), strict=True)] == [True] * 4 + [False]


def test_base_learns_from_a_benchmark_and_tracks_it(tmp_path):
    data = write_benchmark(tmp_path / "set", "coesot", "train", seeds=[0])
    plan = Plan("base", mae="none", settings=TINY_BASE, data=data, stages=["fast:100:2e-2"], batch=4)
    train(plan, tmp_path, Machine())
    assert falls(logged_losses(tmp_path, "fast"))

    (clip,) = find_clips(data / "train")
    tracker = Tracker(346, 260, model=tmp_path, frames=clip.frames())
    result = clip.judge(evaluate(tracker, clip.open(), clip.labels()))
    assert result.score.pr > result.never_moving.pr + 30


@pytest.mark.usefixtures("no_export")
@pytest.mark.parametrize("size", ["compact", "base"])
def test_distillation_leaves_the_slow_tracker_as_it_was(size, recordings, tmp_path):
    plan, start = Plan(data=recordings, scenes=0, batch=2), WEIGHTS
    if size == "base":
        start = tmp_path / "one"
        train(replace(plan, size=size, mae="none", settings=TINY_BASE, stages=["slow:2", "fast:2"]), start, Machine())
    after = train(replace(plan, init=[start], stages=["distil:2"]), tmp_path / "two", Machine(mixed_precision=True))
    assert same(load_model(start).slow, after.slow) and not same(load_model(start).fast, after.fast)


@pytest.mark.usefixtures("no_export")
def test_fine_tuning_mixes_in_scenes_and_reports_its_progress(recordings, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(plans, "COMPACT_TUNING", plans.COMPACT_TUNING._replace(scenes=2))
    with caplog.at_level("INFO", "sftrack_ros"):
        tuned = train(Plan(init=[WEIGHTS], data=recordings, stages=["presence:2"], batch=2), tmp_path, Machine())
    assert json.loads((tmp_path / "training.json").read_text())["scenes"] == 2
    assert "presence, step 2 of 2" in caplog.text
    shipped = load_model(WEIGHTS)
    assert [same(*parts) for parts in zip(shipped.children(), tuned.children(), strict=True)] == [True] * 3 + [
        False,
        True,
    ]


@pytest.mark.usefixtures("no_export")
def test_a_run_that_dies_while_saving_resumes_to_the_same_weights(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "STEPS_PER_EPOCH", 2)
    monkeypatch.setattr(rounds, "STEPS_PER_ROUND", 2)
    plan = Plan(init=[WEIGHTS], data=recordings, scenes=3, stages=["distil:5"], batch=4)
    unbroken = train(plan, tmp_path / "unbroken", Machine())

    def save(checkpoint, file, save=torch.save):
        if checkpoint["global_step"] == 4:
            file.write(b"half")
            raise OSError("no space left")
        save(checkpoint, file)

    folder = tmp_path / "broken"
    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(torch, "save", save)
        train(plan, folder, Machine())
    assert torch.load(folder / "distil.ckpt")["global_step"] == 2
    train(plan, folder, Machine())
    assert same(load_model(folder), unbroken)

    with pytest.raises(InputError, match="differs in its seed"):
        train(replace(plan, seed=1), folder, Machine())
    (folder / "training.json").unlink()
    with pytest.raises(InputError, match="already holds"):
        train(plan, folder, Machine())


def test_a_run_that_diverges_writes_no_weights(recordings, tmp_path):
    with pytest.raises(InputError, match="diverged"):
        train(Plan(data=recordings, scenes=0, stages=["fast:4:1e30"], batch=2), tmp_path, Machine())
    assert not [*tmp_path.glob("*.ckpt"), *tmp_path.glob("*.safetensors")]


def test_two_processes_take_different_batches_and_end_with_equal_weights(recordings, tmp_path):
    script = """
import os, sys, torch
from pathlib import Path
from sftrack_ros.training import trainer, rounds, plan
drawn, draw = [], rounds.Rounds.__getitem__
rounds.Rounds.__getitem__ = lambda self, index: drawn.append(index) or draw(self, index)
trainer.export_model = lambda model, folder: None
data, folder = map(Path, sys.argv[1:])
model = trainer.train(plan.Plan(data=data, scenes=0, stages=["joint:3"], batch=4), folder, plan.Machine())
torch.save((drawn, model.state_dict()), folder / f"{os.environ['RANK']}.pt")
"""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    with subprocess.Popen([*torchrun, sys.executable, "-c", script, recordings, tmp_path], env=environment) as launcher:
        try:
            assert launcher.wait(600) == 0
        finally:
            launcher.terminate()  # which ends its processes, as a kill would not

    (drawn, weights), (others_drawn, others_weights) = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert drawn[:3] == [0, 2, 4] and others_drawn[:3] == [1, 3, 5]
    torch.testing.assert_close(weights, others_weights, atol=0, rtol=0)
    torch.testing.assert_close(load_model(tmp_path).state_dict(), weights, atol=0, rtol=0)


def test_base_defaults_are_the_papers():
    recipe, weights = (
        PaperRecipe(),
        {f"model.fast.{part}.weight": torch.ones(1) for part in ("head", "blocks", "graph")},
    )
    for stage, epochs, rates in ("slow", 50, [4e-4, 4e-5, 5e-4]), ("distil", 20, [4e-5, 4e-6, 5e-4]):
        steps, rate = BASE.schedules[stage]
        assert steps * BASE.batch == pytest.approx(epochs * 60_000, rel=1e-3)
        assert [group["lr"] for group in recipe.optimiser(weights, rate).param_groups] == pytest.approx(rates)


def test_the_papers_losses_on_a_worked_case():
    maps = torch.tensor([1e-4, 0, 0, 0.25, 0.25]).view(1, 5, 1, 1).repeat(1, 1, 16, 16)
    maps[0, 0, 8, 6] = 0.5  # two cells left of the truth, beyond its peak's radius of 1
    losses = frame_losses(maps, torch.tensor([[0.5, 0.5, 0.25, 0.25]]))
    expected = {"focal": 9.2085 + 0.1733, "l1": 14 * 0.125 / 2, "giou": 2 / 3}
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--size huge", "unknown model size"),
        ("--stage medium", "the stages are"),
        ("--stage fast --stage fast", "once at most"),
        ("--stage fast:0", "NAME"),
        ("--stage fast:1:nan", "NAME"),
        ("--stage fast:1:1:1", "NAME"),
        ("--stage distil", "needs a trained slow"),
        ("--stage presence", "needs a trained tracker"),
        ("--stage proposals", "needs a trained tracker"),
        ("--scenes 0", "nothing to learn from"),
        ("--size base --init shipped", "not of the size base"),
        ("--size base --set width=12 --set depth=1", "--data alone"),
        ("--init shipped --set depth=5", "does not fit"),
    ],
)
def test_a_bad_request_is_refused_before_anything_is_written(words, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        sftrack("train", tmp_path, *words.split())
    assert not any(tmp_path.iterdir())
