"""Goals in; a waypoint for each scan out."""

import contextlib
import math

import numpy as np
from bodqn_msgs import msg
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import LaserScan

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import Pose, path_length
from bodqn_nav.mission import Mission
from bodqn_nav.navigator import rehearse
from bodqn_nav.nodes import markers
from bodqn_nav.nodes.frames import Frames
from bodqn_nav.nodes.goals import Goal, Goals
from bodqn_nav.nodes.messages import from_pose
from bodqn_nav.nodes.node import LATCHED, LATEST, Node, run
from bodqn_nav.nodes.sensors import Sensors
from bodqn_nav.robot import Robot
from bodqn_nav.status import Advice, Status

FRAME_PATIENCE = 15
"""Scans for which a goal waits for a transform from its frame."""


class GuideNode(Node):
    def start(self) -> None:
        guided = self.parameter("guided", True, "plan through a map of the scans; false aims straight at the goal")
        file = self.read_policy()
        self._robot, self._checksum = Robot(**file.robot), file.checksum
        rehearse(self._robot, guided)
        self._mission, self._frames = Mission(self._robot, guided), Frames(self)
        self._fault: Status | None = None
        self._status = Status.IDLE
        self._sensors = Sensors(self, self._mission.senses.perception, self._on_scan, self._frames)
        self._goals = Goals(self)
        self._waypoints = self.create_publisher(msg.Waypoint, "bodqn/waypoint", LATEST)
        self._markers = markers.Display(self, self._sensors)
        if self._mission.guide:
            markers.show_map(self, self._sensors, self._mission.guide.map)
        self.create_subscription(msg.Status, "bodqn/status", self._on_status, LATCHED)

    def _on_status(self, status: msg.Status) -> None:
        self._fault = Status[status.name] if status.fault else None
        if self._fault:
            self._end(self._fault)

    def _end(self, status: Status) -> None:
        self._mission.end(status)
        self._goals.end(status)

    def _on_scan(self, scan_id: int, scan: LaserScan, pose: Pose | None, now: float) -> None:
        if self._fault:
            self._end(self._fault)
        elif self._goals.current and pose:
            self._place(self._goals.current)
        elif not self._goals.current and self._mission.goal:
            self._mission.end(Status.IDLE)
        advice = self._mission.step(scan, pose, now)

        waypoint = msg.Waypoint(scan_id=scan_id, status=advice.status.name, policies=[self._checksum])
        waypoint.header.stamp, waypoint.header.frame_id = scan.header.stamp, self._sensors.odometry.header.frame_id
        if advice.target:
            waypoint.has_target, (waypoint.x, waypoint.y) = True, map(float, advice.target)
            waypoint.override = list(map(float, advice.override or ()))
        self._waypoints.publish(waypoint)
        self._tell(advice)

    def _place(self, goal: Goal) -> None:
        """Find the goal in the odometry frame anew at each scan, so that it follows localisation."""
        frame = self._sensors.odometry.header.frame_id
        if place := self._frames.convert(from_pose(goal.pose.pose), goal.pose.header.frame_id, frame):
            with contextlib.suppress(InputError):  # the mission rests, with the reason
                (self._mission.move_goal if goal.placed else self._mission.set_goal)(*place)
            goal.placed = True
        elif not goal.placed:
            self._mission.end(Status.IDLE)
            goal.unplaced_scans += 1
            if goal.unplaced_scans > FRAME_PATIENCE:
                self._end(Status.UNKNOWN_FRAME)

    def _tell(self, advice: Advice) -> None:
        mission, goal, odometry = self._mission, self._goals.current, self._sensors.odometry
        path = mission.guide.path() if mission.guide and mission.goal else np.empty((0, 2))
        if goal and goal.placed and mission.goal is None:
            self._goals.end(mission.resting)
        elif goal and goal.handle and mission.goal and mission.senses.pose:
            goal.recoveries += advice.status is Status.RECOVERING and self._status is not Status.RECOVERING
            distance = max(path_length(path), math.dist(mission.senses.pose[:2], mission.goal))
            here = PoseStamped(header=odometry.header, pose=odometry.pose.pose)
            self._goals.give_feedback(here, distance, self._robot.speed)
        self._status = advice.status
        self.report(advice.status.value, not advice.status.troubled)
        self._markers.show(lambda: markers.plan(path, advice.target, mission.goal))


def main() -> int:
    return run(lambda: GuideNode("guide"))
