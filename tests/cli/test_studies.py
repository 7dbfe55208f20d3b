import csv
import json
import re
import shutil

import pytest
from scipy import stats

from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.trials import Table, Target, Trial
from bodqn_tuner.cli.arguments import METHODS
from bodqn_tuner.compare import METHODS as KNOWN
from bodqn_tuner.compare import median_interval
from bodqn_tuner.study.store import Store
from support import bodqn

STUDY = """
environment:
  worlds: 8
  robots: 16
  tasks: [dynamic_agents]
  reward: {function: reward.py:reward}
  robot: {name: "=<script>$x^$", radius: 0.124, speed: 0.21, turn_rate: 1.5, turn_speed: 0.07}
learner: {width: 16}
trials: 6
initial_trials: 3
trial: {steps: 4000}
finalists: 1
final: {steps: 2000}
test_episodes: 1
space: {learning_rate: [1e-4, 1e-2], double: [false, true], robot.turn_rate: [1, 2], reward.parameters.scale: [1, 2]}
"""
pytestmark = pytest.mark.xdist_group("studies")


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "reward.py").write_text("def reward(steps, scale=1.0): return scale * steps.builtin")
    (folder / "study.yaml").write_text(STUDY)
    return folder / "study.yaml"


@pytest.fixture(scope="module")
def tuned(file):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"MODE": "offline", "ERROR_REPORTING": "false", "CACHE_DIR": str(file.parent)}.items():
            patch.setenv(f"WANDB_{name}", value)
        options = ("--method", "multi-fidelity", "--workers", 1, "--wandb", "tests")
        finished = bodqn("tune", file, "--out", file.parent / "out", *options)
    assert finished.returncode == 0, finished.stderr
    return file.parent / "out"


def test_a_study_of_reward_and_action_settings_exports_what_it_found(tuned, file):
    winner, policy = Store(tuned).notes["winner"], PolicyFile.read(tuned / "policy.onnx")
    assert policy.actions[1, 1] == winner["robot.turn_rate"]
    assert policy.training["learner"]["double"] is bool(winner["double"])
    assert policy.training["environment"]["reward"]["function"] == "reward.py:reward"
    assert f"scale: {winner['reward.parameters.scale']}" in (tuned / "best.yaml").read_text()


def test_tracking_works_offline(tuned):
    (log,) = tuned.glob("wandb/offline-run-*/*.wandb")
    assert log.read_bytes().count(b"search/fidelity") >= len(Store(tuned).records["search"])


def test_the_report_is_whole_and_exports_its_trials_and_figures(tuned, run, tmp_path):
    label = PolicyFile.read(tuned / "policy.onnx").label
    for outcome in ("REACHED", "REACHED", "REACHED", "STALLED", "CANCELLED"):
        Table(tmp_path).append(Trial(1, Target("", 1, 2, 0), 0.0).row(outcome, 12.0) | {"policy": label})
    run("report", tuned, "--runs", tmp_path)
    page = (tuned / "report.html").read_text()
    assert "<td>this study&#39;s</td><td>4</td><td>75.0% (30.1-95.4)</td><td>12</td>" in page
    assert "=&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    figures = {path.stem for path in (tuned / "figures").glob("*.svg")}
    assert figures >= {"compute", "learning", "landscape", "importance", "tasks", "deviation", "noise", "trajectories"}
    assert "convergence" in figures
    with (tuned / "study.csv").open(newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["stage"] == "search"]
    assert [float(row["learning_rate"]) for row in rows] == [
        r.point["learning_rate"] for r in Store(tuned).records["search"]
    ]


@pytest.mark.parametrize("count", [0, 1, 5])
def test_an_unfinished_study_has_a_report(tuned, run, tmp_path, count):
    finished = Store(tuned)
    Store.create(tmp_path, {name: finished.notes[name] for name in ("settings", "seeds")})
    for record in finished.records["search"][:count]:
        Store(tmp_path).add("search", record)
    run("report", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert ("has not finished" in page, "Best settings so far" in page) == (True, count > 0)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"bare": {"succ', b"\xff\xfe\xfd"])
def test_a_damaged_record_in_a_folder_is_named(tuned, refusal, tmp_path, content):
    for command, kept, record in (
        (["report"], "study.db", "scores.json"),
        (["train", "--out"], "policy.onnx", "training.json"),
        (["compare", "--methods", "bo", "--workers", 1, "--out"], "best.yaml", "comparison.settings.json"),
    ):
        (folder := tmp_path / command[0]).mkdir()
        shutil.copy(tuned / kept, folder)
        (folder / record).write_bytes(content)
        assert f"{record}: damaged" in refusal(*command, folder)


def test_an_edited_reward_is_noticed_on_resuming(tuned, file, refusal, tmp_path):
    shutil.copy(file, tmp_path)
    (tmp_path / "reward.py").write_text("def reward(steps, scale=1.0): return -steps.builtin")
    assert "reward.function = reward in contents" in refusal(
        "tune", tmp_path / "study.yaml", "--out", tuned, "--method", "multi-fidelity"
    )


def test_a_comparison_starts_from_an_earlier_study_uses_the_same_seeds_and_resumes(tuned, file, run, refusal, tmp_path):
    command = ("compare", file, "--out", tmp_path, "--earlier", tuned, "--workers", 1, "--json", "--trials", 4)
    first = json.loads(run(*command, "--methods", "bo,tpe", "--repeats", 1))
    summary = json.loads(run(*command, "--methods", "bo, tpe, grid", "--repeats", 2))
    assert (list(summary["methods"]), list(summary["baselines"])) == (
        ["bo", "tpe", "grid"],
        ["untuned", "paper-optimum"],
    )
    assert summary["methods"]["bo"]["repeats"][:1] == first["methods"]["bo"]["repeats"]
    for name, result in summary["methods"].items():
        assert result["score"] == pytest.approx(sum(repeat["score"] for repeat in result["repeats"]) / 2)
        store = Store(tmp_path / name / "1")
        assert store.records["search"][0].point == Store(tuned).notes["winner"]
        assert [r.seed for r in store.records["final"]] == [
            r.seed for r in Store(tmp_path / "untuned/1").records["final"]
        ]
    assert "did you mean 'optuna-gp'" in refusal(*command, "--methods", "optuna_gp")
    assert sorted(METHODS) == sorted(KNOWN)


@pytest.mark.parametrize("count", [6, 10, 30])
def test_the_interval_is_the_narrowest_that_holds_the_median_with_95_percent(count):
    low, high = median_interval(range(count))
    assert low + high == count - 1
    assert 2 * stats.binom.cdf(low, count, 0.5) <= 0.05 < 2 * stats.binom.cdf(low + 1, count, 0.5)
