import multiprocessing

import pytest

from bodqn_tuner.study import runner
from bodqn_tuner.study.runner import Task, run_all
from bodqn_tuner.study.workers import LocalWorkers


def outcomes(folder, *kinds):
    with LocalWorkers("jobs:act", 2) as workers:
        events = run_all(workers, [Task(kind, (kind, folder / kind)) for kind in kinds])
        ended = {task.tag: event.kind for task, event in events if event.kind != "progress"}
    assert not multiprocessing.active_children()
    return {kind: (ended[kind], len((folder / kind).read_text())) for kind in kinds}


def test_a_job_whose_worker_dies_is_retried_and_does_not_end_the_rest(tmp_path):
    expected = {"die": ("lost", 3), "die once": ("done", 2), "work": ("done", 1)}
    assert outcomes(tmp_path, *expected) == expected


def test_a_worker_that_hangs_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "SILENCE", 5.0)
    monkeypatch.setattr(runner, "ATTEMPTS", 1)
    assert outcomes(tmp_path, "hang", "work") == {"hang": ("lost", 1), "work": ("done", 1)}


def test_a_bug_in_a_worker_is_raised_with_its_traceback(tmp_path):
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        outcomes(tmp_path, "raise")
