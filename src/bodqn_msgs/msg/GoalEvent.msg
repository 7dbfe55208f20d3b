# Sent when a goal is given, and again when it ends.

string frame
float64 x
float64 y
float64 yaw

string outcome  # empty at first, and then the name of a bodqn_nav.status.Status
