from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sftrack_ros.cli import guiding, options
from sftrack_ros.cli.running import Runner
from sftrack_ros.cli.terminal import say
from sftrack_ros.core.settings import SETTINGS, check_setting
from sftrack_ros.errors import InputError

if TYPE_CHECKING:
    from sftrack_ros.evaluation.files import Locate
    from sftrack_ros.events.limits import Size

OutputOption = Annotated[Path, Option("--output", "-o", help="Where to write the boxes.", metavar="OUT.csv")]
VideoOption = Annotated[
    Path | None, Option(help="Write the overlay as .mp4 or .gif. A short recording is slowed down.", metavar="OUT.mp4")
]
CalibrationOption = Annotated[
    str | None, Option(help="The YAML of ROS or Kalibr. With --target-width it adds x_m, y_m and z_m.", metavar="FILE")
]
WidthOption = Annotated[float | None, Option(help="The targets' true width.", metavar="METRES")]


def track(
    path: options.RecordingArgument,
    boxes: guiding.BoxesOption = None,
    point: guiding.PointOption = None,
    detections: guiding.DetectionsOption = None,
    max_targets: guiding.MaxTargetsOption = None,
    auto_select: guiding.AutoSelectOption = None,
    start: options.StartOption = 0,
    mode: options.ModeOption = SETTINGS["mode"].default,
    output: OutputOption = Path("boxes.csv"),
    video: VideoOption = None,
    calibration: CalibrationOption = None,
    target_width: WidthOption = None,
    live: options.LiveOption = False,
    topic: options.TopicOption = None,
    size: options.SizeOption = None,
    time_unit: options.TimeUnitOption = None,
    model: options.ModelOption = SETTINGS["model"].default,
    device: options.DeviceOption = SETTINGS["device"].default,
) -> None:
    """Follow objects through a recording, and write their boxes. With none given, a moving one is picked."""
    wishes = guiding.Wishes.parse(boxes, point, detections, max_targets, auto_select)
    runner = Runner.checked(mode, model, device, live)
    options.check_outputs([output, video], [path, detections, Path(calibration) if calibration else None])
    if bool(calibration) != bool(check_setting("target_width", target_width or 0)):
        raise InputError("a place in metres needs both --calibration and a --target-width above 0")

    from sftrack_ros.evaluation.files import track_writer
    from sftrack_ros.evaluation.offline import PACKET_US
    from sftrack_ros.evaluation.tally import Tally
    from sftrack_ros.recordings.recording import open_recording

    recording = open_recording(path, topic, options.parse_size(size), time_unit)
    sensor = recording.width, recording.height
    guidance, tally = wishes.guidance(start, sensor), Tally()
    locate = _locator(calibration, target_width, sensor) if calibration and target_width else None
    with ExitStack() as stack:
        write = stack.enter_context(track_writer(output, locate))
        film, period_us, update_ms = None, None, None
        if video:
            from sftrack_ros.drawing.film import Film, choose_slowdown
            from sftrack_ros.drawing.video import open_video

            film = Film(stack.enter_context(open_video(video)), *sensor, choose_slowdown(recording, start), start)
            period_us = min(film.frame_us, PACKET_US)
        for step in stack.enter_context(runner.following(recording, guidance, period_us)):
            write(step.tracks)
            tally.add(step.tracks)
            if film:
                update_ms = step.update_ms or update_ms
                film.add(step.packet.events, step.packet.end_us, step.current, update_ms)

    outcome, *details = (
        tally.describe(step.packet.end_us, (each.id for each in step.current))
        if tally.rows
        else ["nothing moved; `sftrack info --snapshot` helps to choose a --box"]
    )
    say(f"wrote {tally.rows} boxes to {output}: {outcome}")
    for line in details:
        say(f"  {line}")
    if video:
        say(f"wrote {video}")


def _locator(calibration: str, width_m: float, sensor: "Size") -> "Locate":
    from sftrack_ros.live.lens import Lens
    from sftrack_ros.live.place import positions_of

    lens = Lens.from_file(calibration)
    lens.check_sensor(sensor)
    return lambda tracks: positions_of(lens, tracks, width_m)
