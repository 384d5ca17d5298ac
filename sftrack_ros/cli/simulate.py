"""`sftrack simulate`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sftrack_ros.cli.terminal import progress_bar


def simulate(
    folder: Annotated[Path, Argument(help="Where to write NAME.raw and its labels, NAME.csv.", metavar="FOLDER")],
    scene: Annotated[
        str, Option(help="A scene's name, such as unlike for several targets, or hard for all hard scenes.")
    ] = "demo",
    seed: Annotated[int, Option(min=0)] = 0,
    count: Annotated[int, Option(min=1, help="Recordings of each scene, with rising seeds, as NAME_SEED.")] = 1,
) -> None:
    """Make labelled recordings with the event simulator."""
    from sftrack_ros.evaluation.files import write_labels, write_targets
    from sftrack_ros.recordings.writer import write_raw
    from sftrack_ros.simulation.scenes import CROWDS, HARD_SCENES, make_scene

    takes = [(name, seed + i) for name in (HARD_SCENES if scene == "hard" else [scene]) for i in range(count)]
    with progress_bar("Simulating") as advance:
        for done, (name, take) in enumerate(takes, 1):
            footage = make_scene(name, take)
            path = folder / (f"{name}_{take}.raw" if count > 1 else f"{name}.raw")
            write_raw(path, footage.width, footage.height, [footage.events])
            if name in CROWDS:
                write_targets(path.with_suffix(".csv"), footage.labels_of_all)
            else:
                write_labels(path.with_suffix(".csv"), footage.labels)
            print(path)
            advance(done / len(takes))
