import math
from dataclasses import replace

import numpy as np
import pytest

from bodqn_nav.robot import BURGER
from bodqn_tuner.worlds.tasks import cluttered_space
from bodqn_tuner.worlds.world import Mover, World
from support import move, placed, pose_of, room

CENTRED = replace(BURGER, lidar_x=0.0)
INSTANT = replace(CENTRED, acceleration=1e9, angular_acceleration=1e9)


def ranges(world, degrees, pose=(0, 0, 0), robot=CENTRED):
    return placed(world, pose, np.radians(degrees), robot=robot).ranges[0]


def test_rays_meet_walls():
    assert ranges(room(2), [0, 45, 60, 180], (0.5, 0, 0)) == pytest.approx([1.5, 1.5 * 2**0.5, 4 / 3**0.5, 2.5], 1e-5)


def test_rays_meet_a_post_head_on_and_off_centre_and_miss_it():
    # A ray that passes 0.3 from the centre of a post of radius 0.5 enters it 0.4 before that point.
    off = math.degrees(math.asin(0.3 / 2))
    expected = [1.5, math.sqrt(4 - 0.09) - 0.4, 3.5]
    assert ranges(room(5, cylinders=[(2, 0, 0.5)]), [0, off, 15]) == pytest.approx(expected, 1e-5)


def test_rays_meet_the_corner_of_a_rotated_box():
    assert ranges(room(5, boxes=[(2, 0, math.pi / 4, 1, 1)]), [0]) == pytest.approx([2 - 0.5**0.5], 1e-5)


def test_rays_start_at_the_lidar_and_turn_with_the_robot():
    assert ranges(room(2), [0, 90], (0, 1, math.pi / 2), BURGER) == pytest.approx([1.032, 2], 1e-5)


def test_rays_meet_the_cells_of_a_map():
    floor = np.ones((20, 30), bool)
    floor[10, 20] = False
    world = World((0, 0, 3, 2), floor=floor, resolution=0.1, range_noise=0)
    assert ranges(world, [0, 90, 180, 270], (0.55, 1.05, 0)) == pytest.approx([1.45, 0.95, 0.55, 1.05], 1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_rays_agree_with_marching_through_a_random_world(seed):
    rng = np.random.default_rng(seed)
    world = replace(cluttered_space(rng), range_noise=0)
    world = replace(world, cylinders=np.vstack([world.cylinders, rng.uniform((0, 0, 0.02), (6, 6, 0.05), (200, 3))]))

    def solid(points):
        offsets = points[:, None] - world.boxes[:, :2]
        cos, sin = np.cos(world.boxes[:, 2]), np.sin(world.boxes[:, 2])
        along, across = offsets[..., 0] * cos + offsets[..., 1] * sin, offsets[..., 1] * cos - offsets[..., 0] * sin
        in_box = (abs(along) <= world.boxes[:, 3] / 2) & (abs(across) <= world.boxes[:, 4] / 2)
        in_post = np.linalg.norm(points[:, None] - world.cylinders[:, :2], axis=-1) <= world.cylinders[:, 2]
        return in_box.any(1) | in_post.any(1)

    start = next(point for point in rng.uniform(1, 5, (50, 2)) if not solid(point[None])[0])
    degrees, steps = rng.uniform(0, 360, 20), np.arange(0, 3.5, 0.001)
    for angle, cast in zip(np.radians(degrees), ranges(world, degrees, (*start, 0)), strict=True):
        hits = steps[solid(start + steps[:, None] * (math.cos(angle), math.sin(angle)))]
        assert cast == pytest.approx(hits[0] if len(hits) else 3.5, abs=0.002)


def test_clearance_from_a_wall_a_corner_and_a_post():
    world = room(3, boxes=[(2, 2, 0, 1, 1)], cylinders=[(-2, 0, 0.2)])
    for pose, distance in (((0, -2.5, 0), 0.5), ((1.2, 1.1, 0), 0.5), ((-1.5, 0, 0), 0.3)):
        assert placed(world, pose).bodies[0]["clearance"] == pytest.approx(distance - 0.124, abs=1e-5)


@pytest.mark.parametrize("speed", [0.21, 5, 100])
def test_no_speed_tunnels_through_a_thin_wall(speed):
    body = move(placed(room(50, boxes=[(1, 0, 0, 0.002, 5)]), robot=INSTANT), speed, 0, steps=30)
    assert body["clearance"] <= 0
    assert body["x"] == pytest.approx(0.999 - 0.124, abs=0.002)


@pytest.mark.parametrize(("offset", "hit"), [(0.170, True), (0.178, False)])
def test_a_graze_between_two_steps_is_a_collision(offset, hit):
    body = move(placed(room(9, cylinders=[(0.5, offset, 0.05)]), robot=INSTANT), 5, 0)
    assert (body["clearance"] <= 0) == hit


def test_a_quarter_circle():
    body = move(placed(room(), robot=INSTANT), math.pi / 8, math.pi / 4, steps=10)
    assert pose_of(body) == pytest.approx((0.5, 0.5, math.pi / 2), abs=1e-3)


@pytest.mark.parametrize("lag", [0.0, 0.05, 0.3])
def test_lag_and_acceleration_cost_their_distance(lag):
    # Reaching 0.2 m/s at 1 m/s^2 loses v^2 / 2a = 0.02 m.
    assert move(placed(room(), lag=lag), 0.2, 0, steps=5)["x"] == pytest.approx(0.2 * (1 - lag) - 0.02)


def test_range_noise_and_dropouts_have_their_size():
    simulator = placed(room(2, noise=0.03), angles=np.zeros(10_000), robot=CENTRED, dropout=0.2)
    returns = simulator.ranges[simulator.ranges < 3.5]
    assert (len(returns), returns.mean(), returns.std()) == pytest.approx((8000, 2, 0.03), 0.03)


@pytest.mark.parametrize(
    ("start", "heading", "speed", "hit"), [(1, math.pi, 0, False), (-1, 0, 0.02, False), (1, math.pi, 0.1, True)]
)
def test_a_roaming_mover_hits_only_a_robot_that_drives_at_it(start, heading, speed, hit):
    simulator = placed(room(3, movers=[Mover(start, 0, heading, 0.18, 0.12)]))
    assert (move(simulator, speed, 0, steps=60)["clearance"] <= 0) == hit


def test_movers_stay_in_their_room_and_on_their_route():
    movers = [Mover(0.5, 0.5, 0.7, 0.18, 0.12), Mover(-0.5, -0.8, 0, 0.1, 0.1, ((-0.5, -0.8), (0.5, -0.8)))]
    simulator = placed(room(1, movers=movers))
    for _ in range(475):
        move(simulator, 0, 0)
        assert max(abs(simulator.movers[0, 0]["x"]), abs(simulator.movers[0, 0]["y"])) < 0.89
    assert (simulator.movers[0, 1]["x"], simulator.movers[0, 1]["y"]) == pytest.approx((0, -0.8), abs=1e-6)
