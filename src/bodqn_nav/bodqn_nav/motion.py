"""The command to send when the policy runs in another process, whose actions may be late, lost or wrong.

All times are those at which this process received something, so no two computers' clocks are compared.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from bodqn_nav.geometry import Pose
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Scan
from bodqn_nav.senses import Senses
from bodqn_nav.shield import Shield
from bodqn_nav.status import Command, Halt, Status
from bodqn_nav.watchdog import TIMEOUT

MAX_ACTION_AGE = 0.3
"""Seconds from a scan to its action, after which that is dropped."""


class Order(NamedTuple):
    scan_id: int
    status: Status
    choices: np.ndarray
    """Rows of (v, w), the most wanted first."""


class Motion:
    def __init__(self, robot: Robot) -> None:
        self.senses, self._shield = Senses(robot), Shield(robot)
        self.max_speed = math.inf
        self._command = Command(0.0, 0.0, Status.STALE_ACTION)
        self._trouble: Status | None = Status.STALE_SCAN
        """What is wrong with the last scan."""
        self._scans: deque[tuple[int, float]] = deque(maxlen=16)
        self._early: tuple[Order, float] | None = None
        self._ordered_at = self._ordered_for = -math.inf
        self.stalled = False

    def take_scan(self, scan_id: int, scan: Scan, pose: Pose | None, now: float) -> None:
        """Check the command in force against a new scan, since the next action may never come."""
        self._scans.append((scan_id, now))
        self._ordered_for = self._ordered_for if now >= self._ordered_for else -math.inf  # a simulation was restarted
        try:
            if self.senses.locate(pose, now):
                raise Halt(Status.INVALID_POSE)  # for this scan; the guide drops its goal
            view, self._trouble = self.senses.look(scan), None
            self.senses.watchdog.check_motion(view.pose, self._command)
        except Halt as halt:
            self.stalled |= halt.status is Status.STALLED
            self._trouble, self._command = halt.status, Command(0.0, 0.0, halt.status)
            return
        if self._command.linear:
            self._command = self._shield.filter(
                np.array([self._command[:2]]), self._command.status, view, self._command
            )
        if self._early and self._early[0].scan_id == scan_id and now - self._early[1] < MAX_ACTION_AGE:
            self.take_order(self._early[0], now)

    def take_order(self, order: Order, now: float) -> None:
        if not order.status.driving:  # It is never too late to stop.
            self.stalled &= not order.status.gave_up and order.status is not Status.IDLE
            self._command, self._ordered_at = Command(0.0, 0.0, order.status), now
            self._ordered_for, self._early = self.arrival_of(order.scan_id) or self._ordered_for, None
            return
        scanned_at = self.arrival_of(order.scan_id)
        self._early = (order, now) if scanned_at is None else None
        if scanned_at is None or scanned_at <= self._ordered_for or abs(now - scanned_at) > MAX_ACTION_AGE:
            return
        self._ordered_at, self._ordered_for = now, scanned_at
        if self.senses.view and not (self._trouble or self.stalled):
            choices = np.minimum(order.choices, (self.max_speed, math.inf))
            self._command = self._shield.filter(choices, order.status, self.senses.view, self._command)

    def poll(self, now: float, odometry_is_fresh: bool, fault: Status | None = None) -> Command:
        """Return the command to send. Whatever stops the robot holds it until a later action comes."""
        status = (
            fault
            or (Status.STALLED if self.stalled else None)
            or (None if odometry_is_fresh else Status.STALE_ODOMETRY)
            or (Status.STALE_SCAN if self.senses.watchdog.expired(now) else self._trouble)
            or (Status.STALE_ACTION if abs(now - self._ordered_at) > TIMEOUT else None)
        )
        if status:
            self._command = Command(0.0, 0.0, status)
        return self._command

    def arrival_of(self, scan_id: int) -> float | None:
        return next((time for known, time in reversed(self._scans) if known == scan_id), None)
