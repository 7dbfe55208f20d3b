"""The record through which the task and the evaluation talk to a simulator."""

import numpy as np

from bodqn_nav.jit import Record, kernel

STEP = 0.2
"""Seconds in a nominal step. The discount and the time cost are given per STEP."""
LAG = 0.05
"""Nominal seconds before a command reaches the wheels. With the acceleration ramp, a turn then follows
its command by about 0.12 s, as in recordings of a TurtleBot3."""
ODOMETRY_NOISE = 0.002
"""Nominal random walk of the odometry: metres and radians per square root of the metres and radians moved."""

BODY = np.dtype(
    [
        # Written by the caller, for each step.
        ("order", "i8"),
        ("command_v", "f8"),
        ("command_w", "f8"),
        # Written by the caller, with the pose, before it orders PLACE.
        ("world", "i8"),
        ("period", "f8"),
        ("lag", "f8"),  # at most two periods
        ("linear_gain", "f8"),
        ("angular_gain", "f8"),
        ("veer", "f8"),  # radians turned per metre, as with unequal wheels
        ("range_noise", "f8"),
        ("dropout", "f8"),  # share of rays that return nothing
        ("odometry_noise", "f8"),
        ("rng", "u8"),
        # Written by the simulator.
        ("x", "f8"),
        ("y", "f8"),
        ("yaw", "f8"),
        ("odometry_x", "f8"),
        ("odometry_y", "f8"),
        ("odometry_yaw", "f8"),
        ("time", "f8"),
        ("driven", "f8"),
        ("clearance", "f8"),  # between the footprint and the nearest obstacle; at most zero after contact
    ],
    align=True,
)

REST, PLACE, DRIVE = range(3)
"""The orders: skip this robot, start an episode at its pose, or follow its command for one period."""


@kernel
def order_start(body: Record, world: int, start: np.ndarray, range_noise: float) -> None:
    """Order a robot to start at (x, y, yaw) in a world, under nominal conditions."""
    body.order, body.world = PLACE, world
    body.x, body.y, body.yaw = start[0], start[1], start[2]
    body.period, body.lag, body.odometry_noise = STEP, LAG, ODOMETRY_NOISE
    body.linear_gain, body.angular_gain, body.veer = 1.0, 1.0, 0.0
    body.range_noise, body.dropout = range_noise, 0.0
