import math

import numpy as np
import pytest

from bodqn_nav.geometry import path_length
from bodqn_nav.guide.occupancy import FAINT, SIZE, SOLID, OccupancyMap, _recount
from bodqn_nav.guide.planner import Planner, Result
from bodqn_nav.perception import Perception
from bodqn_nav.robot import BURGER
from support import room, scan


def look(grid, world, pose=(0.0, 0.0, 0.0), times=1):
    perception = Perception(BURGER)
    for _ in range(times):
        grid.update(perception.update(scan(world, pose), pose, 0.2))
    return grid


def evidence_near(grid, x, y):
    column, row = map(int, grid.to_cells(x, y))
    return grid.layers.evidence[row - 2 : row + 3, column - 2 : column + 3].max()


def plan(grid, goal):
    planner = Planner()
    planner.begin(grid.to_cells(0, 0), grid.to_cells(*goal), 1.0)
    while (result := planner.advance(grid.layers)) is Result.SEARCHING:
        pass
    return np.array([grid.to_metres(*point) for point in planner.path()]) if result is Result.FOUND else None


def test_the_map_clears_what_has_moved():
    grid = look(OccupancyMap(BURGER), room(cylinders=[(1, 0, 0.1)]), times=20)
    assert evidence_near(grid, 0.9, 0) >= SOLID
    look(grid, room(), times=15)
    assert evidence_near(grid, 0.9, 0) < FAINT <= evidence_near(grid, 2, 0) < SOLID


def test_the_map_follows_the_robot_and_its_counts_stay_exact():
    grid, rng = OccupancyMap(BURGER), np.random.default_rng(0)
    for x in np.arange(-25, 25, 0.5):
        look(grid, room(30, cylinders=[(x + 1, rng.uniform(0.5, 2), 0.2), (20, -1, 0.1)]), (x, 0.0, 0.0), times=2)
    assert grid.layers.evidence.shape == (SIZE, SIZE)
    assert evidence_near(grid, 20, -0.9) >= SOLID
    recounted = grid.layers._replace(crowding=np.zeros_like(grid.layers.crowding))
    _recount(recounted)
    np.testing.assert_array_equal(grid.layers.crowding, recounted.crowding)


def test_a_path_goes_round_a_wall_with_room_to_spare():
    path = plan(look(OccupancyMap(BURGER), room(3, [((1, -1), (1, 0.5))]), times=3), (2, 0))
    assert np.hypot(*(path - (0.95, 0.5)).T).min() > BURGER.radius + 0.05
    assert 2 * math.hypot(1, 0.5) < path_length(path) < 2.8


def test_a_closed_room_has_no_path_out():
    assert plan(look(OccupancyMap(BURGER), room(1), times=3), (2, 0)) is None


@pytest.mark.parametrize("velocity", [(0.15, 0), (-0.15, 0), (0, 0.2), (-0.3, -0.3)])
def test_a_movers_velocity_is_measured_from_a_moving_robot(velocity):
    perception = Perception(BURGER)
    for seconds in np.arange(6) * 0.2:
        centre, pose = np.add((0.9, 0.1), np.multiply(velocity, seconds)), (0.1 * seconds, 0.0, 0.3 * (seconds - 1))
        world = room(cylinders=[(*centre, 0.12), (0.3, -0.6, 0.1)])
        movers = perception.update(scan(world, pose), pose, 0.2).movement.movers
    if velocity == (0.15, 0):  # It moves away, so it intrudes nowhere.
        assert len(movers) == 0
    else:
        np.testing.assert_allclose(movers, [(centre[0] - 0.1, centre[1], 0.12, *velocity)], atol=0.04)
