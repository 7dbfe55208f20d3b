"""Studies that are killed at random, or whose disk fills: `crashes.py kills|full_disk DIR`. test_crashes.py runs it.

Trials run in the study's process and are tiny, so that most moments fall near a write.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import json
import multiprocessing
import random
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_nav.policy import Policy
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.config import TrainConfig, TuneConfig
from bodqn_tuner.config_files import load
from bodqn_tuner.study.store import Store
from bodqn_tuner.study.workers import Event
from bodqn_tuner.tune import tune

KILLS, PAGE = 50, 4096
STUDY = {
    "environment": {"worlds": 2, "robots": 32, "tasks": ["dynamic_agents"]},
    "learner": {"depth": 1, "width": 8, "replay_size": 1000},
    "space": {"learning_rate": [1e-4, 1e-2], "discount": [0.9, 0.99]},
    "trials": 8,
    "trial": {"steps": 1800},
    "finalists": 2,
    "confirmations": 1,
    "final": {"steps": 1500},
    "test_episodes": 1,
}


class Here:
    """A dispatcher that counts the runs which the study has taken in and gone on from."""

    size = 1

    def __init__(self):
        self.taken, self._finished = multiprocessing.RawValue("i"), 0

    def submit(self, key, trial):
        self.taken.value, self._job = self._finished, (key, trial)

    def poll(self, timeout):
        self._finished += 1
        return [Event(self._job[0], "done", run_trial(self._job[1]))]


def whole_runs(folder):
    """Check every file that a folder shows, and return its runs."""
    for path in folder.glob("*.onnx"):
        Policy.load(path)
    for path in folder.glob("*.json"):
        json.loads(path.read_bytes())
    for path in folder.glob("*.yaml"):
        load(TrainConfig, path, {})
    for path in folder.rglob("*.npz"):
        dict(np.load(path))
    return [run for runs in Store(folder).records.values() for run in runs] if (folder / "study.db").exists() else []


def check(folder, before, workers):
    runs = whole_runs(folder)
    assert runs[: len(before)] == before
    assert len(runs) >= len(before) + workers.taken.value
    return runs


@mock.patch("bodqn_tuner.report.page.write_report", mock.Mock())  # most moments would fall in these two
@mock.patch("bodqn_tuner.tune.compare_on_test_worlds", mock.Mock(return_value={}))
def kills(home):
    config, rng, killed, folder, runs = TuneConfig(**STUDY, method="random"), random.Random(0), 0, home / "0", []
    for name in ("compiles", "unbroken"):
        began = time.monotonic()
        tune(config, home / name, 1, trainers=Here())
    seconds, expected = time.monotonic() - began, Policy.load(home / "unbroken/policy.onnx").file.content
    while killed < KILLS or runs:
        workers = Here()
        study = multiprocessing.get_context("fork").Process(
            target=tune, args=(config, folder, 1), kwargs={"trainers": workers}
        )
        study.start()
        study.join(rng.uniform(0, seconds / 3) if killed < KILLS else None)
        study.kill()
        study.join()
        runs, killed = check(folder, runs, workers), killed + (study.exitcode == -9)
        if study.exitcode != -9:
            assert study.exitcode == 0
            assert (folder / "policy.onnx").read_bytes() == expected
            assert len(runs) == len(whole_runs(home / "unbroken"))
            print(f"after {killed} kills, a study has ended as the unbroken one did")
            folder, runs = home / str(killed), []


def full_disk(home):
    """Give the study a little more room each time that it fails. `home` is a small file system."""
    config, folder, runs, causes = TuneConfig(**STUDY, method="tpe"), home / "study", [], set()
    with (home / "ballast").open("wb") as ballast:
        size = os.statvfs(home).f_bavail * os.statvfs(home).f_frsize
        os.posix_fallocate(ballast.fileno(), 0, size)
        while not (folder / "report.html").exists():
            workers = Here()
            try:
                tune(config, folder, 1, trainers=workers)
            except (InputError, OSError) as error:  # the command prints either as one line
                assert "disk is full" in str(error) or "No space left" in str(error), error  # noqa: PT017
                causes.add(str(error).replace(str(folder), ""))
            runs = check(folder, runs, workers)
            assert not list(folder.rglob("*.partial*"))
            size -= PAGE * (100 if (folder / "scores.json").exists() else 4)
            ballast.truncate(size)
    print(*sorted(causes), sep="\n")
    assert len(causes) >= 3


if __name__ == "__main__":
    {"kills": kills, "full_disk": full_disk}[sys.argv[1]](Path(sys.argv[2]))
