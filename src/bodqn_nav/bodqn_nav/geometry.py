"""Plane geometry that the robot and the simulator share."""

import math

import numpy as np

from bodqn_nav.jit import kernel

Pose = tuple[float, float, float]
"""(x, y, yaw) in metres and radians."""
Point = tuple[float, float]


@kernel
def wrap(angle: float) -> float:
    """Return the same direction in [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


@kernel
def to_local(x: float, y: float, pose: Pose) -> Point:
    """Return a point as seen from `pose`: x ahead, y to the left."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    dx, dy = x - pose[0], y - pose[1]
    return cos * dx + sin * dy, cos * dy - sin * dx


@kernel
def drive(pose: Pose, distance: float, turn: float) -> Pose:
    """Return the pose after a short arc, taken as its chord."""
    heading = pose[2] + turn / 2
    return pose[0] + distance * math.cos(heading), pose[1] + distance * math.sin(heading), pose[2] + turn


@kernel
def to_bits(length: float | np.floating) -> np.int32:
    """Return an integer that sorts as a non-negative float32 does.

    A loop that takes the minimum of these vectorises, which one over floats does not: ten times the speed.
    """
    return np.float32(length).view(np.int32)


@kernel
def from_bits(bits: np.int32) -> np.float32:
    return np.int32(bits).view(np.float32)


@kernel
def relative(pose: Pose, origin: Pose) -> Pose:
    """Return a pose as seen from `origin`."""
    x, y = to_local(pose[0], pose[1], origin)
    return x, y, wrap(pose[2] - origin[2])
