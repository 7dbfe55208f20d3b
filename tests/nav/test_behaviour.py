import math

import numpy as np
import pytest

from bodqn_nav.geometry import path_length, relative, wrap
from bodqn_nav.navigator import Navigator
from bodqn_nav.status import Status
from bodqn_tuner.sim.task import SUCCESS
from bodqn_tuner.worlds.world import Mover
from support import BURGER_POLICY, drive_until_it_ends, episode, room

TRAP = [((1, -1), (1, 1)), ((-0.5, 1), (1, 1)), ((-0.5, -1), (1, -1))]


@pytest.mark.parametrize("guide", [True, False])
def test_a_goal_30_m_away_is_reached(guide):
    pillars = [(x, y, 0.15) for x in range(-16, 17, 4) for y in (-1.5, 1.5)]
    result = episode(Navigator.load(BURGER_POLICY, guide), room(17, cylinders=pillars), (-15, 0, 1), (15, 0))
    assert result.outcome == SUCCESS
    assert result.driven < 33


@pytest.mark.parametrize("heading", [math.pi, 3.1, -3.1, 2.5])
@pytest.mark.parametrize("distance", [0.3, 1.5])
def test_a_goal_straight_behind_is_reached(navigator, heading, distance):
    navigator.set_goal(distance, 0)
    command, body = drive_until_it_ends(navigator, room(), (0, 0, heading))
    assert command == (0, 0, Status.REACHED)
    assert math.hypot(body["x"] - distance, body["y"]) <= 0.1
    assert body["time"] < distance / 0.21 + 10


@pytest.mark.parametrize("lidar", ["gazebo", "lds-01", "lds-02", "lds-03", "rplidar"])
@pytest.mark.parametrize("walls", [[((1, -2), (1, 2))], TRAP], ids=["flat wall", "trap"])
def test_no_dither_or_circling_before_a_wall_or_in_a_trap(navigator, walls, lidar):
    result = episode(navigator, room(3, walls, noise=0.01), (0.5, 0, 0), (2, 0), lidar)
    assert result.outcome == SUCCESS
    assert result.driven < 1.4 * path_length(result.shortest_path)
    assert result.seconds < 2 * path_length(result.shortest_path) / 0.21
    assert np.ptp(result.poses[:, 2]) < 1.5 * math.tau


@pytest.mark.parametrize(
    "world",
    [
        room(boxes=[(1.2, 0, 0, 0.8, 0.8)]),
        room(walls=[((0.7, -2), (0.7, 2))]),
        room(walls=[((0.7, -2), (0.7, -0.11)), ((0.7, 0.11), (0.7, 2))]),
        room(0.5),
    ],
    ids=["inside a box", "sealed off", "gap too narrow", "outside the room"],
)
def test_an_unreachable_goal_is_given_up_with_the_reason(navigator, world):
    navigator.set_goal(1.2, 0)
    command, body = drive_until_it_ends(navigator, world)
    assert command == (0, 0, Status.UNREACHABLE)
    assert body["time"] < 180


@pytest.mark.parametrize("origin", [(1234.5, -987.6, 2.0), (4e5, 5e6, -40.0)])
def test_odometry_may_start_far_from_zero(navigator, origin):
    navigator.set_goal(*relative((2, 0, 0), origin)[:2])
    command, body = drive_until_it_ends(navigator, room(3, TRAP), odometry=lambda pose, _: relative(pose, origin))
    assert command.status is Status.REACHED
    assert math.hypot(body["x"] - 2, body["y"]) <= 0.1


def test_the_goal_is_reached_in_a_frame_that_drifts(navigator):
    def drifting(pose, now):
        return relative(pose, (0.005 * now, -0.005 * now, 0.003 * now))

    navigator.set_goal(2, 0)
    assert drive_until_it_ends(navigator, room(3, TRAP), odometry=drifting)[0].status is Status.REACHED


@pytest.mark.parametrize("jump", [(0.8, 0, 0), (0, -50, 0), (0, 0, 2)])
def test_a_jump_of_the_odometry_stops_the_robot_until_the_next_goal(navigator, jump):
    def jumping(pose, now):
        return tuple(np.add(pose, jump)) if now > 2.1 else pose

    navigator.set_goal(1.8, 0)
    command, body = drive_until_it_ends(navigator, room(3), odometry=jumping)
    assert (command, body["time"]) == ((0, 0, Status.ODOMETRY_JUMP), pytest.approx(2.4))
    navigator.set_goal(1.8 + jump[0], jump[1])
    command, _ = drive_until_it_ends(navigator, room(3), (0, 0, jump[2]), lambda pose, _: np.add(pose, (*jump[:2], 0)))
    assert command.status is Status.REACHED


def test_odometry_that_does_not_answer_the_commands_stops_the_robot(navigator):
    navigator.set_goal(1.8, 0)
    command, body = drive_until_it_ends(navigator, room(3), linear_gain=0, angular_gain=0)
    assert command == (0, 0, Status.STALLED)
    assert body["time"] < 3


@pytest.mark.parametrize("route", [((2, 0), (-2.5, 0)), ((0, 1.5), (0, -2.5)), ((1, -1), (-2, 2))])
def test_a_mover_that_heeds_nothing_is_dodged(navigator, route):
    world = room(3, movers=[Mover(*route[0], 0, 0.15, 0.12, route)], noise=0.01)
    assert episode(navigator, world, (-2, 0, 0), (2.5, 0)).outcome == SUCCESS


@pytest.mark.parametrize("heading", [-3.0, 0.0, 1.5, math.pi])
@pytest.mark.parametrize("lag", [0.05, 0.3])
def test_the_robot_turns_to_the_goals_heading(navigator, heading, lag):
    navigator.set_goal(1, 0, heading)
    command, body = drive_until_it_ends(navigator, room(), lag=lag)
    assert command.status is Status.REACHED
    assert (body["x"], body["y"], wrap(body["yaw"] - heading)) == pytest.approx((1, 0, 0), abs=0.1)
