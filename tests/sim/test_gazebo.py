import json
import math
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bodqn_nav.errors import Unavailable
from bodqn_nav.robot import BURGER, WAFFLE_PI
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.gazebo import installation, process, sdf, simulator
from bodqn_tuner.sim.gazebo.simulator import GazeboSimulator
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import Place, map_place
from bodqn_tuner.worlds.tasks import TASKS
from bodqn_tuner.worlds.world import Mover
from support import bodqn, data, move, placed, pose_of, require, room

pytestmark = pytest.mark.xdist_group("gazebo")  # they take turns on one server
ANGLES = np.arange(360) * math.tau / 360


@pytest.fixture(scope="module")
def gazebo():
    try:
        installation.find_gazebo()
    except Unavailable as reason:
        require(False, f"Gazebo: {reason}")
    yield lambda world, pose=(0, 0, 0), **options: placed(world, pose, ANGLES, engine=GazeboSimulator, **options)
    GazeboSimulator.shut_down()


def server():
    return GazeboSimulator._gazebo.process


def assert_alike(gazebo, place, robot=BURGER, **conditions):
    course, rng = draw_course(place, robot, Split.VALIDATION, 0, 0), np.random.default_rng(0)
    world, options = replace(course.world, range_noise=0.0), {"robot": robot, "lag": 0.05} | conditions
    theirs, ours = gazebo(world, course.starts[0], **options), placed(world, course.starts[0], ANGLES, **options)
    for action in np.repeat(rng.integers(4, size=12), 4):
        # Gazebo reads its rays from an image, so some fall on the other side of an edge.
        assert np.median(np.abs(theirs.ranges - ours.ranges)) < 0.005
        assert np.percentile(np.abs(theirs.ranges - ours.ranges), 90) < 0.03
        if ours.bodies["clearance"] < 0.08:
            break
        body, expected = (move(each, *robot.actions[action]) for each in (theirs, ours))
        assert pose_of(body) == pytest.approx(pose_of(expected), abs=0.01)
        assert body["time"] == pytest.approx(expected["time"])
        np.testing.assert_allclose(theirs.movers["x"], ours.movers["x"], atol=0.02)
    assert ours.bodies["time"] > 1


@pytest.mark.parametrize("task", TASKS)
def test_both_simulators_give_the_same_ranges_and_motion(gazebo, task):
    assert_alike(gazebo, Place(task))


def test_they_agree_in_a_map_of_several_meshes_and_with_unequal_wheels(gazebo, monkeypatch):
    monkeypatch.setattr(sdf, "MESH_FACES", 200)
    assert_alike(gazebo, map_place(data("maps/tb3_world/map.yaml")), veer=0.1, linear_gain=0.9, lag=0.25)


@pytest.mark.parametrize(
    ("world", "speed"),
    [
        (room(0.5), 0.21),
        (room(cylinders=[(0.4, 0.1, 0.05)]), 0.21),
        (room(movers=[Mover(1, 0, 0, 0.3, 0.1, ((1, 0), (-1, 0)))]), 0),
    ],
    ids=["a wall", "a post", "a mover"],
)
def test_the_contact_sensor_ends_an_episode_when_the_geometry_does_and_not_the_next(gazebo, world, speed):
    def steps_until_contact(simulator):
        return next(step for step in range(40) if move(simulator, speed, 0)["clearance"] <= 0)

    assert steps_until_contact(gazebo(world)) == pytest.approx(steps_until_contact(placed(world)), abs=1)
    assert move(gazebo(world), 0, 0, steps=2)["clearance"] > 0


def test_a_step_covers_the_same_distance_in_real_time_as_at_full_speed(gazebo):
    def track(pause):
        simulator = gazebo(room())
        return [(time.sleep(pause), move(simulator, 0.2, 0)["x"], simulator.ranges[0, 0])[1:] for _ in range(6)]

    fast = np.array(track(0.0))
    np.testing.assert_allclose(track(0.2), fast, atol=1e-4)
    np.testing.assert_allclose(np.diff(fast[1:], axis=0), [(0.04, -0.04)] * 4, atol=1e-3)


