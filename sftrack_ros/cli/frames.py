from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sftrack_ros.cli import options
from sftrack_ros.cli.terminal import reading, say
from sftrack_ros.errors import InputError

MAX_FRAMES = 100_000


def frames(
    path: options.RecordingArgument,
    folder: Annotated[Path, Argument(help="A new folder, such as NAME.frames beside the recording.", metavar="FOLDER")],
    rate: Annotated[float, Option(help="Pictures for each second of the recording.", metavar="HZ")] = 20,
    boxes: Annotated[Path | None, Option(help="First guesses, from sftrack track.", metavar="boxes.csv")] = None,
    topic: options.TopicOption = None,
    size: options.SizeOption = None,
    time_unit: options.TimeUnitOption = None,
) -> None:
    """Write pictures and first-guess boxes to correct in CVAT, whose export then serves as labels."""
    if not 0 < rate <= 1e6:
        raise InputError(f"--rate cannot be {rate:g}; it is above 0, and at most 1000000")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"will not write over {folder}: name a new or empty folder")

    import numpy as np

    from sftrack_ros.drawing.stills import encode
    from sftrack_ros.evaluation import mot
    from sftrack_ros.evaluation.files import read_targets_tracks
    from sftrack_ros.evaluation.moments import pictures_at
    from sftrack_ros.evaluation.survey import survey
    from sftrack_ros.evaluation.timed import hold_each
    from sftrack_ros.recordings.recording import open_recording

    recording = open_recording(path, topic, options.parse_size(size), time_unit)
    with reading(recording, "Reading") as chunks:
        seconds = survey(chunks).duration_s
    if not 1 <= (count := int(round(seconds * rate, 6))) <= MAX_FRAMES:
        raise InputError(f"{seconds:g} s at --rate {rate:g} make {count:,} pictures; 1 to {MAX_FRAMES:,} are allowed")
    times = (np.arange(1, count + 1) / rate).round(6)
    guesses = list(hold_each(times, read_targets_tracks(boxes) if boxes else ()))
    with reading(recording, "Drawing") as chunks:
        pictures = pictures_at(chunks, (recording.width, recording.height), times.tolist())
        mot.write_sequence(folder.resolve(), times.tolist(), (encode(each, ".png") for each in pictures), guesses)
    say(f"wrote {count} pictures and {sum(map(len, guesses))} boxes to {folder}")
