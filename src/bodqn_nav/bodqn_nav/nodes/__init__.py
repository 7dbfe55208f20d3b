"""ROS 2 nodes. This file, `node` and `dqn_policy` also run on Python 3.6."""
