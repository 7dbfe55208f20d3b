import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.study.store import Store
from bodqn_tuner.study.workers import Event
from bodqn_tuner.tune import tune
from support import ROOT

EXAMPLES = ROOT / "examples"


class InProcess:
    """A dispatcher that spares each test the start of a worker."""

    size = 1

    def submit(self, key, trial):
        self.event = Event(key, "done", run_trial(trial))

    def poll(self, timeout):
        return [self.event]


def tiny(name, steps, **changes):
    budget = {"steps": steps, "episodes": None}
    options = {"trials": 2, "seeds": 1, "trial": budget, "final": budget, "finalists": 1, "test_episodes": 2}
    environment = {"validation_episodes": 2} | changes.pop("environment", {})
    return load(TuneConfig, EXAMPLES / name, options | {"environment": environment} | changes)


SHORT = {"environment": {"max_episode_steps": 40}, "learner": {"rollout": 64, "epochs": 1}}


@pytest.mark.parametrize(
    ("name", "steps", "changes"),
    [
        ("cartpole.yaml", 128, SHORT | {"method": "multi-fidelity"}),
        ("cartpole_threshold.yaml", 128, SHORT | {"threshold": 5}),
        ("lunar_lander.yaml", 128, SHORT | {"method": "tpe"}),
        ("breakout.yaml", 64, {"environment": {"max_episode_steps": 80, "copies": 1}, "learner": {"warm_up": 32}}),
        ("crawler/study.yaml", 300, {"environment": {"max_episode_steps": 100}}),
        ("own_learner.yaml", 500, {"environment": {"max_episode_steps": 40}}),
    ],
)
def test_an_example_runs_to_its_policy_and_report(tmp_path, name, steps, changes):
    scores = tune(tiny(name, steps, **changes), tmp_path, 1, trainers=InProcess())
    assert {label: run["episodes"] for label, run in scores.items()} == {"tuned": 2, "untuned": 2}
    assert all(record.value is not None for record in Store(tmp_path).records["search"])
    assert f"mean return is <b>{scores['tuned']['mean_return']:.4g}</b>" in (tmp_path / "report.html").read_text()
    assert str(ROOT).encode() not in (tmp_path / "policy.onnx").read_bytes()


def test_the_navigation_example_tests_ppo_as_the_robot_would_run_it(tmp_path):
    config = tiny("navigation_ppo.yaml", 4096, environment={"worlds": 2, "tasks": "simple_maze"}, test_episodes=1)
    assert list(tune(config, tmp_path, 1, trainers=InProcess())) == ["guided", "bare", "untuned PPO, bare"]


def test_the_grid_world_is_swept_shown_retrained_and_watched_for_changes(tmp_path, run, refusal):
    folder, out = shutil.copytree(EXAMPLES / "grid_world", tmp_path / "grid wörld"), tmp_path / "out"
    text = (folder / "study.yaml").read_text().replace("10_000", "100").replace("seeds: 5", "seeds: 2")
    (folder / "study.yaml").write_text(text)
    command = ("tune", folder / "study.yaml", "--out", out, "--workers", 1)
    assert "mean return" in run(*command)
    search = Store(out).records["search"]
    assert len(search) == 2 * (1 + 2 + 3 + 5 + 2 + 2)
    assert list(search[0].point.values()) == [32, 0.99, 1024, 2, 0]
    assert {record.point["discount"] for record in search} == {0.1, 0.25, 0.5, 0.99}
    assert (out / "figures" / "sweeps.svg").exists()

    shown = subprocess.run([sys.executable, folder / "show.py", out], capture_output=True, text=True, check=True).stdout
    assert "".join("a" if tile in "↑→↓←" else tile for tile in shown.splitlines()[1]) == ".W.W.W   a a a "
    run("train", out / "best.yaml", "--out", tmp_path / "again")
    assert (tmp_path / "again" / "policy.onnx").exists()

    (folder / "maze.txt").write_text("LCCG")
    assert "environment.files.map = contents" in refusal(*command)


