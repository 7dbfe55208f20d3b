"""A Gazebo server in lockstep, driven by lines of JSON. Run as a script: `server.py WORLD.sdf TICKS FD [GUI...]`.

It imports only Gazebo's bindings, so it runs under whichever Python has them, and a crash ends only this process.
Commands go straight into the simulation's own update, where no message can be late.
"""

import contextlib
import ctypes
import importlib
import importlib.util
import json
import os
import queue
import signal
import subprocess
import sys
from types import ModuleType
from typing import Any

RELEASES = {"Ionic": ("math8", "msgs11", "transport14", "sim9"), "Harmonic": ("math7", "msgs10", "transport13", "sim8")}
"""The names of the modules of `gz`, each before those that need it."""
WORLD, ROBOT, SCAN, CONTACTS = "bodqn", "robot", "/scan", "/contacts"
WHEELS = ("left_wheel", "right_wheel")
PR_SET_PDEATHSIG = 1


def bindings() -> tuple[str, list[ModuleType]]:
    for release, names in RELEASES.items():
        if importlib.util.find_spec("gz") and importlib.util.find_spec(f"gz.{names[-1]}"):
            importlib.import_module(f"gz.{names[1]}.laserscan_pb2")  # which fails beside too new a protobuf
            return release, [importlib.import_module(f"gz.{name}") for name in names]
    raise ModuleNotFoundError("no module gz.sim8 or gz.sim9", name="gz")


class Server:
    def __init__(self, sdf: str, ticks: int) -> None:
        _, (self._math, self._msgs, transport, self._sim) = bindings()
        self._node, self._scans = transport.Node(), queue.SimpleQueue[Any]()
        self._node.subscribe(self._message("laserscan", "LaserScan"), SCAN, self._scans.put)
        self._node.subscribe(self._message("contacts", "Contacts"), CONTACTS, self._on_contacts)
        self._fixture = self._sim.TestFixture(sdf)
        self._fixture.on_pre_update(self._before)
        self._fixture.on_post_update(self._after)
        self._fixture.finalize()
        self._server = self._fixture.server()
        self._models: dict[str, Any] = {}
        self._ticks: list[dict[str, Any]] = []
        self._reply: dict[str, Any] = {}
        self._touched_at = -1
        while True:  # The renderer starts in a thread of its own, and misses the first scans.
            self._run([{"wheels": (0, 0), "poses": {}}] * ticks)
            with contextlib.suppress(queue.Empty):
                self._scan(patience=0.1)
                break

    def _message(self, module: str, name: str) -> Any:
        return getattr(importlib.import_module(f"{self._msgs.__name__}.{module}_pb2"), name)

    def _on_contacts(self, contacts: Any) -> None:
        self._touched_at = _nanoseconds(contacts)

    def step(self, ticks: list[dict[str, Any]], remove: list[str], create: list[str]) -> dict[str, Any]:
        """Run a physics step for each tick, with its wheel speeds and poses, and wait for the scan at the end."""
        for name in remove:
            self._models.pop(name, None)
            self._request("remove", self._message("entity", "Entity")(name=name, type="MODEL"))
        for sdf in create:
            self._request("create", self._message("entity_factory", "EntityFactory")(sdf=sdf))
        began = self._reply["time"]
        self._run(ticks)
        return self._reply | {"ranges": self._scan().ranges[:], "touched": self._touched_at > began}

    def _run(self, ticks: list[dict[str, Any]]) -> None:
        self._ticks = ticks[::-1]
        self._server.run(True, len(ticks), False)

    def _scan(self, patience: float | None = None) -> Any:
        while _nanoseconds(scan := self._scans.get(timeout=patience)) != self._reply["time"]:
            pass
        return scan

    def _request(self, service: str, request: Any) -> None:
        reply = self._message("boolean", "Boolean")
        answered, accepted = self._node.request(f"/world/{WORLD}/{service}", request, type(request), reply, 5000)
        if not (answered and accepted.data):
            raise RuntimeError(f"Gazebo refused to {service} a model")

    def _model(self, name: str, ecm: Any) -> Any:
        if name not in self._models:
            world = self._sim.World(self._sim.world_entity(ecm))
            self._models[name] = self._sim.Model(world.model_by_name(ecm, name))
        return self._models[name]

    def _before(self, _: Any, ecm: Any) -> None:
        if not self._models:
            robot = self._model(ROBOT, ecm)
            self._base = self._sim.Link(robot.canonical_link(ecm))
            self._wheels = [self._sim.Joint(robot.joint_by_name(ecm, name)) for name in WHEELS]
        tick = self._ticks.pop()
        for wheel, speed in zip(self._wheels, tick["wheels"], strict=True):
            wheel.set_velocity(ecm, [speed])
        for name, (x, y, yaw) in tick["poses"].items():
            self._model(name, ecm).set_world_pose_cmd(ecm, self._math.Pose3d(x, y, 0, 0, 0, yaw))

    def _after(self, info: Any, ecm: Any) -> None:
        if not self._ticks:
            pose = self._base.world_pose(ecm)
            time = round(info.sim_time.total_seconds() * 1e6) * 1000
            self._reply = {"time": time, "pose": (pose.x(), pose.y(), pose.yaw())}


def _nanoseconds(message: Any) -> int:
    return message.header.stamp.sec * 10**9 + message.header.stamp.nsec


def die_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends, even if this one hangs."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def main(sdf: str, ticks: str, replies_fd: str, *gui: str) -> None:
    if gui:
        subprocess.Popen(gui, stdin=subprocess.DEVNULL, preexec_fn=die_with_parent)
    server = Server(sdf, int(ticks))
    with os.fdopen(int(replies_fd), "w") as replies:
        for line in sys.stdin:
            print(json.dumps(server.step(**json.loads(line))), file=replies, flush=True)
    os._exit(0)


if __name__ == "__main__":
    die_with_parent()
    main(*sys.argv[1:]) if sys.argv[1:] else print(bindings()[0])
