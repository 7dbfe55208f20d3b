"""One robot in Gazebo, in lockstep: every step lasts the same simulated time, and ends with a fresh scan."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from bodqn_nav.errors import Unavailable
from bodqn_nav.geometry import wrap
from bodqn_nav.jit import Record, kernel
from bodqn_tuner.sim import common
from bodqn_tuner.sim.gazebo import sdf
from bodqn_tuner.sim.gazebo.process import Gazebo, GazeboLost, Setup
from bodqn_tuner.sim.interface import PLACE, REST
from bodqn_tuner.sim.scene import Scene

TICK = 0.025
"""The longest physics step, in seconds."""
MOST_LOADS = 250
"""Gazebo never frees a mesh, so a server is replaced after this many worlds."""
ATTEMPTS = 3


class GazeboSimulator(common.Simulator):
    """The arrays hold the whole state, so a step that a crash or a hang has cost is taken again on a new server.

    Starting one takes seconds, so the simulators of a process take turns on the same.
    """

    _gazebo: ClassVar[Gazebo | None] = None
    _user: ClassVar["GazeboSimulator | None"] = None
    """Whose robot is in it."""
    _lidar: sdf.Lidar | None = None

    def aim(self, angles: np.ndarray, reach: float) -> None:
        """The first call builds the lidar. Later ones take the nearest of its rays."""
        if self._lidar is None:
            centre, span = (angles[0] + angles[-1]) / 2, angles[-1] - angles[0]
            self._lidar = sdf.Lidar(len(angles), float(centre), float(span), reach)
        step = self._lidar.span / max(self._lidar.rays - 1, 1) or 1.0
        self.rays = np.rint((angles - self._lidar.centre + self._lidar.span / 2) / step).astype(int) % self._lidar.rays
        self.ranges = np.empty((1, len(angles)), np.float32)

    def step(self) -> None:
        (body,) = self.bodies
        if body["order"] == REST:
            return
        body["period"] = round(body["period"], 2)  # a lidar's period in Gazebo is of whole milliseconds
        movers = self.movers[0, : self.crowd.counts[body["world"]]]
        if body["order"] == PLACE:
            first = self.crowd.movers[body["world"]]
            common.place(body, self.wheels[0], movers, first, self.scene, self.chassis)
            reply = self._surely(lambda gazebo: self._place(gazebo, movers))
        else:
            reply = self._drive(body, movers)
        assert self._lidar
        ranges = np.nan_to_num(np.array(reply["ranges"], np.float32)[self.rays], nan=np.inf)
        np.reciprocal(ranges.clip(sdf.NEAREST, 2 * self._lidar.reach), out=self.ranges[0])
        common.measure(body, self._lidar.reach, self.ranges[0], self.chassis)

    def _drive(self, body: Record, movers: np.ndarray) -> dict[str, Any]:
        setup, build = self._setup(), sdf.build_of(self.robot)
        planned, wheels, moved = self.bodies.copy()[0], self.wheels.copy(), movers.copy()
        travel, places = np.zeros((setup.ticks, 2)), np.zeros((setup.ticks, len(movers), 2))
        _plan(planned, wheels[0], moved, self.crowd.corners, self.scene, self.chassis, travel, places)
        rims = travel @ ((1, 1), (-build.track / 2, build.track / 2)) * (body["clearance"] > 0)
        speeds = rims / (setup.period / setup.ticks * build.wheel_radius)

        def drive(gazebo: Gazebo) -> dict[str, Any]:
            if GazeboSimulator._user is not self:
                self._place(gazebo, movers)
            return gazebo.drive(speeds.tolist(), places.tolist())

        reply, start = self._surely(drive), (body["x"], body["y"], body["yaw"])
        self.wheels[:], movers[:] = wheels, moved
        body["x"], body["y"], yaw = reply["pose"]
        body["yaw"] += wrap(yaw - body["yaw"])
        body["driven"] += math.dist(start[:2], reply["pose"][:2])
        common.end_period(body, self.wheels[0], start, setup.period, self.chassis)
        # Only the contact sensor ends an episode. The geometry says how near a miss was.
        clearance = max(common.clearance_of(body, movers, self.scene, self.chassis), 1e-6)
        body["clearance"] = 0.0 if reply["touched"] or body["clearance"] <= 0 else clearance
        return reply

    def _place(self, gazebo: Gazebo, movers: np.ndarray) -> dict[str, Any]:
        body = self.bodies[0]
        places = np.column_stack([movers["x"], movers["y"]]).tolist()
        reply = gazebo.place(self.worlds[body["world"]], (body["x"], body["y"], body["yaw"]), places)
        GazeboSimulator._user = self
        return reply

    def _setup(self) -> Setup:
        assert self._lidar
        milliseconds = round(1000 * self.bodies[0]["period"])
        ticks = next(n for n in range(2, milliseconds + 1) if milliseconds % n == 0 and milliseconds <= n * 1000 * TICK)
        return Setup(self.robot, self._lidar, milliseconds / 1000, ticks)

    def _surely(self, step: Callable[[Gazebo], dict[str, Any]]) -> dict[str, Any]:
        setup, shared = self._setup(), GazeboSimulator
        if shared._gazebo and (shared._gazebo.setup != setup or shared._gazebo.loads > MOST_LOADS):
            shared.shut_down()
        for _ in range(ATTEMPTS):
            shared._gazebo = shared._gazebo or Gazebo(setup)
            try:
                return step(shared._gazebo)
            except BaseException as error:  # after an interrupt too, since the answer would come to the next question
                shared.shut_down()
                if not isinstance(error, GazeboLost):
                    raise
                cause = str(error)
        raise Unavailable(f"Gazebo failed {ATTEMPTS} times in a row; the last time, {cause}")

    @staticmethod
    def shut_down() -> None:
        if GazeboSimulator._gazebo:
            GazeboSimulator._gazebo.close()
        GazeboSimulator._gazebo = GazeboSimulator._user = None


@kernel
def _plan(
    body: Record,
    wheels: Record,
    movers: np.ndarray,
    corners: np.ndarray,
    scene: Scene,
    chassis: common.Chassis,
    travel: np.ndarray,
    places: np.ndarray,
) -> None:
    """For each tick of a period, add up the motors' (distance, turn), and write each mover's (x, y) at its end."""
    elapsed = 0.0
    for tick in range(len(travel)):
        end = min(body.period * (tick + 1) / len(travel), body.period)
        while elapsed < end:
            v, w, until = common.command_in_force(body, wheels, elapsed)
            seconds, elapsed = min(until, end) - elapsed, min(until, end)
            distance, turn = common.roll(body, wheels, (v, w), seconds, chassis)
            travel[tick, 0] += distance
            travel[tick, 1] += turn
            common.move_movers(movers, seconds, corners, scene, body, chassis.radius, wheels.v)
        for i in range(len(movers)):
            places[tick, i, 0], places[tick, i, 1] = movers[i].x, movers[i].y
