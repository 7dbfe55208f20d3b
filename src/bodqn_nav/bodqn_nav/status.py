"""What the navigator tells its caller."""

import enum
from typing import NamedTuple


class Status(str, enum.Enum):
    """Each member is also the sentence to show to a person."""

    DRIVING = "driving"
    SHIELDED = "driving: the shield changed the policy's command"
    RECOVERING = "driving: the guide is working the robot free"

    # At rest for now. The goal is kept.
    PLANNING = "waiting: looking for a path"
    BLOCKED = "waiting: an obstacle is in the way"
    STALE_SCAN = "stopped: the scans are stale"
    EMPTY_SCAN = "stopped: the scan has no valid return"
    INVALID_SCAN = "stopped: the scan's ranges, angles or limits are invalid"
    TOO_MANY_RAYS = "stopped: the scan has more than 16,384 rays"
    BLIND_AHEAD = "stopped: the lidar does not look ahead"
    INVALID_POSE = "stopped: the pose or the time is not finite"

    # At rest until the next goal.
    IDLE = "idle: no goal"
    REACHED = "goal reached"
    ODOMETRY_JUMP = "gave up: the odometry jumped, so the goal's place is lost"
    STALLED = "gave up: motion is commanded but the odometry does not change"
    UNREACHABLE = "gave up: the goal is unreachable; no path leads to it"
    NO_PROGRESS = "gave up: no progress towards the goal"
    GOAL_TOO_FAR = "gave up: the goal is beyond the limit of 1000 m"

    def __str__(self) -> str:
        return self.value

    @property
    def gave_up(self) -> bool:
        return self.value.startswith("gave up")


class Command(NamedTuple):
    linear: float
    """Metres per second."""
    angular: float
    """Radians per second, positive to the left."""
    status: Status


class Halt(Exception):
    """Raised by any part of the navigator to stop the robot."""

    def __init__(self, status: Status) -> None:
        super().__init__(status.value)
        self.status = status
