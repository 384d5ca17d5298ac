import time
from itertools import chain
from typing import Annotated

from typer import Option

from sftrack_ros.cli import options
from sftrack_ros.cli.terminal import progress_bar
from sftrack_ros.core.extra import needing_ros
from sftrack_ros.errors import InputError


def play(
    path: options.RecordingArgument,
    to: Annotated[str, Option(help="The topic to publish on.", metavar="TOPIC")] = "/event_camera/events",
    rate: Annotated[float, Option(help="Speed, from 0.001 to 1000; 1 is real time.")] = 1,
    loop: Annotated[bool, Option("--loop", help="Begin again at the end.")] = False,
    packet_ms: Annotated[float, Option(help="Sensor time in each packet, from 0.1 to 1000 ms.")] = 1,
    frame_id: Annotated[str, Option(help="The packets' frame_id.")] = "event_camera",
    wait: Annotated[bool, Option(help="Start only once someone subscribes.")] = True,
    topic: options.TopicOption = None,
    size: options.SizeOption = None,
    time_unit: options.TimeUnitOption = None,
) -> None:
    """Publish a recording as EventPackets at its own pace, as a camera would."""
    for name, value, least in ("--rate", rate, 0.001), ("--packet-ms", packet_ms, 0.1):
        if not least <= value <= 1000:
            raise InputError(f"{name} cannot be {value:g}; it takes {least} to 1000")
    with needing_ros("sftrack play"):
        from sftrack_ros.ros.player import DELIVERY_S, Player, player_node
    from sftrack_ros.live.player_packets import cut_packets, read_ahead
    from sftrack_ros.recordings.recording import open_recording

    recording = open_recording(path, topic, options.parse_size(size), time_unit)
    period_us = round(packet_ms * 1000)
    with player_node() as node, progress_bar("Playing") as advance:
        player = Player(node, to, recording.width, recording.height, rate=rate, frame_id=frame_id)
        while True:
            packets = read_ahead(cut_packets(recording, period_us), period_us)
            first = next(packets)  # a bad file is reported before the wait
            if wait:
                player.wait_for_subscriber()
                wait = False
            for _ in player.play(chain([first], packets)):
                advance(recording.progress)
            if not loop:
                break
            player.rewind()
        time.sleep(DELIVERY_S)
