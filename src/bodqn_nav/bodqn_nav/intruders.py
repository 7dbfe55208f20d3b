"""Finding what moves: returns in places through which an older scan could see."""

import math

import numpy as np

from bodqn_nav.geometry import Point, Pose, to_local
from bodqn_nav.jit import kernel
from bodqn_nav.scan import Sweep, ray_towards

INTRUDER_RANGE = 0.4
"""Metres from the footprint within which returns are checked."""
DEPTH = 0.035
"""How far a return must lie in front of the older ones, in metres. Smoothed range noise stays under it."""
SPREAD = math.radians(4)
"""Older rays within this angle must all agree, which allows for errors of the odometry."""
WIDTH = math.radians(5)
"""Intruders narrower than this are noise."""


@kernel
def find_intruders(
    xs: np.ndarray,
    ys: np.ndarray,
    step: float,
    reach: float,
    older: Sweep,
    older_pose: Pose,
    lidar: Point,
    found: np.ndarray,
) -> int:
    """Write the intruders among returns `step` radians apart as rows of `found`, and return their count."""
    count = 0
    for i in range(len(xs)):
        if xs[i] ** 2 + ys[i] ** 2 < reach**2:
            x, y = to_local(xs[i], ys[i], older_pose)
            if _saw_through(older, x - lidar[0], y - lidar[1]):
                found[count, 0], found[count, 1] = xs[i], ys[i]
                count += 1
    return count if count * step >= WIDTH else 0


@kernel
def _saw_through(sweep: Sweep, x: float, y: float) -> bool:
    distance, ray = math.sqrt(x * x + y * y), ray_towards(sweep, math.atan2(y, x))
    rays, spread = len(sweep.ranges), max(int(SPREAD / abs(sweep.step)), 2)
    if ray >= rays or distance < sweep.blind + DEPTH:
        return False
    silent = 0
    for other in range(ray - spread, ray + spread + 1):
        if sweep.ranges[other % rays] < distance + DEPTH:
            return False
        silent += sweep.ranges[other % rays] == np.inf
    # A few silent rays among returns are dropouts, which may have hidden a thin obstacle.
    return silent == 0 or silent > 2 * spread
