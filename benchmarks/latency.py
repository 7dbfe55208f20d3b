"""The time of `Navigator.step`, replanning included, and the process's memory over a simulated hour of driving."""

import os
import subprocess
import time

import numpy as np

import common
from bodqn_nav.navigator import Navigator
from bodqn_nav.robot import BURGER
from bodqn_tuner.cli.display import print_table
from bodqn_tuner.evaluation.lidars import LIDARS
from bodqn_tuner.sim.builtin import BuiltinSimulator
from bodqn_tuner.sim.interface import DRIVE, order_start
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import map_place

HOUR = 3600


def resident_megabytes():
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) / 1024


def an_hour(name, lidar):
    """Drive one navigator from goal to goal, all over a map, with exact odometry so that the goals stay put."""
    place, rng = map_place(common.floor_plan(name)), np.random.default_rng(0)
    start = draw_course(place, BURGER, Split.TEST, 0, 0).starts[0]
    goals = [draw_course(place, BURGER, Split.TEST, 0, index).goal for index in range(30)]
    simulator = BuiltinSimulator([place.world], BURGER, 1, lidar.angles(rng), lidar.limits[1])
    navigator, body = Navigator.load(BURGER.name), simulator.bodies[0]
    order_start(body, 0, start, place.world.range_noise)
    body["period"] = 1 / lidar.rate
    seconds, memory, driven_to = np.ones(int(HOUR * lidar.rate)), [], 0
    for step in range(len(seconds)):
        simulator.step()
        assert body["clearance"] > 0
        if navigator.goal is None:
            navigator.set_goal(*goals[(driven_to := driven_to + 1) % len(goals)])
        scan, pose, now = lidar.report(simulator.ranges[0], rng), (body["x"], body["y"], body["yaw"]), body["time"]
        started = time.perf_counter()
        command = navigator.step(scan, pose, now)
        seconds[step] = time.perf_counter() - started
        body["order"], body["command_v"], body["command_w"] = DRIVE, command.linear, command.angular
        if step in (len(seconds) // 6, len(seconds) - 1):
            memory.append(resident_megabytes())
    times = [f"{1e3 * value:.2f}" for value in np.percentile(seconds, [50, 99, 100])]
    return [*times, f"{body['driven']:.0f}", *(f"{value:.1f}" for value in memory)]


def main():
    common.use_one_core()
    runs = [("tb3_world", "lds-01"), ("nav2_warehouse", "lds-01"), ("nav2_warehouse", "rplidar")]
    rows = [[f"{name}, {lidar}", *an_hour(name, LIDARS[lidar])] for name, lidar in runs]
    print_table(["", "median, ms", "99%, ms", "worst, ms", "driven, m", "MiB at 10 min", "MiB at 60 min"], rows)


if __name__ == "__main__":
    main()
