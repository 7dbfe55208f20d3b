Waypoint waypoint

# The nearest return in ten sectors from right to left, then the target's distance and bearing, in metres and radians.
# Zero if the waypoint has no target.
float32[12] values
