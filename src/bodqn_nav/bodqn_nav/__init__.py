"""What runs on the robot.

This file, `errors` and `policy` also run on the Jetson Nano's Python 3.6, so nothing is imported here.
"""
