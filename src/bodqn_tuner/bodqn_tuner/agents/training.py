"""Running a trial: train the DQN on the navigation task, score it, and export it."""

import functools
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner.agents import checkpoint, scores
from bodqn_tuner.agents.dqn import Diverged, Dqn
from bodqn_tuner.agents.export import export
from bodqn_tuner.agents.importing import network_of
from bodqn_tuner.agents.settings import DqnSettings
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.study.trial import Progress, Result, Trial
from bodqn_tuner.worlds.courses import Split

REPORT_PERIOD = 0.5
CHECKPOINT_PERIOD = 20.0
"""Seconds between checkpoints, for each 50 MB that one holds."""
VALIDATE_AT = {"builtin": (0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 1.0), "gazebo": (0.0, 0.25, 0.5, 0.75, 1.0)}
"""Shares of the budget at which a trial that is run for its policy is validated."""
THRESHOLD_AT, THRESHOLD_SHARE = tuple(np.geomspace(0.05, 1, 14).tolist()), 0.25
"""When a trial looks whether it has reached a threshold, and on what share of the validation episodes."""
VERDICT_FACTOR = 3
"""Fine-tuning in Gazebo is validated only before and after, but on this many times the episodes."""


def run_trial(trial: Trial, report: Callable[[Progress], None] = lambda _: None) -> Result:
    torch.set_num_threads(1)
    # Adam's moments of a dead unit decay into denormal numbers, on which arithmetic is many times slower.
    torch.set_flush_denormal(True)
    with torch.inference_mode():
        _compile()
        return Training(trial).run(report)


@functools.cache
def _compile() -> None:
    """Run every kernel once, since waiting for the compiler is no part of a trial's cost."""
    learner = Dqn(NavigationVectorEnv(EnvironmentSettings(worlds=1)), DqnSettings(), seed=0)
    while not learner.updates:
        learner.step(0.0)


def _validation_plan(trial: Trial, environment: EnvironmentSettings) -> tuple[tuple[float, ...], EnvironmentSettings]:
    """Return the shares of the budget at which to validate, and the settings with which."""
    if trial.threshold is not None:
        return THRESHOLD_AT, environment
    if not trial.keep:
        return (trial.until,), environment
    if trial.start and environment.in_gazebo:
        episodes = VERDICT_FACTOR * environment.validation_count()
        return (0.0, 1.0), environment.model_copy(update={"validation_episodes": episodes})
    return (0.0,) * bool(trial.start) + VALIDATE_AT[environment.simulator], environment


