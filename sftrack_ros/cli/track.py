from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Option

from sftrack_ros.cli import options
from sftrack_ros.cli.running import Runner
from sftrack_ros.cli.terminal import say
from sftrack_ros.core.settings import SETTINGS
from sftrack_ros.core.track import State

OutputOption = Annotated[Path, Option("--output", "-o", help="Where to write the boxes.", metavar="OUT.csv")]
VideoOption = Annotated[
    Path | None, Option(help="Write the overlay as .mp4 or .gif. A short recording is slowed down.", metavar="OUT.mp4")
]


def track(
    path: options.RecordingArgument,
    box: options.BoxOption = None,
    start: options.StartOption = 0,
    mode: options.ModeOption = SETTINGS["mode"].default,
    output: OutputOption = Path("boxes.csv"),
    video: VideoOption = None,
    live: options.LiveOption = False,
    topic: options.TopicOption = None,
    size: options.SizeOption = None,
    time_unit: options.TimeUnitOption = None,
    model: options.ModelOption = SETTINGS["model"].default,
    device: options.DeviceOption = SETTINGS["device"].default,
) -> None:
    """Follow an object through a recording, and write its boxes."""
    first_box, sensor_size = options.parse_box(box), options.parse_size(size)
    runner = Runner.checked(mode, model, device, live)
    options.check_outputs([output, video], [path])

    from sftrack_ros.evaluation.files import track_writer
    from sftrack_ros.evaluation.offline import PACKET_US
    from sftrack_ros.recordings.recording import open_recording

    recording = open_recording(path, topic, sensor_size, time_unit)
    state_us: Counter[State] = Counter()  # a row's state holds until the next row, or the recording's end
    with ExitStack() as stack:
        write = stack.enter_context(track_writer(output))
        film, period_us = None, None
        if video:
            from sftrack_ros.drawing.film import Film, choose_slowdown
            from sftrack_ros.drawing.video import open_video

            pictures = stack.enter_context(open_video(video))
            film = Film(pictures, recording.width, recording.height, choose_slowdown(recording, start), start)
            period_us = min(film.frame_us, PACKET_US)
        newest, update_ms, rows = None, None, 0
        for step in stack.enter_context(runner.following(recording, first_box, start, period_us)):
            for row in step.tracks:
                write(row)
                if newest:
                    state_us[newest.state] += max(row.t - newest.t, 0)
                newest, rows = row, rows + 1
            if film:
                update_ms = step.update_ms or update_ms
                film.add(step.packet.events, step.packet.end_us, [newest] if newest else [], update_ms)

    outcome = "nothing moved; `sftrack info --snapshot` helps to choose a --box"
    if newest:
        state_us[newest.state] += max(step.packet.end_us - newest.t, 1)
        shares = (f"{state!s} {us / state_us.total():.0%}" for state, us in state_us.most_common())
        outcome = f"{', '.join(shares)} of the time"
    say(f"wrote {rows} boxes to {output}: {outcome}")
    if video:
        say(f"wrote {video}")
