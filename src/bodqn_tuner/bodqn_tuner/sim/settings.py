"""Settings of the navigation task."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, field_validator, model_validator

from bodqn_nav.robot import BURGER, ROBOTS, Robot
from bodqn_tuner import own_code
from bodqn_tuner.schema import Settings, unknown, validate
from bodqn_tuner.sim import own_reward
from bodqn_tuner.sim.simulators import SimulatorName, simulator_class
from bodqn_tuner.worlds.courses import Split, draw_course
from bodqn_tuner.worlds.places import Place, map_place, world_place
from bodqn_tuner.worlds.tasks import TASKS
from bodqn_tuner.yaml_files import read_yaml

MOST_ROBOTS = 4096
TRAINING_SHARES = {"simple_maze": 1, "obstacle_course": 3, "dynamic_agents": 2, "cluttered_space": 2}
"""The harder a task is for the bare policy, the more episodes it gets."""


class RobotSettings(Settings):
    """The fields of `bodqn_nav.robot.Robot`, with their limits."""

    name: str = Field(min_length=1, max_length=100)
    radius: float = Field(ge=0.05, le=0.6)
    speed: float = Field(ge=0.05, le=2)
    turn_rate: float = Field(ge=0.1, le=6)
    turn_speed: float = Field(ge=0, le=2)
    acceleration: float = Field(Robot.acceleration, ge=0.1, le=100)
    angular_acceleration: float = Field(Robot.angular_acceleration, ge=0.1, le=1000)
    lidar_x: float = Field(0.0, ge=-0.6, le=0.6)
    lidar_y: float = Field(0.0, ge=-0.6, le=0.6)
    lidar_yaw: float = Field(0.0, ge=-6.3, le=6.3)

    @model_validator(mode="after")
    def _consistent(self) -> "RobotSettings":
        if self.turn_speed > self.speed:
            raise ValueError("turn_speed should not be more than speed")
        if math.hypot(self.lidar_x, self.lidar_y) >= self.radius:
            raise ValueError("lidar_x and lidar_y should lie inside the radius")
        return self


class RewardSettings(Settings):
    progress: float = Field(0.5, ge=0)
    """Paid per metre gained along the shortest path, and charged per metre lost."""
    goal: float = Field(0.4, ge=0)
    collision: float = Field(1.2, ge=0)
    time: float = Field(0.004, ge=0)
    """Charged per 0.2 s."""
    idle: float = Field(0.014, ge=0)
    """Charged per 0.2 s at rest, falling to nothing at top speed. Without it, a robot in doubt stops or spins."""
    near_miss: float = Field(0.06, ge=0)
    """Charged per 0.2 s at zero clearance, falling to nothing at 0.12 m."""
    jerk: float = Field(0.002, ge=0)
    """Charged per change of action, and twice for a swing from one turn to the other."""

    function: str | None = None
    """The user's own, which gets the reward above and replaces it. See `own_reward`."""
    parameters: dict[str, float] = Field({}, max_length=100)
    """Its keyword arguments."""
    source: str = Field("", exclude=True, repr=False)
    """The text of its file, as it was when the settings were read."""

    @model_validator(mode="before")
    @classmethod
    def _read_function(cls, values: Any) -> Any:
        if isinstance(values, dict) and isinstance(name := values.get("function"), str) and not values.get("source"):
            return values | {"source": own_code.read_source(name)}
        return values

    @model_validator(mode="after")
    def _known_parameters(self) -> "RewardSettings":
        if self.parameters and not self.function:
            raise ValueError("parameters need a function")
        known = list(self.own_defaults())
        for name in self.parameters:
            if name not in known:
                raise ValueError(unknown("parameter", name, known) if known else f"the function takes no {name!r}")
        return self

    def own_defaults(self) -> dict[str, object]:
        return own_reward.parameters_of(self.function, self.source) if self.function else {}

    def weights(self) -> dict[str, float]:
        return self.model_dump(exclude={"function", "parameters"})


