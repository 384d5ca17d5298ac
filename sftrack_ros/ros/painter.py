"""The process that draws and publishes the overlay, started and fed by `OverlayFeed`."""

import array
import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

import cv2
import rclpy
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image

from sftrack_ros.drawing.overlay import Overlay
from sftrack_ros.live.shared_events import SharedEvents


def paint(publisher: Publisher, pipe: Connection, events: SharedEvents) -> None:
    overlay, drawn = Overlay(1, 1), 0
    # Any other work preempts the drawing. Not sooner, or a busy machine would be slow to show the first image.
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    while True:
        pipe.send_bytes(b"free")
        track, stamp_ns, frame_id, size, latency_ms, added = pipe.recv()
        if size != (overlay.width, overlay.height):
            overlay = Overlay(*size)
        overlay.add(events.between(drawn, added))
        drawn = added
        image = Image(width=overlay.width, height=overlay.height, step=3 * overlay.width, encoding="bgr8")
        image.header.stamp.sec, image.header.stamp.nanosec = divmod(stamp_ns, 10**9)
        image.header.frame_id = frame_id
        image.data = array.array("B", overlay.draw(track, latency_ms).tobytes())
        publisher.publish(image)


def main(topic: str, pipe_file: str, events_file: str) -> None:
    cv2.setNumThreads(1)
    rclpy.init(args=[], signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node(f"_sftrack_overlay_{os.getpid()}", enable_rosout=False, start_parameter_services=False)
    with suppress(EOFError, ConnectionError):
        paint(node.create_publisher(Image, topic, 1), Connection(int(pipe_file)), SharedEvents(int(events_file)))
    node.destroy_node()
    rclpy.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
