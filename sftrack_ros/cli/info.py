import json
from pathlib import Path
from typing import Annotated

from typer import Option

from sftrack_ros.cli import options
from sftrack_ros.cli.terminal import reading, say
from sftrack_ros.core.outputs import replacing
from sftrack_ros.errors import InputError

SnapshotOption = Annotated[
    Path | None, Option(help="Write a picture with pixel axes, to read a first box from.", metavar="OUT.png")
]
AtOption = Annotated[
    float | None,
    Option(
        help="The snapshot's time, in seconds since the first event. The default is near the start.",
        metavar="S",
        callback=options.check_seconds,
    ),
]


def info(
    path: options.RecordingArgument,
    snapshot: SnapshotOption = None,
    at: AtOption = None,
    topic: options.TopicOption = None,
    size: options.SizeOption = None,
    time_unit: options.TimeUnitOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Describe a recording, and show a moment of it."""
    sensor_size = options.parse_size(size)
    if at is not None and not snapshot:
        raise InputError("--at is the time of a picture: give --snapshot OUT.png too")
    if snapshot and snapshot.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"cannot write the snapshot {snapshot}: its name must end in .png or .jpg")
    options.check_outputs([snapshot], [path])

    from sftrack_ros.evaluation.survey import survey
    from sftrack_ros.recordings.recording import open_recording

    recording = open_recording(path, topic, sensor_size, time_unit)
    with reading(recording, "Reading") as chunks:
        facts = survey(chunks)
    if at is not None and at > facts.duration_s:
        raise InputError(f"--at {at:g} is after the end: the recording lasts {facts.duration_s:g} s")

    if as_json:
        sensor = {"width": recording.width, "height": recording.height}
        print(json.dumps({"format": recording.format, "topic": recording.topic, **sensor, **facts._asdict()}, indent=2))
    else:
        rows = {
            "format": recording.format,
            "topic": recording.topic,
            "sensor": f"{recording.width}x{recording.height}",
            "events": f"{facts.events:,} ({facts.on_events / facts.events:.0%} ON)",
            "duration": f"{facts.duration_s:.6f} s",
            "rate": facts.duration_s and f"{facts.events / facts.duration_s:,.0f} events/s",
            "first event": f"{facts.first_event_us} µs on the stream's clock",
        }
        print(*(f"{name:12} {value}" for name, value in rows.items() if value), sep="\n")

    if snapshot:
        from sftrack_ros.drawing.stills import encode, with_axes
        from sftrack_ros.evaluation.moments import pictures_at

        # Nothing comes before the first event, so the very start is shown by what follows it.
        early = float(f"{min(facts.duration_s / 50, 0.05):.1g}")
        at = at or early
        events = next(pictures_at(recording, (recording.width, recording.height), [at]))
        picture = with_axes(events, f"Pixels at {at:g} s; the brightest events are newest")
        with replacing(snapshot) as draft:
            draft.write_bytes(encode(picture, snapshot.suffix))
        say(f"wrote {snapshot}; a box read from it goes with --start {at:g}")
