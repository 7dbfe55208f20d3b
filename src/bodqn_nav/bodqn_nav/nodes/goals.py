"""Goals from `goal_pose` and from Nav2's `navigate_to_pose` action. A new one pre-empts the last."""

import math
from dataclasses import dataclass
from typing import Any

from bodqn_msgs.msg import GoalEvent
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration
from rclpy.task import Future

from bodqn_nav.nodes.messages import from_pose
from bodqn_nav.nodes.node import Node
from bodqn_nav.status import Status

try:
    from nav2_msgs.action import NavigateToPose
except ImportError:
    NavigateToPose = None

FAILED = 9000
"""Nav2's UNKNOWN error code, as Kilted defines it."""


@dataclass
class Goal:
    pose: PoseStamped
    given_at: float
    outcome: Future
    handle: Any = None
    """The action's goal handle, if it came by action."""

    placed: bool = False
    """Whether it has been found in the odometry frame."""
    unplaced_scans: int = 0
    recoveries: int = 0


class Goals:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.current: Goal | None = None
        self._by_id: dict[bytes, Goal] = {}
        self._events = node.create_publisher(GoalEvent, "bodqn/goal", 100)
        node.create_subscription(PoseStamped, "goal_pose", self._begin, 10)
        if NavigateToPose is None:
            node.get_logger().warning("nav2_msgs is not installed, so goals come from goal_pose only")
            return
        self._server = ActionServer(
            node,
            NavigateToPose,
            "navigate_to_pose",
            self._execute,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
        )

    def end(self, status: Status) -> None:
        if goal := self.current:
            self._node.get_logger().info(status.value)
            self.current = None
            self._announce(goal, status.name)
            goal.outcome.set_result(status)

    def _announce(self, goal: Goal, outcome: str) -> None:
        x, y, yaw = from_pose(goal.pose.pose)
        self._events.publish(GoalEvent(frame=goal.pose.header.frame_id, x=x, y=y, yaw=yaw, outcome=outcome))

    def give_feedback(self, here: PoseStamped, distance: float, speed: float) -> None:
        if (goal := self.current) and goal.handle and math.isfinite(distance):
            feedback = NavigateToPose.Feedback(
                current_pose=here,
                navigation_time=Duration(seconds=max(self._node.seconds() - goal.given_at, 0.0)).to_msg(),
                estimated_time_remaining=Duration(seconds=distance / speed).to_msg(),
                number_of_recoveries=min(goal.recoveries, 2**15 - 1),
                distance_remaining=distance,
            )
            goal.handle.publish_feedback(feedback)

    def _begin(self, pose: PoseStamped) -> Goal:
        self.end(Status.PREEMPTED)
        self.current = Goal(pose, self._node.seconds(), Future(executor=self._node.executor))
        self._announce(self.current, "")
        return self.current

    def _accept(self, handle: Any) -> None:
        goal = self._by_id[bytes(handle.goal_id.uuid)] = self._begin(handle.request.pose)
        goal.handle = handle
        handle.execute()

    def _cancel(self, handle: Any) -> CancelResponse:
        if self.current and self.current.handle is handle:
            self.end(Status.CANCELLED)
        return CancelResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        status = await self._by_id.pop(bytes(handle.goal_id.uuid)).outcome
        result = NavigateToPose.Result()
        if status is Status.REACHED:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
            if hasattr(result, "error_msg"):  # Humble's result is empty
                result.error_code, result.error_msg = FAILED, status.value
        return result
