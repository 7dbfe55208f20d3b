"""Models of real lidars and their drivers: ray counts, rates, noise, blind zones and codes for "no reading"."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class LaserScan(NamedTuple):
    ranges: np.ndarray
    angle_min: float
    angle_max: float
    angle_increment: float
    range_min: float
    range_max: float


@dataclass(frozen=True)
class Lidar:
    rate: float
    rays: tuple[int, int]
    """The fewest and the most in one scan."""
    limits: tuple[float, float]
    """The nearest and farthest that it really sees."""
    declared: tuple[float, float]
    """The message's range_min and range_max."""
    no_reading: float
    too_close: float
    first_angle: float = 0.0
    noise_share: float = 0.0
    """Deviation as a share of the range, on top of the world's noise: half of the accuracy in the data sheet."""
    gaps: float = 0.0
    """The mean share of rays that are lost, in runs."""
    ghosts: float = 0.0
    """The share of rays with a false, far return."""
    trims: bool = False
    """Whether the driver drops empty rays at both ends."""

    def angles(self, rng: Generator) -> np.ndarray:
        count = rng.integers(self.rays[0], self.rays[1] + 1)
        return self.first_angle + np.arange(count) * (math.tau / count)

    def report(self, ranges: np.ndarray, rng: Generator) -> LaserScan:
        """Return the driver's message for the simulator's ranges, in which no return reads the reach."""
        count, (nearest, reach) = len(ranges), self.limits
        readings = ranges * (1 + self.noise_share * rng.standard_normal(count)) if self.noise_share else ranges.copy()
        readings[ranges < nearest] = self.too_close
        readings[ranges >= np.float32(reach)] = self.no_reading
        if self.gaps:
            run = 4
            readings[np.repeat(rng.random(count // run + 2) < self.gaps, run)[rng.integers(run) :][:count]] = (
                self.no_reading
            )
        if self.ghosts:
            readings[rng.random(count) < self.ghosts] = rng.uniform(reach, 62.0)
        first, end, step = 0, count, math.tau / count
        if self.trims and len(kept := np.flatnonzero(~np.isnan(readings))):
            first, end = kept[0], kept[-1] + 1
        start = self.first_angle + first * step
        return LaserScan(readings[first:end], start, start + (end - first - 1) * step, step, *self.declared)


NAN, INF = math.nan, math.inf
LIDARS = {
    "gazebo": Lidar(5, (360, 360), (0.12, 3.5), (0.12, 3.5), INF, -INF),
    "lds-01": Lidar(5, (360, 360), (0.12, 3.5), (0.12, 3.5), 0.0, 0.0, noise_share=0.025, gaps=0.05),
    "lds-02": Lidar(
        11, (152, 245), (0.16, 8.0), (0.0, 100.0), NAN, NAN, noise_share=0.015, gaps=0.17, ghosts=0.002, trims=True
    ),
    "lds-03": Lidar(10, (390, 410), (0.15, 12.0), (0.1, 100.0), NAN, NAN, noise_share=0.005, gaps=0.05),
    "rplidar": Lidar(10, (720, 720), (0.15, 12.0), (0.05, 12.0), INF, INF, -math.pi, noise_share=0.01, gaps=0.05),
}
