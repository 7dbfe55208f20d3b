"""Many DQNs that step together, each with settings of its own."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from bodqn_tuner.agents.dqn import Dqn, is_averaged
from bodqn_tuner.agents.network import Network, Pass
from bodqn_tuner.batched import items
from bodqn_tuner.batched.device import Device
from bodqn_tuner.batched.fleet import fleet_of
from bodqn_tuner.batched.group import Group, shape_class
from bodqn_tuner.sim.env import NavigationVectorEnv
from bodqn_tuner.sim.task import RUNNING

LOG_STEPS = 128
"""Between two readings of the episodes that have ended, for which the CPU waits for the GPU."""


class Cohort:
    """Goes on from `learners` that have warmed up, as each would by itself.

    They are sorted by `shape_class`, and have made the same number of steps. `rings` are the lengths of their replay
    buffers, which may be more than their own while those have not wrapped around.
    """

    @torch.inference_mode()
    def __init__(self, learners: Sequence[Dqn], rings: Sequence[int], device: Device) -> None:
        self._learners, self._device, first = learners, device, learners[0]
        self._count, self._robots = count, robots = len(learners), first.env.num_envs
        self.steps, self.updates = first.env.steps // robots, first.updates
        self._size = size = max(learner.settings.batch_size for learner in learners)
        self.episodes: list[list[np.ndarray]] = [[] for _ in learners]
        """For each learner, blocks of rows like `Episode`, which ended here."""
        self._envs: list[Any] = [learner.env.unwrapped for learner in learners]
        self._fleet = fleet_of(self._envs, device)

        arrays = [learner.arrays() for learner in learners]
        self.groups: list[Group] = []
        for _, members in itertools.groupby((learner.network.sizes for learner in learners), shape_class):
            self.groups.append(Group(list(members), self.groups[-1].rows.stop if self.groups else 0, device))
        for group in self.groups:
            for member, own in enumerate(arrays[group.rows]):
                group.push(member, own)

        inputs, actions = first.network.sizes[0], first.network.sizes[-1]
        self._tensors = tensors = {
            "progress": device.zeros(1, dtype=torch.float64),
            "inputs": device.zeros(count, 2 * size + robots, inputs),
            "values": device.zeros(count, 2 * size + robots, actions),
            "next_values": device.zeros(count, size, actions),
            "samples": device.zeros(count, size, 3),
            "slope": device.zeros(count, size, actions),
            "replay": device.zeros(count, robots, max(rings), first.replay.rows.shape[2]),
            "unfinished": device.zeros(count, robots, 2, dtype=torch.float64),
            "log": device.zeros(count, LOG_STEPS, robots, 2, dtype=torch.float64),
        }
        trials, draws = np.zeros(count, items.TRIAL), np.zeros((count, size), first.replay.draws.dtype)
        for name in items.SETTINGS:
            trials[name] = [getattr(learner.settings, name) for learner in learners]
        trials["ring"], trials["steps"], trials["updates"] = rings, self.steps, self.updates
        for t, learner in enumerate(learners):
            draws[t, : learner.settings.batch_size] = learner.replay.draws
            for tensor, array in self._mirrored(t):
                tensor.copy_(torch.from_numpy(array))
        self._data = items.Learning(
            trials=device.put(trials),
            draws=device.put(draws),
            explorers=device.put(np.stack([own["explorers"] for own in arrays])),
            **{name: device.share(tensor) for name, tensor in tensors.items()},
        )

        self._online = [Pass(g.online, tensors["inputs"][g.rows], size) for g in self.groups]
        self._target = [Pass(g.target, tensors["inputs"][g.rows, -size:]) for g in self.groups]
        self._weights = [
            items.Weights(
                self._data.trials,
                g.rows.start,
                *map(
                    device.share,
                    (g.online.parameters, p.gradient, g.target.parameters, g.average.parameters, *g.moments),
                ),
            )
            for g, p in zip(self.groups, self._online, strict=True)
        ]
        self._step = device.recorded(self._launch)

    def _mirrored(self, t: int) -> list[tuple[torch.Tensor, np.ndarray]]:
        """Return tensors, each with the array of learner `t` that holds the same."""
        learner, tensors = self._learners[t], self._tensors
        filled, unfinished = learner.replay.filled(), learner.env.unfinished()
        return [
            (tensors["replay"][t, :, : filled.shape[1]], filled),
            (tensors["inputs"][t, self._size : -self._size], learner.arrays()["observations"]),
            (tensors["unfinished"][t, :, 0], unfinished["sums"]),
            (tensors["unfinished"][t, :, 1], unfinished["lengths"]),
        ]

    def _launch(self) -> None:
        launch, count, data, tensors = self._device.launch, self._count, self._data, self._tensors
        launch(items.sample, count, self._size, data)
        for group, online, target in zip(self.groups, self._online, self._target, strict=True):
            tensors["values"][group.rows] = online.forward()
            tensors["next_values"][group.rows] = target.forward()
        launch(items.explore, count, self._robots, (data, self._fleet))
        launch(items.slope, count, self._size, data)
        launch(items.count, count, 1, data)
        for group, online, weights in zip(self.groups, self._online, self._weights, strict=True):
            online.backward(tensors["slope"][group.rows])
            launch(items.update, len(online.gradient), online.gradient.shape[1], weights)

    @torch.inference_mode()
    def step(self, progress: float) -> None:
        self._tensors["progress"].fill_(progress)
        self._step()
        self.steps, self.updates = self.steps + 1, self.updates + 1
        if self.steps % LOG_STEPS == 0:
            self.read_log()

    @torch.inference_mode()
    def read_log(self) -> None:
        log = self._tensors["log"]
        places = log[..., 1].nonzero()
        trials, slots, _ = places.cpu().numpy().T
        ended_at = ((self.steps - 1) // LOG_STEPS * LOG_STEPS + slots + 1) * self._robots
        rows = np.column_stack([ended_at, log[tuple(places.T)].cpu().numpy()])
        for blocks, block in zip(
            self.episodes, np.split(rows, trials.searchsorted(range(1, self._count))), strict=True
        ):
            blocks.append(block)
        log.zero_()

    @torch.inference_mode()
    def policies(self) -> list[Network]:
        """Return each group's networks to deploy."""
        averaged = [is_averaged(learner.settings, self.updates) for learner in self._learners]
        choice, policies = torch.tensor(averaged, device=self._device.torch)[:, None], []
        for group in self.groups:
            policies.append(policy := Network(group.sizes, count=len(choice[group.rows]), device=self._device.torch))
            policy.load(torch.where(choice[group.rows], group.average.parameters, group.online.parameters))
        return policies

    @torch.inference_mode()
    def play(self, envs: Sequence[NavigationVectorEnv], starts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Drive each policy to the end of its environment's episodes, from their observations at the start.

        Return the episodes and the bodies, each of shape (learners, robots).
        """
        device, inputs = self._device, torch.from_numpy(np.stack(starts)).to(self._device.torch)
        values = device.zeros(*inputs.shape[:2], self.groups[0].sizes[-1])
        running = device.zeros(*inputs.shape[:2], dtype=torch.uint8) + 1
        data = items.Playing(fleet_of(envs, device), *map(device.share, (inputs, values, running)))
        passes = [Pass(policy, inputs[group.rows]) for group, policy in zip(self.groups, self.policies(), strict=True)]

        def launch() -> None:
            for group, each in zip(self.groups, passes, strict=True):
                values[group.rows] = each.forward()
            device.launch(items.play, self._count, running.shape[1], data)

        step = device.recorded(launch)
        while running.any():
            for _ in range(32):
                step()
        return device.get(data.fleet.episodes), device.get(data.fleet.bodies)

    @torch.inference_mode()
    def pull(self, everything: bool) -> None:
        """Bring the learners up to date: their networks and counts, or all that a checkpoint holds."""
        self.read_log()
        for group in self.groups:
            for member, learner in enumerate(self._learners[group.rows]):
                group.pull(member, learner.arrays())
        for t, learner in enumerate(self._learners):
            learner.updates, learner.env.steps = self.updates, self.steps * self._robots
            learner.env.add_episodes(np.concatenate(self.episodes[t]))
            self.episodes[t].clear()
            if everything:
                self._pull_experience(t, learner)

    def _pull_experience(self, t: int, learner: Dqn) -> None:
        get, arrays = self._device.get, learner.arrays()
        learner.replay.steps[:] = self.steps
        for tensor, array in self._mirrored(t):
            array[...] = tensor.cpu().numpy()
        for name, array in self._envs[t].arrays().items():
            if array.size:
                array[...] = get(getattr(self._fleet, name))[t]
        arrays["draws"][:] = get(self._data.draws)[t, : learner.settings.batch_size]
        arrays["explorers"][:] = get(self._data.explorers)[t]
        learner.env.observations[:], learner.env.ended[:] = (
            arrays["observations"],
            self._envs[t].episodes["outcome"] != RUNNING,
        )
