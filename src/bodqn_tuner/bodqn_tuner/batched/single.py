"""The DQN as a cohort of one, for a training whose policy and checkpoints are kept."""

from typing import Any

from bodqn_tuner.agents.dqn import WARM_UP, Dqn
from bodqn_tuner.agents.learner import Arrays
from bodqn_tuner.agents.network import Network
from bodqn_tuner.batched.cohort import Cohort
from bodqn_tuner.batched.device import make_device


class DeviceDqn(Dqn):
    """It warms up and is validated on the CPU, and its checkpoints are those of any DQN."""

    def __init__(self, *arguments: Any, device: str) -> None:
        super().__init__(*arguments)
        self._device = make_device(device)
        self._cohort: Cohort | None = None

    def step(self, progress: float) -> None:
        if self.env.steps < WARM_UP:
            return super().step(progress)
        self._cohort = self._cohort or Cohort([self], [self.replay.rows.shape[1]], self._device)
        self.env.steps += self.env.num_envs
        return self._cohort.step(progress)

    def policy(self) -> Network:
        if self._cohort and self._cohort.updates != self.updates:
            self._cohort.pull(everything=False)
        return super().policy()

    def save(self) -> Arrays:
        if self._cohort:
            self._cohort.pull(everything=True)
        return super().save()
