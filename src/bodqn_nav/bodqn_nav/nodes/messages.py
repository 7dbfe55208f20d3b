"""Between ROS messages and the navigator's own values."""

import math
import struct
import zlib

from geometry_msgs import msg as geometry
from sensor_msgs.msg import LaserScan

from bodqn_nav.geometry import Pose, yaw_of


def scan_id(scan: LaserScan) -> int:
    """Return a hash by which nodes tell scans apart, even those of a driver that does not stamp them."""
    return zlib.crc32(scan.ranges, zlib.crc32(struct.pack("<iI", scan.header.stamp.sec, scan.header.stamp.nanosec)))


def from_pose(pose: geometry.Pose) -> Pose:
    return pose.position.x, pose.position.y, yaw_of(pose.orientation)


def to_pose(x: float, y: float, yaw: float = 0.0) -> geometry.Pose:
    pose = geometry.Pose()
    pose.position.x, pose.position.y = float(x), float(y)
    pose.orientation.z, pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return pose
