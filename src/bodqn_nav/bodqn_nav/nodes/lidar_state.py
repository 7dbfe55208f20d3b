"""A scan and its waypoint in; the 12-d state out."""

from collections import deque

from bodqn_msgs.msg import State, Waypoint
from sensor_msgs.msg import LaserScan

from bodqn_nav.geometry import Pose
from bodqn_nav.navigator import rehearse
from bodqn_nav.nodes import markers
from bodqn_nav.nodes.node import LATEST, Node, run
from bodqn_nav.nodes.sensors import Sensors
from bodqn_nav.perception import View
from bodqn_nav.robot import Robot
from bodqn_nav.senses import Senses
from bodqn_nav.status import Halt, Status


class StateNode(Node):
    def start(self) -> None:
        file = self.read_policy()
        robot, self._checksum = Robot(**file.robot), file.checksum
        rehearse(robot, guide=False)
        self._senses = Senses(robot)
        self._seen: deque[tuple[int, View | Status]] = deque(maxlen=4)
        self._waypoint: Waypoint | None = None
        self._sensors = Sensors(self, self._senses.perception, self._on_scan)
        self._states = self.create_publisher(State, "bodqn/state", LATEST)
        self._markers = markers.Display(self, self._sensors)
        self.create_subscription(Waypoint, "bodqn/waypoint", self._on_waypoint, LATEST)

    def _on_scan(self, scan_id: int, scan: LaserScan, pose: Pose | None, now: float) -> None:
        try:
            self._senses.locate(pose, now)
            self._seen.appendleft((scan_id, self._senses.look(scan)))
            self.report("scans are good")
        except Halt as halt:
            self._seen.appendleft((scan_id, halt.status))
            self.report(halt.status.value, well=False)
        if self._waypoint:
            self._on_waypoint(self._waypoint)

    def _on_waypoint(self, waypoint: Waypoint) -> None:
        seen = next((seen for scan_id, seen in self._seen if scan_id == waypoint.scan_id), None)
        self._waypoint = waypoint if waypoint.has_target and seen is None else None
        if self._waypoint:
            return  # It has overtaken its scan.
        waypoint.policies.append(self._checksum)
        state = State(waypoint=waypoint)
        if waypoint.has_target and isinstance(seen, Status):
            waypoint.status, waypoint.has_target = seen.name, False
        if waypoint.has_target and isinstance(seen, View):
            state.values = self._senses.perception.state(seen, (waypoint.x, waypoint.y))
        self._states.publish(state)
        if isinstance(seen, View):
            self._markers.show(lambda: [markers.sectors(seen.pose, state.values)])


def main() -> int:
    return run(lambda: StateNode("lidar_state"))