def test_a_comparison_has_returns_and_the_untuned_learner(tmp_path, run):
    command = ("compare", EXAMPLES / "crawler/study.yaml", "--out", tmp_path, "--methods", "random", "--trials", 2)
    summary = json.loads(run(*command, "--repeats", 1, "--workers", 1, "--json"))
    result = summary["methods"]["random"]
    assert (list(summary["baselines"]), result["success_rate"]) == (["untuned"], None)
    assert result["score"] == pytest.approx(50, abs=0.5)
    assert result["objective"] == pytest.approx(50 / result["steps"], rel=0.1)


OWN = """
import numpy as np
from bodqn_tuner.agents.learner import Learner

class Pusher(Learner):
    class Settings(Learner.Settings):
        right: bool = False

    def step(self, progress):
        self.env.step(self.act(self.env.observations))

    def act(self, observations):
        return np.where(self.settings.right, observations[:, 2] + observations[:, 3] > 0, 0)
"""


def test_a_learner_with_only_step_and_act_is_tuned(tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "study.yaml").write_text(
        "environment: {id: CartPole-v1, validation_episodes: 2}\nlearner: own.py:Pusher\nspace: {right: [false, true]}"
    )
    options = {"method": "multi-fidelity", "trials": 4, "trial": {"steps": 90}, "test_episodes": 2}
    config = load(TuneConfig, tmp_path / "study.yaml", options)
    scores = tune(config, tmp_path / "out", 1, trainers=InProcess())
    assert scores["tuned"]["mean_return"] > 200 > 20 > scores["untuned"]["mean_return"]
    assert tune(config, tmp_path / "out", 1, trainers=(again := InProcess())) == scores
    assert not hasattr(again, "event")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("environment: {id: Cartpole-v1}", "unknown environment 'Cartpole-v1'; did you mean 'CartPole-v1'?"),
        ("environment: {id: 'nowhere:Thing-v0'}", "No module named 'nowhere'"),
        ("environment: {id: 'absent.py:Env'}", "absent.py: no such file"),
        ("environment: {arguments: {a: 1}}", "environment.id: Field required"),
        ("environment: {id: CartPole-v1, arguments: {wind: 1}}", "unexpected keyword argument 'wind'"),
        ("environment: {id: CartPole-v1, wrappers: [ClipRewad]}", "did you mean 'ClipReward'"),
        ("environment: {id: CartPole-v1, robots: 4}", "robots is for the navigation task"),
        ("environment: {id: CliffWalking-v1}", "set environment.max_episode_steps"),
        ("environment: {id: CartPole-v1}\nstart: turtlebot3_burger", "only the DQN on the navigation task"),
        ("environment: {id: CartPole-v1}\nspace: {reward.goal: [0, 1]}", "unknown key 'reward.goal'"),
        ("environment: {id: LunarLander-v3}\nspace: {arguments.gravity: [-20, -5]}", "gravity (current value: -20"),
        ("environment: {id: Pendulum-v1}", "dqn needs discrete actions, but the environment has a Box"),
        ("environment: {id: CartPole-v1}\nlearner: q-learning", "q-learning needs discrete observations"),
        ("environment: {id: CartPole-v1}\nlearner: cnn-dqn", "cnn-dqn needs images"),
        ("environment: {id: ALE/Pong-v5, max_episode_steps: 9}", "cnn-dqn takes images"),
        (
            "environment: {id: ALE/Pong-v5, max_episode_steps: 9}\nlearner: cnn-dqn\nspace: {replay_size: [1e3, 2e7]}",
            "GiB",
        ),
        ("learner: q-learning", "q-learning needs discrete observations"),
        ("learner: sac", "learner: unknown learner 'sac'"),
        ("learner: {name: ppo, n_step: 3}", "learner: unknown key 'n_step'"),
        ("learner: own.py:Pusher", "space: should say what to search"),
        ("learner: own.py:Pusher\nspace: {right: [false, true]}", "needs a policy_network"),
        ("learner: own.py:Learner", "space: should say what to search"),
        ("learner: 'json:loads'", "should be a subclass"),
        ("environment: {id: Taxi-v4}\nlearner: own.py:Pusher\nspace: {right: [0, 1]}", "own.py: line 13: IndexError"),
        ("space: {width: {levels: [8, 16.5]}}", "16.5 should be a whole number"),
        ("space: {discount: {low: 0.9, high: 0.99, default: 0.5}}", "0.5 should be a number from 0.9 to 0.99"),
    ],
)
def test_a_task_or_learner_that_cannot_run_gets_one_line_before_any_trial(tmp_path, refusal, text, cause):
    (tmp_path / "own.py").write_text(OWN)
    (tmp_path / "study.yaml").write_text(text)
    assert cause in refusal("tune", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("cartpole", "stable_baselines3", "sb3"), ("lunar_lander", "Box2D", "box2d"), ("breakout", "ale_py", "atari")],
)
def test_a_missing_extra_is_named(tmp_path, refusal, monkeypatch, name, module, extra):
    for loaded in [key for key in sys.modules if key.startswith(("bodqn_tuner.agents.sb3", "gymnasium.envs.box2d"))]:
        monkeypatch.delitem(sys.modules, loaded)
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'bodqn[{extra}]'" in refusal("tune", EXAMPLES / f"{name}.yaml", "--out", tmp_path / "out")


