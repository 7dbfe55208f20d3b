"""The `scan` and `odom` subscriptions of a node."""

import math
from collections.abc import Callable

from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan

from bodqn_nav.geometry import Pose
from bodqn_nav.nodes.frames import Frames
from bodqn_nav.nodes.messages import from_pose, scan_id
from bodqn_nav.nodes.node import LATEST, Node
from bodqn_nav.perception import Perception
from bodqn_nav.watchdog import TIMEOUT

OnScan = Callable[[int, LaserScan, Pose | None, float], None]
"""Takes the scan's id, the scan, the pose if there is a fresh one, and the time."""


class Sensors:
    """Also gives `perception` the lidar's mount, once TF has it. Without `frames`, it listens to TF only until then."""

    def __init__(self, node: Node, perception: Perception, on_scan: OnScan, frames: Frames | None = None) -> None:
        self._node, self._perception, self._on_scan = node, perception, on_scan
        self._frames, self._owns_frames, self._mounted = frames or Frames(node), frames is None, False
        self.odometry, self._odometry_at = Odometry(), -math.inf
        node.create_subscription(Odometry, "odom", self._take_odometry, LATEST)
        node.create_subscription(LaserScan, "scan", self._take_scan, LATEST)

    def odometry_is_fresh(self, now: float) -> bool:
        return abs(now - self._odometry_at) <= TIMEOUT

    def _take_odometry(self, odometry: Odometry) -> None:
        self.odometry, self._odometry_at = odometry, self._node.seconds()

    def _take_scan(self, scan: LaserScan) -> None:
        now = self._node.seconds()
        if not self._mounted and (mount := self._frames.mount(scan.header.frame_id, self.odometry.child_frame_id)):
            self._perception.mount, self._mounted = mount, True
            if self._owns_frames:
                self._frames.close()
        pose = from_pose(self.odometry.pose.pose) if self.odometry_is_fresh(now) else None
        self._on_scan(scan_id(scan), scan, pose, now)
