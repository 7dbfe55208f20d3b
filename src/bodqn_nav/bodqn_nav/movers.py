"""Finding what moves, by comparing each scan with one taken half a second before."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from bodqn_nav.geometry import Pose, relative, to_local
from bodqn_nav.jit import kernel
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Sweep, ray_towards

LOOK_BACK = 0.55
"""Seconds between the two scans, at least."""
RANGE = 1.3
"""Metres from the footprint within which movers are looked for."""
DEPTH = 0.035
"""How far a return must lie in front of the older ones, in metres. Smoothed range noise stays under it."""
WIDTH = 0.04
"""Intruders narrower than this many metres in all are noise."""
GAP, LARGEST_RADIUS = 0.12, 0.3
"""A blob is a run of returns less than GAP apart that is small enough to be a person, a pet or a robot."""
SLOWEST, FASTEST = 0.04, 0.7
MAX_BLOBS = 64
_NO_MOVERS = np.empty((0, 5))


class Movement(NamedTuple):
    """What moves, in the axle's frame."""

    xs: np.ndarray
    """Intruders: returns in places through which the older scan saw. They lie on a mover's leading side."""
    ys: np.ndarray
    movers: np.ndarray
    """Rows of (x, y, radius, vx, vy), for the blobs that hold intruders."""


class _Sighting(NamedTuple):
    time: float
    pose: Pose
    sweep: Sweep
    blobs: np.ndarray


class MoverTracker:
    def __init__(self, robot: Robot) -> None:
        self._reach = robot.radius + RANGE
        self._recent: deque[_Sighting] = deque(maxlen=64)
        self._tracked: _Sighting | None = None

    def forget(self) -> None:
        self._recent.clear()
        self._tracked = None

    def update(self, xs: np.ndarray, ys: np.ndarray, sweep: Sweep, pose: Pose, time: float) -> Movement:
        """Return what moves among the returns `xs` and `ys` of a sweep."""
        blobs = np.empty((MAX_BLOBS, 3))
        blobs = blobs[: _find_blobs(xs, ys, self._reach + FASTEST * LOOK_BACK, blobs)]
        self._recent.append(_Sighting(time, pose, sweep, blobs))
        while len(self._recent) > 1 and time - self._recent[1].time >= LOOK_BACK:
            self._recent.popleft()
        older = self._recent[0]
        older_pose, found = relative(older.pose, pose), np.empty((2, len(xs)), np.float32)
        count = _find_intruders(xs, ys, abs(sweep.step), self._reach, older.sweep, older_pose, found)
        xs, ys, movers = found[0, :count], found[1, :count], np.empty((len(blobs), 5))
        count = count and _track(blobs, older.blobs, relative(pose, older.pose), time - older.time, xs, ys, movers)
        if count:
            self._tracked = _Sighting(time, pose, sweep, movers[:count])
        return Movement(xs, ys, self._coast(pose, time))

    def _coast(self, pose: Pose, time: float) -> np.ndarray:
        """Return where the movers that were last tracked are by now, since dropouts often hide them for a scan."""
        if not self._tracked or (age := time - self._tracked.time) > LOOK_BACK:
            return _NO_MOVERS
        moved = relative(pose, self._tracked.pose)
        return np.array(
            [
                (*to_local(x + vx * age, y + vy * age, moved), radius, *to_local(vx, vy, (0.0, 0.0, moved[2])))
                for x, y, radius, vx, vy in self._tracked.blobs.tolist()
            ]
        )


@kernel
def _find_intruders(
    xs: np.ndarray,
    ys: np.ndarray,
    step: float,
    reach: float,
    older: Sweep,
    older_pose: Pose,
    found: np.ndarray,
) -> int:
    """Write the intruders among returns `step` radians apart as columns of `found`, and return their count."""
    count, width = 0, 0.0
    cos, sin = math.cos(older_pose[2]), math.sin(older_pose[2])
    for i in range(len(xs)):
        distance = math.sqrt(xs[i] ** 2 + ys[i] ** 2)
        dx, dy = xs[i] - older_pose[0], ys[i] - older_pose[1]
        if distance < reach and _saw_through(older, cos * dx + sin * dy - older.x, cos * dy - sin * dx - older.y):
            found[0, count], found[1, count] = xs[i], ys[i]
            count, width = count + 1, width + max(distance, 0.5) * step
    return count if width >= WIDTH else 0


