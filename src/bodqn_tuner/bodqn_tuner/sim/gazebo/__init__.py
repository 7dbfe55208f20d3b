"""Gazebo as a simulator. It supplies the physics, the contacts and the lidar."""
