"""Running a trial: train a learner on a task, score it, and export it."""

import contextlib
import functools
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner import own_code
from bodqn_tuner.agents import checkpoint, scores
from bodqn_tuner.agents.dqn import Dqn
from bodqn_tuner.agents.gym_task import GymTask
from bodqn_tuner.agents.importing import network_of
from bodqn_tuner.agents.learner import Diverged, Episode, Experience
from bodqn_tuner.agents.navigation_task import NavigationTask
from bodqn_tuner.agents.settings import DqnSettings, learner_of
from bodqn_tuner.agents.task import Scores, Task
from bodqn_tuner.batched.single import DeviceDqn
from bodqn_tuner.sim.environments import Environment, environment_of
from bodqn_tuner.sim.gym_settings import GymSettings
from bodqn_tuner.sim.settings import EnvironmentSettings
from bodqn_tuner.study.trial import Progress, Result, Trial

REPORT_PERIOD = 0.5
CHECKPOINT_PERIOD = 20.0
"""Seconds between checkpoints, for each 50 MB that the last one held."""
THRESHOLD_AT, THRESHOLD_SHARE = tuple(np.geomspace(0.05, 1, 14).tolist()), 0.25
"""When a trial looks whether it has reached a threshold, and on what share of the validation episodes."""


def run_trial(trial: Trial, report: Callable[[Progress], None] = lambda _: None) -> Result:
    torch.set_num_threads(1)
    # Adam's moments of a dead unit decay into denormal numbers, on which arithmetic is many times slower.
    torch.set_flush_denormal(True)
    with own_code.explained(), contextlib.closing(Training(trial, report)) as training:
        return training.run()


def try_out(trial: Trial) -> None:
    """Raise an InputError if the learner does not suit the task, or if the user's own fails at once."""
    with own_code.explained(trial.learner), contextlib.closing(Training(trial, lambda _: None)) as training:
        learner, env = training.learner, training.learner.env
        if learner.settings.source:
            learner.step(0.0)
            if not env.steps:
                raise InputError(f"{trial.learner}: its step should step the environment")
        env.step(learner.act(env.observations))
        if network := learner.policy_network():
            training.task.export(network, {})
        elif isinstance(training.task, NavigationTask):
            raise InputError(f"{trial.learner}: needs a policy_network, for the robot to run")


def as_test(named: Scores) -> Scores:
    return {"test" if name == "validation" else f"test_{name}": value for name, value in named.items()}


def _make_task(environment: Environment, fine_tuning: bool = False) -> Task:
    return GymTask(environment) if isinstance(environment, GymSettings) else NavigationTask(environment, fine_tuning)


@functools.cache
def _compile(navigation: bool) -> None:
    """Run every kernel once, since waiting for the compiler is no part of a trial's cost."""
    task = _make_task(EnvironmentSettings(worlds=1) if navigation else GymSettings(id="CartPole-v1", copies=8))
    learner = Dqn(Experience(task.env, seed=0), DqnSettings(), seed=0)
    while not learner.updates:
        learner.step(0.0)


