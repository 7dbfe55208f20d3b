import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from bodqn_nav.errors import InputError
from bodqn_tuner.agents import checkpoint
from bodqn_tuner.agents.training import run_trial
from bodqn_tuner.batched.cohort import Cohort
from bodqn_tuner.batched.device import LOOPS, make_device
from bodqn_tuner.batched.wave import fitting, run_wave
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.study.trial import Budget
from cohorts import CONFIG, POINTS, warmed_up
from support import ROOT

pytestmark = pytest.mark.xdist_group("batched")
NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


def assert_alike(ours, theirs):
    for name, array in theirs.items():
        for field in array.dtype.names or [...]:
            np.testing.assert_allclose(ours[name][field], array[field], rtol=2e-3, atol=2e-4, err_msg=f"{name} {field}")


@pytest.mark.parametrize("name", [LOOPS, pytest.param("cuda", marks=NEEDS_GPU)])
def test_each_learner_of_a_cohort_ends_as_it_does_alone(name):
    alone, together, device = warmed_up(), warmed_up(), make_device(name)
    torch.set_float32_matmul_precision("highest")
    cohort = Cohort(together, [learner.replay.rows.shape[1] for learner in together], device)
    for progress in np.linspace(0, 0.9, 140):
        cohort.step(progress)
        for learner in alone:
            learner.step(progress)
    cohort.pull(everything=True)
    assert len(cohort.groups) == 3
    for ours, theirs in zip(together, alone, strict=True):
        assert_alike(ours.save(), theirs.save())
        assert_alike(
            ours.env.unwrapped.arrays() | ours.env.unfinished(), theirs.env.unwrapped.arrays() | theirs.env.unfinished()
        )
        assert len(theirs.env.episodes) > 3
        np.testing.assert_allclose(ours.env.episodes, theirs.env.episodes, atol=1e-6)


def trials(steps=3000, **changes):
    return [replace(CONFIG.make_trial(p, seed, Budget(steps=steps)), **changes) for seed, p in enumerate(POINTS[::-1])]


@pytest.mark.parametrize("changes", [{"test": 2}, {"until": 1 / 9}], ids=["tested", "before learning"])
def test_a_wave_scores_each_trial_as_a_cpu_worker_does(changes):
    for ours, trial in zip(run_wave(trials(device=LOOPS, **changes)), trials(**changes), strict=True):
        theirs = run_trial(trial)
        assert (ours.steps, ours.failure) == (theirs.steps, None)
        assert ours.scores == pytest.approx(theirs.scores, abs=1e-4)
        np.testing.assert_allclose(ours.curves["training_reward"], theirs.curves["training_reward"], atol=1e-3)


def test_a_trial_that_diverges_fails_alone():
    good = trials(device=LOOPS)[0]
    results = run_wave([replace(good, settings=good.settings | {"learning_rate": 1e30}), good])
    assert [result.failure for result in results] == ["the weights diverged", None]
    assert results[1].scores == run_wave([good])[0].scores


def test_a_kept_training_has_the_checkpoints_of_the_cpus():
    trial = trials(keep=True)[0]
    halfway = run_trial(replace(trial, keep=False, until=0.5, device=LOOPS)).checkpoint
    results = [run_trial(trial), run_trial(replace(trial, device=LOOPS)), run_trial(replace(trial, checkpoint=halfway))]
    with checkpoint.reading(results[0].checkpoint) as expected:
        for result in results[1:]:
            with checkpoint.reading(result.checkpoint) as stored:
                assert_alike(stored["learner"] | stored["env"], expected["learner"] | expected["env"])
    assert results[1].policy


def test_a_wave_is_split_to_fit_the_memory():
    wave = [TrainConfig().make_trial({}, seed, Budget(steps=800_000)) for seed in range(100)]
    replay = 800_000 * 16 * 4
    assert [len(part) for part in fitting(wave, 200 * replay)] == [100]
    parts = list(fitting(wave, 30 * replay))
    assert [trial for part in parts for trial in part] == wave
    assert 20 <= len(parts[0]) < 30
    with pytest.raises(InputError, match="a trial needs"):
        list(fitting(wave, replay))


@pytest.mark.parametrize("check", ["simulated", "compiled"])
def test_the_cuda_kernels(check):
    """Each check needs a process of its own, since Numba chooses its CUDA simulator when it is imported."""
    subprocess.run([sys.executable, ROOT / "tests" / "cohorts.py", check], check=True)
