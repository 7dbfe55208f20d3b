import subprocess
import sys

import pytest

from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.config_files import load
from support import ROOT

CLEAN = "learner:\n  learning_rate: 0.0003\nbudget:\n  steps: 1000000\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("trails: 5", "unknown key 'trails'; did you mean 'trials'?"),
        ("learner: {learning_rte: 0.1}", "learner: unknown key 'learning_rte'"),
        ("trials: many", "trials: should be a valid integer"),
        ("trials: 2.5", "trials: should be a valid integer"),
        ("trials: true", "trials: should not be true or false"),
        ("minutes: .nan", "minutes: should be a finite number"),
        ("space: {discount: [0.99, 0.9]}", "space.discount: the range is empty"),
        ("space: {discount: [0.9, 1.5]}", "space.discount: should be less than or equal to 1"),
        ("space: {learning_rate: [0, 0.1]}", "space.learning_rate: a log scale"),
        ("space: {width: [0.3, 64]}", "space.width: 0.3 should be a whole number"),
        (
            "environment: {robot: {name: a, radius: 0.2, speed: 1, turn_rate: 1, turn_speed: 0, lidar_x: 1e308}}",
            "lidar_x: should be less than or equal to 0.6",
        ),
        ("space: {gamma: [0.9, 0.99]}", "unknown key 'gamma'"),
        ("space: {width: [8, 64]}\nlearner: {width: 32}", "width is both fixed"),
        ("environment: {tasks: [maze]}", "unknown task 'maze'"),
        ("environment: {robot: burger}", "unknown robot 'burger'"),
        ("environment: {map: missing.yaml}", "missing.yaml: No such file"),
        ("trials: 5\ntrials: 6", "duplicate key"),
        ("learner:\n\twidth: 5", "line 2"),
        ("- trials", "key: value"),
        ("seed: !!python/object/apply:os.getpid []", "only plain values"),
    ],
)
def test_a_bad_setting_gets_one_line_before_any_work(tmp_path, refusal, text, cause):
    (tmp_path / "study.yaml").write_text(text)
    assert cause in refusal("tune", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.0003", "3e-4").replace("1000000", "1e6"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN + "environment:\n  # robots: 3\n",
        '{"learner":{"learning_rate":0.0003},"budget":{"steps":1000000}}',
        "learner: {<<: {learning_rate: 0.0003}}\nbudget: {steps: 1000000}",
    ],
)
def test_another_way_to_write_the_settings_gives_the_same(tmp_path, text):
    (tmp_path / "clean.yaml").write_text(CLEAN)
    (tmp_path / "other.yaml").write_text(text)
    assert load(TrainConfig, tmp_path / "other.yaml", {}) == load(TrainConfig, tmp_path / "clean.yaml", {})


def test_the_example_study_loads_with_its_robot_and_world():
    config = load(TuneConfig, ROOT / "examples/study.yaml", {"seed": 3})
    config.environment.check()
    assert (config.environment.robot.name, config.seed) == ("my_robot", 3)
    assert config.stages_end < TuneConfig().stages_end  # for the test in its world
    assert (config.space["width"].integer, config.space["width"].log) == (True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tune", "--out"),
        ("tune --out x --trials 0", "--trials"),
        ("train --out x --steps 100.000", "as 100 or as 100000"),
        ("evaluate missing.onnx", "missing.onnx: No such file"),
        ("evaluate turtlebot3_burger --task maze", "unknown task"),
        ("evaluate turtlebot3_burger --noise nan", "--noise"),
        ("evaluate turtlebot3_burger --picture x.doc", "should end in .png"),
        ("report missing", "holds no study.db"),
        ("replay missing.bag", "missing.bag: No such file"),
    ],
)
def test_a_bad_argument_gets_one_line(refusal, arguments, cause):
    assert cause in refusal(*arguments.split())


def test_help_waits_for_no_large_library():
    command = [sys.executable, "-X", "importtime", "-m", "bodqn_tuner", "tune", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert ("argparse" in imported, "numpy" in imported) == (True, False)
