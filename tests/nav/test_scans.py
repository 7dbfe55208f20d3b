import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from bodqn_nav.perception import Perception
from bodqn_nav.robot import BURGER
from bodqn_nav.scan import MAX_RAYS, Mount
from bodqn_nav.status import Status
from bodqn_tuner.evaluation.lidars import LIDARS, LaserScan
from support import data, room, scan

ORIGIN = (0.0, 0.0, 0.0)
SCENE = room(2.0, boxes=[(1.0, 0.7, 0.4, 0.6, 0.5)], cylinders=[(0.5, -0.9, 0.25)])


def state_of(message, pose=ORIGIN, robot=BURGER, perception=None):
    perception = perception or Perception(robot)
    return perception.state(perception.update(message, pose, 0.2), (1.0, 1.0))


def test_state_of_a_square_room_worked_out_by_hand():
    state = state_of(scan(room(2.0), rays=3600))
    # Each sector's nearest return lies on the edge that is nearer to an axis: 0, 18 or 36 degrees off it.
    near, middle, far = (2 / math.cos(math.radians(degrees)) for degrees in (0, 18, 36))
    expected = [near, middle, far, middle, near] * 2 + [math.sqrt(2), math.pi / 4]
    np.testing.assert_allclose(state, expected, atol=0.005)


def test_sectors_run_from_right_to_left_and_measure_from_the_axle():
    state = state_of(scan(room(3.4, cylinders=[(0.1, -0.7, 0.05)]), rays=3600))
    assert state[0] == pytest.approx(math.hypot(0.1, 0.7) - 0.05, abs=0.005)
    assert state[1:10].min() > 3


def test_the_ray_count_may_change_from_scan_to_scan():
    perception, world = Perception(BURGER), room(1.5)
    exact = state_of(scan(world, rays=3600))
    for rays in (24, 720, 152, 360, 24):
        # Over one ray's angle, the range to these walls changes by at most the range times that angle.
        np.testing.assert_allclose(state_of(scan(world, rays=rays), perception=perception), exact, math.tau / rays)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("first", "span", "yaw"),
    [(-math.pi, math.tau, 0), (math.pi, -math.tau, 0), (math.tau, -math.tau, 0), (0, math.tau, math.pi)],
)
def test_every_convention_of_angles_gives_the_same_state(first, span, yaw, seed):
    pose, robot = (-0.3, 0.1, np.random.default_rng(seed).uniform(-3, 3)), replace(BURGER, lidar_yaw=yaw)
    state = state_of(scan(SCENE, pose, 720, first, span, robot=robot), pose, robot)
    np.testing.assert_allclose(state, state_of(scan(SCENE, pose, 720), pose), atol=0.02)


@pytest.mark.parametrize("code", [0.0, math.nan, math.inf, 62.0, -1.0])
def test_runs_of_no_reading_make_no_phantom_and_no_stop(navigator, code):
    rng = np.random.default_rng(0)
    navigator.set_goal(1.5, 0)
    for step in range(8):
        message = scan(room(2.0))._replace(range_min=0.0, range_max=100.0)
        for first in rng.integers(360, size=8):
            message.ranges[first : first + rng.integers(1, 30)] = code
        command = navigator.step(message, ORIGIN, 0.2 * step)
        assert (command.status, command.linear > 0) == (Status.DRIVING, True)
        assert navigator.state[:10].min() > 1.99


@pytest.mark.parametrize("code", [0.0, math.nan, math.inf])
@pytest.mark.parametrize("declared_minimum", [0.0, 0.2])
def test_a_wall_inside_the_minimum_range_still_counts(code, declared_minimum):
    perception, world, minimum = Perception(BURGER), room(1.0), max(declared_minimum, 0.16)
    for x in [*np.linspace(0.5, 0.9, 21), *[0.9] * 50]:
        message = scan(world, (x, 0, 0), limits=(minimum, 3.5), nothing=code)._replace(range_min=declared_minimum)
        state = state_of(message, (x, 0.0, 0.0), perception=perception)
    assert not 0 < message.ranges[0] < math.inf
    assert state[4:6] == pytest.approx(0.1, abs=0.005)


def test_minus_infinity_straight_ahead_blocks(navigator):
    message = scan(room(2.0))
    message.ranges[[-1, 0, 1]] = -math.inf
    navigator.set_goal(1.5, 0)
    assert [navigator.step(message, ORIGIN, 0.2 * step).linear for step in range(5)] == [0] * 5


