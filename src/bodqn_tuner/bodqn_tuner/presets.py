"""Spaces and settings that come from the papers, and the defaults that differ between tasks."""

from typing import Any

from bodqn_tuner.agents.settings import PLAIN_DQN

SCRATCH, BUILTIN = "scratch", "builtin"
"""What `start` may be besides a policy: random weights, or the winner of a study in the built-in simulator."""

TABLE_3: dict[str, dict[str, Any]] = {
    "learning_rate": {"low": 1e-5, "high": 1e-2, "log": True},
    "discount": {"low": 0.9, "high": 0.99},
    "exploration": {"low": 0.1, "high": 1.0},
    "replay_size": {"low": 10_000, "high": 1_000_000, "log": True},
    "batch_size": {"low": 32, "high": 256, "log": True},
    "target_period": {"low": 100, "high": 10_000, "log": True},
    "depth": {"low": 1, "high": 3},
    "width": {"low": 64, "high": 512, "log": True},
}
"""The paper's seven hyperparameters; its seventh, the architecture, is depth and width."""

FINE_TUNING_SPACE: dict[str, dict[str, Any]] = {
    "learning_rate": {"low": 1e-6, "high": 3e-4, "log": True},
    "exploration": {"low": 0.0, "high": 0.3},
    "batch_size": TABLE_3["batch_size"],
    "target_period": TABLE_3["target_period"],
}

SPACES: dict[str, dict[str, dict[str, Any]]] = {
    "dqn": TABLE_3,
    "ppo": {
        "learning_rate": TABLE_3["learning_rate"],
        "discount": {"low": 0.9, "high": 0.999},
        "gae_lambda": {"low": 0.8, "high": 1.0},
    },
    "cnn-dqn": {
        "batch_size": {"low": 16, "high": 128},
        "learning_rate": {"low": 1e-5, "high": 1e-3},
        "discount": {"low": 0.9, "high": 0.999},
        "exploration": {"low": 0.1, "high": 1.0},
    },
    "q-learning": {
        "learning_rate": {"low": 0.01, "high": 1.0},
        "discount": {"low": 0.8, "high": 0.999},
        "exploration": {"low": 0.01, "high": 0.5},
    },
}
"""What a study of each learner searches, unless it says otherwise."""

GYM_STUDY = {"trial": {"steps": 100_000}, "test_episodes": 100}
GYM_TRAINING = {"budget": {"steps": 500_000}, "test_episodes": 100}

NAVIGATION_PPO = {
    "learning_rate": 2e-3,
    "discount": 0.97,
    "rollout": 4096,
    "batch_size": 1024,
    "epochs": 4,
    "anneal": True,
}
"""Stable-Baselines3's own defaults suit one slow environment, and not 128 fast ones."""
OTHER_LEARNERS_STUDY = {"trial": {"steps": 400_000}}
OWN_PLACE_STUDY = {"stages_end": (0.37, 0.48, 0.76)}
"""Its test has long episodes on the place too, for two policies."""

UNTUNED = {"learning_rate": 1e-3, "discount": 0.99, "exploration": 0.1, **PLAIN_DQN}
"""The paper's baseline."""

TABLE_3_OPTIMUM = dict(zip(TABLE_3, (3e-4, 0.95, 0.25, 500_000, 128, 1000, 2, 256), strict=True))

BASELINES: dict[str, dict[str, Any]] = {"untuned": UNTUNED, "paper-optimum": TABLE_3_OPTIMUM}

PAPERS_REWARD = {"time": 0.0, "idle": 0.0, "near_miss": 0.0, "jerk": 0.0005}
"""Progress, collisions and smoothness. With a charge for each step, an early crash would have the best total."""

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "environment": {"robots": 1, "turn_on_spot": True, "randomise": False, "reward": PAPERS_REWARD},
        "learner": PLAIN_DQN,
        "method": "bo",
        "start": SCRATCH,
        "try_defaults": False,
        "objective": "training_reward",
        "trial": {"episodes": 200},
        "final": {"episodes": 200},
        "trials": 50,
        "minutes": 240,
    }
}


def gazebo_training(start: object) -> dict[str, Any]:
    return {"test_episodes": 25, "budget": {"steps": 60_000 if start in (None, SCRATCH) else 12_000}}


def gazebo_study(start: object) -> dict[str, Any]:
    return {
        "start": BUILTIN,
        "method": "bo",  # a part of so short a trial would not get past the learner's warm-up
        "minutes": 240 if start == SCRATCH else 27,
        "stages_end": (0.42, 0.52, 0.66),  # validating and testing take much of the time
        "trial": {"steps": 20_000 if start == SCRATCH else 4000},
        "initial_trials": 5,
        "finalists": 2,
        "confirmations": 1,
        "baseline": False,
        "test_episodes": 25,
    }
