import contextlib
import json
import os
import signal
import subprocess
import time

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.study.store import Store
from support import BODQN, write_map

SMALL = """
environment: {worlds: 16, robots: 16, tasks: [dynamic_agents]}
test_episodes: 3
"""
STUDY = (
    SMALL
    + """
method: bo
trials: 8
initial_trials: 3
trial: {steps: 15000}
finalists: 2
confirmations: 1
final: {steps: 8000}
space: {learning_rate: [1e-4, 1e-2], width: [8, 32]}
"""
)


def finished_trials(folder):
    with contextlib.suppress(InputError):
        return Store(folder).records["search"]
    return []


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def living_members(group):
    lines = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True).splitlines()
    return [line for line in lines if line.split()[0] == str(group) and "Z" not in line]


@contextlib.contextmanager
def frozen(group):
    """However slow the test is, the study cannot finish meanwhile."""
    os.killpg(group, signal.SIGSTOP)
    try:
        yield
    finally:
        os.killpg(group, signal.SIGCONT)


def test_a_study_survives_ctrl_c_and_kill_9_and_its_best_settings_train_the_same_policy(tmp_path, run, refusal):
    (tmp_path / "study.yaml").write_text(STUDY)
    folder, kept = tmp_path / "<b>out 100%?", []
    command = ["tune", tmp_path / "study.yaml", "--out", folder, "--workers", "2"]
    for send, number, status in ((os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)):
        with subprocess.Popen([*BODQN, *command], start_new_session=True, stderr=subprocess.PIPE, text=True) as process:
            try:
                if not kept:
                    wait_for(folder.joinpath("study.db").exists)
                    with frozen(process.pid):
                        assert "another bodqn is using" in refusal(*command)
                wait_for(lambda: len(finished_trials(folder)) > len(kept))  # noqa: B023
                with frozen(process.pid):
                    assert len(living_members(process.pid)) >= 3
                    send(process.pid, number)
                assert "Traceback" not in process.communicate(timeout=60)[1]
                assert process.returncode == status
                wait_for(lambda: not living_members(process.pid), seconds=30)
            finally:
                process.kill()
        assert finished_trials(folder)[: len(kept)] == kept
        kept = finished_trials(folder)
    assert len(kept) < 8

    assert "seed = 0, not 1" in refusal(*command, "--seed", 1)
    assert "another kind" in refusal("train", "--out", folder)
    table = run(*command)
    assert all(word in table for word in ("bare", "untuned DQN", "policy.onnx"))
    trials = finished_trials(folder)
    assert (len(trials), trials[: len(kept)], trials[-1].origin) == (8, kept, "gp")

    page = (folder / "report.html").read_text()
    assert (
        page.index("Best settings") < page.index("Learning curves") < page.index("Noise") < page.index("Trajectories")
    )
    assert "<b>out" not in page
    (folder / "report.html").unlink()
    run("report", folder)
    assert (folder / "report.html").exists()

    run("train", folder / "best.yaml", "--out", tmp_path / "again", "--workers", 1)
    tuned, again = (PolicyFile.read(path / "policy.onnx") for path in (folder, tmp_path / "again"))
    np.testing.assert_array_equal(tuned.reference_values, again.reference_values)


def test_training_on_a_map_is_scored_there_beside_the_shipped_policy_and_resumes(tmp_path, run, refusal):
    (tmp_path / "config.yaml").write_text(SMALL)
    pixels = np.full((80, 80), 254)
    command = ["train", tmp_path / "config.yaml", "--map", write_map(tmp_path, pixels), "--out", tmp_path / "out"]
    table = run(*command, "--steps", 4000)
    assert "map.yaml: guided" in table
    assert "map.yaml: shipped policy, guided" in table
    assert run(*command, "--steps", 4000) == table
    assert str(tmp_path) not in json.dumps(PolicyFile.read(tmp_path / "out/policy.onnx").training)

    assert "budget.steps = 4000, not 5000" in refusal(*command, "--steps", 5000)
    pixels[40, 40] = 0
    write_map(tmp_path, pixels)
    assert "environment.map = contents" in refusal(*command, "--steps", 4000)


def test_training_that_diverges_writes_no_policy(tmp_path, refusal):
    (tmp_path / "config.yaml").write_text(SMALL + "learner: {learning_rate: 1e30}")
    assert "diverged" in refusal("train", tmp_path / "config.yaml", "--out", tmp_path, "--steps", 4000)
    assert not (tmp_path / "policy.onnx").exists()