@pytest.mark.parametrize("ranges", [[], [0.0] * 360, [math.nan] * 360, [math.inf] * 360])
def test_a_scan_with_no_valid_ray_stops_the_robot_until_the_lidar_is_back(navigator, ranges):
    good = scan(room(2.0))
    navigator.set_goal(1.5, 0)
    assert navigator.step(good, ORIGIN, 0.0).linear > 0
    for step in range(1, 20):
        assert navigator.step(good._replace(ranges=ranges), ORIGIN, 0.2 * step) == (0, 0, Status.EMPTY_SCAN)
    assert navigator.step(good, ORIGIN, 4.0).linear > 0


@pytest.mark.parametrize("code", [0.0, math.nan, math.inf])
def test_the_robot_drives_on_in_a_hall_whose_returns_fade_out(navigator, code):
    navigator.set_goal(0, 0)
    for step, x in enumerate(np.arange(-7.5, -5, 0.04)):
        message = scan(room(10.0), (x, 0, 0), nothing=code)
        assert navigator.step(message, (x, 0, 0), 0.2 * step).linear > 0
    assert navigator.view.fresh == 0


def test_sectors_that_a_narrow_scanner_cannot_see_do_not_read_as_free():
    state = state_of(scan(room(3.0), rays=120, first=-math.pi / 3, span=math.tau / 3))
    assert max(state[0], state[9]) < 0.5
    assert state[2:8].min() > 2.9


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"angle_increment": 0.0}, Status.INVALID_SCAN),
        ({"angle_increment": 1.0}, Status.INVALID_SCAN),
        ({"angle_min": math.nan}, Status.INVALID_SCAN),
        ({"range_max": 0.0}, Status.INVALID_SCAN),
        ({"ranges": None}, Status.INVALID_SCAN),
        ({"ranges": ["near", "far"]}, Status.INVALID_SCAN),
        ({"ranges": np.ones(MAX_RAYS + 1)}, Status.TOO_MANY_RAYS),
        ({"ranges": np.ones(90), "angle_min": 2.0}, Status.BLIND_AHEAD),
    ],
)
def test_a_senseless_scan_stops_the_robot_and_says_why(navigator, changes, status):
    navigator.set_goal(1.5, 0)
    assert navigator.step(scan(room(2.0))._replace(**changes), ORIGIN, 0.0) == (0, 0, status)


def test_no_scan_raises_or_gives_a_command_outside_the_robots_limits(navigator):
    rng = np.random.default_rng(0)
    codes = [0, -1, math.nan, math.inf, -math.inf, 1e30, 1e-30, 0.15, 0.5, 2, 19.9]
    for step in range(600):
        rays = rng.choice([1, 2, 3, 7, 360, 2000, MAX_RAYS])
        ranges = rng.choice(rng.choice(codes, rng.integers(1, 5)), rays) * rng.uniform(0.9, 1.1, rays)
        increment = rng.choice([-1, 1]) * rng.choice([1e-9, 0.1, 2, math.tau, 9]) / rays
        message = LaserScan(ranges, rng.uniform(-7, 7), 0, increment, rng.choice([0, 0.1, 5]), rng.choice([3.5, 100]))
        navigator.set_goal(*rng.uniform(-5, 5, 2))
        command = navigator.step(message, rng.uniform(-0.1, 0.1, 3), 0.2 * step)
        assert 0 <= command.linear <= BURGER.speed
        assert abs(command.angular) <= BURGER.turn_rate


@pytest.mark.parametrize("name", LIDARS)
def test_every_lidar_model_gives_about_the_same_state(name):
    lidar, rng, states = LIDARS[name], np.random.default_rng(0), []
    for _ in range(21):
        rays = len(lidar.angles(rng))
        exact = scan(SCENE, rays=rays, first=lidar.first_angle, limits=lidar.limits, nothing=lidar.limits[1])
        states.append(state_of(lidar.report(exact.ranges, rng)))
    np.testing.assert_allclose(np.median(states, axis=0), state_of(scan(SCENE)), rtol=0.08)


def test_recorded_lds01_scans_are_accepted(navigator):
    for step, path in enumerate(sorted(data("scans/lds01_single").glob("*.txt"))):
        ranges = np.loadtxt(path)
        message = SimpleNamespace(
            ranges=list(ranges), angle_min=0, angle_increment=math.radians(1), range_min=0.12, range_max=3.5
        )
        assert navigator.step(message, ORIGIN, 0.2 * step).status is Status.IDLE
        assert navigator.view.fresh == np.sum((ranges >= 0.12) & (ranges < 3.5)) > 0


def test_a_lidar_mounted_upside_down_gives_the_same_state():
    perception, mirrored = Perception(BURGER), scan(SCENE, first=0.5, span=-math.tau)
    perception.mount = Mount(BURGER.lidar_x, 0, 0.5, upside_down=True)
    message = mirrored._replace(angle_min=0.0, angle_increment=-mirrored.angle_increment)
    np.testing.assert_allclose(state_of(message, perception=perception), state_of(scan(SCENE)), atol=0.03)