class Training:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._environment = EnvironmentSettings.model_validate(trial.environment)
        self._env = NavigationVectorEnv(self._environment)
        start = network_of(PolicyFile(trial.start, "the starting policy")) if trial.start else None
        self._learner = Dqn(self._env, DqnSettings.model_validate(trial.settings), trial.seed, start)
        self._best = self._learner.policy()
        self._seconds = self._reported_at = 0.0
        self._validations: list[dict[str, float]] = []
        self._marks, validation = _validation_plan(trial, self._environment)
        self._scoring = scores.scoring_env(
            validation, share=trial.until if trial.threshold is None else THRESHOLD_SHARE
        )
        self._episodes = validation.validation_count() if validation.in_gazebo else self._scoring.num_envs
        self._start_grades = np.zeros(self._episodes)
        if trial.checkpoint is not None:
            self._restore(trial.checkpoint)

    def run(self, report: Callable[[Progress], None]) -> Result:
        trial, failure, self._report = self._trial, None, report
        began = saved_at = time.monotonic()
        try:
            while len(self._validations) < len(self._marks) and not self._has_reached_threshold():
                if self._train_for(REPORT_PERIOD, until=self._marks[len(self._validations)]):
                    self._validate()
                size = sum(array.nbytes for array in self._arrays().values())
                due = trial.keep and time.monotonic() - saved_at > CHECKPOINT_PERIOD * max(size / 50e6, 1)
                saved_at = time.monotonic() if due else saved_at
                self._tell(self._env, self._checkpoint() if due else None)
        except Diverged as error:
            failure = str(error)
        result = replace(self._result(failure), cost=time.monotonic() - began)
        return replace(result, scores=result.scores | self._test()) if trial.test and not failure else result

    def _has_reached_threshold(self) -> bool:
        threshold = self._trial.threshold
        return threshold is not None and self._best_scores().get("validation", -math.inf) >= threshold

    def _test(self) -> dict[str, float]:
        env = scores.scoring_env(self._environment, Split.TEST)
        named = scores.validation_scores(*scores.play_validation(self._best, env, self._environment.validation_count()))
        return {"test": named.pop("validation")} | {f"test_{name}": value for name, value in named.items()}

    def _tell(self, env: NavigationVectorEnv, saved: bytes | None = None) -> None:
        latest, self._reported_at = self._validations[-1] if self._validations else {}, time.monotonic()
        self._report(Progress(min(self._used(), 1.0), latest, saved, env.view()))

    def _watch(self, env: NavigationVectorEnv) -> None:
        if time.monotonic() - self._reported_at > REPORT_PERIOD:
            self._tell(env)

    def _used(self, extra_seconds: float = 0.0) -> float:
        return self._trial.budget.used(self._learner.steps, len(self._learner.episodes), self._seconds + extra_seconds)

    def _train_for(self, seconds: float, until: float) -> bool:
        """Train for a while, and return whether the share `until` of the budget has been reached."""
        started, elapsed = time.monotonic(), 0.0
        while (share := self._used(elapsed)) < until and elapsed < seconds:
            self._learner.step(share)
            elapsed = time.monotonic() - started
        self._seconds += elapsed
        return share >= until

    def _validate(self) -> None:
        policy = self._learner.policy()
        if not policy.parameters.isfinite().all():
            raise Diverged("the weights diverged")
        outcomes, grades = scores.play_validation(policy, self._scoring, self._episodes, self._watch)
        result = scores.validation_scores(outcomes, grades) | {"steps": self._learner.steps}
        if self._trial.start and self._trial.keep:
            if not self._validations:
                self._start_grades[:] = grades
            gains = grades - self._start_grades
            result |= {"gain": float(gains.mean()), "gain_error": float(gains.std() / math.sqrt(len(gains)))}
        self._validations.append(result)
        if self._best_scores() is result:
            self._best = policy

    def _best_scores(self) -> dict[str, float]:
        """A starting policy is beaten only by more than the standard error of the gain on the same episodes."""
        first, later = self._validations[:1], self._validations[1:]
        rivals = [result for result in later if result.get("gain", 1.0) > result.get("gain_error", 0.0)]
        return max(first + rivals, key=lambda result: result["validation"], default={})

    def _result(self, failure: str | None) -> Result:
        trial, learner = self._trial, self._learner
        named = self._best_scores() | scores.training_scores([reward for _, reward in learner.episodes])
        named |= {"seconds_to_threshold": self._seconds} if self._has_reached_threshold() else {}
        curves = {
            "training_reward": scores.reward_curve(learner.episodes),
            "success_rate": [(result["steps"], result["success_rate"]) for result in self._validations],
        }
        policy = export(self._best, self._environment.profile(), self._provenance(named)) if trial.keep else None
        saved = self._checkpoint() if (trial.keep or trial.until < 1) and not failure else None
        return Result(named, self._seconds, learner.steps, curves, failure, policy, saved)

    def _provenance(self, named_scores: dict[str, float]) -> dict[str, Any]:
        trial, environment = (self._trial, self._environment.model_dump(mode="json", exclude={"robot", "map", "world"}))
        own = self._environment.own_place()  # by name only: a policy is shared, and a path is private
        if function := environment["reward"]["function"]:
            environment["reward"]["function"] = Path(function).name
        environment["place"] = own and own.name
        return {
            "environment": environment,
            "learner": {"name": trial.learner, **trial.settings},
            "seed": trial.seed,
            "start": trial.start and PolicyFile(trial.start, "").checksum,
            "steps": self._learner.steps,
            "scores": named_scores,
        }

    def _arrays(self) -> dict[str, np.ndarray]:
        own = {"best": self._best.parameters.numpy(), "start_grades": self._start_grades}
        return self._learner.arrays() | self._env.arrays() | (own if self._trial.keep else {})

    def _checkpoint(self) -> bytes:
        header = {"learner": self._learner.counters(), "seconds": self._seconds, "validations": self._validations}
        return checkpoint.save(header, self._arrays())

    def _restore(self, content: bytes) -> None:
        header = checkpoint.read_header(content)
        self._learner.resume(header["learner"])
        checkpoint.restore(content, self._arrays())
        self._learner.refresh()
        self._seconds, self._validations = header["seconds"], header["validations"] if self._trial.keep else []
