"""How much each setting matters, by two measures. Each sums to 1."""

import math
import warnings

import numpy as np
import optuna

from bodqn_tuner.search.from_optuna import distributions
from bodqn_tuner.search.methods import History
from bodqn_tuner.search.space import Point, Space
from bodqn_tuner.search.surrogate import Surrogate, scores

SWEEP = np.linspace(0, 1, 33)


def from_posterior(history: History, space: Space, best: Point) -> dict[str, float]:
    """The deviation of the GP's mean along each range, with the other settings at their best (Keshireddy)."""
    surrogate, spreads = Surrogate(space, scores).update(history), []
    for axis in range(len(space)):
        units = np.repeat(space.encode([best]), len(SWEEP), 0)
        units[:, axis] = SWEEP
        spreads.append(surrogate.predict(space.snap(units), max(o.fidelity for o in history))[0].std())
    return dict(zip(space.ranges, (np.array(spreads) / (sum(spreads) or 1.0)).tolist(), strict=True))


def fanova_rung(history: History, space: Space) -> float:
    """Return the highest fidelity that enough trials reached for a forest, or else the lowest."""
    fidelities = [o.fidelity for o in history]
    return max((f for f in set(fidelities) if fidelities.count(f) >= 3 * len(space)), default=min(fidelities))


def fanova(history: History, space: Space) -> dict[str, float]:
    """Each setting's own share of the variance over the whole space, in a random forest (Hutter et al., 2014)."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study, rung = optuna.create_study(), fanova_rung(history, space)
    study.add_trials(
        optuna.trial.create_trial(params=o.point, distributions=distributions(space), value=value)
        for o, value in zip(history, scores(history).tolist(), strict=True)
        if o.fidelity == rung
    )
    if len({trial.value for trial in study.trials}) < 2:
        return dict.fromkeys(space.ranges, 0.0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about trees of one leaf, which count for nothing
        evaluator = optuna.importance.FanovaImportanceEvaluator(n_trees=24, max_depth=8, seed=0)
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(shares.get(name, 0.0)) for name in space.ranges}


def can_be_measured(history: History) -> bool:
    return len({o.value for o in history if math.isfinite(o.value)}) >= 4
