# All targets at one moment. Recorded bags depend on these fields.

std_msgs/Header header   # ROS time of the newest event used; the camera's frame_id
int64 sensor_time_us     # that event on the stream's own clock
Target[] targets         # the main one first
