from dataclasses import replace

import pytest
import torch

from bodqn_tuner.batched.device import LOOPS
from bodqn_tuner.batched.dispatch import Waves
from bodqn_tuner.batched.wave import run_wave
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.study.store import Store
from bodqn_tuner.study.trial import Budget, Trial
from bodqn_tuner.study.workers import Event
from bodqn_tuner.tune import tune

pytestmark = pytest.mark.xdist_group("batched")


class Noting:
    """Runs each wave in this process, when it is polled."""

    size = 2

    def __init__(self, run):
        self.run, self.waves, self.running = run, [], []

    def submit(self, key, wave):
        self.waves.append(wave)
        self.running.append((key, wave))

    def poll(self, timeout):
        key, wave = self.running.pop(0)
        return [Event(key, *self.run(wave))]


def test_like_trials_leave_together_and_a_lost_wave_loses_each():
    workers = Noting(lambda wave: ("lost", "it died") if wave[0].until < 1 else ("done", [t.seed for t in wave]))
    waves = Waves(workers, 3, LOOPS)
    for key, changes in enumerate([{}, {"until": 0.5}, {}, {"keep": True}, {}, {}, {"until": 0.5}]):
        waves.submit(key, replace(Trial({}, "", {}, key, Budget(steps=1)), **changes))
    waves.cancel(5)
    events = [event for _ in range(3) for event in waves.poll(0) if event.kind != "progress"]
    assert [[trial.seed for trial in wave] for wave in workers.waves] == [[0, 2, 4], [1, 6], [3]]
    lost = [(key, "lost", "it died") for key in (1, 6)]
    assert events == [(0, "done", 0), (2, "done", 2), (4, "done", 4), *lost, (3, "done", 3)]


def test_a_whole_study_runs_in_waves(tmp_path):
    config = TuneConfig(
        environment={"worlds": 8, "robots": 16, "tasks": "simple_maze"},
        space={"width": [8, 80], "learning_rate": [1e-4, 1e-2], "batch_size": [8, 16]},
        method="multi-fidelity",
        trials=20,
        trial={"steps": 1800},
        final={"steps": 1800},
        confirmations=1,
        test_episodes=1,
    )
    workers = Noting(lambda wave: ("done", run_wave(wave)))
    assert "bare" in tune(config, tmp_path, 1, trainers=Waves(workers, 5, LOOPS))
    search = Store(tmp_path).records["search"]
    assert ({record.trial for record in search}, len(workers.waves[0])) == (set(range(20)), 5)
    assert {record.origin for record in search} == {"default", "initial", "gp", "promoted"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learner: ppo", "trains only the DQN"),
        ("environment: {simulator: gazebo}", "needs the built-in simulator"),
        ("trial: {episodes: 200}", "needs budgets of steps"),
        ("objective: time_to_threshold\nthreshold: 0.5", "cannot stop a trial at a threshold"),
    ],
)
def test_what_a_gpu_cannot_train_gets_one_line(tmp_path, refusal, text, cause):
    (tmp_path / "study.yaml").write_text(text)
    assert cause in refusal("tune", tmp_path / "study.yaml", "--out", tmp_path / "out", "--device", "cuda")


@pytest.mark.parametrize("command", ["tune", "train"])
def test_a_missing_gpu_gets_one_line(tmp_path, refusal, monkeypatch, command):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "bodqn: --device cuda: " in refusal(command, "--out", tmp_path / "out", "--device", "cuda")
    assert not (tmp_path / "out").exists()
