"""A simulator in real time, with a TurtleBot3's topics. Like that base, it keeps its last command."""

import array
import os
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import relative
from bodqn_nav.nodes.frames import broadcaster
from bodqn_nav.nodes.messages import to_pose
from bodqn_nav.nodes.node import Node, run
from bodqn_nav.robot import Robot
from bodqn_tuner.evaluation.lidars import LIDARS
from bodqn_tuner.schema import unknown, validate
from bodqn_tuner.sim.gazebo.installation import GUI
from bodqn_tuner.sim.interface import DRIVE, order_start
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.sim.simulators import simulator_class
from bodqn_tuner.worlds.courses import Split, draw_course

PERIOD = 0.05
"""Seconds between two messages of odometry, as on a TurtleBot3."""
ODOMETRY_FRAME, BASE_FRAME, LIDAR_FRAME = "odom", "base_footprint", "base_scan"


class SimulatorNode(Node):
    def start(self) -> None:
        if self.get_namespace() == "/":
            raise InputError("needs a namespace, so that it cannot be taken for a real robot")
        self._robot = robot = Robot(**self.read_policy().robot)
        task = self.parameter("task", "obstacle_course", "the task from which to draw a world")
        files = {kind: self.parameter(kind, "none", f"a {kind}'s YAML file, or none") for kind in ("map", "world")}
        own = {kind: Path(name).expanduser() for kind, name in files.items() if name != "none"}
        simulator = self.parameter("simulator", "builtin", "builtin or gazebo")
        settings = validate(EnvironmentSettings, {"tasks": () if own else task, "simulator": simulator, **own}, "")
        place, engine = settings.places()[0], simulator_class(settings.simulator)
        os.environ[GUI] = str(int(self.parameter("gui", False, "open Gazebo's window")))
        seed = self.parameter("seed", 0, "chooses the world and the start")
        lidar = self.parameter("lidar", "lds-03", ", ".join(LIDARS))
        if lidar not in LIDARS or seed < 0:
            raise InputError("seed should not be negative" if seed < 0 else unknown("lidar", lidar, list(LIDARS)))
        course, self._lidar, self._rng = (
            draw_course(place, robot, Split.TEST, seed, 0),
            LIDARS[lidar],
            np.random.default_rng(seed),
        )

        self._simulator = engine([course.world], robot, 1, self._angles(), self._lidar.limits[1])
        self.body, self._start, self._steps = self._simulator.bodies[0], tuple(course.starts[0].tolist()), 0
        order_start(self.body, 0, course.starts[0], course.world.range_noise)
        self.body["period"] = PERIOD
        self._simulator.step()
        self.body["order"] = DRIVE

        self.scans = self.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.odometry = self.create_publisher(Odometry, "odom", 10)
        self._broadcast = broadcaster(self)
        stamped = self.parameter("stamped", True, "take TwistStamped, as from Jazzy on, and not Twist")
        self.create_subscription(TwistStamped if stamped else Twist, "cmd_vel", self.take_command, 10)
        self.every(PERIOD, self._step)

    def _angles(self) -> np.ndarray:
        return self._lidar.angles(self._rng) + self._robot.lidar_yaw

    def take_command(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        self.body["command_v"], self.body["command_w"] = np.nan_to_num([twist.linear.x, twist.angular.z]).clip(-9, 9)

    def _step(self) -> None:
        body, robot, lidar = self.body, self._robot, self._lidar
        self._steps += 1
        self._simulator.aim(self._angles(), lidar.limits[1])
        self._simulator.step()
        self.report("driving freely" if body["clearance"] > 0 else "the robot has collided", body["clearance"] > 0)

        stamp, odometry = self.get_clock().now().to_msg(), Odometry(child_frame_id=BASE_FRAME)
        pose = relative((body["odometry_x"], body["odometry_y"], body["odometry_yaw"]), self._start)
        odometry.header.stamp, odometry.header.frame_id, odometry.pose.pose = stamp, ODOMETRY_FRAME, to_pose(*pose)
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = self._simulator.wheels[0].item()[:2]
        self.odometry.publish(odometry)
        mount = (robot.lidar_x, robot.lidar_y, robot.lidar_yaw)
        self._broadcast(stamp, {(ODOMETRY_FRAME, BASE_FRAME): pose, (BASE_FRAME, LIDAR_FRAME): mount})

        if self._steps % round(1 / lidar.rate / PERIOD) == 0:
            fields = lidar.report(self._simulator.ranges[0], self._rng)._asdict()
            ranges = array.array("f", fields.pop("ranges").astype(np.float32).tobytes())
            scan = LaserScan(ranges=ranges, scan_time=1 / lidar.rate, **{k: float(v) for k, v in fields.items()})
            scan.header.stamp, scan.header.frame_id = stamp, LIDAR_FRAME
            self.scans.publish(scan)


def main() -> int:
    # tf2 names its topics absolutely, so they would reach a real robot's unless they are remapped.
    private_tf = ["--ros-args", "-r", "/tf:=tf"]
    return run(lambda: SimulatorNode("simulator", namespace="sim", cli_args=private_tf))
