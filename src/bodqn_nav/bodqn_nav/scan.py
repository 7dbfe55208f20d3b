"""From any driver's LaserScan to rays in the robot's frame, with one meaning for each range."""

import math
from typing import Any, NamedTuple

import numpy as np

from bodqn_nav.jit import kernel
from bodqn_nav.status import Halt, Status

MAX_RAYS = 16_384
TRUSTED_RANGE = 20.0
"""Farther returns are dropped: the LDS-02 reports false ones at up to 62 m."""
BLIND_RANGE = 0.16
"""No lidar is trusted to see closer than this. It is the LDS-02's limit, though its driver declares zero."""
SMOOTHING_ANGLE = math.radians(2.5)
SMOOTHING_GAP = 0.1
"""A range is averaged with those within SMOOTHING_ANGLE that differ by less than this many metres.
That halves the noise and leaves edges and thin legs where they are."""

Scan = Any
"""Any object with a LaserScan's ranges, angle_min, angle_max, angle_increment, range_min and range_max."""


class Mount(NamedTuple):
    """The lidar's pose in the axle's frame."""

    x: float
    y: float
    yaw: float
    upside_down: bool = False


class Sweep(NamedTuple):
    """Ray i leaves the lidar, at (x, y), at `first + i * step` radians from the robot's heading."""

    ranges: np.ndarray
    """Metres, as float32. Infinity where the ray brought nothing back."""
    x: float
    y: float
    first: float
    step: float
    blind: float
    """Nearer obstacles may give no return."""
    reach: float
    view_centre: float
    view_half_width: float
    declared_empty: bool
    """Whether every ray says "nothing in range", and not just "no reading"."""


def read_scan(scan: Scan, mount: Mount) -> Sweep:
    """Return the sweep, or raise Halt if the scan makes no sense."""
    try:
        if len(scan.ranges) > MAX_RAYS:
            raise Halt(Status.TOO_MANY_RAYS)
        raw = np.ascontiguousarray(scan.ranges, np.float32)
        first, step = float(scan.angle_min), float(scan.angle_increment)
        nearest, farthest = float(scan.range_min), float(scan.range_max)
    except (AttributeError, TypeError, ValueError):
        raise Halt(Status.INVALID_SCAN) from None
    if not len(raw):
        raise Halt(Status.EMPTY_SCAN)
    span = abs(step) * len(raw)
    # The bound on the span catches angles in degrees. NaN fails every one of these comparisons.
    if not (raw.ndim == 1 and abs(first) <= 2 * math.tau and 0 < span < 1.5 * math.tau and 0 <= nearest < farthest):
        raise Halt(Status.INVALID_SCAN)

    # The LDS-02's driver, known by its limit of 100 m, trims empty rays off both ends of a full turn.
    trimmed = farthest == 100 and first >= 0 and step > 0 and first + span < math.tau + 0.1
    ranges, reach = np.empty(len(raw), np.float32), min(farthest, TRUSTED_RANGE)
    declared_empty = _clean(raw, nearest, reach, int(SMOOTHING_ANGLE / abs(step)), np.empty_like(ranges), ranges)
    first, step = (mount.yaw - first, -step) if mount.upside_down else (mount.yaw + first, step)
    centre, half_width = first + step * (len(raw) - 1) / 2, math.tau if trimmed else (span + abs(step)) / 2
    blind = max(nearest, BLIND_RANGE)
    return Sweep(ranges, float(mount.x), float(mount.y), first, step, blind, reach, centre, half_width, declared_empty)


@kernel
def ray_towards(sweep: Sweep, angle: float) -> int:
    """Return the index of the ray nearest to a direction. Outside the lidar's view, it is past the last."""
    return int((((angle - sweep.first) / sweep.step + 0.5) * abs(sweep.step) % math.tau) / abs(sweep.step))


@kernel
def _clean(
    raw: np.ndarray, nearest: float, farthest: float, neighbours: int, valid: np.ndarray, ranges: np.ndarray
) -> bool:
    """Drivers write "no reading" as 0, NaN, +inf or a value outside the limits. -inf is too close (REP 117)."""
    declared_empty = True
    low, high = np.float32(max(nearest, 1e-3)), np.float32(farthest)
    for i in range(len(raw)):
        declared_empty &= raw[i] == np.inf
        valid[i] = low if raw[i] == -np.inf else raw[i] if low <= raw[i] < high else np.inf
    for i in range(len(raw)):
        total, count = valid[i], 1
        # Neighbours count only in pairs, so that a surface at a slant keeps its place.
        for offset in range(1, min(neighbours, i, len(raw) - 1 - i, 8) + 1):
            before, after = valid[i - offset], valid[i + offset]
            if abs(before - valid[i]) < SMOOTHING_GAP and abs(after - valid[i]) < SMOOTHING_GAP:
                total, count = total + before + after, count + 2
        ranges[i] = total / count
    return declared_empty
