"""The two kinds of `environment` in a config: the navigation task, and one of Gymnasium's."""

from typing import Any

from bodqn_tuner.sim.gym_settings import GymSettings
from bodqn_tuner.sim.settings import EnvironmentSettings

Environment = EnvironmentSettings | GymSettings


def is_gym(values: Any) -> bool:
    own = GymSettings.model_fields.keys() - EnvironmentSettings.model_fields.keys()
    return isinstance(values, GymSettings) or (isinstance(values, dict) and not own.isdisjoint(values))


def environment_of(values: Any) -> Environment:
    if not is_gym(values):
        return EnvironmentSettings.model_validate(values)
    for key in values if isinstance(values, dict) and "id" in values else ():
        if key in EnvironmentSettings.model_fields and key not in GymSettings.model_fields:
            raise ValueError(f"{key} is for the navigation task, and not for an environment with an id")
    return GymSettings.model_validate(values)
