"""The settings that a study can search, and where each lies in a config."""

from typing import Any

from bodqn_tuner.agents.settings import DqnSettings
from bodqn_tuner.presets import TABLE_3
from bodqn_tuner.schema import Settings, merged, unknown
from bodqn_tuner.sim.settings import RewardSettings

OWN = "reward.parameters."


def _kinds(model: type[Settings], prefix: str = "") -> dict[str, Any]:
    annotations = {prefix + name: field.annotation for name, field in model.model_fields.items()}
    return {name: kind for name, kind in annotations.items() if kind and kind in (int, float, bool)}


KINDS = {
    **_kinds(DqnSettings),
    **_kinds(RewardSettings, "reward."),
    **dict.fromkeys(("robot.speed", "robot.turn_rate", "robot.turn_speed"), float),
    "turn_on_spot": bool,
}


def path_of(name: str) -> list[str]:
    return ["learner", name] if name in DqnSettings.model_fields else ["environment", *name.split(".")]


def applied(values: dict[str, Any], point: dict[str, Any]) -> dict[str, Any]:
    """Return a config's values with those of a point laid over them."""
    for name, change in point.items():
        change = bool(change) if KINDS.get(name) is bool else change
        for key in reversed(path_of(name)):
            change = {key: change}
        values = merged(values, change)
    return values


def value_in(values: Any, name: str) -> Any:
    """Return a setting's value in a config's values, or None."""
    for key in path_of(name):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def complete_range(name: str, limits: Any) -> dict[str, Any]:
    """Take a range's scale from Table 3, and whether it is of integers from the setting's type."""
    kind = float if str(name).startswith(OWN) else KINDS.get(name)
    if kind is None:
        raise ValueError(f"space: {unknown('key', name, list(KINDS))}")
    if isinstance(limits, list) and len(limits) == 2:
        limits = dict(
            zip(("low", "high"), sorted(map(int, limits)) if _are_bools(limits, kind) else limits, strict=True)
        )
    if not isinstance(limits, dict):
        raise ValueError(f"space.{name}: should be [low, high], or have the keys low and high")
    if kind is bool and (limits.get("low"), limits.get("high")) != (0, 1):
        raise ValueError(f"space.{name}: should be [false, true]")
    whole = {} if name.startswith(OWN) else {"integer": kind is not float}
    return {"log": "log" in TABLE_3.get(name, {}), **limits, **whole}


def _are_bools(limits: list[Any], kind: type) -> bool:
    return kind is bool and all(isinstance(limit, bool) for limit in limits)
