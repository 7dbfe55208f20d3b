import json

import numpy as np
import pytest

from bodqn_nav.errors import InputError
from bodqn_nav.policy import Policy
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.evaluation.comparison import compare_on_test_worlds, is_the_start
from bodqn_tuner.schema import validate
from bodqn_tuner.train import train
from bodqn_tuner.tune import tune
from support import random_states

SMALL = {"worlds": 100, "robots": 32}


def trained(folder, steps, **settings):
    train(validate(TrainConfig, {"environment": SMALL, "budget": {"steps": steps}} | settings, ""), folder)
    return Policy.load(folder / "policy.onnx")


def test_a_starting_policy_that_training_spoils_is_kept_with_its_robot(tmp_path):
    policy = trained(tmp_path, 3000, start="turtlebot3_waffle_pi", learner={"learning_rate": 0.5})
    start = Policy.load("turtlebot3_waffle_pi")
    assert is_the_start(policy.file)
    assert policy.file.robot == start.file.robot
    for state in random_states(20):
        np.testing.assert_array_equal(policy.q_values(state), start.q_values(state))


def test_a_weak_starting_policy_is_improved_and_both_drive_the_same_test_episodes(tmp_path):
    weak = trained(tmp_path / "weak", 100, learner={"width": 48, "depth": 2}).file
    policy = trained(tmp_path / "better", 150_000, start=weak.name, learner={"learning_rate": 2e-3}).file
    assert (policy.training["start"], policy.training["learner"]["width"]) == (weak.checksum, 48)
    assert policy.training["scores"]["gain"] > 0.2
    environment = validate(TrainConfig, {"environment": {"tasks": "simple_maze"}}, "").environment
    scores = compare_on_test_worlds(policy, environment, 5, 1, lambda _: None, start=weak)
    after, before = scores["bare"], scores["bare, before"]
    assert after["gained"] - after["lost"] == round(5 * (after["success_rate"] - before["success_rate"])) > 0


def test_a_study_fine_tunes_and_its_best_yaml_names_the_start(tmp_path):
    settings = {"environment": SMALL | {"worlds": 8}, "start": "turtlebot3_burger", "trials": 2, "method": "random"}
    settings |= {"trial": {"steps": 1500}, "final": {"steps": 1500}, "baseline": False, "test_episodes": 1}
    scores = tune(validate(TuneConfig, settings, ""), tmp_path, workers=1)
    assert scores == json.loads((tmp_path / "scores.json").read_text())
    assert scores["bare"]["success_rate"] == 1
    best = load(TrainConfig, tmp_path / "best.yaml", {})
    assert best.read_start().checksum == PolicyFile.read("turtlebot3_burger").checksum


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (TrainConfig, {"start": "turtlebot3_burger", "learner": {"width": 7}}, "learner.width is 7, but that of"),
        (TrainConfig, {"start": "absent.onnx"}, "absent.onnx: No such file"),
        (TrainConfig, {"start": "builtin"}, "only 'bodqn tune'"),
        (TuneConfig, {"start": "builtin"}, "for a study in Gazebo"),
        (TuneConfig, {"environment": {"simulator": "gazebo"}, "space": {"width": [8, 16]}}, "fixed by the starting"),
    ],
)
def test_a_start_that_cannot_be_used_is_refused(model, settings, cause):
    def resolve():
        config = validate(model, settings, "")
        config.starting_from(config.read_start())

    with pytest.raises(InputError, match=cause):
        resolve()


def test_a_gazebo_study_searches_the_architecture_only_from_scratch():
    gazebo = {"environment": {"simulator": "gazebo"}}
    default, paper = load(TuneConfig, None, gazebo), load(TuneConfig, None, gazebo, "paper")
    assert (default.start, "width" in default.space, default.trial.steps) == ("builtin", False, 4000)
    assert (paper.start, "width" in paper.space, paper.trial.episodes) == ("scratch", True, 200)
