"""What the navigator tells its caller."""

import enum
from typing import NamedTuple


class Status(str, enum.Enum):
    """Each member is also the sentence to show to a person."""

    DRIVING = "driving"
    SHIELDED = "driving: the shield changed the policy's command"
    RECOVERING = "driving: the guide is working the robot free"
    TURNING = "driving: turning to the goal's heading"

    # At rest for now. The goal is kept.
    PLANNING = "waiting: looking for a path"
    BLOCKED = "waiting: an obstacle is in the way"
    NO_BASE = "stopped: no base subscribes to cmd_vel"
    UNGUARDED = "stopped: the standby has not found the base yet"
    STALE_SCAN = "stopped: the scans are stale"
    STALE_ODOMETRY = "stopped: the odometry is stale"
    STALE_ACTION = "stopped: the policy's actions are missing or late"
    EMPTY_SCAN = "stopped: the scan has no valid return"
    INVALID_SCAN = "stopped: the scan's ranges, angles or limits are invalid"
    TOO_MANY_RAYS = "stopped: the scan has more than 16,384 rays"
    BLIND_AHEAD = "stopped: the lidar does not look ahead"
    INVALID_POSE = "stopped: the pose or the time is not finite"

    # At rest until the next goal.
    IDLE = "idle: no goal"
    REACHED = "goal reached"
    CANCELLED = "cancelled"
    PREEMPTED = "pre-empted by a new goal"
    ODOMETRY_JUMP = "gave up: the odometry jumped, so the goal's place is lost"
    STALLED = "gave up: motion is commanded but the odometry does not change"
    UNREACHABLE = "gave up: the goal is unreachable; no path leads to it"
    NO_PROGRESS = "gave up: no progress towards the goal"
    GOAL_TOO_FAR = "gave up: the goal is beyond the limit of 1000 m"
    INVALID_GOAL = "gave up: the goal is not finite"
    UNKNOWN_FRAME = "gave up: no transform leads from the goal's frame to the odometry's"
    EMERGENCY_STOP = "gave up: the emergency stop was pressed"
    POLICY_MISMATCH = "gave up: the nodes held different policy files"

    def __str__(self) -> str:
        return self.value

    @property
    def driving(self) -> bool:
        return self.value.startswith("driving")

    @property
    def troubled(self) -> bool:
        return self.gave_up or self.value.startswith("stopped")

    @property
    def gave_up(self) -> bool:
        return self.value.startswith("gave up")


OVERRIDES = (Status.SHIELDED, Status.RECOVERING, Status.BLOCKED, Status.PLANNING)
"""The shield or the guide, and not the policy, chose the motion."""


class Command(NamedTuple):
    linear: float
    """Metres per second."""
    angular: float
    """Radians per second, positive to the left."""
    status: Status


class Advice(NamedTuple):
    """What the guide tells the policy. Unless the status is one of driving, the robot is to stand."""

    status: Status
    target: tuple[float, float] | None = None
    """In the odometry frame."""
    override: tuple[float, float] | None = None
    """The (v, w) to use in place of the policy's action."""


class Halt(Exception):
    """Raised by any part of the navigator to stop the robot."""

    def __init__(self, status: Status) -> None:
        super().__init__(status.value)
        self.status = status