def test_simulators_that_take_turns_do_not_disturb_each_other(gazebo):
    one, other = gazebo(room(1.0)), gazebo(room(2.0), (0, 1, math.pi))
    for _ in range(3):
        move(one, 0.2, 0), move(other, 0.1, 0)
    assert (one.ranges[0, 0], other.ranges[0, 0]) == pytest.approx((1.032 - 0.1, 2.032 - 0.055), abs=0.01)


def test_a_gazebo_that_crashes_or_hangs_costs_no_step(gazebo, monkeypatch):
    simulator, expected = gazebo(room()), move(placed(room()), 0.2, 0.3, steps=9)
    move(simulator, 0.2, 0.3, steps=3)
    server().kill()
    move(simulator, 0.2, 0.3, steps=3)
    monkeypatch.setattr(process, "STEP_PATIENCE", 2.0)
    (hung := server()).send_signal(signal.SIGSTOP)
    assert pose_of(move(simulator, 0.2, 0.3, steps=3)) == pytest.approx(pose_of(expected), abs=0.01)
    assert hung.poll() is not None


def test_a_waffle_pi_agrees_too_at_another_scan_rate(gazebo):
    assert_alike(gazebo, Place("dynamic_agents"), WAFFLE_PI, period=0.09)


def test_training_stays_in_a_world_for_several_episodes_and_a_worn_server_is_replaced(gazebo, monkeypatch):
    env, courses = NavigationVectorEnv(EnvironmentSettings(simulator="gazebo", worlds=40)), []
    env.reset(seed=0)
    for _ in range(40):
        env.reset()
        courses.append(env.episodes["course"][0])
    assert 4 <= np.count_nonzero(np.diff(courses)) <= 14
    worn = server()
    monkeypatch.setattr(simulator, "MOST_LOADS", 3)
    assert env.step(np.zeros(1, int))[4]["duration"] == 1
    assert worn.poll() is not None


def test_no_gazebo_outlives_its_owner_even_if_it_hangs(gazebo, tmp_path):
    code = "from support import *; from bodqn_tuner.sim.gazebo.simulator import GazeboSimulator as G\n"
    code += "placed(room(), angles=(0, 1), engine=G); print(G._gazebo.process.pid, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parents[1], **pipes) as owner:
        os.kill(pid := int(owner.stdout.readline()), signal.SIGSTOP)
        owner.kill()
    time.sleep(0.5)
    assert not Path(f"/proc/{pid}").exists() or "zombie" in Path(f"/proc/{pid}/status").read_text()
    assert not list(tmp_path.iterdir())


def test_the_command_evaluates_in_gazebo(gazebo):
    """The world is static, since passing a mover on its other side changes a whole path."""
    arguments = ("evaluate", "turtlebot3_burger", "--task", "simple_maze", "--episodes", 2, "--json", "--simulator")
    theirs, ours = (json.loads(bodqn(*arguments, name).stdout) for name in ("gazebo", "builtin"))
    assert theirs["success_rate"] == 1
    assert abs(theirs["spl"] - ours["spl"]) < 0.1
    assert theirs["smoothness"] != ours["smoothness"]


def test_a_gazebo_that_keeps_failing_ends_the_run_with_its_last_words(monkeypatch, tmp_path):
    (tmp_path / "python").write_text("#!/bin/sh\necho no EGL device >&2")
    (tmp_path / "python").chmod(0o755)
    GazeboSimulator.shut_down()
    monkeypatch.setattr(process, "find_gazebo", lambda: installation.Installation(tmp_path / "python"))
    with pytest.raises(Unavailable, match=r"failed 3 times.*no EGL device$"):
        placed(room(), angles=ANGLES, engine=GazeboSimulator)


@pytest.mark.parametrize(
    ("has_program", "advice"), [(False, "not installed; run 'make gazebo'"), (True, "python3-gz-sim8")]
)
def test_a_missing_gazebo_and_missing_bindings_each_say_what_to_install(monkeypatch, tmp_path, has_program, advice):
    if has_program:
        (tmp_path / "gz").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv(installation.CHOICE, raising=False)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "venv"))
    (tmp_path / "gz.py").write_text("__path__ = []")  # hides the bindings that this computer may have
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(Unavailable, match=advice):
        installation.find_gazebo.__wrapped__()
