import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from bodqn_nav.errors import InputError
from bodqn_nav.perception import Perception
from bodqn_nav.robot import BURGER, FORWARD, LEFT, STOP
from bodqn_tuner.presets import TABLE_3
from bodqn_tuner.sim.env import state_scaling
from bodqn_tuner.sim.task import COLLISION, SUCCESS, TIMEOUT
from bodqn_tuner.worlds.courses import MOST_GOALS
from bodqn_tuner.worlds.tasks import TASKS
from support import room, scan, write_map

NAME = "bodqn_tuner:bodqn/Navigation-v0"


@pytest.fixture
def in_room(tmp_path):
    def make(start, goal, **settings):
        path = tmp_path / f"{start}{goal}.yaml"
        path.write_text(f"bounds: [-5, -5, 5, 5]\nrange_noise: 0\nstart: {list(start)}\ngoal: {list(goal)}")
        return gymnasium.make_vec(NAME, tasks=(), world=path, worlds=1, **settings)

    return make


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("task", TASKS)
def test_gymnasiums_checker_passes(task):
    check_env(gymnasium.make(NAME, task=task, worlds=10).unwrapped, skip_render_check=True)


def test_the_vector_environment_repeats_for_a_seed_and_restarts_its_episodes():
    def rollout(seed):
        env, rng = gymnasium.make_vec(NAME, 16, worlds=10), np.random.default_rng(0)
        env.reset(seed=seed)
        steps = [env.step(rng.integers(2, size=16)) for _ in range(200)]
        assert all(step[0] in env.observation_space for step in steps)
        return [np.array([step[i] for step in steps]) for i in range(3)]

    observations, rewards, terminated = rollout(1)
    assert terminated[:-1].any()
    assert not rewards[1:][terminated[:-1]].any()
    np.testing.assert_array_equal(observations, rollout(1)[0])
    assert not np.array_equal(observations, rollout(2)[0])


def test_training_sees_the_state_that_the_robot_would(in_room):
    pose, perception = (3.9, 4.2, 0.6), Perception(BURGER)
    env = in_room(pose, (0, 1))
    env.reset(seed=0, options={"first_course": 0})
    state = perception.state(perception.update(scan(room(5), pose), pose, 0.2), (0.0, 1.0))
    np.testing.assert_allclose(env.states[0], state, rtol=0.08)


@pytest.mark.parametrize("robot", ["turtlebot3_burger", "turtlebot3_waffle_pi"])
def test_training_scales_the_state_as_the_robot_does(robot):
    env = gymnasium.make_vec(NAME, 200, worlds=10, robot=robot)
    observations, _ = env.reset(seed=0)
    np.testing.assert_allclose(observations, state_scaling(env.simulator.robot)(env.states), atol=1e-6)


def test_a_maps_courses_share_their_goals_distances_but_start_elsewhere(tmp_path):
    path = write_map(tmp_path, np.full((80, 80), 254))
    few, many = (gymnasium.make_vec(NAME, n, worlds=n, map=path, tasks=[]) for n in (MOST_GOALS, 3 * MOST_GOALS))
    assert many.pool.distances.size == few.pool.distances.size
    assert len(np.unique(many.pool.starts[:, 0], axis=0)) == 3 * MOST_GOALS
    many.reset(seed=0, options={"first_course": 0})
    bodies, courses = many.simulator.bodies, many.pool.courses
    straight = np.hypot(bodies["x"] - courses["goal_x"], bodies["y"] - courses["goal_y"])
    np.testing.assert_allclose(many.episodes["shortest"], straight, atol=0.1)


def test_training_varies_the_scan_rate_lag_gain_noise_and_dropouts():
    env = gymnasium.make_vec(NAME, 500, worlds=10)
    env.reset(seed=0)
    bodies = env.simulator.bodies
    assert (1 / bodies["period"].max(), 1 / bodies["period"].min()) == pytest.approx((5, 12), 0.02)
    assert all(np.ptp(bodies[name]) > 0.01 for name in ("lag", "linear_gain", "veer", "range_noise", "dropout"))


@pytest.mark.parametrize("distance", [2, 5, 8.5])
@pytest.mark.parametrize("turn_on_spot", [False, True])
def test_success_has_the_highest_return_at_every_discount(in_room, distance, turn_on_spot):
    def play(start, action, outcome):
        env, rewards = in_room(start, (distance - 4.5, 0), turn_on_spot=turn_on_spot), []
        env.reset(seed=0, options={"first_course": 0})
        while not env.episodes["outcome"][0]:
            rewards.append(env.step(np.array([action]))[1][0])
        assert env.episodes["outcome"][0] == outcome
        return np.array(rewards)

    success = play((-4.5, 0, 0), FORWARD, SUCCESS)
    failures = [play((-4.5, 0, 0), action, TIMEOUT) for action in (LEFT, STOP)]
    failures += [play((-4.5, 0, heading), FORWARD, COLLISION) for heading in (math.pi, 1.7, 0.3)]
    for discount in np.linspace(TABLE_3["discount"]["low"], TABLE_3["discount"]["high"], 10):
        best, *others = (rewards @ discount ** np.arange(len(rewards)) for rewards in [success, *failures])
        assert best > max(others)


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="did you mean 'simple_maze'"):
        gymnasium.make(NAME, task="simple maze")
    env = gymnasium.make(NAME, worlds=1)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action should be"):
        env.step(4)
