# One of the targets. But for the last two, its fields are those of Track.

uint8 IDLE=0      # never sent: without a target, the list is empty
uint8 TRACKING=1
uint8 STILL=2     # the target rests, so it makes no events; the box is held
uint8 LOST=3      # hidden or out of view, and searched for; the box is only its last place
uint8 STALE=4     # the camera is silent; likewise

uint32 id
uint8 state
float32 score
float32 x                # top-left corner and size, in sensor pixels
float32 y
float32 width
float32 height
float32 vx               # of the centre, px/s
float32 vy
string class_id          # as a detector named it; empty if none has
float32[16] covariance   # row-major, of the centre's x, y, vx and vy