def grid_world(folder, **arguments):
    return load(TuneConfig, folder / "study.yaml", {}).environment.make(**arguments)


def test_the_grid_worlds_view_and_rewards_worked_out_by_hand():
    env = grid_world(EXAMPLES / "grid_world", vision=1, crumb=1)
    observation, _ = env.reset()
    assert "".join(np.array(list(".LWGC"))[observation.reshape(9, 5).argmax(1)]) == "WWWWL.W.W"
    up, right, down, left = range(4)
    steps = [env.step(action) for action in [up, right, right, left, right, right, right, *[down] * 5, right]]
    assert [reward for _, reward, *_ in steps] == [-1, -1, 10, *[-1] * 9, 100]
    assert [terminated for _, _, terminated, *_ in steps] == [False] * 12 + [True]
    assert np.array_equal(env.reset()[0], observation)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("maze.txt", "WW.W.W", "WW.W.", "maze.txt: line 5: has 5 tiles, but the first has 6"),
        ("maze.txt", "G", "X", "maze.txt: line 6: 'X' is not in the legend"),
        ("maze.txt", "L", ".", "should hold one agent, not 0"),
        ("maze.txt", "C", ".", "crumb should be a whole number from 0 to 0"),
        ("legend.json", "]", "", "legend.json: line"),
        ("legend.json", '"wall"', '"lava"', "entities.1.kind"),
        ("legend.json", '"C"', '"G"', "the same symbol"),
        ("study.yaml", "maze.txt", "absent.txt", "absent.txt: No such file"),
    ],
)
def test_a_malformed_grid_gets_one_line_before_any_trial(tmp_path, refusal, name, old, new, cause):
    folder = shutil.copytree(EXAMPLES / "grid_world", tmp_path / "grid")
    (folder / name).write_text((folder / name).read_text().replace(old, new))
    assert cause in refusal("tune", folder / "study.yaml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_grid_as_people_save_it_equals_the_clean_one(tmp_path, encoding):
    folder = shutil.copytree(EXAMPLES / "grid_world", tmp_path / "grid")
    for name in ("maze.txt", "legend.json"):
        text = "\n" + (folder / name).read_text().replace("  ", "\t") + "\n\n"
        (folder / name).write_bytes(text.replace("\n", " \r\n").encode(encoding))
    saved, clean = grid_world(folder).unwrapped, grid_world(EXAMPLES / "grid_world").unwrapped
    assert (saved.map.tolist(), saved.legend.model_dump()) == (clean.map.tolist(), clean.legend.model_dump())


def test_the_crawler_gains_ground_only_by_a_gait():
    env = load(TuneConfig, EXAMPLES / "crawler/study.yaml", {}).environment.make()
    up, down, out, pull = range(4)
    env.reset()
    assert [env.step(action)[1] for action in (pull, out, up)] == [0, 0, 0]
    assert sum(env.step(action)[1] for action in (down, pull, out, up)) == pytest.approx(0)
    gait = [env.step(action)[1] for action in (down, pull, up, out)]
    # The tip grips at 0.8 + 0.6 cos 20 + 0.4 cos 50 forwards, 0.4 - 0.6 sin 20 - 0.4 sin 50 up, and is drawn in.
    assert gait[1] == pytest.approx(np.hypot(1.6209, -0.1116) - np.hypot(1.1638, -0.1516), abs=1e-3)
    assert sum(gait) > 0.3
