# The guide's advice for one scan. It travels on inside State and Action.

std_msgs/Header header  # the scan's stamp, and the odometry's frame
uint32 scan_id  # a hash of the scan, by which each node finds its own copy and when that arrived
string status  # the name of a bodqn_nav.status.Status
string[] policies  # the checksum of the policy file of each node that has handled this

bool has_target  # without one, the robot is to stand
float64 x
float64 y

float64[<=2] override  # empty, or the (v, w) to use in place of the policy's action
