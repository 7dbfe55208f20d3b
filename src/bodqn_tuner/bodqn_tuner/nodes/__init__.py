"""ROS 2 nodes for the workstation."""
