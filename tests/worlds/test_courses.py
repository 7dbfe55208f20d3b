import math

import numpy as np
import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.geometry import path_length
from bodqn_nav.robot import BURGER, WAFFLE_PI
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import Place, world_place
from bodqn_tuner.worlds.tasks import TASKS
from support import ROOT, placed, room


@pytest.mark.parametrize("robot", [BURGER, WAFFLE_PI])
@pytest.mark.parametrize("task", TASKS)
def test_a_course_has_a_path_of_2_to_9_m_that_the_robot_fits_along(task, robot):
    for index in range(8):
        course = draw_course(Place(task), robot, Split.TEST, 0, index)
        corners = course.shortest_path()
        assert 1.9 < path_length(corners) / robot.scale <= 9.1
        points = np.linspace(corners[:-1], corners[1:], 8).reshape(-1, 2)
        clearances = [placed(course.world, (x, y, 0), robot=robot).bodies[0]["clearance"] for x, y in points]
        assert min(clearances if not course.world.movers else clearances[:1]) > -0.03 * robot.scale  # the grid's error


@pytest.mark.parametrize(
    ("task", "boxes", "posts", "movers"),
    [
        ("simple_maze", 6, 0, 0),
        ("obstacle_course", 6 + 12, 0, 0),
        ("dynamic_agents", 6, 0, 6),
        ("cluttered_space", 9, 40, 0),
    ],
)
def test_each_task_has_its_count_of_obstacles(task, boxes, posts, movers):
    world = TASKS[task](np.random.default_rng(0))
    assert (len(world.boxes) - 4, len(world.cylinders), len(world.movers)) == (boxes, posts, movers)


def test_worlds_repeat_for_one_seed_and_never_across_splits_seeds_or_episodes():
    def world(split, seed, index):
        return draw_course(Place("obstacle_course"), BURGER, split, seed, index).world.boxes.tobytes()

    keys = [(split, seed, index) for split in Split for seed in range(3) for index in range(3)]
    assert len({world(*key) for key in keys}) == len(keys)
    assert world(*keys[4]) == world(*keys[4])


def test_the_shortest_path_round_a_post_worked_out_by_hand():
    place = Place("post", room(3, cylinders=[(0, 0, 1 - BURGER.radius)]), start=(-2, 0, 0), goal=(2, 0))
    # Two tangents to the unit circle, and the sixth of it between them.
    expected = 2 * math.sqrt(3) + math.pi / 3
    assert path_length(draw_course(place, BURGER, Split.TEST, 0, 0).shortest_path()) == pytest.approx(expected, 0.015)


def test_the_example_world_loads():
    course = draw_course(world_place(ROOT / "examples/world.yaml"), BURGER, Split.TEST, 0, 0)
    assert (len(course.world.cylinders), len(course.world.movers)) == (1, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bounds: [0, 0, 4, -4]", "bounds should be"),
        ("bounds: [0, 0, 4, 4]\nboxs: []", "did you mean 'boxes'"),
        ("bounds: [0, 0, 4, 4]\nboxes: [{centre: [1, 1], size: [1, 1], yaw: 90}]", "boxes.0.yaw"),
        ("bounds: [0, 0, 4, 4]\ngoal: [5, 1]", "goal should lie inside"),
        ("bounds: [0, 0, 4, 4]\nwalls: [{start: [2, 0], end: [2, 4]}]\nstart: [1, 1, 0]\ngoal: [3, 3]", "no path"),
    ],
)
def test_a_bad_world_file_gets_its_cause(tmp_path, text, cause):
    (tmp_path / "world.yaml").write_text(text)
    with pytest.raises(InputError, match=f"world.yaml: .*{cause}"):
        draw_course(world_place(tmp_path / "world.yaml"), BURGER, Split.TEST, 0, 0)
