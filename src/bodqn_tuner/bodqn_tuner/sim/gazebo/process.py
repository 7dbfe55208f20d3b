"""A Gazebo server as a child process, which no other Gazebo and no robot can hear."""

import contextlib
import json
import os
import select
import subprocess
import tempfile
import uuid
import weakref
from pathlib import Path
from typing import Any, NamedTuple

from bodqn_nav.robot import Robot
from bodqn_tuner.sim.gazebo import sdf, server
from bodqn_tuner.sim.gazebo.installation import GUI, find_gazebo
from bodqn_tuner.worlds.world import World

LOADING_PATIENCE, STEP_PATIENCE = 90.0, 15.0
"""Seconds without an answer after which Gazebo counts as hung."""
PARKING = -900.0


class GazeboLost(Exception):
    pass


class Setup(NamedTuple):
    """What cannot change while a server runs."""

    robot: Robot
    lidar: sdf.Lidar
    period: float
    ticks: int
    """Physics steps in a period."""


class Gazebo:
    def __init__(self, setup: Setup) -> None:
        self.setup, self.loads = setup, 0
        self.world: World | None = None
        self._gui, installation = os.environ.get(GUI) == "1", find_gazebo()
        self._macros = sdf.macros(self._gui)
        self._walls: list[str] = []
        self._radii: dict[str, float] = {}
        """Of every mover that has been made, by name. Making one is slow, so they are parked and used again."""
        self._movers: list[str] = []
        """Those in the present world."""
        self._files, self._output = contextlib.ExitStack(), tempfile.TemporaryFile()  # noqa: SIM115
        world = self._new_folder() / "world.sdf"
        world.write_text(self._macros.world(setup.robot, sdf.build_of(setup.robot), *setup[1:]), "utf-8")

        ours, theirs = os.pipe()
        self._replies = os.fdopen(ours, "rb")
        private = {"GZ_PARTITION": f"bodqn-{uuid.uuid4().hex}", "GZ_IP": "127.0.0.1"}
        private["LP_NUM_THREADS"] = "0"  # in Mesa's software renderer, threads cost more than such small images
        self.process = subprocess.Popen(
            installation.command(world, setup.ticks, theirs, *["gz", "sim", "-g"] * self._gui),
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            bufsize=0,
            pass_fds=[theirs],
            env=installation.environment() | private,
            start_new_session=True,  # Ctrl-C is the owner's to handle
        )
        os.close(theirs)
        self.close = weakref.finalize(self, _end, self.process, self._replies, self._output, self._files)

    def _new_folder(self) -> Path:
        return Path(self._files.enter_context(tempfile.TemporaryDirectory(prefix="bodqn-gazebo-")))

    def drive(self, speeds: list[list[float]], movers: list[list[list[float]]]) -> dict[str, Any]:
        """Run one period, given for each tick the wheels' speeds in rad/s, and each mover's (x, y)."""
        ticks = [{"wheels": wheels, "poses": self._poses(each)} for wheels, each in zip(speeds, movers, strict=True)]
        return self._ask(STEP_PATIENCE, ticks=ticks, remove=[], create=[])

    def place(self, world: World, pose: tuple[float, float, float], movers: list[list[float]]) -> dict[str, Any]:
        """Hold the robot and the movers at their places for one period, in a world that is loaded if need be."""
        remove, create = (self._walls, self._load(world)) if world is not self.world else ([], [])
        parked = dict.fromkeys(self._radii, (PARKING, PARKING, 0.0))
        # New models cannot be moved until the tick after they are made.
        ticks = [{server.ROBOT: pose}, *[{server.ROBOT: pose} | parked | self._poses(movers)] * (self.setup.ticks - 1)]
        held = [{"wheels": (0, 0), "poses": poses} for poses in ticks]
        reply = self._ask(LOADING_PATIENCE if create else STEP_PATIENCE, ticks=held, remove=remove, create=create)
        if not self._gui:  # which reads them later. Otherwise they go now, so that a kill leaves none behind.
            self._files.close()
        return reply

    def _poses(self, movers: list[list[float]]) -> dict[str, tuple[float, float, float]]:
        return {name: (x, y, 0.0) for name, (x, y) in zip(self._movers, movers, strict=True)}

    def _load(self, world: World) -> list[str]:
        self.world, self.loads = world, self.loads + 1
        self._walls, self._movers = [f"walls_{self.loads}"], []
        models = [self._macros.walls(*self._walls, sdf.write_meshes(world, self._new_folder()))]
        for mover in world.movers:
            spare = (
                name for name, radius in self._radii.items() if radius == mover.radius and name not in self._movers
            )
            self._movers.append(name := next(spare, f"mover_{len(self._radii)}"))
            if name not in self._radii:
                self._radii[name] = mover.radius
                models.append(self._macros.mover(name, mover))
        return models

    def _ask(self, patience: float, **request: Any) -> dict[str, Any]:
        assert self.process.stdin
        unsent, pipe = json.dumps(request).encode() + b"\n", self.process.stdin
        try:
            while unsent and select.select([], [pipe], [], patience)[1]:  # a hung server does not even read
                unsent = unsent[pipe.write(unsent[: select.PIPE_BUF]) :]
            if unsent or not select.select([self._replies], [], [], patience)[0]:
                raise GazeboLost(f"it did not answer for {patience:.0f} s{self._last_words()}")
            return json.loads(self._replies.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            raise GazeboLost(f"it ended{self._last_words()}") from None

    def _last_words(self) -> str:
        self._output.seek(0)
        lines = self._output.read().decode(errors="replace").strip().splitlines()
        return f", after saying: {lines[-1]:.300}" if lines else ""


def _end(process: subprocess.Popen[bytes], *resources: Any) -> None:
    with process:
        process.kill()
    for resource in resources:
        resource.close()
