"""The state in; the action and its Q-values out."""

from bodqn_msgs.msg import Action, State

from bodqn_nav.nodes.node import LATEST, Node, run
from bodqn_nav.policy import BACKENDS, Policy


class PolicyNode(Node):
    def start(self) -> None:
        backend = self.parameter("backend", "auto", f"what runs the network: {', '.join(BACKENDS)}")
        self._policy = Policy(self.read_policy(), backend)
        self.get_logger().info(f"running on {self._policy.backend}")
        self._actions = self.create_publisher(Action, "bodqn/action", LATEST)
        self.create_subscription(State, "bodqn/state", self._on_state, LATEST)

    def _on_state(self, state: State) -> None:
        state.waypoint.policies.append(self._policy.file.checksum)
        action = Action(waypoint=state.waypoint, action=Action.STOP)
        if state.waypoint.has_target:
            action.q_values = self._policy.q_values(state.values)
            action.action = int(action.q_values.argmax())
        self._actions.publish(action)


def main() -> int:
    return run(lambda: PolicyNode("dqn_policy"))
