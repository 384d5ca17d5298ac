# Where the target is. Recorded bags depend on these fields.

uint8 IDLE=0      # no target
uint8 TRACKING=1
uint8 STILL=2     # the target rests, so it makes no events; the box is held
uint8 LOST=3      # hidden or out of view, and searched for; the box is only its last place
uint8 STALE=4     # the camera is silent; likewise

std_msgs/Header header   # ROS time of the newest event used; the camera's frame_id
int64 sensor_time_us     # that event on the stream's own clock
uint32 id
uint8 state
float32 score
float32 x                # top-left corner and size, in sensor pixels
float32 y
float32 width
float32 height
float32 vx               # of the centre, px/s
float32 vy
