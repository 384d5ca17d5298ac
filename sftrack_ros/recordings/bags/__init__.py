"""ROS 1 and ROS 2 bags, as robots leave them: split, compressed, cut short, or without their metadata."""

from sftrack_ros.recordings.bags.bag import Bag
from sftrack_ros.recordings.bags.storage import BagMessage, Topic

__all__ = ["Bag", "BagMessage", "Topic"]
