"""The process that draws and publishes the overlay, started and fed by `OverlayFeed`."""

import array
import os
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

NICENESS = 10  # a tenth of the share of other work; the idle class would get none on a busy machine


def paint(topic: str, pipe: Connection, memory: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # before the slow imports; it ends when the pipe does
    import cv2
    import rclpy
    from sensor_msgs.msg import Image

    from sftrack_ros.drawing.overlay import Overlay
    from sftrack_ros.live.shared_events import SharedEvents
    from sftrack_ros.ros.context import ros_context

    cv2.setNumThreads(1)
    with ros_context(), suppress(EOFError, ConnectionError):
        node = rclpy.create_node(f"_sftrack_overlay_{os.getpid()}", enable_rosout=False, start_parameter_services=False)
        publisher, events, overlay, drawn = (
            node.create_publisher(Image, topic, 1),
            SharedEvents(memory),
            Overlay(1, 1),
            0,
        )
        # Not sooner, or a busy machine would be slow to show the first image. A batch task preempts nothing on waking.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        os.nice(NICENESS)
        try:
            while True:
                pipe.send_bytes(b"free")
                tracks, stamp_ns, frame_id, size, latency_ms, added = pipe.recv()
                if size != (overlay.width, overlay.height):
                    overlay = Overlay(*size)
                overlay.add(events.between(drawn, added))
                drawn = added
                image = Image(width=overlay.width, height=overlay.height, step=3 * overlay.width, encoding="bgr8")
                image.header.stamp.sec, image.header.stamp.nanosec = divmod(stamp_ns, 10**9)
                image.header.frame_id = frame_id
                image.data = array.array("B", overlay.draw(tracks, latency_ms).tobytes())
                publisher.publish(image)
        finally:
            node.destroy_node()
