"""Plane geometry that the robot and the simulator share."""

import math
from typing import Any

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


def compose(origin: Pose, pose: Pose) -> Pose:
    """Undo `relative`."""
    cos, sin = math.cos(origin[2]), math.sin(origin[2])
    return origin[0] + cos * pose[0] - sin * pose[1], origin[1] + sin * pose[0] + cos * pose[1], origin[2] + pose[2]


def yaw_of(q: Any) -> float:
    """Return the yaw of a message's quaternion, which need not be of unit length."""
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def path_length(corners: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(corners, axis=0), axis=1).sum())
