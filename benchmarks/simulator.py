"""Steps per second of the built-in simulator and of ir-sim, on one core, in the same tasks with the same rays."""

import json
import math
import tempfile
import time
from pathlib import Path

import irsim
import numpy as np

import common
from bodqn_nav.robot import BURGER
from bodqn_nav.state import MAX_RANGE
from bodqn_tuner.cli.display import print_table
from bodqn_tuner.sim.env import make_vector
from bodqn_tuner.sim.task import RAYS
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import Place

TASKS = ("simple_maze", "obstacle_course", "cluttered_space")
ROUNDS, SECONDS = 5, 0.6


def rate(step):
    """Return calls per second."""
    step()
    started, calls = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - started) < SECONDS:
        step()
        calls += 1
    return calls / elapsed


def ours(task, robots, rng):
    """Each step also works out the state and the reward, and starts new episodes."""
    env = make_vector(robots, task, worlds=200, randomise=False)
    env.reset(seed=0)
    return robots * rate(lambda: env.step(rng.integers(4, size=robots)))


def theirs(task, index, rng):
    course = draw_course(Place(task), BURGER, Split.TRAINING, 0, index)
    boxes = [
        {"shape": {"name": "rectangle", "length": length, "width": width}, "state": [x, y, yaw]}
        for x, y, yaw, length, width in course.world.boxes.tolist()
    ]
    posts = [
        {"shape": {"name": "circle", "radius": r}, "state": [x, y, 0]} for x, y, r in course.world.cylinders.tolist()
    ]
    lidar = {"name": "lidar2d", "range_max": MAX_RANGE, "angle_range": math.pi, "number": RAYS}
    robot = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": BURGER.radius},
        "state": course.starts[0].tolist(),
        "goal": [*course.goal, 0],
        "sensors": [lidar | {"noise": True, "std": course.world.range_noise}],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "world.yaml"
        world = {"width": 6, "height": 6, "step_time": 0.2}
        path.write_text(json.dumps({"world": world, "robot": [robot], "obstacle": boxes + posts}))
        env = irsim.make(str(path), display=False, disable_all_plot=True, log_level="ERROR")

    def step():
        env.step(np.array(BURGER.actions[rng.integers(4)])[:, None])
        assert len(env.get_lidar_scan()["ranges"]) == RAYS
        if env.done():
            env.reset()

    return rate(step)


def main():
    common.use_one_core()
    rng, rows = np.random.default_rng(0), []
    for task in TASKS:
        rounds = [(ours(task, 128, rng), ours(task, 1, rng), theirs(task, index, rng)) for index in range(ROUNDS)]
        many, one, peer = np.median(rounds, axis=0)
        rows.append([task, f"{many:,.0f}", f"{one:,.0f}", f"{peer:,.0f}", f"{many / peer:.0f}x"])
    print_table(["steps/s", "bodqn, 128 robots", "bodqn, 1 robot", "ir-sim", "ratio"], rows)


if __name__ == "__main__":
    main()
