# What `motion` made of one action.

string status  # the name of a bodqn_nav.status.Status
float64 linear  # the command that it sent
float64 angular

float64 x  # by odometry
float64 y
float32 clearance  # metres from the footprint to the nearest return
float32 latency  # seconds from receiving the scan to sending the command, or NaN if the scan never came

string policy  # the file's name, and the start of its checksum
