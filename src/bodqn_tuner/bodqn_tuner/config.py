"""The files that `bodqn train`, `tune` and `compare` take."""

import hashlib
import itertools
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, model_validator

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.robot import ROBOTS
from bodqn_tuner import presets, searchable
from bodqn_tuner.agents.settings import FINE_TUNING, INHERITED, DqnSettings
from bodqn_tuner.presets import BUILTIN, SCRATCH
from bodqn_tuner.schema import Settings, merged, read_yaml, validate
from bodqn_tuner.search.space import Point, Range
from bodqn_tuner.sim.settings import EnvironmentSettings, RobotSettings
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.trial import Budget, Trial

Config = TypeVar("Config", bound="RunConfig")


def _in_gazebo(values: dict[str, Any]) -> bool:
    return isinstance(environment := values.get("environment"), dict) and environment.get("simulator") == "gazebo"


class RunConfig(Settings):
    environment: EnvironmentSettings = EnvironmentSettings()
    learner: DqnSettings = DqnSettings()
    start: str = SCRATCH
    _starting_policy: PolicyFile | None = None

    @property
    def starting_policy(self) -> PolicyFile | None:
        return self._starting_policy

    def read_start(self) -> PolicyFile | None:
        return None if self.start in (SCRATCH, BUILTIN) else PolicyFile.read(self.start)

    def starting_from(self: Config, file: PolicyFile | None) -> Config:
        """Return the settings for fine-tuning a policy. Those that were left out come from it."""
        if file is None:
            return self
        trained, given = file.training.get("learner", {}), self.learner.model_dump(exclude_unset=True)
        for name in ("depth", "width"):
            if given.get(name, trained.get(name)) != trained.get(name):
                raise InputError(f"learner.{name} is {given[name]}, but that of {file.name} is {trained.get(name)}")
        inherited = {name: trained[name] for name in INHERITED if name in trained}
        changes: dict[str, Any] = {"learner": validate(DqnSettings, FINE_TUNING | inherited | given, file.name)}
        if "robot" not in self.environment.model_fields_set:
            robot = validate(RobotSettings, file.robot, file.name)
            changes["environment"] = self.environment.model_copy(update={"robot": robot})
        config = self.model_copy(update=changes)
        config._starting_policy = file
        return config

    def check(self) -> None:
        """Raise an InputError now for what would otherwise fail in the first trial."""
        self.environment.check()
        if self.environment.reward.function:
            from bodqn_tuner.sim.env import try_reward

            try_reward(validate(RunConfig, self.sections(self.defaults()), "").environment)

    def defaults(self) -> Point:
        return {}

    def sections(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return the environment and the learner as plain data, with changes that are named as in a space."""
        return searchable.applied({"environment": self.environment.portable(), "learner": dict(self.learner)}, changes)

    def make_trial(self, changes: dict[str, Any], seed: int, budget: Budget) -> Trial:
        sections, start = self.sections(changes), self._starting_policy.content if self._starting_policy else None
        return Trial(sections["environment"], "dqn", sections["learner"], seed, budget, start=start)

    def identity(self) -> dict[str, Any]:
        """Return what must not change when a run resumes. A file counts by its contents."""
        values, own, start = self.model_dump(mode="json"), self.environment.own_place(), self.read_start()
        for key in ("map", "world"):
            values["environment"][key] = own and values["environment"][key] and f"contents {own.digest()}"
        if (reward := self.environment.reward).function:
            digest = hashlib.sha256(reward.source.encode()).hexdigest()[:16]
            values["environment"]["reward"]["function"] = f"{reward.function.rpartition(':')[2]} in contents {digest}"
        return values | ({"start": f"contents {start.checksum[:16]}"} if start else {})


class TrainConfig(RunConfig):
    seed: int = Field(0, ge=0, lt=2**32)
    budget: Budget = Budget(steps=6_000_000)
    test_episodes: int = Field(250, ge=1, le=100_000)
    """For each task."""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("start") == BUILTIN:
            raise ValueError(f"start should be a policy or {SCRATCH}; only 'bodqn tune' runs a built-in study first")
        if isinstance(values, dict) and _in_gazebo(values):
            return presets.gazebo_training(values.get("start")) | values
        return values


class TuneConfig(RunConfig, StudySettings):
    space: dict[str, Range] = Field(min_length=1, max_length=20)
    """The settings to search. The default is Table 3, less those that `learner` fixes."""
    baseline: bool = True
    """Train and test the untuned DQN beside the winner."""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if _in_gazebo(values):
            values = presets.gazebo_study(values.get("start")) | values
        fine_tuning, space = values.get("start", SCRATCH) != SCRATCH, values.get("space")
        if space is None:
            default = presets.FINE_TUNING_SPACE if fine_tuning else presets.TABLE_3
            space = {name: limits for name, limits in default.items() if searchable.value_in(values, name) is None}
        if not isinstance(space, dict):
            return values
        ranges = {name: searchable.complete_range(name, limits) for name, limits in space.items()}
        for name in ranges:
            # A robot's profile is always whole, so it fixes nothing.
            if not name.startswith("robot.") and searchable.value_in(values, name) is not None:
                raise ValueError(f"{name} is both fixed under {searchable.path_of(name)[0]} and searched under space")
            if fine_tuning and name in ("depth", "width"):
                raise ValueError(f"space.{name}: is fixed by the starting policy; 'start: {SCRATCH}' frees it")
        return values | {"space": ranges}

    @model_validator(mode="after")
    def _consistent(self) -> "TuneConfig":
        if self.start == BUILTIN and not self.environment.in_gazebo:
            raise ValueError(f"start: {BUILTIN} is for a study in Gazebo")
        if self.objective == "training_reward" and any(name.startswith("reward.") for name in self.space):
            raise ValueError("a search of the reward cannot have that reward as its objective; use validation")
        ends = [[(name, r.low), (name, r.high)] for name, r in self.space.items()]
        speeds = [pair for pair in ends if pair[0][0].startswith("robot.")]  # which limit each other
        for point in [
            *({name: value} for pair in ends for name, value in pair),
            *map(dict, itertools.product(*speeds)),
        ]:
            try:
                validate(RunConfig, self.sections(self.defaults() | point), "")
            except InputError as error:
                raise ValueError(f"space.{', '.join(point)}: {str(error).partition(': ')[2]}") from None
        return self

    def defaults(self) -> Point:
        """Return the values that the searched settings would have if they were not searched."""
        own = {searchable.OWN + name: value for name, value in self.environment.reward.own_defaults().items()}
        values = {name: own.get(name, searchable.value_in(self.sections({}), name)) for name in self.space}
        return {name: v if isinstance(v, int | float) else self.space[name].low for name, v in values.items()}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"earlier": bool(self.earlier), "wandb": None}


def load(model: type[Config], path: Path | None, options: dict[str, Any], preset: str | None = None) -> Config:
    """Return the preset, overlaid by the file and then by the options. A file's paths are relative to it."""
    values = merged(presets.PRESETS[preset] if preset else {}, _read(path) if path else {})
    given = merged(values, options) if isinstance(values.get("environment", {}), dict | None) else values
    try:
        return validate(model, given, "")
    except InputError as error:
        try:
            validate(model, values, "")
        except InputError as own:
            if path and str(own) == str(error):
                raise InputError(f"{path}: {error}") from None
        raise


def _read(path: Path) -> dict[str, Any]:
    def resolve(section: Any, key: str, is_file: Any = bool) -> None:
        if isinstance(section, dict) and isinstance(name := section.get(key), str) and is_file(name):
            section[key] = str((path.parent / Path(name).expanduser()).resolve())

    values = read_yaml(path)
    environment = values.get("environment")
    resolve(values, "earlier")
    resolve(values, "start", lambda name: name not in (SCRATCH, BUILTIN, *ROBOTS))
    resolve(environment, "map")
    resolve(environment, "world")
    resolve(environment, "robot", lambda name: name.lower().endswith((".yaml", ".yml")))
    resolve(isinstance(environment, dict) and environment.get("reward"), "function", lambda name: ".py:" in name)
    return values