@kernel
def _saw_through(sweep: Sweep, x: float, y: float) -> bool:
    """Return whether every ray that passed within two centimetres of a point went well beyond it."""
    distance, ray, rays = math.sqrt(x * x + y * y), ray_towards(sweep, math.atan2(y, x)), len(sweep.ranges)
    if ray >= rays or distance < sweep.blind + DEPTH or sweep.ranges[ray] < distance + DEPTH:
        return False
    spread, silent = int(0.02 / distance / abs(sweep.step)) + 1, 0
    for other in range(ray - spread, ray + spread + 1):
        if sweep.ranges[other % rays] < distance + DEPTH:
            return False
        silent += sweep.ranges[other % rays] == np.inf
    # Silent rays may be dropouts that hid an obstacle, unless they look out into open space.
    for other in range(ray - spread - 4, ray + spread + 5) if silent else range(0):
        if sweep.ranges[other % rays] < distance + 1.0:
            return False
    return True


@kernel
def _apart(xs: np.ndarray, ys: np.ndarray, first: int, second: int) -> float:
    return math.sqrt((xs[first] - xs[second]) ** 2 + (ys[first] - ys[second]) ** 2)


@kernel
def _find_blobs(xs: np.ndarray, ys: np.ndarray, reach: float, blobs: np.ndarray) -> int:
    """Write the disc (x, y, radius) that each blob would be, and return their count."""
    # Negative indices let a blob straddle the two ends of a full turn.
    first, count = 0, 0
    while first > -len(xs) // 2 and _apart(xs, ys, first - 1, first) < GAP:
        first -= 1
    for last in range(first, first + len(xs)):
        if _apart(xs, ys, last, last + 1 - len(xs) * (last >= 0)) < GAP:
            continue
        radius = _apart(xs, ys, first, last) / 2
        x, y = (xs[first] + xs[last]) / 2, (ys[first] + ys[last]) / 2
        distance, middle = math.sqrt(x * x + y * y), (first + last) // 2
        if last > first + 1 and radius < LARGEST_RADIUS and 0 < distance < reach and count < len(blobs):
            scale = (math.sqrt(xs[middle] ** 2 + ys[middle] ** 2) + radius) / distance
            blobs[count, 0], blobs[count, 1], blobs[count, 2] = scale * x, scale * y, radius
            count += 1
        first = last + 1
    return count


@kernel
def _track(
    blobs: np.ndarray,
    older: np.ndarray,
    moved: Pose,
    seconds: float,
    xs: np.ndarray,
    ys: np.ndarray,
    movers: np.ndarray,
) -> int:
    """Write each blob that holds an intruder, with its velocity from the nearest older blob of its size."""
    count = 0
    for blob in blobs:
        intrudes, nearest, dx, dy = False, FASTEST * seconds, 0.0, 0.0
        for i in range(len(xs)):
            intrudes |= math.hypot(xs[i] - blob[0], ys[i] - blob[1]) < blob[2] + DEPTH
        for old in older:
            x, y = to_local(old[0], old[1], moved)
            if intrudes and abs(old[2] - blob[2]) < DEPTH and math.hypot(blob[0] - x, blob[1] - y) < nearest:
                dx, dy = blob[0] - x, blob[1] - y
                nearest = math.hypot(dx, dy)
        if math.hypot(dx, dy) > SLOWEST * seconds:
            for column, value in enumerate((blob[0], blob[1], blob[2], dx / seconds, dy / seconds)):
                movers[count, column] = value
            count += 1
    return count
