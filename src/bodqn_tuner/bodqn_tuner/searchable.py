"""The settings that a study can search, and where each lies in a config."""

from typing import Any

from bodqn_tuner.agents.settings import settings_class
from bodqn_tuner.presets import TABLE_3
from bodqn_tuner.schema import Settings, merged, unknown
from bodqn_tuner.sim.environments import is_gym
from bodqn_tuner.sim.gym_settings import GymSettings
from bodqn_tuner.sim.settings import EnvironmentSettings, RewardSettings


def _kinds(model: type[Settings], prefix: str = "") -> dict[str, Any]:
    annotations = {prefix + name: field.annotation for name, field in model.model_fields.items()}
    return {name: kind for name, kind in annotations.items() if kind and kind in (int, float, bool)}


NAVIGATION_KINDS = {
    **_kinds(RewardSettings, "reward."),
    **dict.fromkeys(("robot.speed", "robot.turn_rate", "robot.turn_speed"), float),
    "turn_on_spot": bool,
}


def path_of(name: str) -> list[str]:
    return ["environment", *name.split(".")] if "." in name or name in NAVIGATION_KINDS else ["learner", name]


def applied(values: dict[str, Any], point: dict[str, Any]) -> dict[str, Any]:
    """Return a config's values with those of a point laid over them."""
    for name, change in point.items():
        for key in reversed(path_of(name)):
            change = {key: change}
        values = merged(values, change)
    return values


def value_in(values: Any, name: str) -> Any:
    """Return a setting's value in a config's values, or None."""
    for key in path_of(name):
        values = values.get(key) if isinstance(values, dict) else None
    return values


def complete_space(space: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    """Return the ranges, with what the types of the settings in a config's `values` tell of them."""
    gym = is_gym(values.get("environment"))
    kinds = _kinds(settings_class(values.get("learner"))[0]) | ({} if gym else NAVIGATION_KINDS)
    own = (GymSettings if gym else EnvironmentSettings).OWN
    for name in space:
        if name not in kinds and not str(name).startswith(own):
            raise ValueError(f"space: {unknown('key', name, list(kinds))}")
    return {name: _complete_range(name, limits, kinds.get(name)) for name, limits in space.items()}


def _complete_range(name: str, limits: Any, kind: type | None) -> dict[str, Any]:
    """The names of Table 3 have its scale. A setting of unknown `kind` is of floats unless the range says otherwise."""
    if isinstance(limits, list) and len(limits) == 2:
        if kind in (bool, None) and all(isinstance(limit, bool) for limit in limits):
            kind, limits = bool, sorted(map(int, limits))
        limits = dict(zip(("low", "high"), limits, strict=True))
    if not isinstance(limits, dict):
        raise ValueError(f"space.{name}: should be [low, high], or have the keys low and high, or a list under levels")
    if isinstance(levels := limits.get("levels"), list) and levels and all(type(x) in (int, float) for x in levels):
        limits = {"low": min(levels), "high": max(levels), "integer": all(type(x) is int for x in levels)} | limits
    if kind is bool and (limits.get("low"), limits.get("high")) != (0, 1):
        raise ValueError(f"space.{name}: should be [false, true]")
    typed = {"integer": kind is not float, "boolean": kind is bool} if kind else {}
    return {"log": "log" in TABLE_3.get(name, {}), **limits, **typed}
