"""Pilots to compare the DQN with, behind the same guide and shield."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bodqn_nav.geometry import drive, from_bits, to_bits, wrap
from bodqn_nav.jit import finite_kernel
from bodqn_nav.navigator import Pilot
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.state import SECTORS


def random_pilot(robot: Robot, rng: Generator) -> Pilot:
    actions = np.array(robot.actions)
    return lambda *_: rng.permutation(actions)


class Weights(NamedTuple):
    """Of the dynamic window's score, beside a weight of one for progress. See benchmarks/tune_dwa.py."""

    heading: float = 2.0
    clearance: float = 2.0
    speed: float = 0.005
    horizon: float = 0.6
    """Seconds for which each arc is followed."""


def dynamic_window_pilot(robot: Robot, weights: Weights = Weights()) -> Pilot:  # noqa: B008
    """Return the dynamic window approach of Fox, Burgard and Thrun (1997), with the policy's top speeds.

    These robots can reach any such velocity within a step, so the window is all of them.
    """
    speeds, rates = np.linspace(0, robot.speed, 5), np.linspace(-robot.turn_rate, robot.turn_rate, 15)
    window = np.array([(v, w) for v in speeds for w in rates if v or abs(w) > 1e-9])

    def pilot(state: np.ndarray, view: View) -> np.ndarray:
        distance, bearing = state[SECTORS:].tolist()
        target = (distance * math.cos(bearing), distance * math.sin(bearing))
        near = np.hypot(view.xs, view.ys) < 3 * robot.radius + robot.speed * weights.horizon
        scores = np.empty(len(window))
        _score(window, view.xs[near], view.ys[near], target, robot.radius, robot.speed, weights, scores)
        return window[np.argsort(-scores)[:8]]

    return pilot


@finite_kernel
def _score(
    window: np.ndarray,
    xs: np.ndarray,
    ys: np.ndarray,
    target: tuple[float, float],
    radius: float,
    top_speed: float,
    weights: Weights,
    scores: np.ndarray,
) -> None:
    samples, reach = 6, top_speed * weights.horizon
    for i in range(len(window)):
        v, w, pose = window[i, 0], window[i, 1], (0.0, 0.0, 0.0)
        bits = to_bits(4 * radius * radius)
        for _ in range(samples):
            pose = drive(pose, v * weights.horizon / samples, w * weights.horizon / samples)
            x, y = np.float32(pose[0]), np.float32(pose[1])
            for j in range(len(xs)):
                bits = min(bits, to_bits((xs[j] - x) * (xs[j] - x) + (ys[j] - y) * (ys[j] - y)))
        clearance = math.sqrt(from_bits(bits)) / radius - 1
        dx, dy = target[0] - pose[0], target[1] - pose[1]
        scores[i] = (
            (math.hypot(target[0], target[1]) - math.hypot(dx, dy)) / reach
            - weights.heading * abs(wrap(math.atan2(dy, dx) - pose[2])) / math.pi
            + weights.clearance * clearance
            + weights.speed * v / top_speed
            - 100.0 * (v > 0 and clearance < 0.12)
        )
