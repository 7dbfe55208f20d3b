"""Running a wave of trials: as many at once as the memory holds."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from bodqn_nav.errors import InputError
from bodqn_nav.state import STATE_SIZE
from bodqn_tuner.agents import scores
from bodqn_tuner.agents.dqn import WARM_UP
from bodqn_tuner.agents.navigation_task import graded
from bodqn_tuner.agents.replay import ring_length
from bodqn_tuner.agents.training import REPORT_PERIOD, Training, as_test, run_trial
from bodqn_tuner.batched.cohort import LOG_STEPS, Cohort
from bodqn_tuner.batched.device import Device, make_device
from bodqn_tuner.batched.fleet import ROBOT_BYTES
from bodqn_tuner.batched.group import shape_class
from bodqn_tuner.sim.settings import MOST_ROBOTS
from bodqn_tuner.study.trial import Progress, Result, Trial

MEMORY_SHARE = 0.4
"""Of what is free. Two processes share the GPU."""

Report = Callable[[Progress], None]


def run_wave(trials: Sequence[Trial], report: Report = lambda _: None) -> list[Result]:
    """The trials have the same budget and worlds. One that is run for its policy comes alone."""
    if trials[0].keep:
        return [run_trial(trial, report) for trial in trials]
    torch.set_num_threads(1)
    device, results = make_device(str(trials[0].device)), dict[int, Result]()
    order = sorted(range(len(trials)), key=lambda index: shape_class(_sizes(trials[index])))
    for part in fitting([trials[index] for index in order], MEMORY_SHARE * device.free_bytes()):
        results |= dict(zip(order[len(results) :], _run_together(part, device, report), strict=False))
    return [results[index] for index in range(len(trials))]


def _sizes(trial: Trial) -> tuple[int, ...]:
    return STATE_SIZE, *[trial.settings["width"]] * trial.settings["depth"], 4


def _ring(trial: Trial) -> int:
    """A buffer need not be longer than the trial."""
    robots, steps = trial.environment["robots"], max(trial.until * (trial.budget.steps or 0), WARM_UP)
    return min(ring_length(trial.settings["replay_size"], robots), math.ceil(steps / robots) + 2)


def fitting(trials: Sequence[Trial], free_bytes: float) -> Iterator[list[Trial]]:
    """Yield runs of the trials that each fit the memory."""
    robots, part = trials[0].environment["robots"], list[Trial]()
    scored = MOST_ROBOTS if trials[0].test else trials[0].environment["validation_episodes"] or 1000
    rows = 5 * max(trial.settings["batch_size"] for trial in trials) + robots + scored
    each = 4 * (STATE_SIZE + 4) * robots * max(map(_ring, trials)) + ROBOT_BYTES * (robots + scored)
    used, each = 0, each + 16 * LOG_STEPS * robots
    for trial in trials:
        width, depth = 1 << shape_class(_sizes(trial))[1], trial.settings["depth"]
        # The network, its target, mean, gradient and moments, and the policy; then the activations.
        own = each + 4 * (10 * ((depth - 1) * width + 2 * STATE_SIZE) * width + rows * (depth * width + 2 * STATE_SIZE))
        if own > free_bytes:
            raise InputError(
                f"a trial needs {own / 2**30:.1f} GiB, and its share of the GPU is {free_bytes / 2**30:.1f}"
            )
        if used + own > free_bytes:
            yield part
            used, part = 0, []
        used, part = used + own, [*part, trial]
    yield part


def _run_together(trials: Sequence[Trial], device: Device, report: Report) -> list[Result]:
    began = told_at = time.monotonic()
    budget, until, robots = trials[0].budget, trials[0].until, trials[0].environment["robots"]
    trainings: list[Any] = [Training(_for_warming_up(trial), report) for trial in trials]
    learners = [training.learner for training in trainings]
    for learner in learners:
        while learner.env.steps < WARM_UP and (share := budget.used(learner.env.steps, 0, 0.0)) < until:
            learner.step(share)
    cohort = Cohort(learners, [_ring(trial) for trial in trials], device)
    while (share := budget.used(cohort.steps * robots, 0, 0.0)) < until:
        cohort.step(share)
        if time.monotonic() - told_at > 4 * REPORT_PERIOD:
            report(Progress(share, {}))
            told_at = time.monotonic()
    cohort.read_log()
    seconds, steps, tasks = time.monotonic() - began, cohort.steps * robots, [training.task for training in trainings]

    named = _score(cohort, tasks, lambda task: task.validation_env(until))
    tested = _score(cohort, tasks, lambda task: task.test_env(trials[0].test)) if trials[0].test else [{}] * len(trials)
    finite = torch.cat([policy.parameters.isfinite().all(1) for policy in cohort.policies()]).tolist()
    cost, results = (time.monotonic() - began) / len(trials), []
    for t, learner in enumerate(learners):
        episodes = np.concatenate([np.reshape(learner.env.episodes, (-1, 3)), *cohort.episodes[t]])
        own = named[t] | {"steps": steps} | as_test(tested[t]) | scores.training_scores(episodes)
        curves = {"training_reward": scores.reward_curve(episodes), "success_rate": [(steps, own["success_rate"])]}
        results.append(Result(own, seconds, steps, curves, None if finite[t] else "the weights diverged", cost=cost))
    return results


def _for_warming_up(trial: Trial) -> Trial:
    """The CPU's copy of the replay buffer holds only the first steps."""
    size = min(trial.settings["replay_size"], 2 * WARM_UP + 4 * trial.environment["robots"])
    return replace(trial, settings=trial.settings | {"replay_size": size}, device=None, checkpoint=None)


def _score(cohort: Cohort, tasks: Sequence[Any], env_of: Callable[[Any], Any]) -> list[dict[str, float]]:
    started = {}  # robots with the same speeds start alike
    for task in tasks:
        if (robot := task.env.simulator.robot) not in started:
            started[robot] = (env := env_of(task), env.reset(seed=0, options={"first_course": 0})[0])
    envs, starts = zip(*(started[task.env.simulator.robot] for task in tasks), strict=True)
    return [graded(episodes, bodies["driven"])[0] for episodes, bodies in zip(*cohort.play(envs, starts), strict=True)]
