"""Each interface on one core, on a usual input and on one ten times its size: `interfaces.py [SECTION ...]`.

Times are of the processor, start-up included, so another load on the machine barely changes them.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

import common
import inputs
from bodqn_tuner.cli.display import print_table

NAME, POLICY = "bodqn_tuner:bodqn/Navigation-v0", "turtlebot3_burger"
ROOMS = {"400 m2": 4, "4,200 m2": 13}
TINY_STUDY = """
environment: {validation_episodes: 4}
trial: {steps: 5000}
final: {steps: 5000}
patience: 100
test_episodes: 1
"""


def command(label, *arguments, **variables):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    line = [sys.executable, "-m", "bodqn_tuner", *map(str, arguments)]
    subprocess.run(line, env=os.environ | variables, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return [label, f"{after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime:.2f} s"]


def start(folder):
    yield command("--help", "--help")
    for cache in ("cold", "warm"):
        variables = {"NUMBA_CACHE_DIR": str(folder / "cache")}
        yield command(f"evaluate, 4 episodes, {cache}", "evaluate", POLICY, "--episodes", 1, **variables)
        yield command(f"train, 1 step, {cache}", *_training(folder, cache, 1), **variables)


def _training(folder, name, steps):
    (config := folder / "training.yaml").write_text("test_episodes: 1")
    return "train", config, "--out", folder / name, "--steps", steps


def evaluate(folder):
    for episodes in (10, 100):
        yield command(f"evaluate, {4 * episodes} episodes", "evaluate", POLICY, "--episodes", episodes)
    for area, rooms in ROOMS.items():
        yield command(
            f"evaluate, 40 in {area}", "evaluate", POLICY, "--episodes", 40, "--map", inputs.office(folder, rooms)
        )


def train(folder):
    for area, rooms in ROOMS.items():
        arguments = _training(folder, area, 600_000)
        yield command(f"train, 600,000 steps, {area}", *arguments, "--map", inputs.office(folder, rooms))


def tune(folder):
    """The trainings and the test are tiny, so that what is left is the study's own time."""
    (study := folder / "study.yaml").write_text(TINY_STUDY)
    for trials in (10, 100):
        yield command(f"tune, {trials} trials", "tune", study, "--out", folder / f"tune-{trials}", "--trials", trials)
        options = ("--out", folder / f"compare-{trials}", "--trials", trials, "--methods", "bo,tpe", "--repeats", 1)
        yield command(f"compare, 2 x {trials} trials", "compare", study, *options)


def report(folder):
    for trials in (50, 500):
        yield command(f"report, {trials} trials", "report", inputs.study(folder, trials))


def replay(folder):
    for minutes in (2, 20):
        yield command(f"replay, {minutes} minutes", "replay", inputs.bag(folder, inputs.office(folder, 4), minutes))


def navigator(folder):
    for (area, rooms), rays in zip([*ROOMS.items(), *ROOMS.items()], (360, 360, 3600, 3600), strict=True):
        seconds = [step[-1] for step in inputs.drive(inputs.office(folder, rooms), rays, 300)]
        median, tail = 1e3 * np.percentile(seconds, [50, 99])
        yield [f"Navigator.step, {rays} rays, {area}", f"{median:.2f} ms; 99%: {tail:.1f} ms"]


def environments(folder):
    def timed(label, make, robots):
        began = time.process_time()
        (env := make()).reset(seed=0)
        made, actions = time.process_time(), [env.action_space.sample() for _ in range(500)]
        env.step(actions[0])  # which may compile
        stepping = time.process_time()
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if robots == 1 and (terminated or truncated):
                env.reset()
        rate = robots * len(actions) / (time.process_time() - stepping)
        return [label, f"{made - began:.1f} s to make; {rate:,.0f} steps/s"]

    yield timed("gymnasium.make", lambda: gymnasium.make(NAME), 1)
    for robots in (128, 1280):
        yield timed(f"make_vec, {robots} robots", lambda: gymnasium.make_vec(NAME, robots), robots)  # noqa: B023
    for area, rooms in ROOMS.items():
        path = inputs.office(folder, rooms)
        yield timed(f"make_vec, 128 in {area}", lambda: gymnasium.make_vec(NAME, 128, map=path), 128)  # noqa: B023


SECTIONS = {each.__name__: each for each in (start, evaluate, train, tune, report, replay, navigator, environments)}

if __name__ == "__main__":
    common.use_one_core()
    with tempfile.TemporaryDirectory() as home:
        for name in sys.argv[1:] or SECTIONS:
            print_table([name, ""], list(SECTIONS[name](Path(home))))
