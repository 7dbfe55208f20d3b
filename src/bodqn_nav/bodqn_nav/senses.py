"""Odometry and scans, checked and turned into a view."""

from bodqn_nav.geometry import Pose
from bodqn_nav.perception import Perception, View
from bodqn_nav.robot import Robot
from bodqn_nav.scan import Scan
from bodqn_nav.status import Halt, Status
from bodqn_nav.watchdog import Watchdog


class Senses:
    """For each scan, call `locate` and then `look`. Each raises Halt if its input cannot be trusted."""

    def __init__(self, robot: Robot) -> None:
        self.perception, self.watchdog = Perception(robot), Watchdog(robot)
        self.pose: Pose | None = None
        self.view: View | None = None
        """From the last scan that was usable."""

    def locate(self, pose: Pose | None, now: float) -> bool:
        """Return whether the odometry has jumped. A pose of None says that there is no fresh one."""
        if pose is None:
            raise Halt(Status.STALE_ODOMETRY)
        try:
            x, y, yaw, now = map(float, (*pose, now))
        except (TypeError, ValueError):
            raise Halt(Status.INVALID_POSE) from None
        if jumped := self.watchdog.tick((x, y, yaw), now):
            self.perception.forget()
        self.pose = (x, y, yaw)
        return jumped

    def look(self, scan: Scan) -> View:
        assert self.pose
        self.view = self.perception.update(scan, self.pose, self.watchdog.period)
        self.watchdog.check_scan(scan)
        return self.view
