"""Score a recording through the live node: ros2 launch sftrack replay.launch.py bag:=flight labels:=flight.csv"""

import os

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch_ros.actions import Node

from sftrack_ros.core.settings import SETTINGS
from sftrack_ros.core.shipped import CONFIG

OPTIONS = {  # of `sftrack eval`
    "topic": "The bag's event topic, if it has several.",
    "size": "The sensor's WxH, if the recording does not say.",
    "report": "Write an HTML report to this file.",
    **{name: SETTINGS[name].description for name in ("mode", "model", "device")},
}


def finish(event, context):
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("the replay failed")  # gives `ros2 launch` a failing exit status
    return Shutdown(reason="the replay has ended")


def processes(context):
    given = context.launch_configurations
    namespace = f"/replay_{os.getpid()}"
    options = [f"--{name}={given[name]}" for name in ("labels", *OPTIONS) if given[name]]
    return [
        ExecuteProcess(
            cmd=["python3", "-m", "sftrack_ros", "eval", "--live", *options, "--", given["bag"]],
            name="replay",
            additional_env={"SFTRACK_REPLAY_NAMESPACE": namespace},
            output="screen",
            on_exit=finish,
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["--display-config", str(CONFIG / "tracker.rviz")],
            condition=IfCondition(given["rviz"]),
        ),
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag, or any other recording."),
            DeclareLaunchArgument("labels", description="Its labels: a CSV file of t,x,y,w,h."),
            DeclareLaunchArgument("rviz", default_value="false", description="Show the overlay in rviz."),
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in OPTIONS.items()),
            OpaqueFunction(function=processes),
        ]
    )
