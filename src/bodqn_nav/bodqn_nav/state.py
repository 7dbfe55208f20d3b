"""The 12-d state. Training, evaluation and the robot all call `fill_state`."""

import math

import numpy as np

from bodqn_nav.geometry import Point, Pose, from_bits, to_bits, to_local
from bodqn_nav.jit import finite_kernel

SECTORS = 10
STATE_SIZE = SECTORS + 2
MAX_RANGE = 3.5
"""What an empty sector reads: the reach of the LDS-01, the shortest of the supported lidars."""
GOAL_RADIUS = 0.2
"""A Burger's episodes succeed within this many metres of the goal."""

SECTOR_EDGES = np.linspace(-math.pi / 2, math.pi / 2, SECTORS + 1)
_COS, _SIN = np.cos(SECTOR_EDGES).astype(np.float32), np.sin(SECTOR_EDGES).astype(np.float32)


@finite_kernel
def fill_state(xs: np.ndarray, ys: np.ndarray, pose: Pose, target: Point, state: np.ndarray) -> None:
    """Write the nearest return in each sector, right to left, then the target's distance and bearing.

    `xs` and `ys` are the returns in the axle's frame, as float32. `pose` and `target` share any frame.
    """
    empty = np.float32(MAX_RANGE**2)
    for sector in range(SECTORS):
        right_x, right_y, left_x, left_y = _COS[sector], _SIN[sector], _COS[sector + 1], _SIN[sector + 1]
        nearest = to_bits(empty)
        for i in range(len(xs)):
            x, y = xs[i], ys[i]
            inside = (right_x * y >= right_y * x) & (left_x * y <= left_y * x)
            nearest = min(nearest, to_bits(x * x + y * y if inside else empty))
        state[sector] = math.sqrt(from_bits(nearest))
    ahead, left = to_local(target[0], target[1], pose)
    state[SECTORS] = math.sqrt(ahead * ahead + left * left)
    state[SECTORS + 1] = math.atan2(left, ahead)
