"""The tracker on a camera's topic: ros2 launch sftrack tracker.launch.py events:=/event_camera/events rviz:=true"""

import yaml
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from sftrack_ros.core.settings import NO_BOX, SETTINGS, check_setting
from sftrack_ros.core.shipped import CONFIG


def parse(name, text):
    if name == "initial_box":
        return list(check_setting(name, yaml.safe_load(f"[{text.strip('[]')}]")) or NO_BOX)
    return check_setting(name, text if isinstance(SETTINGS[name].default, str) else yaml.safe_load(text))


def nodes(context):
    given = context.launch_configurations
    settings = {name: parse(name, given[name]) for name in SETTINGS if given[name]}
    with open(given["params_file"]):  # launch_ros would carry on without a missing file
        pass
    clock = {"use_sim_time": LaunchConfiguration("use_sim_time")} if given["use_sim_time"] else {}
    namespace = given["namespace"] or None
    return [
        Node(
            package="sftrack",
            executable="tracker_node",
            name=given["node_name"],
            namespace=namespace,
            parameters=[given["params_file"], settings | clock],
            remappings=[(topic, given[topic]) for topic in ("events", "camera_info", "detections")],
            output="screen",
        ),
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=namespace,
            arguments=["--display-config", str(CONFIG / "tracker.rviz"), "--fixed-frame", given["fixed_frame"]],
            remappings=[(f"sftrack/{topic}", f"{given['node_name']}/{topic}") for topic in ("overlay", "markers")],
            condition=IfCondition(given["rviz"]),
        ),
    ]


def generate_launch_description():
    arguments = [
        ("events", "/event_camera/events", "The camera's event topic."),
        ("camera_info", "/event_camera/camera_info", "Its calibration, which enables ~/bearing."),
        ("detections", "detections", "A detector's boxes in sensor pixels, if there is one."),
        ("rviz", "false", "Show the overlay and the markers in rviz."),
        ("fixed_frame", "event_camera", "Of rviz: the packets' frame_id, or a frame that tf links to it."),
        ("namespace", "", "Namespace of the node."),
        ("node_name", "sftrack", "Name of the node."),
        ("params_file", str(CONFIG / "tracker.yaml"), "Values of the parameters below that are left empty."),
        ("use_sim_time", "", "Take the time from /clock. (true, false)"),
        *((name, "", f"{setting.description} ({setting.allowed})") for name, setting in SETTINGS.items()),
    ]
    declared = [DeclareLaunchArgument(name, default_value=value, description=text) for name, value, text in arguments]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
