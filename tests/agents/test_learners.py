import json
from dataclasses import replace

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from bodqn_nav.errors import InputError
from bodqn_nav.navigator import Navigator
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.agents import checkpoint
from bodqn_tuner.agents.learner import Experience, as_image, flattened
from bodqn_tuner.agents.sb3_env import Sb3Env
from bodqn_tuner.agents.settings import CnnDqnSettings
from bodqn_tuner.agents.training import Training, run_trial
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.evaluation.evaluate import BARE, drive, scores_of
from bodqn_tuner.study.trial import Budget


class Signal(gymnasium.Env):
    """Pays 1 for the action that the observation shows, in each of four steps. The actions are -1 and 0."""

    def __init__(self, kind):
        self.action_space = Discrete(2, start=-1)
        self.observation_space, self.show = {
            "vector": (Box(0, 1, (1,), np.float64), lambda side: np.array([side], float)),
            "discrete": (Discrete(2, start=5), lambda side: 5 + side),
            "dict": (Dict(a=Discrete(2), b=Box(0, 1, (2, 2))), lambda side: {"a": side, "b": np.eye(2, dtype="f4")}),
            "image": (Box(0, 255, (36, 40, 3), np.uint8), lambda side: np.full((36, 40, 3), 50 + 200 * side, "u1")),
        }[kind]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        return self.show(self.side), {}

    def step(self, action):
        reward, self.side = float(action + 1 == self.side), int(self.np_random.integers(2))
        return self.show(self.side), reward, False, False, {}


gymnasium.register("Signal-v0", Signal, max_episode_steps=4)

DQN = {"name": "dqn", "width": 16, "depth": 1, "n_step": 1, "discount": 0.1, "learning_rate": 0.02, "batch_size": 32}
PPO = {"name": "ppo", "rollout": 128, "epochs": 4, "learning_rate": 0.01, "discount": 0.1}
CNN = {"name": "cnn-dqn", "warm_up": 50, "discount": 0.1, "batch_size": 8, "test_exploration": 0, "learning_rate": 1e-3}
PAIRS = [
    ("vector", DQN, 2400),
    ("dict", DQN, 2400),
    ("discrete", {"name": "q-learning", "discount": 0.1, "exploration": 0.5}, 400),
    ("dict", PPO, 1024),
    ("image", CNN, 512),
]
MOVED_ON = ("stored", "observations", "replay")
"""By the start of new episodes."""


def trial_of(kind, learner, steps):
    config = TrainConfig(environment={"id": "Signal-v0", "arguments": {"kind": kind}, "copies": 4}, learner=learner)
    return config.make_trial({}, 0, Budget(steps=steps))


@pytest.mark.parametrize(("kind", "learner", "steps"), PAIRS)
def test_each_learner_learns_across_a_pause_and_its_export_acts_as_it_does(kind, learner, steps):
    trial = trial_of(kind, learner, steps)
    first = run_trial(replace(trial, until=0.5))
    training = Training(replace(trial, keep=True, test=10, checkpoint=first.checkpoint), lambda _: None)
    assert training.learner.env.steps == first.steps
    with checkpoint.reading(first.checkpoint) as groups:
        stored = {name: array for name, array in groups["learner"].items() if name not in MOVED_ON}
    np.testing.assert_equal({name: training.learner.save()[name] for name in stored}, stored)
    assert training.task.validate(training.learner.act, 0.5)[0]["validation"] == first.scores["validation"]
    result = training.run()
    assert (result.scores["validation"], result.scores["test"], result.steps) == (4, 4, steps)

    env, session = training.learner.env, onnxruntime.InferenceSession(result.policy)
    seen = env.observations
    rows = as_image(seen).astype("f4") if kind == "image" else seen - 5 if kind == "discrete" else flattened(env, seen)
    outputs = [session.run(None, {"observation": row[None]})[0][0] for row in rows]
    assert np.argmax(outputs, 1).tolist() == [copy.unwrapped.side for copy in env.unwrapped.envs]
    (metadata,) = onnx.load_from_string(result.policy).metadata_props
    assert json.loads(metadata.value)["training"]["learner"]["name"] == learner["name"]
    with pytest.raises(InputError, match="not for the robot"):
        PolicyFile(result.policy, "policy.onnx")


@pytest.mark.parametrize(("kind", "learner", "steps"), [PAIRS[0], PAIRS[3], PAIRS[4]])
def test_a_learner_that_diverges_fails_its_trial(kind, learner, steps):
    assert "diverged" in run_trial(trial_of(kind, learner | {"learning_rate": 1e30}, steps)).failure


def test_the_dqn_stores_no_step_from_before_a_pause_to_after_it():
    trial = TrainConfig(environment={"id": "CartPole-v1"}).make_trial({}, 0, Budget(steps=10))
    paused = run_trial(replace(trial, until=0.5))
    learner = Training(replace(trial, checkpoint=paused.checkpoint), lambda _: None).learner
    learner.step(0.5)
    assert learner.save()["replay"][0, :, -1].tolist() == [1, 1, 1, 1, 1, 0, 1, 0]


def test_stable_baselines_sees_a_timeout_as_such_and_no_step_between_episodes():
    env = Experience(gymnasium.make_vec("CartPole-v1", 2, "sync", max_episode_steps=3), seed=0)
    theirs = Sb3Env(env)
    steps = [theirs.step(np.ones(2, int)) for _ in range(6)]
    assert [bool(done[0]) for _, _, done, _ in steps] == [False, False, True] * 2
    observations, _, _, infos = steps[2]
    assert infos[0]["TimeLimit.truncated"]
    assert abs(observations[0, 1]) <= 0.05 < infos[0]["terminal_observation"][1]
    assert env.episodes == [(6, 3, 3), (6, 3, 3), (12, 3, 3), (12, 3, 3)]


def test_an_episodes_length_leaves_out_the_step_that_restarts_it():
    env = Experience(gymnasium.make_vec("CartPole-v1", 1, "sync", max_episode_steps=3), seed=0)
    for _ in range(7):
        env.step(np.ones(1, int))
    assert env.episodes == [(3, 3, 3), (7, 3, 3)]
    for steps in (2, 3):
        env.reset()
        for _ in range(steps):
            env.step(np.ones(1, int))
    assert env.episodes[2:] == [(12, 3, 3)]


def test_ppo_takes_continuous_actions():
    config = TrainConfig(environment={"id": "Pendulum-v1", "validation_episodes": 2}, learner=PPO)
    assert -2000 < run_trial(config.make_trial({}, 0, Budget(steps=128))).scores["validation"] < 0


def test_epsilon_holds_until_its_decay_starts():
    settings = CnnDqnSettings(exploration=0.5, final_exploration=0.1, decay_start=100, decay_steps=200)
    assert [settings.epsilon(steps) for steps in (0, 100, 200, 300, 900)] == pytest.approx([0.5, 0.5, 0.3, 0.1, 0.1])


def test_ppo_learns_to_navigate_and_the_robot_runs_its_policy(tmp_path):
    config = TrainConfig(environment={"worlds": 100, "tasks": "dynamic_agents"}, learner="ppo")
    result = run_trial(replace(config.make_trial({}, 0, Budget(steps=120_000)), keep=True))
    (tmp_path / "policy.onnx").write_bytes(result.policy)
    Navigator.load(tmp_path / "policy.onnx")
    driven = drive(PolicyFile(result.policy, "trained"), config.environment.places(), 30, BARE)
    assert scores_of(driven)["success_rate"] > 0.5
    with pytest.raises(InputError, match="trained by ppo"):
        TrainConfig().starting_from(PolicyFile(result.policy, "trained"))
