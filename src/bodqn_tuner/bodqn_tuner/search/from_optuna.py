"""Optuna's samplers as search methods."""

import math
import warnings
from collections.abc import Sequence

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from bodqn_nav.errors import InputError
from bodqn_tuner.search.methods import RUNGS, History, Method, Observation, Proposal, continuation, points_taken
from bodqn_tuner.search.space import Point, Space

MOST_GRID_POINTS = 2**20
FEW_INTEGERS = 16
"""Optuna's GP takes seconds to search more of them along a line."""


def distributions(space: Space) -> dict[str, BaseDistribution]:
    return {
        name: IntDistribution(int(r.low), int(r.high), r.log) if r.integer else FloatDistribution(r.low, r.high, r.log)
        for name, r in space.ranges.items()
    }


def _study(sampler: optuna.samplers.BaseSampler, pruner: optuna.pruners.BasePruner | None = None) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # Hyperband deals trials to its brackets by the study's name.
    return optuna.create_study(study_name="search", direction="maximize", sampler=sampler, pruner=pruner)


class Blind(Method):
    """A sampler that takes no notice of the scores. A resumed study skips what it has tried."""

    def __init__(self, space: Space, origin: str, sampler: optuna.samplers.BaseSampler, count: float) -> None:
        self._distributions, self._origin, self._left = distributions(space), origin, count
        self._study = _study(sampler)

    def propose(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        taken = points_taken(history, pending)
        for _ in range(int(min(self._left, len(taken) + 100))):
            self._left -= 1
            if (point := self._study.ask(self._distributions).params) not in taken:
                return Proposal(point, self._origin)
        return None


def random_search(space: Space, seed: int) -> Method:
    return Blind(space, "random", optuna.samplers.RandomSampler(seed), math.inf)


def grid_search(space: Space, seed: int, trials: int) -> Method:
    """Return the coarsest grid that has `trials` points, in a shuffled order."""
    count = max(math.ceil(trials ** (1 / len(space)) - 1e-9), 2)
    levels = {name: space.levels(name, count) for name in space.ranges}
    if (size := math.prod(map(len, levels.values()))) > MOST_GRID_POINTS:
        raise InputError(f"the grid has {size:,} points, which is over the limit of {MOST_GRID_POINTS:,}")
    return Blind(space, "grid", optuna.samplers.GridSampler(levels, seed), size)


class Adaptive(Method):
    """A sampler that learns, with a pruner or without. It is told of each observation once, in order."""

    def __init__(
        self,
        space: Space,
        origin: str,
        sampler: optuna.samplers.BaseSampler,
        pruner: optuna.pruners.BasePruner | None = None,
        most_integers: float = math.inf,
    ) -> None:
        """The sampler gets a range of more than `most_integers` as floats, and its choice is rounded."""
        self._distributions, self._origin, self._study = distributions(space), origin, _study(sampler, pruner)
        self._integers = [name for name, r in space.ranges.items() if r.integer]
        for name in self._integers:
            if (r := space.ranges[name]).high - r.low > most_integers:
                self._distributions[name] = FloatDistribution(r.low, r.high, r.log)
        self.first_fidelity = RUNGS[0] if pruner else 1.0
        self._told = 0
        self._asked: list[tuple[Point, optuna.Trial]] = []
        self._paused: dict[int, tuple[Observation, optuna.Trial]] = {}

    def propose(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal:
        self._catch_up(history)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about failed trials' infinite values, which it clips
            trial = self._study.ask(self._distributions)
        point = trial.params | {name: round(trial.params[name]) for name in self._integers}
        self._asked.append((point, trial))
        return Proposal(point, self._origin, self.first_fidelity)

    def promote(self, history: History, pending: Sequence[Proposal], progress: float) -> Proposal | None:
        self._catch_up(history)
        busy = {p.trial for p in pending}
        return next((continuation(o) for o, _ in self._paused.values() if o.trial not in busy), None)

    def _catch_up(self, history: History) -> None:
        for observation in history[self._told :]:
            trial = self._trial_of(observation)
            trial.report(observation.value, round(observation.fidelity / RUNGS[0]))
            if observation.fidelity == 1 or not math.isfinite(observation.value):
                self._study.tell(trial, observation.value)
            elif trial.should_prune():
                self._study.tell(trial, state=TrialState.PRUNED)
            else:
                self._paused[observation.trial] = (observation, trial)
        self._told = len(history)

    def _trial_of(self, observation: Observation) -> optuna.Trial:
        if observation.trial in self._paused:
            return self._paused.pop(observation.trial)[1]
        for index, (point, _) in enumerate(self._asked):
            if point == observation.point:
                return self._asked.pop(index)[1]
        self._study.enqueue_trial(observation.point)  # not its own proposal, or one from before the study resumed
        return self._study.ask(self._distributions)


def tpe(space: Space, seed: int, stops_early: bool) -> Method:
    pruner = optuna.pruners.HyperbandPruner(1, round(1 / RUNGS[0]), round(RUNGS[1] / RUNGS[0])) if stops_early else None
    return Adaptive(space, "tpe", optuna.samplers.TPESampler(seed=seed), pruner)


def gp_sampler(space: Space, seed: int) -> Method:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        return Adaptive(space, "optuna-gp", optuna.samplers.GPSampler(seed=seed), most_integers=FEW_INTEGERS)
