"""The search method that a study's settings name."""

from bodqn_tuner.search import from_optuna
from bodqn_tuner.search.methods import History, Method
from bodqn_tuner.search.one_at_a_time import OneAtATime
from bodqn_tuner.search.space import Point, Space
from bodqn_tuner.study.settings import USUAL_TRIALS, StudySettings

EARLIER_LEADERS = 3
"""How many of an earlier study's best settings are tried first."""


def make_method(
    settings: StudySettings, space: Space, defaults: Point, earlier: History = (), tried: int = 0, workers: int = 1
) -> Method:
    """`tried` counts the trials before a resume, whose random numbers a sampler must not draw again."""
    seed, new_seed = settings.seed, (settings.seed + 1_000_003 * tried) % 2**32
    match settings.method:
        case "random":
            return from_optuna.random_search(space, seed)
        case "grid":
            return from_optuna.grid_search(space, seed, settings.trials or USUAL_TRIALS)
        case "tpe":
            return from_optuna.tpe(space, new_seed, settings.stops_early)
        case "optuna-gp":
            return from_optuna.gp_sampler(space, new_seed)
        case "one-at-a-time":
            return OneAtATime(space, defaults)
    # These are slow to import, so not before the workers have started.
    from bodqn_tuner.search.gp_ucb import GpUcb
    from bodqn_tuner.search.multi_fidelity import MultiFidelity

    kind, initial = (MultiFidelity, 16) if settings.stops_early else (GpUcb, 8)
    initial = settings.initial_trials or (EARLIER_LEADERS if earlier else initial)
    return kind(space, seed, initial, settings.patience_with(workers), earlier)
