import math
import time

import pytest
from action_msgs.msg import GoalStatus
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient
from visualization_msgs.msg import MarkerArray

from rig import goal, wait_for


@pytest.fixture
def navigate(operator):
    client, feedback = ActionClient(operator, NavigateToPose, "navigate_to_pose"), []
    assert client.wait_for_server(30)

    def navigate(*pose, **frame):
        sent = client.send_goal_async(NavigateToPose.Goal(pose=goal(*pose, **frame)), feedback.append)
        wait_for(sent.done)
        return sent.result(), sent.result().get_result_async(), feedback

    yield navigate
    client.destroy()


def outcome(result):
    wait_for(result.done, 60)
    return result.result().status, getattr(result.result().result, "error_msg", "")


@pytest.mark.parametrize(
    "robot", [{"stamped": False, "lidar": "lds-01"}, {"stamped": True}], indirect=True, ids=["Twist", "TwistStamped"]
)
def test_either_kind_of_base_is_driven_to_a_goal_from_the_topic_and_then_left_alone(robot, operator):
    operator.drive_to(1.0, 1.0, 1.5)
    time.sleep(0.6)
    assert robot.pose() == pytest.approx((1.0, 1.0, 1.5), abs=0.1)
    count = len(robot.commands)
    time.sleep(1.0)
    assert (len(robot.commands), robot.commands[-1][1:]) == (count, (0, 0))


def test_a_goal_by_action_gives_feedback_and_succeeds(robot, navigate):
    _, result, feedback = navigate(0.8, 0.0, -1.0)
    assert outcome(result)[0] == GoalStatus.STATUS_SUCCEEDED
    assert robot.pose() == pytest.approx((0.8, 0.0, -1.0), abs=0.1)
    first, last = feedback[0].feedback, feedback[-1].feedback
    assert first.distance_remaining > 0.6 > 0.15 > last.distance_remaining
    assert last.navigation_time.sec >= 3
    assert last.current_pose.pose.position.x == pytest.approx(0.8, abs=0.1)


def test_a_new_goal_pre_empts_the_last_and_a_cancel_stops_the_robot(robot, navigate):
    _, first, _ = navigate(3.0, 0.0)
    wait_for(robot.moving)
    handle, second, _ = navigate(-1.5, 0.0)
    assert outcome(first) == (GoalStatus.STATUS_ABORTED, "pre-empted by a new goal")
    wait_for(lambda: abs(robot.pose()[2]) > 2)
    handle.cancel_goal_async()
    assert outcome(second)[0] == GoalStatus.STATUS_CANCELED
    wait_for(lambda: not robot.moving(), 0.5)
    time.sleep(0.5)
    assert not robot.moving()


@pytest.mark.parametrize(
    ("pose", "frame", "cause"),
    [((math.inf, 0), "odom", "not finite"), ((1e4, 0), "odom", "limit"), ((1, 0), "moon", "transform")],
)
def test_a_bad_goal_is_aborted_with_its_cause_and_stops_the_last(driving, navigate, pose, frame, cause):
    status, text = outcome(navigate(*pose, frame=frame)[1])
    assert (status, cause in text) == (GoalStatus.STATUS_ABORTED, True)
    wait_for(lambda: not driving.moving(), 0.5)


def test_rviz_gets_the_map_and_every_marker(driving, operator):
    names, maps = set(), []
    operator.create_subscription(
        MarkerArray, "bodqn/markers", lambda m: names.update(x.ns for x in m.markers if x.action == x.ADD), 10
    )
    operator.create_subscription(OccupancyGrid, "bodqn/map", maps.append, 1)
    wait_for(lambda: maps and names == {"path", "waypoint", "goal", "sectors", "q_values", "status"})
    info = maps[0].info
    column, row = (
        int((v - o) / info.resolution) for v, o in ((0.6, info.origin.position.x), (0.49, info.origin.position.y))
    )
    assert 100 in {maps[0].data[(row + r) * info.width + column] for r in (-1, 0, 1)}
