"""`sftrack train`"""

import logging
import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sftrack_ros.cli import options
from sftrack_ros.cli.export import SettingsOption, weights_path
from sftrack_ros.cli.terminal import progress_bar, say
from sftrack_ros.core.extra import needing_extra
from sftrack_ros.core.settings import SETTINGS, check_setting
from sftrack_ros.errors import InputError
from sftrack_ros.model.config import SIZES, config_of
from sftrack_ros.training.plan import MAE, Machine, Plan

FolderArgument = Annotated[Path, Argument(help="For the model, its checkpoints and its logs.", metavar="FOLDER")]
SizeOption = Annotated[str | None, Option(help="The default is compact, or that of --init.", metavar="|".join(SIZES))]
DataOption = Annotated[
    Path | None, Option(help="Recordings with their labels, or EventVOT, FE108 or COESOT.", metavar="FOLDER")
]
InitOption = Annotated[
    list[str] | None, Option(help="Weights to go on from: shipped, ours or the authors'.", metavar="WEIGHTS")
]
StagesOption = Annotated[
    list[str] | None,
    Option(
        "--stage",
        help="slow, fast, distil, joint, presence or proposals. Give several to run them in turn.",
        metavar="NAME[:STEPS[:RATE]]",
    ),
]
ScenesOption = Annotated[int | None, Option(min=0, max=10**6, help="Simulated scenes for each stage to learn from.")]
SensorOption = Annotated[str | None, Option(help="The sensor's size, where the files do not say.", metavar="WxH")]
MaeOption = Annotated[
    str, Option(help="The start of base: a name on huggingface.co, a folder, or none.", metavar="NAME")
]
CacheOption = Annotated[Path | None, Option(help="For the decoded recordings.", show_default="FOLDER/cache")]
MixedOption = Annotated[
    bool | None, Option("--mixed-precision/--full-precision", help="The default is bfloat16 where a GPU has it.")
]


def train(
    folder: FolderArgument,
    size: SizeOption = None,
    data: DataOption = None,
    init: InitOption = None,
    stages: StagesOption = None,
    settings: SettingsOption = None,
    scenes: ScenesOption = None,
    batch: Annotated[int | None, Option(min=1, max=4096, help="Pairs in each step of each process.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32)] = 0,
    mae: MaeOption = MAE,
    topic: options.TopicOption = None,
    sensor: SensorOption = None,
    time_unit: options.TimeUnitOption = None,
    cache: CacheOption = None,
    device: options.DeviceOption = SETTINGS["device"].default,
    mixed_precision: MixedOption = None,
    workers: Annotated[
        int | None, Option(min=0, help="Processes that make runs or batches.", show_default="8 on a GPU")
    ] = None,
) -> None:
    """Train a model, or fine-tune one. The same command resumes a run that was stopped."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    config_of(size or "compact")
    check_setting("device", device)
    starts, sensor_size = [weights_path(name) for name in init or ()], options.parse_size(sensor)
    plan = Plan(
        size, starts, mae, settings or (), data, topic, sensor_size, scenes, stages or (), batch, seed, time_unit
    )

    with needing_extra("training"):
        import torch

        from sftrack_ros.inference.devices import choose_device
        from sftrack_ros.training import trainer
        from sftrack_ros.training.fitting import place_among_processes

    on_gpu = choose_device(device) == "cuda"
    if mixed_precision is None:
        mixed_precision = on_gpu and torch.cuda.is_bf16_supported(including_emulation=False)
    machine = Machine("cuda" if on_gpu else "cpu", mixed_precision, 8 * on_gpu if workers is None else workers)
    torch.set_flush_denormal(True)  # they slow a CPU's late steps
    for name in "lightning.pytorch", "lightning.fabric":
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="lightning")  # advice on options that this command does not have
    with needing_extra("training"):  # some libraries are imported only when their turn comes
        trainer.train(plan, folder, machine, cache, progress_bar)
    if place_among_processes()[0] == 0:
        say(f"trained; track with --model {folder}")
