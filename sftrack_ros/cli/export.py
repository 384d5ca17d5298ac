"""`sftrack export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sftrack_ros.cli.options import check_outputs
from sftrack_ros.cli.terminal import say
from sftrack_ros.core.extra import needing_extra
from sftrack_ros.core.shipped import WEIGHTS
from sftrack_ros.errors import InputError

WeightsArgument = Annotated[
    list[str],
    Argument(help="shipped, a .safetensors file, or one or two of the authors' checkpoints.", metavar="WEIGHTS..."),
]
OutputArgument = Annotated[Path, Argument(help="A folder for ONNX files, or a .safetensors file.", metavar="OUT")]
SettingsOption = Annotated[
    list[str] | None, Option("--set", help="Vary the model, as in fusion=none or frame_us=5000.", metavar="NAME=VALUE")
]


def weights_path(name: str) -> Path:
    return WEIGHTS if name == "shipped" else Path(name).expanduser()


def export(weights: WeightsArgument, output: OutputArgument, settings: SettingsOption = None) -> None:
    """Write a compact model as ONNX, which tracks without torch, or any model as .safetensors."""
    paths, as_onnx = [weights_path(name) for name in weights], output.suffix.lower() != ".safetensors"
    for path in paths:
        path.stat()
    if not as_onnx:
        check_outputs([output], paths)
    elif output.is_file() or output.suffix.lower() == ".onnx":
        raise InputError(f"the output is a folder, for several ONNX files, or a .safetensors file; not {output}")

    with needing_extra("exporting"):
        from sftrack_ros.model.checkpoint import load_model, save_model
        from sftrack_ros.model.export import export_model

    (export_model if as_onnx else save_model)(load_model(*paths, settings=settings or ()), output)
    say(f"wrote {output}; track with --model {output}")
