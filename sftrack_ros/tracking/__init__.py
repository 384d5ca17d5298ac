"""From events to tracks, without ROS."""
