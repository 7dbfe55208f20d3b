"""The settings that `bodqn train`, `tune` and `compare` take."""

import itertools
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_tuner import presets, searchable
from bodqn_tuner.agents.settings import FINE_TUNING, INHERITED, DqnSettings, LearnerSettings, learner_of, settings_class
from bodqn_tuner.presets import BUILTIN, SCRATCH
from bodqn_tuner.schema import Settings, validate
from bodqn_tuner.search.space import Point, Range, Space
from bodqn_tuner.sim.environments import Environment, environment_of, is_gym
from bodqn_tuner.sim.settings import EnvironmentSettings, RobotSettings
from bodqn_tuner.study.settings import StudySettings
from bodqn_tuner.study.trial import Budget, Trial

Config = TypeVar("Config", bound="RunConfig")


def _in_gazebo(values: dict[str, Any]) -> bool:
    return isinstance(environment := values.get("environment"), dict) and environment.get("simulator") == "gazebo"


def _learner_name(values: dict[str, Any]) -> str:
    """Return the name of one of our learners, or nothing for the user's own."""
    try:
        kind, source = settings_class(values.get("learner"))
    except ValueError as error:
        raise ValueError(f"learner: {error}") from None
    return "" if source else kind.model_fields["name"].default


class RunConfig(Settings):
    environment: Environment = EnvironmentSettings()
    learner: SerializeAsAny[LearnerSettings] = DqnSettings()
    start: str = SCRATCH
    _starting_policy: PolicyFile | None = None

    _environment_of = field_validator("environment", mode="before")(environment_of)

    @field_validator("learner", mode="before")
    @classmethod
    def _learner_of(cls, values: Any, info: ValidationInfo) -> LearnerSettings:
        learner = learner_of(values)
        if learner.name == "ppo" and isinstance(info.data.get("environment"), EnvironmentSettings):
            return learner_of(presets.NAVIGATION_PPO | learner.model_dump(exclude_unset=True))
        return learner

    @model_validator(mode="after")
    def _can_fine_tune(self: Config) -> Config:
        if self.start != SCRATCH and not self.is_navigation_dqn:
            raise ValueError(f"start should be {SCRATCH}, since only the DQN on the navigation task is fine-tuned")
        return self

    @property
    def navigation(self) -> EnvironmentSettings | None:
        return self.environment if isinstance(self.environment, EnvironmentSettings) else None

    @property
    def is_navigation_dqn(self) -> bool:
        return self.navigation is not None and self.learner.name == "dqn"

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
        if trained.get("name", "dqn") != "dqn":
            raise InputError(f"{file.name}: was trained by {trained['name']}, so the DQN cannot go on from it")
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
        """Raise an InputError now for what would otherwise fail in a trial."""
        for changes in self._telling_points():
            validate(RunConfig, self.sections(changes), "").environment.check()
        if not self.is_navigation_dqn:
            from bodqn_tuner.agents.training import try_out  # slow to import, and the default pair needs no trying

            small = {"simulator": "builtin", "worlds": 1} if self.navigation else {}
            trial = self.make_trial(self._hungriest(), 0, Budget(steps=1))
            try_out(replace(trial, environment=trial.environment | small))

    def check_for_gpu(self) -> None:
        """Raise an InputError for what only the CPU can train."""
        navigation, budgets = self.navigation, [value for _, value in self if isinstance(value, Budget)]
        causes = {
            "trains only the DQN, on the navigation task": not self.is_navigation_dqn,
            "needs the built-in simulator": self.environment.in_gazebo,
            "cannot run your own reward": navigation and navigation.reward.function,
            "needs budgets of steps, and not of episodes": any(budget.episodes for budget in budgets),
            "cannot stop a trial at a threshold": dict(self).get("threshold") is not None,
        }
        if cause := next((cause for cause, applies in causes.items() if applies), None):
            raise InputError(f"--device cuda {cause}")

    def _telling_points(self) -> list[Point]:
        return [self.defaults()]

    def _hungriest(self) -> Point:
        return self.defaults()

    def defaults(self) -> Point:
        return {}

    def sections(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Return the environment and the learner as plain data, with changes that are named as in a space."""
        return searchable.applied(
            {"environment": self.environment.portable(), "learner": self.learner.portable()}, changes
        )

    def make_trial(self, changes: dict[str, Any], seed: int, budget: Budget) -> Trial:
        sections, start = self.sections(changes), self._starting_policy.content if self._starting_policy else None
        name = sections["learner"].pop("name")
        return Trial(sections["environment"], name, sections["learner"], seed, budget, start=start)

    def identity(self) -> dict[str, Any]:
        """Return what must not change when a run resumes. A file counts by its contents."""
        values = {"environment": self.environment.identity(), "learner": self.learner.identity()}
        start = self.read_start()
        return self.model_dump(mode="json") | values | ({"start": f"contents {start.checksum[:16]}"} if start else {})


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
        if isinstance(values, dict) and is_gym(values.get("environment")):
            return presets.GYM_TRAINING | values
        return values


class TuneConfig(RunConfig, StudySettings):
    space: dict[str, Range] = Field(min_length=1, max_length=20)
    """The settings to search. The default is the learner's, less those that `learner` fixes."""
    baseline: bool = True
    """Train and test the untuned learner beside the winner."""

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        learner = _learner_name(values)
        if _in_gazebo(values):
            values = values if learner == "dqn" else {"start": SCRATCH} | values
            values = presets.gazebo_study(values.get("start")) | values
        elif is_gym(values.get("environment")):
            values = presets.GYM_STUDY | values
        elif learner != "dqn":
            values = presets.OTHER_LEARNERS_STUDY | values
        if isinstance(where := values.get("environment"), dict) and (where.get("map") or where.get("world")):
            values = presets.OWN_PLACE_STUDY | values
        fine_tuning, space = values.get("start", SCRATCH) != SCRATCH and learner == "dqn", values.get("space")
        if space is None:
            if not learner:
                raise ValueError("space: should say what to search, since the learner is not one of bodqn's")
            default = presets.FINE_TUNING_SPACE if fine_tuning else presets.SPACES[learner]
            space = {name: limits for name, limits in default.items() if searchable.value_in(values, name) is None}
        if not isinstance(space, dict):
            return values
        ranges = searchable.complete_space(space, values)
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
        if self.objective in ("training_reward", "reward_per_step") and any(
            name.startswith("reward.") for name in self.space
        ):
            raise ValueError("a search of the reward cannot have that reward as its objective; use validation")
        ends = [[(name, r.low), (name, r.high)] for name, r in self.space.items()]
        speeds = [pair for pair in ends if pair[0][0].startswith("robot.")]  # which limit each other
        defaults = self.defaults()
        for point in [
            *({name: value} for pair in ends for name, value in pair),
            *map(dict, itertools.product(*speeds)),
        ]:
            try:
                validate(RunConfig, self.sections(defaults | point), "")
            except InputError as error:
                raise ValueError(f"space.{', '.join(point)}: {str(error).partition(': ')[2]}") from None
        return self

    def defaults(self) -> Point:
        """Return the values that the searched settings would have if they were not searched."""
        prefix, sections = self.environment.OWN, self.sections({})
        own = self.environment.own_defaults() if any(name.startswith(prefix) for name in self.space) else {}
        point = Space(self.space).decode(np.full(len(self.space), 0.5))
        for name, r in self.space.items():
            usual = (
                own.get(name.removeprefix(prefix)) if name.startswith(prefix) else searchable.value_in(sections, name)
            )
            value = usual if r.default is None else int(r.default) if r.integer else r.default
            point[name] = value if isinstance(value, int | float) else point[name]
        return point

    def baselines(self) -> dict[str, Point]:
        """Return the changes that give each untuned learner."""
        return presets.BASELINES if self.is_navigation_dqn else {"untuned": self.defaults()}

    def sections(self, changes: dict[str, Any]) -> dict[str, Any]:
        truths = {name: bool(changes[name]) for name, r in self.space.items() if r.boolean and name in changes}
        return super().sections(changes | truths)

    def _telling_points(self) -> list[Point]:
        """An environment may refuse a value of its own arguments."""
        own = {name: r for name, r in self.space.items() if name.startswith(self.environment.OWN)}
        defaults, space = self.defaults(), Space(self.space)
        ends = [{name: end} for name, r in own.items() for end in (r.low, r.high)]
        return [defaults, *(space.nearest(defaults | end) for end in ends)]

    def _hungriest(self) -> Point:
        """A learner may refuse a buffer for its size."""
        return self.defaults() | {name: int(r.high) for name, r in self.space.items() if name == "replay_size"}

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"earlier": bool(self.earlier), "wandb": None}
