"""Inputs of any size that nothing was tuned on: an office, a recording of a drive, and a study's folder."""

import time

import numpy as np
from PIL import Image
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from bodqn_nav.navigator import Navigator
from bodqn_nav.robot import BURGER
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.evaluation.bags import ODOMETRY, SCAN
from bodqn_tuner.evaluation.lidars import Lidar
from bodqn_tuner.opening import open_study
from bodqn_tuner.search.space import Space
from bodqn_tuner.sim.builtin import BuiltinSimulator
from bodqn_tuner.sim.interface import DRIVE, order_start
from bodqn_tuner.study.study import Study
from bodqn_tuner.study.trial import Result
from bodqn_tuner.study.workers import Event
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import map_place

ROOM, DOOR = 100, 20
"""Pixels of 5 cm."""


def office(folder, rooms):
    """Write a map of `rooms` x `rooms` rooms of 5 m with doors and furniture, whose edges are ragged as if by SLAM."""
    rng, free = np.random.default_rng(rooms), np.ones((rooms * ROOM + 3,) * 2, bool)
    for grid in (free, free.T):
        for line in range(0, len(free), ROOM):
            grid[line : line + 3] = False
    for row, column in np.ndindex(rooms, rooms):
        for top, left, height, width in rng.integers((20, 20, 3, 3), (70, 70, 16, 16), (4, 4)):
            free[row * ROOM + top :, column * ROOM + left :][:height, :width] = False
        for grid in (free, free.T) if row else ():
            grid[row * ROOM :, column * ROOM + rng.integers(10, 70) :][:3, :DOOR] = True
    free &= ~(np.roll(~free, (1, 1), (0, 1)) & (rng.random(free.shape) < 0.3))
    Image.fromarray(np.where(free, 254, 0).astype(np.uint8)).save(image := folder / f"office-{rooms}.pgm")
    keys = f"image: {image.name}\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\n"
    (path := image.with_suffix(".yaml")).write_text(keys + "free_thresh: 0.196\noccupied_thresh: 0.65\n")
    return path


def drive(map_file, rays, seconds):
    """Yield (time, scan, pose, the step's seconds) of the shipped policy driving from goal to goal at 10 Hz."""
    place, rng = map_place(map_file), np.random.default_rng(0)
    lidar = Lidar(10, (rays, rays), (0.15, 12.0), (0.15, 12.0), np.inf, np.inf, noise_share=0.01)
    simulator = BuiltinSimulator([place.world], BURGER, 1, lidar.angles(rng), lidar.limits[1])
    navigator, body = Navigator.load(BURGER.name), simulator.bodies[0]
    order_start(body, 0, draw_course(place, BURGER, Split.TEST, 0, 0).starts[0], place.world.range_noise)
    body["period"] = 1 / lidar.rate
    for step in range(seconds * lidar.rate):
        simulator.step()
        if navigator.goal is None:
            navigator.set_goal(*draw_course(place, BURGER, Split.TEST, 0, step).goal)
        scan, pose = lidar.report(simulator.ranges[0], rng), (body["x"], body["y"], body["yaw"])
        began = time.thread_time()
        command = navigator.step(scan, pose, body["time"])
        yield body["time"], scan, pose, time.thread_time() - began
        body["order"], body["command_v"], body["command_w"] = DRIVE, command.linear, command.angular


def bag(folder, map_file, minutes):
    store = get_typestore(Stores.ROS2_JAZZY)

    def new(kind, *fields):
        return store.types[kind if "/" in kind else f"geometry_msgs/msg/{kind}"](*fields)

    header, zero = new("std_msgs/msg/Header", new("builtin_interfaces/msg/Time", 0, 0), ""), new("Vector3", 0, 0, 0)
    twist = new("TwistWithCovariance", new("Twist", zero, zero), np.zeros(36))
    with Writer(path := folder / f"bag-{minutes}", version=8) as writer:
        topics = [writer.add_connection(*each, typestore=store) for each in (("/odom", ODOMETRY), ("/scan", SCAN))]
        for now, scan, (x, y, yaw), _ in drive(map_file, 360, 60 * minutes):
            header.stamp.sec, header.stamp.nanosec = divmod(stamp := round(now * 1e9), 10**9)
            pose = new("Pose", new("Point", x, y, 0), new("Quaternion", 0, 0, np.sin(yaw / 2), np.cos(yaw / 2)))
            ranges, none = scan.ranges.astype(np.float32), np.zeros(0, np.float32)
            messages = [
                new(ODOMETRY, header, "", new("PoseWithCovariance", pose, np.zeros(36)), twist),
                new(SCAN, header, *scan[1:4], 0, 0, *scan[4:], ranges, none),
            ]
            for topic, message in zip(topics, messages, strict=True):
                writer.write(topic, stamp, store.serialize_cdr(message, topic.msgtype))
    return path


class _Instant:
    size = 1

    def submit(self, key, trial):
        rng = np.random.default_rng(trial.seed)
        score = np.exp(-(np.log(trial.settings["learning_rate"] / 1e-3) ** 2) / 8) + rng.normal(0, 0.03)
        curves = {"training_reward": [(8e3 * step, score * step / 100 + rng.normal(0, 0.02)) for step in range(100)]}
        self._event = Event(key, "done", Result({"validation": score}, 6.0, 800_000, curves, cost=7.0))

    def poll(self, timeout):
        return [self._event]


def study(folder, trials):
    """Write a study over the default space whose search has ended, with made-up scores."""
    config = TuneConfig(method="random", trials=trials, minutes=1000)
    with open_study(config, path := folder / f"study-{trials}") as (config, store):
        running = Study(config, Space(config.space), store, _Instant(), config.make_trial, id, time.monotonic())
        running.search(config.defaults())
    return path
