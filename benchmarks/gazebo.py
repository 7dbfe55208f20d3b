"""Gazebo's control steps per second, its memory over 1,000 resets, and the shipped policy in both simulators."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from bodqn_nav.policy import Policy
from bodqn_tuner.evaluation.evaluate import BARE, Conditions, drive, evaluators, scores_of
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.gazebo.simulator import GazeboSimulator
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.study.workers import usable_cores
from bodqn_tuner.worlds.places import Place
from bodqn_tuner.worlds.tasks import TASKS

POLICY = Policy.load("turtlebot3_burger")
STEPS = 3000


def speed():
    """The training environment under the shipped policy, with its resets and its loading of worlds."""
    seconds = {}
    for task in TASKS:
        env = NavigationVectorEnv(EnvironmentSettings(simulator="gazebo", tasks=task, worlds=100))
        env.reset(seed=0)
        env.step(np.zeros(1, int))
        began = time.perf_counter()
        for _ in range(STEPS):
            env.step(POLICY.q_values(env.states[0]).argmax(keepdims=True))
        seconds[task] = time.perf_counter() - began
        print(f"{task}: {STEPS / seconds[task]:.0f} steps/s", flush=True)
    print(f"all: {len(TASKS) * STEPS / sum(seconds.values()):.0f} steps/s")


def resets():
    def mebibytes(pid):
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) >> 10

    env = NavigationVectorEnv(EnvironmentSettings(simulator="gazebo"))
    env.reset(seed=0)
    for count in range(1, 1001):
        env.reset()
        for _ in range(3):
            env.step(np.zeros(1, int))
        if count % 100 == 0:
            gazebo = GazeboSimulator._gazebo
            print(
                f"{count} resets: Gazebo {mebibytes(gazebo.process.pid)} MiB, bodqn {mebibytes('self')} MiB", flush=True
            )


def transfer():
    places = [Place(task) for task in TASKS]
    with evaluators(usable_cores(), 200, "gazebo") as workers:
        for mode, conditions in (("guided", Conditions()), ("bare", BARE)):
            for simulator in ("builtin", "gazebo"):
                began = time.perf_counter()
                scores = scores_of(drive(POLICY.file, places, 50, replace(conditions, simulator=simulator), workers))
                collisions = {task: round(50 * part["collision_rate"]) for task, part in scores["tasks"].items()}
                print(
                    f"{mode}, {simulator}: success {scores['success_rate']:.1%}, SPL {scores['spl']:.3f}, "
                    f"collisions {collisions}, in {time.perf_counter() - began:.0f} s",
                    flush=True,
                )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("speed", "resets", "transfer"):
        {"speed": speed, "resets": resets, "transfer": transfer}[part]()