class Training:
    def __init__(self, trial: Trial, report: Callable[[Progress], None]) -> None:
        self._trial, self._report = trial, report
        self.task = _make_task(environment_of(trial.environment), fine_tuning=bool(trial.start and trial.keep))
        self._settings = learner_of(trial.settings | {"name": trial.learner})
        header = checkpoint.read_header(trial.checkpoint) if trial.checkpoint is not None else {}
        # An environment whose state is not stored must not repeat its first episodes.
        self._env = Experience(self.task.env, (trial.seed + header.get("steps", 0)) % 2**32)
        start = [network_of(PolicyFile(trial.start, "the starting policy"))] if trial.start else []
        kind = functools.partial(DeviceDqn, device=trial.device) if trial.device else self._settings.learner_class()
        self.learner = kind(self._env, self._settings, trial.seed, *start)
        self._marks = self.task.validate_at if trial.keep else (trial.until,)
        self._share = trial.until
        if trial.threshold is not None:
            self._marks, self._share = THRESHOLD_AT, THRESHOLD_SHARE
        self._seconds = self._reported_at = 0.0
        self._validations: list[Scores] = []
        self._start_grades, self._policy = np.zeros(0), b""
        if trial.checkpoint is not None:
            self._restore(header, trial.checkpoint)

    def close(self) -> None:
        self._env.close()

    def run(self) -> Result:
        if (navigation := isinstance(self.task, NavigationTask)) or isinstance(self.learner, Dqn):
            _compile(navigation)
        trial, failure, tested = self._trial, None, {}
        began = saved_at = time.monotonic()
        size = len(trial.checkpoint or b"")
        try:
            while len(self._validations) < len(self._marks) and not self._has_reached_threshold():
                if self._train_for(REPORT_PERIOD, until=self._marks[len(self._validations)]):
                    self._validate()
                saved = None
                if trial.keep and time.monotonic() - saved_at > CHECKPOINT_PERIOD * max(size / 50e6, 1):
                    saved, saved_at = self._checkpoint(), time.monotonic()
                    size = len(saved or b"")
                self._tell(saved)
            tested = {} if trial.keep else self._test()
        except Diverged as error:
            failure = str(error)
        result = self._result(failure)
        return replace(result, scores=result.scores | tested, cost=time.monotonic() - began)

    def _has_reached_threshold(self) -> bool:
        threshold = self._trial.threshold
        return threshold is not None and self._best_scores().get("validation", -math.inf) >= threshold

    def _tell(self, saved: bytes | None = None) -> None:
        latest, self._reported_at = self._validations[-1] if self._validations else {}, time.monotonic()
        self._report(Progress(min(self._used(), 1.0), latest, saved, self.task.view()))

    def _act(self, observations: Any) -> Any:
        if time.monotonic() - self._reported_at > REPORT_PERIOD:
            self._tell()
        return self.learner.act(observations)

    def _used(self, extra_seconds: float = 0.0) -> float:
        return self._trial.budget.used(self._env.steps, len(self._env.episodes), self._seconds + extra_seconds)

    def _train_for(self, seconds: float, until: float) -> bool:
        """Train for a while, and return whether the share `until` of the budget has been reached."""
        started, elapsed = time.monotonic(), 0.0
        while (share := self._used(elapsed)) < until and elapsed < seconds:
            self.learner.step(share)
            elapsed = time.monotonic() - started
        self._seconds += elapsed
        return share >= until

    def _validate(self) -> None:
        if self._validations and self._validations[-1]["steps"] == self._env.steps:  # one step passed several marks
            self._validations.append(self._validations[-1])
            return
        network = self.learner.policy_network()
        if network and not all(weights.isfinite().all() for weights in network.parameters()):
            raise Diverged("the weights diverged")
        result, grades = self.task.validate(self._act, self._share)
        result["steps"] = self._env.steps
        if self._trial.start and self._trial.keep:
            self._start_grades = self._start_grades if self._validations else grades
            gains = grades - self._start_grades
            result |= {"gain": float(gains.mean()), "gain_error": float(gains.std() / math.sqrt(len(gains)))}
        self._validations.append(result)
        if self._trial.keep and self._best_scores() is result:
            result |= self._test()  # now, since the learner will move on; it decides nothing
            self._policy = self.task.export(network, self._provenance(result)) if network else b""

    def _test(self) -> Scores:
        return as_test(self.task.test(self._act, self._trial.test)) if self._trial.test else {}

    def _best_scores(self) -> Scores:
        """A starting policy is beaten only by more than the standard error of the gain on the same episodes."""
        first, later = self._validations[:1], self._validations[1:]
        rivals = [result for result in later if result.get("gain", 1.0) > result.get("gain_error", 0.0)]
        # Of equals, such as those with the highest possible return, the later has had longer to settle.
        return max(reversed(first + rivals), key=lambda result: result["validation"], default={})

    def _result(self, failure: str | None) -> Result:
        trial, episodes, headline = self._trial, self._env.episodes, self.task.headline
        named = self._best_scores() | scores.training_scores(episodes)
        named |= {"seconds_to_threshold": self._seconds} if self._has_reached_threshold() else {}
        curves = {
            "training_reward": scores.reward_curve(episodes),
            headline: [(result["steps"], result[headline]) for result in self._validations],
        }
        saved = self._checkpoint() if (trial.keep or trial.until < 1) and not failure else None
        return Result(named, self._seconds, self._env.steps, curves, failure, self._policy or None, saved)

    def _provenance(self, validation: Scores) -> dict[str, Any]:
        return {
            "learner": self._settings.model_dump(mode="json") | {"name": Path(self._trial.learner).name},
            "seed": self._trial.seed,
            "start": self._trial.start and PolicyFile(self._trial.start, "").checksum,
            "steps": self._env.steps,
            "scores": validation | scores.training_scores(self._env.episodes),
        }

    def _state_of_env(self) -> dict[str, np.ndarray]:
        return arrays | self._env.unfinished() if (arrays := self.task.arrays()) else {}

    def _checkpoint(self) -> bytes | None:
        if not (learned := self.learner.save()):
            return None
        header = {"steps": self._env.steps, "seconds": self._seconds, "validations": self._validations}
        own = {
            "episodes": np.array(self._env.episodes, float).reshape(-1, len(Episode._fields)),
            "start_grades": self._start_grades,
            "policy": np.frombuffer(self._policy, np.uint8),
        }
        return checkpoint.save(header, {"learner": learned, "env": self._state_of_env(), "trial": own})

    def _restore(self, header: dict[str, Any], content: bytes) -> None:
        with checkpoint.reading(content) as groups:
            own = groups["trial"]
            self._env.steps, self._seconds = header["steps"], header["seconds"]
            self._env.add_episodes(own["episodes"])
            self._start_grades, self._policy = own["start_grades"], own["policy"].tobytes()
            self._validations = header["validations"] if self._trial.keep else []
            checkpoint.copy_into(self._state_of_env(), groups["env"])
            self.learner.load(groups["learner"])
