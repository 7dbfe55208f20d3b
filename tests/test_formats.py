"""What each format version's release stored must open, whole, in every later one. Never remake these files."""

import json
import shutil

import numpy as np
import optuna
import pytest

from bodqn_nav.navigator import Navigator
from bodqn_nav.policy import file
from bodqn_tuner.agents import checkpoint
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.study import store
from bodqn_tuner.train import train
from support import ROOT

STORED = ROOT / "tests" / "formats"


@pytest.fixture(params=sorted(path.name for path in STORED.iterdir()))
def stored(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / "stored")


def test_the_newest_version_has_its_files():
    assert (STORED / str(max(module.FORMAT_VERSION for module in (file, store, checkpoint)))).is_dir()


def test_a_stored_policy_loads_with_its_robot(stored):
    navigator = Navigator.load(stored / "study/policy.onnx")  # which reproduces its reference Q-values
    assert (navigator.robot.name, navigator.robot.radius) == ("turtlebot3_burger", 0.124)


def test_a_stored_study_is_reported_and_resumed_with_every_run(stored, run):
    folder = stored / "study"
    runs = optuna.load_study(study_name="search runs", storage=f"sqlite:///{folder}/study.db").trials
    policy, scores = (file.PolicyFile.read(folder / "policy.onnx"), (folder / "scores.json").read_bytes())
    (folder / "policy.onnx").unlink()  # so that its winner trains again
    run("tune", stored / "study.yaml", "--out", folder, "--workers", 1)

    records = store.Store(folder).records["search"]
    assert len(records) == len(runs) == 9
    assert all(trial.user_attrs["run"].items() <= vars(own).items() for trial, own in zip(runs, records, strict=True))
    assert (
        file.PolicyFile.read(folder / "policy.onnx").training["learner"].items() >= policy.training["learner"].items()
    )
    assert json.loads(scores) == json.loads((folder / "scores.json").read_bytes())
    assert "Best settings" in (folder / "report.html").read_text()
    assert load(TrainConfig, folder / "best.yaml", {}).seed == policy.training["seed"]


def test_a_stored_checkpoint_trains_on(stored):
    before = (stored / "training/checkpoint.npz").read_bytes()
    _, result = train(load(TrainConfig, stored / "training.yaml", {}), stored / "training")
    old, new = (checkpoint.read_header(content) for content in (before, result.checkpoint))
    assert (old["steps"], new["steps"]) == (1504, 3000)
    assert new["validations"][: len(old["validations"])] == old["validations"]
    with checkpoint.reading(before) as first, checkpoint.reading(result.checkpoint) as last:
        episodes = first["trial"]["episodes"]
        np.testing.assert_array_equal(last["trial"]["episodes"][: len(episodes)], episodes)
        assert last["learner"]["updates"] - first["learner"]["updates"] == (3000 - 1504) / 8
