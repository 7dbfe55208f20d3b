import math

import pytest

from bodqn_nav.nodes.frames import broadcaster
from rig import wait_for

pytest.importorskip("tf2_ros", reason="tf2_ros is in no package registry; it comes with a ROS install")


def test_a_goal_in_the_map_frame_follows_localisation(robot, operator):
    send, odometry_in_map = broadcaster(robot), [(5.0, 5.0, math.pi / 2)]
    robot.every(0.1, lambda: send(robot.get_clock().now().to_msg(), {("map", "odom"): odometry_in_map[-1]}))
    operator.send(5.0, 6.5, math.pi, frame="map")
    wait_for(lambda: robot.body["x"] > 0.3)
    odometry_in_map.append((4.5, 5.0, math.pi / 2))
    operator.wait_for("REACHED")
    assert robot.pose() == pytest.approx((1.5, -0.5, math.pi / 2), abs=0.1)


@pytest.mark.parametrize("upside_down", [False, True])
def test_the_lidars_mount_comes_from_tf(robot, operator, stack, upside_down):
    from geometry_msgs.msg import TransformStamped
    from tf2_ros import TransformBroadcaster

    mount = TransformStamped(child_frame_id="laser")
    mount.header.frame_id, mount.transform.translation.x, rotation = "base_footprint", -0.032, mount.transform.rotation
    rotation.w, rotation.y, rotation.z = 0.0, float(upside_down), float(not upside_down)  # facing backwards
    sender = TransformBroadcaster(robot)

    def remount(scan):
        mount.header.stamp, scan.header.frame_id = scan.header.stamp, "laser"
        sender.sendTransform(mount)
        scan.angle_min, scan.angle_increment = math.pi, -scan.angle_increment if upside_down else scan.angle_increment
        return scan

    robot.scans.change = remount
    stack.start("guide", "lidar_state", "motion")
    operator.drive_to(1.2, 1.2)  # the post is on the way
    assert "SHIELDED" not in operator.statuses[-3:]
    for name in ("guide", "lidar_state", "motion"):
        stack.processes[name].end()
