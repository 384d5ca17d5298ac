import numpy as np
import pytest
import torch

from sftrack_ros.errors import InputError
from sftrack_ros.features.graph import GRID, connect
from sftrack_ros.features.inputs import EVIDENCE
from sftrack_ros.model import SlowFast
from sftrack_ros.model.branch_head import best_box
from sftrack_ros.model.checkpoint import load_model, save_model
from sftrack_ros.model.config import config_of, with_settings
from sftrack_ros.model.edges import neighbours
from sftrack_ros.model.graph import Graph
from sftrack_ros.model.pixel_graph import Points
from sftrack_ros.model.presence import Presence

ABLATIONS = ["fusion=none", "fusion=input", "fusion=gate", "fusion=tokens", "edges=random", "edges=radius"]
ABLATIONS += ["graph=8", "graph=8,16,16,32", "layer=sage", "layer=gcn", "layer=gat", "layer=gin"]


def test_base_has_the_papers_sizes():
    with torch.device("meta"):
        model = SlowFast.from_config("base")
    for network, millions in (model.slow, 93.4), (model.fast, 50.4):
        assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(millions * 1e6, rel=0.01)


@pytest.mark.parametrize("setting", ABLATIONS)
def test_every_weight_of_an_ablation_takes_part(setting, tiny_base, frame_inputs):
    """Training on several processes fails on a weight that gets no gradient."""
    graph = Graph(torch.rand(2, 48, 4), torch.rand(2, 48, 48), torch.rand(2, GRID**2, 48))
    compact_inputs = torch.rand(2, 2, 12, 32, 32), torch.rand(2, 12, 48, 48), graph
    cases = [(SlowFast(with_settings(config_of("compact"), [setting])), compact_inputs)]
    for model, given in cases if "layer" in setting else [*cases, (tiny_base(setting), frame_inputs)]:
        for network in model.train().slow, model.fast:
            network(*given)[0].square().sum().backward()
            assert all(weight.grad.isfinite().all() for weight in network.parameters())


@pytest.mark.parametrize("name", ["slow", "fast"])
@torch.no_grad()
def test_samples_of_a_batch_and_unused_rows_stay_apart(name, tiny_base, frame_inputs):
    network, (template, search, *graphs) = getattr(tiny_base(), name), frame_inputs
    together = network(*frame_inputs)[0][2:]
    alone = network(template[2:], search[2:], *(Points(graph.events[2:, :25], graph.sensor[2:]) for graph in graphs))[0]
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=0)
    assert (together - network(template[2:], search[2:], None)[0]).abs().max() > 1e-3


def test_both_builders_of_the_graph_find_the_same_neighbours():
    points = np.random.default_rng(0).uniform(-1, 1, (48, 4)).astype(np.float32)
    points[:, 2], points[40:] = 0, 0
    adjacency = np.empty((48, 48), np.float32)
    connect(points, adjacency, np.empty((GRID**2, 48), np.float32))
    rows = torch.from_numpy(points)[None]
    assert (neighbours(rows[..., :2], rows[..., 3] != 0, "knn", 0)[0].numpy() == adjacency).all()


def test_kinds_of_edges():
    places, used = torch.arange(30)[None, :, None] * torch.tensor([1, 0]), torch.ones(1, 30, dtype=torch.bool)
    knn, radius, random = (neighbours(places, used, edges, 3)[0] for edges in ("knn", "radius", "random"))
    assert knn[10].nonzero()[:, 0].tolist() == [6, 7, 8, 9, 11, 12, 13, 14]
    assert radius[10].nonzero()[:, 0].tolist() == [7, 8, 9, 11, 12, 13]
    assert (random.sum(1) == 8).all() and (random & knn).sum() < 0.4 * knn.sum()
    assert (neighbours(0 * places, used, "knn", 3)[0] == knn).all()  # ties go by time


def test_the_best_box_is_read_across_then_down_and_the_window_favours_the_middle():
    maps = torch.tensor([0.1, 0.5, -0.5, 0.2, 0.3]).view(1, 5, 1, 1).repeat(1, 1, 16, 16)
    maps[0, 0, 1, 14], maps[0, 0, 8, 7] = 0.9, 0.5
    assert best_box(maps)[0].tolist() == pytest.approx([14.5 / 16, 0.5 / 16, 0.2, 0.3])
    assert best_box(maps, windowed=True)[0].tolist() == pytest.approx([7.5 / 16, 7.5 / 16, 0.2, 0.3])


def test_weights_keep_their_settings(tiny_base, tmp_path):
    model = tiny_base("edges=radius", "frame_us=5000")
    save_model(model, tmp_path / "a.safetensors")
    loaded = load_model(tmp_path)
    assert loaded.config == model.config and loaded.config.frame_us == 5000
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    with pytest.raises(InputError, match="does not fit"):
        load_model(tmp_path, settings=["width=64"])
    (tmp_path / "a.safetensors").write_bytes((tmp_path / "a.safetensors").read_bytes()[:-9])
    with pytest.raises(InputError, match="does not hold sftrack weights"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("colour=red", "unknown setting"),
        ("slow.points=100", "unknown setting"),
        ("edges", "edges is one of"),
        ("points=5000", "from 9 to 1024"),
        ("graph=16,,4", "whole numbers"),
        ("width=65", "among 3 heads"),
        ("layer=linear", "layer is one of"),
        ("frame_us=1000", "setting of base"),
    ],
)
def test_a_bad_setting_is_named(setting, cause):
    with pytest.raises(InputError, match=cause):
        with_settings(config_of("compact"), [setting])


@torch.no_grad()
def test_presence_gives_the_same_pass_by_pass_as_over_a_whole_run():
    presence, evidence, memory, steps = Presence().eval(), torch.randn(2, 9, EVIDENCE), None, []
    for one in evidence.split(1, 1):
        logits, memory = presence(one, memory)
        steps.append(logits)
    torch.testing.assert_close(torch.cat(steps, 1), presence(evidence)[0])
