import json
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "package, message, upstream_hash",
    [
        ("event_camera_msgs", "EventPacket", "d6fa176260b1f37e5a40845305315e150a0f18191241eb64f407442aa29844aa"),
        ("dvs_msgs", "EventArray", "0ea4aa5f4670adab1336550158b2e3c9bf60fe515a284c4215ed605bd559c995"),
        ("tf2_msgs", "TFMessage", "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"),
        ("vision_msgs", "Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
    ],
)
def test_messages_have_upstream_type_hashes(ros, package, message, upstream_hash):
    from ament_index_python import get_package_share_directory

    description = Path(get_package_share_directory(package), "msg", f"{message}.json")
    if not description.exists():
        pytest.skip("this ROS 2 has no type hashes")
    assert json.loads(description.read_text())["type_hashes"][0]["hash_string"] == f"RIHS01_{upstream_hash}"


def test_track_message_arrives_with_the_library_states(probe):
    from sftrack.msg import Track

    from sftrack_ros.core.track import State

    received = probe.collect(Track, "track")
    publisher = probe.node.create_publisher(Track, "track", 10)
    probe.wait_until(publisher.get_subscription_count)
    for state in State:
        publisher.publish(Track(state=getattr(Track, state.name)))
    probe.wait_until(lambda: len(received) == len(State))
    assert [message.state for message in received] == list(State)