class EnvironmentSettings(Settings):
    OWN: ClassVar[str] = "reward.parameters."
    """A space can search any name that starts so."""

    simulator: SimulatorName = "builtin"
    tasks: tuple[str, ...] = tuple(TASKS)
    map: Path | None = None
    """A ROS map, which gives a third of the episodes, or all of them if there are no tasks."""
    world: Path | None = None
    """A world file, likewise."""
    robot: RobotSettings = RobotSettings(**asdict(BURGER))
    """A built-in robot's name, a profile's file, or the profile itself."""
    turn_on_spot: bool = False
    robots: int = Field(128, ge=1, le=MOST_ROBOTS)
    """How many train at once. The learner makes one update for each step of them all. Gazebo drives one."""
    worlds: int = Field(3000, ge=1, le=20_000)
    """Size of the training pool."""
    validation_episodes: int | None = Field(None, ge=1, le=MOST_ROBOTS)
    """Left out, 1,000 in the built-in simulator and 24 in Gazebo, or the size of the pool if that is less."""
    episodes_per_world: int = Field(5, ge=1)
    """How many a world gets in Gazebo, on average, before the next is loaded."""
    randomise: bool = True
    """Vary the scan rate, lag, wheel gain, range noise and dropouts between training episodes."""
    reward: RewardSettings = RewardSettings()

    @field_validator("tasks", mode="before")
    @classmethod
    def _known_tasks(cls, tasks: Any) -> Any:
        tasks = [tasks] if isinstance(tasks, str) else tasks
        for task in tasks if isinstance(tasks, list | tuple) else ():
            if task not in list(TASKS):
                raise ValueError(unknown("task", task, list(TASKS)))
        return tasks

    @field_validator("robot", mode="before")
    @classmethod
    def _read_robot(cls, robot: Any) -> Any:
        if not isinstance(robot, str):
            return robot
        if robot.lower().endswith((".yaml", ".yml")):
            return validate(RobotSettings, read_yaml(Path(robot)), robot)
        if robot not in ROBOTS:
            raise ValueError(unknown("robot", robot, list(ROBOTS)))
        return asdict(ROBOTS[robot])

    @model_validator(mode="after")
    def _one_place(self) -> "EnvironmentSettings":
        if self.map and self.world:
            raise ValueError("give a map or a world, not both")
        if not (self.tasks or self.map or self.world):
            raise ValueError("tasks should not be empty without a map or a world")
        return self

    @property
    def in_gazebo(self) -> bool:
        return self.simulator == "gazebo"

    def portable(self) -> dict[str, Any]:
        """Return the plain data from which a worker makes the same settings."""
        values = self.model_dump(mode="json")
        values["reward"]["source"] = self.reward.source
        return values

    def identity(self) -> dict[str, Any]:
        """Return what must not change when a run resumes. A file counts by its contents."""
        values, own = self.model_dump(mode="json"), self.own_place()
        for key in ("map", "world"):
            values[key] = own and values[key] and f"contents {own.digest()}"
        if function := self.reward.function:
            values["reward"]["function"] = own_code.identity(function, self.reward.source)
        return values

    def own_defaults(self) -> dict[str, object]:
        return self.reward.own_defaults()

    def validation_count(self) -> int:
        return self.validation_episodes or min(24 if self.in_gazebo else 1000, self.worlds)

    def profile(self) -> Robot:
        robot = Robot(**self.robot.model_dump())
        return replace(robot, turn_speed=0.0) if self.turn_on_spot else robot

    def own_place(self) -> Place | None:
        return map_place(self.map) if self.map else world_place(self.world) if self.world else None

    def check(self) -> None:
        """Raise an InputError for a missing simulator, a place with no episode for this robot, or a faulty reward."""
        simulator_class(self.simulator)
        if own := self.own_place():
            draw_course(own, self.profile(), Split.TRAINING, 0, 0)
        if self.reward.function:
            from bodqn_tuner.sim.env import try_reward

            try_reward(self)

    def places(self) -> tuple[Place, ...]:
        own = self.own_place()
        return (*map(Place, dict.fromkeys(self.tasks)), *([own] if own else ()))

    def training_places(self) -> tuple[Place, ...]:
        """Return the places to which the courses of training and validation are dealt in turn."""
        tasks = [Place(task) for turn in range(3) for task in self.tasks if turn < TRAINING_SHARES[task]]
        own = self.own_place()
        return (*tasks, *([own] * max(len(tasks) // 2, 1) if own else ()))
