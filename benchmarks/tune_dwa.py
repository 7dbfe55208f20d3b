"""Tune the dynamic-window baseline with the search that tunes the DQN, on validation worlds, for SPL and time."""

import numpy as np

import common  # noqa: F401
from bodqn_nav.navigator import Navigator
from bodqn_nav.robot import BURGER
from bodqn_tuner.evaluation.baselines import Weights, dynamic_window_pilot
from bodqn_tuner.evaluation.episode import drive_episode
from bodqn_tuner.evaluation.lidars import LIDARS
from bodqn_tuner.evaluation.metrics import summarise
from bodqn_tuner.search.finalists import finalists
from bodqn_tuner.search.gp_ucb import GpUcb
from bodqn_tuner.search.methods import Observation
from bodqn_tuner.search.space import Range, Space
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import Place
from bodqn_tuner.worlds.tasks import TASKS

TRIALS = 30
WEIGHT = Range(low=0.005, high=2, log=True)
SPACE = Space({"heading": WEIGHT, "clearance": WEIGHT, "speed": WEIGHT, "horizon": Range(low=0.2, high=2.5, log=True)})


def main():
    courses = [draw_course(Place(task), BURGER, Split.VALIDATION, 0, index) for task in TASKS for index in range(15)]
    method, history = GpUcb(SPACE, seed=0, initial_trials=8, patience=TRIALS), []
    for trial in range(TRIALS):
        point = method.propose(history, [], trial / TRIALS).point
        pilot, rng = dynamic_window_pilot(BURGER, Weights(**point)), np.random.default_rng(0)
        scores = summarise([drive_episode(Navigator(BURGER, pilot), c, LIDARS["gazebo"], rng) for c in courses])
        history.append(Observation(trial, point, scores["spl"] - 0.01 * (scores["completion_time"] or 100)))
        print(f"{history[-1].value:.3f}", {name: round(value, 2) for name, value in point.items()}, flush=True)
    print("best:", finalists(history, SPACE, 1)[0].point)


if __name__ == "__main__":
    main()
