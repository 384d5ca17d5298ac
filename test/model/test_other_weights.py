"""Weights under the names that the authors' code and Hugging Face give them."""

from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file

from sftrack_ros.errors import InputError
from sftrack_ros.model import SlowFast
from sftrack_ros.model.checkpoint import load_model
from sftrack_ros.model.config import SIZES
from sftrack_ros.model.mae import start_from_mae
from sftrack_ros.model.slowfast import Network

WIDTH = 32


def layer(name, *shape):
    return {f"{name}.weight": torch.randn(shape), f"{name}.bias": torch.randn(shape[0])}


def batch_norm(name, width):
    statistics = {"running_mean": torch.randn(width), "running_var": torch.rand(width)}
    statistics["num_batches_tracked"] = torch.tensor(5)
    return layer(name, width) | {f"{name}.{key}": value for key, value in statistics.items()}


def authors_tracker(slow):
    vit, gcn, head = ("backbone", "gcn", "box_head") if slow else ("fast_vit", "fast_gcn", "fast_head")
    tokens = {"pos_embed_z": 64, "pos_embed_x": 256, "cls_token": 1, "pos_embed": 197}
    net = {f"{vit}.{name}": torch.randn(1, count, WIDTH) for name, count in tokens.items()}
    net |= layer(f"{vit}.patch_embed.proj", WIDTH, 3, 16, 16) | layer(f"{vit}.norm", WIDTH)
    for block in (f"{vit}.blocks.{i}" for i in range(3 if slow else 1)):
        net |= layer(f"{block}.norm1", WIDTH) | layer(f"{block}.norm2", WIDTH)
        for name, outputs, inputs in ("attn.qkv", 3, 1), ("attn.proj", 1, 1), ("mlp.fc1", 4, 1), ("mlp.fc2", 1, 4):
            net |= layer(f"{block}.{name}", outputs * WIDTH, inputs * WIDTH)
    last = 64 if slow else 32
    for i, inputs, outputs in (1, 1, 16), (2, 16, last):
        net |= layer(f"{gcn}.conv{i}", outputs, inputs) | batch_norm(f"{gcn}.norm{i}.module", outputs)
        net[f"{gcn}.conv{i}.weight"] = net[f"{gcn}.conv{i}.weight"].T
        if slow:
            net |= layer(f"{gcn}.layer_norm{i}", outputs) | layer(f"{gcn}.fc{i}", WIDTH, outputs)
    net |= layer(f"{gcn}.fc", WIDTH, 16 * last)
    for branch, outputs in ("ctr", 1), ("offset", 2), ("size", 2):
        net |= layer(f"{head}.conv1_{branch}.0", 16, WIDTH, 3, 3) | batch_norm(f"{head}.conv1_{branch}.1", 16)
        net |= layer(f"{head}.conv2_{branch}", outputs, 16, 1, 1)
    return net


class Settings:
    """Unpickling it freely would make a file."""

    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return open, (str(self.mark), "w"), {"rate": 0.1}


@pytest.fixture
def small_base(monkeypatch, tiny_base):
    monkeypatch.setitem(SIZES, "base", tiny_base().config)


@pytest.mark.usefixtures("small_base")
def test_the_authors_checkpoints_load_together_or_apart(tmp_path):
    slow, fast = authors_tracker(slow=True), authors_tracker(slow=False)
    paths = [tmp_path / f"{name}_ep0050.pth.tar" for name in ("Slow", "Fast", "SFTrack")]
    for path, net in zip(paths, (slow, fast, slow | fast), strict=True):
        torch.save({"net": net, "stats": {"train": replace}, "settings": SIZES["base"]}, path)
    whole = load_model(paths[2])
    torch.testing.assert_close(load_model(*paths[:2]).state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert torch.equal(whole.fast.graph.layers[1].weight, fast["fast_gcn.conv2.weight"].T)
    assert torch.equal(whole.slow.graph.projections[1][1].weight, slow["gcn.fc2.weight"])
    assert torch.equal(whole.slow.head.branches["size"][1].bias, slow["box_head.conv2_size.bias"])

    half = load_model(paths[1])
    assert half.serving() == {"slow": "fast", "fast": "fast"}
    with pytest.raises(InputError, match="both hold a slow tracker"):
        load_model(paths[0], paths[2])


@pytest.mark.usefixtures("small_base")
def test_nothing_in_a_checkpoint_is_run(tmp_path):
    path, mark = tmp_path / "a.pth.tar", tmp_path / "mark"
    torch.save({"net": authors_tracker(slow=True), "settings": Settings(mark)}, path)
    assert load_model(path).config.untrained == ("fast",)
    assert not mark.exists()


@pytest.mark.usefixtures("small_base")
def test_a_wrong_checkpoint_is_named(tmp_path):
    path, net = tmp_path / "a.pth.tar", authors_tracker(slow=True)
    del net["gcn.fc.bias"]
    for content, cause in ({"net": net}, "graph.coarse.bias"), ({"net": {}}, "neither"), ([1], "no checkpoint"):
        torch.save(content, path)
        with pytest.raises(InputError, match=cause):
            load_model(path)
    for data in b"", b"text", path.read_bytes()[:-30]:
        path.write_bytes(data)
        with pytest.raises(InputError, match="damaged"):
            load_model(path)


@pytest.mark.usefixtures("small_base")
def test_both_transformers_start_from_an_mae_folder(tmp_path):
    vit = layer("embeddings.patch_embeddings.projection", WIDTH, 3, 16, 16) | layer("layernorm", WIDTH)
    columns = torch.cat([torch.tensor([99.0]), torch.arange(14.0).repeat(14)])
    vit["embeddings.position_embeddings"] = columns[None, :, None].repeat(1, 1, WIDTH)
    for block in (f"encoder.layer.{i}" for i in range(3)):
        for name in "attention.query", "attention.key", "attention.value", "output.dense":
            vit |= layer(f"{block}.attention.{name}", WIDTH, WIDTH)
        vit |= layer(f"{block}.layernorm_before", WIDTH) | layer(f"{block}.layernorm_after", WIDTH)
        vit |= layer(f"{block}.intermediate.dense", 4 * WIDTH, WIDTH) | layer(f"{block}.output.dense", WIDTH, 4 * WIDTH)
    save_file({f"vit.{name}": tensor for name, tensor in vit.items()}, tmp_path / "model.safetensors")

    model = SlowFast.from_config("base")
    start_from_mae(model.children(), str(tmp_path))
    assert torch.equal(model.slow.blocks[2].mlp[2].weight, vit["encoder.layer.2.output.dense.weight"])
    assert torch.equal(model.fast.blocks[0].qkv.bias[WIDTH:-WIDTH], vit["encoder.layer.0.attention.attention.key.bias"])
    resized = model.fast.embedding.template_position[0, :, 0].view(8, 8)
    torch.testing.assert_close(resized, ((torch.arange(8) + 0.5) * 14 / 8 - 0.5).expand(8, 8), atol=0.1, rtol=0)

    with pytest.raises(InputError, match=r"lacks 'encoder\.layer\.3"):
        start_from_mae([Network(replace(model.config.slow, depth=4))], str(tmp_path))
