"""Opening a study's folder: checking its settings, and taking over an earlier study's trials."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bodqn_nav.errors import InputError
from bodqn_tuner.config import TuneConfig
from bodqn_tuner.folder import STUDY, claim, refuse_changes
from bodqn_tuner.search.space import Space
from bodqn_tuner.searchable import value_in
from bodqn_tuner.study.choice import EARLIER_LEADERS
from bodqn_tuner.study.search import history_of
from bodqn_tuner.study.store import Store
from bodqn_tuner.study.tracking import import_wandb


@contextlib.contextmanager
def open_study(config: TuneConfig, folder: Path) -> Iterator[tuple[TuneConfig, Store]]:
    """Yield the settings, completed from their starting policy, and the store, which is new or has the same."""
    identity, config = config.identity(), config.starting_from(config.read_start())
    config.check()
    if config.wandb:
        import_wandb()
    notes = {"settings": identity, "seeds": config.seeds_per_trial}
    if config.earlier and not (folder / STUDY).exists():
        notes |= _inherit(config, config.earlier)
    with claim(folder, STUDY):
        if not (folder / STUDY).exists():
            Store.create(folder, notes)
        stored = Store(folder)
        refuse_changes(folder, stored.notes["settings"], identity)
        yield config, stored


def _inherit(config: TuneConfig, folder: Path) -> dict[str, Any]:
    """Return notes with a copy of the earlier trials that lie in the space, so that their folder may go."""
    from bodqn_tuner.search.finalists import finalists

    earlier, space = Store(folder), Space(config.space)
    settings = earlier.notes["settings"]
    if settings["objective"] != config.objective:
        raise InputError(f"{folder}: its objective was {settings['objective']}, so its scores cannot guide this study")
    fixed = config.defaults() | {name: v for name in config.space if (v := value_in(settings, name)) is not None}
    history = [
        o._replace(point={name: o.point.get(name, fixed[name]) for name in config.space})
        for o in history_of(earlier.records["search"], earlier.notes["seeds"])
        if math.isfinite(o.value)
    ]
    if not history:
        raise InputError(f"{folder}: holds no finished trial")
    moved = [o._replace(point=space.nearest(o.point)) for o in history]
    return {
        "earlier": [o for o, own in zip(moved, history, strict=True) if o.point == own.point],
        "earlier_leaders": [o.point for o in finalists(moved, space, EARLIER_LEADERS)],
    }
