import math
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.navigator import Navigator
from bodqn_nav.robot import BURGER, WAFFLE_PI
from bodqn_nav.shield import free_distance
from bodqn_nav.status import Status
from bodqn_tuner.evaluation.baselines import random_pilot
from bodqn_tuner.worlds.tasks import cluttered_space
from support import ROOT, move, placed, pose_of, room, scan

ORIGIN = (0.0, 0.0, 0.0)
ROOM = scan(room(2.0))


def reckless(robot):
    return Navigator(robot, lambda *_: np.array([[robot.speed, 0.0]]), guide=False)


def test_free_distance_worked_out_by_hand():
    xs, ys = np.array([[1.0, -0.2, 0.3], [0.3, 0.0, 0.6]], np.float32)
    assert free_distance(xs, ys, 0.0, 0.5) == pytest.approx(0.6)
    assert free_distance(xs, ys, math.pi, 0.1) == pytest.approx(0.1)


@pytest.mark.parametrize("robot", [BURGER, WAFFLE_PI, replace(BURGER, speed=1.0, acceleration=0.5)])
@pytest.mark.parametrize(("period", "lag"), [(0.2, 0.15), (0.1, 0.15), (0.2, 0.0)])
@pytest.mark.parametrize("heading", [0.0, 0.7, 1.2])
def test_the_shield_stops_a_reckless_pilot_before_the_wall(robot, period, lag, heading):
    world, navigator, speeds = room(2.0), reckless(robot), [0.0]
    body = (simulator := placed(world, (0.5, -1, heading), robot=robot, period=period, lag=lag)).bodies[0]
    navigator.set_goal(50, 0)
    while body["time"] < 20:
        message = scan(world, pose_of(body), limits=(0.16, 3.5), nothing=0, robot=robot)
        command = navigator.step(message, pose_of(body), body["time"])
        speeds.append(command.linear)
        assert move(simulator, command.linear, command.angular)["clearance"] > 0
    assert command == (0, 0, Status.BLOCKED)
    assert body["clearance"] < 0.05
    assert np.diff(speeds)[1:].max() <= robot.acceleration * period + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_the_shield_keeps_a_random_pilot_from_touching_anything(seed):
    rng = np.random.default_rng(seed)
    world, random = cluttered_space(rng), random_pilot(BURGER, rng)
    while (simulator := placed(world, (*rng.uniform(1, 5, 2), 0), lag=0.1)).bodies[0]["clearance"] < 0.1:
        pass
    navigator = Navigator(
        BURGER, lambda *seen: random(*seen) if rng.random() < 0.5 else np.array(BURGER.actions), False
    )
    navigator.set_goal(50, 0)
    body, statuses = simulator.bodies[0], set()
    for _ in range(600):
        command = navigator.step(scan(world, pose_of(body), nothing=0), pose_of(body), body["time"])
        statuses.add(command.status)
        assert move(simulator, command.linear, command.angular)["clearance"] > 0
    assert Status.SHIELDED in statuses


def test_polling_stops_the_robot_when_scans_stop(navigator):
    navigator.set_goal(1.5, 0)
    command = navigator.step(ROOM, ORIGIN, 10.0)
    assert command.linear > 0
    assert navigator.poll(10.3) == command
    assert navigator.poll(10.5) == (0, 0, Status.STALE_SCAN)


def test_a_late_scan_is_not_driven_on(navigator):
    navigator.set_goal(1.5, 0)
    statuses = [navigator.step(ROOM, ORIGIN, now).status for now in (0.0, 1.0, 1.2)]
    assert statuses == [Status.DRIVING, Status.STALE_SCAN, Status.DRIVING]


def test_a_scan_that_is_repeated_goes_stale(navigator):
    frozen = SimpleNamespace(**ROOM._asdict(), header=SimpleNamespace(stamp=SimpleNamespace(sec=7, nanosec=0)))
    navigator.set_goal(1.5, 0)
    assert [navigator.step(frozen, ORIGIN, 0.2 * step) for step in range(4)][-1] == (0, 0, Status.STALE_SCAN)


@pytest.mark.parametrize(
    ("pose", "now"), [((math.nan, 0, 0), 0), ((0, 0, math.inf), 0), (ORIGIN, math.nan), ((0, 0), 0)]
)
def test_an_invalid_pose_or_time_stops_the_robot(navigator, pose, now):
    navigator.set_goal(1.5, 0)
    assert navigator.step(ROOM, pose, now) == (0, 0, Status.INVALID_POSE)


@pytest.mark.parametrize(
    ("goal", "cause"), [((math.nan, 0), "finite"), ((0, -math.inf), "finite"), ((1e4, 0), "limit")]
)
def test_a_bad_goal_is_refused_and_cancels_the_last(navigator, goal, cause):
    navigator.set_goal(1.5, 0)
    navigator.step(ROOM, ORIGIN, 0.0)
    with pytest.raises(InputError, match=cause):
        navigator.set_goal(*goal)
    assert navigator.poll(0.1) == (command := navigator.step(ROOM, ORIGIN, 0.2))
    assert (command.linear, command.angular, command.status.gave_up) == (0, 0, True)


def test_a_far_goal_that_is_set_before_any_pose_is_given_up(navigator):
    navigator.set_goal(1e300, 0)
    assert navigator.step(ROOM, ORIGIN, 0.0) == (0, 0, Status.GOAL_TOO_FAR)


def test_no_kernel_is_left_to_compile_during_a_drive():
    code = """
from numba.core import event
from support import *
from bodqn_nav.navigator import Navigator
from bodqn_tuner.worlds.world import Mover
navigator = Navigator.load(BURGER_POLICY)
world = room(15, [((-11, -1), (-11, 1))], movers=[Mover(-4, 0, 0, 0.15, 0.12, ((-4, 0), (-10, 0)))])
with event.install_recorder("numba:compiler_lock") as recorder:
    step, waits = navigator.step, []
    def watched(*reading):
        before = len(recorder.buffer)
        command = step(*reading)
        waits.append(len(recorder.buffer) - before)
        return command
    navigator.step = watched
    episode(navigator, world, (-12, 0, 0), (3, 0), "lds-02")
    navigator.set_goal(3, 0, 1)
    drive_until_it_ends(navigator, room(5, [((1, -5), (1, -0.14)), ((1, 0.14), (1, 5))]), seconds=40)
print(sum(waits))
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "tests", text=True).strip() == "0"
