"""Worlds, scans and commands that many tests need."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from bodqn_nav.policy.file import CHECKSUM_KEY, METADATA_KEY, checksum
from bodqn_nav.robot import BURGER
from bodqn_tuner.evaluation.episode import drive_episode
from bodqn_tuner.evaluation.lidars import LIDARS, LaserScan
from bodqn_tuner.sim.builtin import BuiltinSimulator
from bodqn_tuner.sim.interface import DRIVE, order_start
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import Place
from bodqn_tuner.worlds.world import World, enclosure, wall

ROOT = Path(__file__).parent.parent
BURGER_POLICY = ROOT / "models" / "turtlebot3_burger.onnx"
BODQN = [sys.executable, "-m", "bodqn_tuner"]


def require(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def data(name):
    path = Path(os.environ.get("BODQN_DATA", ROOT.parent / "shared" / "data")) / name
    require(path.exists(), f"the data set {name}, under BODQN_DATA")
    return path


def bodqn(*arguments, **options):
    return subprocess.run([*BODQN, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def edited_policy(change):
    """Return the shipped policy with its model or metadata changed, and a checksum to match."""
    model = onnx.load(BURGER_POLICY)
    metadata = json.loads(next(entry.value for entry in model.metadata_props if entry.key == METADATA_KEY))
    change(model, metadata)
    text = json.dumps(metadata)
    onnx.helper.set_model_props(model, {METADATA_KEY: text, CHECKSUM_KEY: checksum(model, text)})
    return model.SerializeToString()


def random_states(count):
    low, high = [0.1] * 11 + [-math.pi], [3.5] * 10 + [6.0, math.pi]
    return np.random.default_rng(0).uniform(low, high, (count, 12)).astype(np.float32)


def room(half=2.0, walls=(), boxes=(), cylinders=(), movers=(), noise=0.0):
    """Return a square room about the origin."""
    bounds = (-half, -half, half, half)
    shapes = [*enclosure(*bounds), *(wall(*ends) for ends in walls), *boxes]
    return World(bounds, np.array(shapes), np.array(cylinders, float).reshape(-1, 3), tuple(movers), noise)


def placed(world, pose=(0, 0, 0), angles=(0.0,), reach=3.5, robot=BURGER, engine=BuiltinSimulator, **conditions):
    """Return a simulator with one robot and no noise, lag or drift, unless `conditions` add them."""
    simulator = engine([world], robot, 1, np.array(angles, float), reach)
    order_start(simulator.bodies[0], 0, np.array(pose, float), world.range_noise)
    for name, value in ({"lag": 0, "odometry_noise": 0} | conditions).items():
        simulator.bodies[name] = value
    simulator.step()
    return simulator


def move(simulator, v, w, steps=1):
    body = simulator.bodies[0]
    body["order"], body["command_v"], body["command_w"] = DRIVE, v, w
    for _ in range(steps):
        simulator.step()
    return body


def pose_of(body):
    return body["x"], body["y"], body["yaw"]


def scan(world, pose=(0, 0, 0), rays=360, first=0.0, span=math.tau, limits=(0.12, 3.5), nothing=math.inf, robot=BURGER):
    """Return an exact scan in which rays outside the limits read `nothing`."""
    angles = first + np.arange(rays) * span / rays
    ranges = placed(world, pose, angles + robot.lidar_yaw, limits[1], robot).ranges[0]
    ranges[(ranges < limits[0]) | (ranges >= np.float32(limits[1]))] = nothing
    return LaserScan(ranges, first, angles[-1], span / rays, *limits)


def episode(navigator, world, start, goal, lidar="gazebo", seed=0):
    course = draw_course(Place("test", world, start=start, goal=goal), navigator.robot, Split.VALIDATION, 0, 0)
    return drive_episode(navigator, course, LIDARS[lidar], np.random.default_rng(seed))


def drive_until_it_ends(navigator, world, start=(0, 0, 0), odometry=lambda pose, now: pose, seconds=400, **conditions):
    """Drive until the navigator drops its goal. Return its last command and the body, which touched nothing."""
    body = (simulator := placed(world, start, **{"lag": 0.05} | conditions)).bodies[0]
    while navigator.goal and body["time"] < seconds:
        command = navigator.step(scan(world, pose_of(body)), odometry(pose_of(body), body["time"]), body["time"])
        assert move(simulator, command.linear, command.angular)["clearance"] > 0
    return command, body


def write_map(folder, pixels, name="map.pgm", **keys):
    Image.fromarray(np.asarray(pixels, np.uint8)).save(folder / name)
    defaults = {"image": name, "resolution": 0.05, "origin": [0, 0, 0], "negate": 0}
    values = defaults | {"occupied_thresh": 0.65, "free_thresh": 0.196} | keys
    (folder / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in values.items()))
    return folder / "map.yaml"
