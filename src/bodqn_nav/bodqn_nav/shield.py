"""The last check of a command: the footprint, the stopping distance and the acceleration limits."""

import math

import numpy as np

from bodqn_nav.jit import kernel
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.status import Command, Status

MARGIN = 0.015
"""Metres kept free around the footprint."""
MOVING_MARGIN = 0.1
"""Likewise from whatever moves: as far as it comes at 0.2 m/s while the robot reacts and brakes."""
LATENCY = 0.15
"""Seconds from a scan to the wheels' response, beyond the time until the next scan."""
CREEP = 0.03
"""Slower than this, in m/s, the robot does not drive at all."""


class Shield:
    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    def filter(self, choices: np.ndarray, status: Status, view: View, last: Command) -> Command:
        """Return the first of `choices`, rows of (v, w), that moves the robot once it is slowed to be safe.

        The footprint is a circle about the axle, so turning on the spot is always safe.
        `status` says who chose; a change to the policy's choice makes it SHIELDED.
        """
        if not choices[0].any():
            return Command(0.0, 0.0, status)
        for rank, (v, w) in enumerate(choices.tolist()):
            safe = min(v, self._safe_speed(view, w, last, view.period))
            safe = safe if safe >= min(v, CREEP) else 0.0
            if safe or w:
                changed = status is Status.DRIVING and (rank > 0 or safe < v)
                return self._ramp(Command(safe, w, Status.SHIELDED if changed else status), last, view.period)
        return Command(0.0, 0.0, Status.BLOCKED)

    def _safe_speed(self, view: View, w: float, last: Command, period: float) -> float:
        """Return the v for which v * reaction + v^2 / (2 * acceleration) is the room that is left."""
        reaction, braking = period + LATENCY, self._robot.acceleration
        # The last command runs on during the latency, and then this one until the next has come through.
        early = last.angular * LATENCY / 2
        headings, radius = (early, early + w * period), self._robot.radius
        room = min(free_distance(view.xs, view.ys, heading, radius + MARGIN) for heading in headings)
        for heading in headings if view.movement.xs.size else ():
            room = min(room, free_distance(view.movement.xs, view.movement.ys, heading, radius + MOVING_MARGIN))
        room -= max(last.linear - CREEP, 0.0) * LATENCY / 2
        return braking * (math.sqrt(reaction**2 + 2 * max(room, 0.0) / braking) - reaction)

    def _ramp(self, wanted: Command, last: Command, period: float) -> Command:
        """Limit the change of velocity. Braking is never delayed."""
        turn = self._robot.angular_acceleration * period
        return Command(
            min(wanted.linear, last.linear + self._robot.acceleration * period),
            min(max(wanted.angular, last.angular - turn), last.angular + turn),
            wanted.status,
        )


@kernel
def free_distance(xs: np.ndarray, ys: np.ndarray, heading: float, radius: float) -> float:
    """Return how far a disc at the origin can go along `heading` until it meets a point that it is nearing."""
    cos, sin, free = math.cos(heading), math.sin(heading), 1e3
    for i in range(len(xs)):
        along, across = cos * xs[i] + sin * ys[i], cos * ys[i] - sin * xs[i]
        if along > 0 and abs(across) < radius:
            free = min(free, along - math.sqrt(radius * radius - across * across))
    return free
