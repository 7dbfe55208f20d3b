"""World files: a room of walls, boxes, cylinders and movers, in YAML."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from bodqn_tuner.schema import Settings, validate
from bodqn_tuner.worlds.world import MAX_SIDE, WALL_THICKNESS, Mover, World, enclosure, wall
from bodqn_tuner.yaml_files import read_yaml

Coordinate = Annotated[float, Field(ge=-MAX_SIDE, le=MAX_SIDE)]
Length = Annotated[float, Field(ge=0.001, le=MAX_SIDE)]
Angle = Annotated[float, Field(ge=-6.3, le=6.3)]  # a full turn at most, which catches degrees
Position = tuple[Coordinate, Coordinate]


class Wall(Settings):
    start: Position
    end: Position
    thickness: Length = WALL_THICKNESS

    @model_validator(mode="after")
    def _has_length(self) -> "Wall":
        if math.dist(self.start, self.end) < 0.001:
            raise ValueError("start and end should differ")
        return self


class Box(Settings):
    centre: Position
    size: tuple[Length, Length]
    yaw: Angle = 0.0


class Cylinder(Settings):
    centre: Position
    radius: Length


class MoverEntry(Settings):
    path: tuple[Position, ...] = Field(min_length=1, max_length=1000)
    """One point is where a mover starts that roams freely. More are a loop that it follows, come what may."""
    heading: Angle = 0.0
    speed: float = Field(0.1, gt=0, le=2)
    radius: Length = 0.12


class WorldFile(Settings):
    bounds: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    """[left, bottom, right, top] of the room, which gets outer walls."""
    walls: tuple[Wall, ...] = ()
    boxes: tuple[Box, ...] = ()
    cylinders: tuple[Cylinder, ...] = ()
    movers: tuple[MoverEntry, ...] = Field((), max_length=100)
    range_noise: float = Field(0.01, ge=0, le=1)
    start: tuple[Coordinate, Coordinate, Angle] | None = None
    """Left out, each episode draws its own. So does the goal."""
    goal: Position | None = None

    @model_validator(mode="after")
    def _has_room(self) -> "WorldFile":
        left, bottom, right, top = self.bounds
        if not (0 < right - left <= MAX_SIDE and 0 < top - bottom <= MAX_SIDE):
            raise ValueError(f"bounds should be [left, bottom, right, top], at most {MAX_SIDE:.0f} m apart")
        for name, point in (("start", self.start), ("goal", self.goal)):
            if point and not (left < point[0] < right and bottom < point[1] < top):
                raise ValueError(f"{name} should lie inside the bounds")
        return self

    def world(self) -> World:
        boxes = enclosure(*self.bounds) + [wall(w.start, w.end, w.thickness) for w in self.walls]
        boxes += [(*box.centre, box.yaw, *box.size) for box in self.boxes]
        cylinders = np.array([(*c.centre, c.radius) for c in self.cylinders]).reshape(-1, 3)
        movers = tuple(
            Mover(*m.path[0], m.heading, m.speed, m.radius, m.path if len(set(m.path)) > 1 else ()) for m in self.movers
        )
        return World(self.bounds, np.array(boxes), cylinders, movers, self.range_noise)


def read_world(path: Path) -> WorldFile:
    return validate(WorldFile, read_yaml(path), path)
