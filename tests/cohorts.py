"""Small learners with unlike settings, and, as a script, the checks of their CUDA kernels that need no GPU."""

import os
import sys
import types

if __name__ == "__main__":
    os.environ["NUMBA_ENABLE_CUDASIM"] = str(int(sys.argv[1] == "simulated"))

import numba
import numpy as np

from bodqn_tuner.agents.dqn import WARM_UP
from bodqn_tuner.agents.settings import PLAIN_DQN
from bodqn_tuner.agents.training import Training
from bodqn_tuner.batched.cohort import Cohort
from bodqn_tuner.batched.device import Device
from bodqn_tuner.config import TrainConfig
from bodqn_tuner.study.trial import Budget

CONFIG = TrainConfig(environment={"worlds": 8, "robots": 16}, learner={"target_period": 25, "replay_size": 5000})
POINTS = [
    {"depth": 1, "width": 9, "batch_size": 8, "replay_size": 600, "learning_rate": 1e-2, "reward.collision": 3.0},
    {"depth": 1, "width": 20, "batch_size": 20, "discount": 0.9, "robot.speed": 0.4, **PLAIN_DQN},
    {"depth": 1, "width": 70, "batch_size": 32, "exploration": 1.0, "n_step": 7},
    {"depth": 3, "width": 12, "batch_size": 16, "target_period": 3, "turn_on_spot": True},
]


def warmed_up(points=POINTS):
    trials = [CONFIG.make_trial(point, seed, Budget(steps=1)) for seed, point in enumerate(points)]
    learners = [Training(trial, lambda _: None).learner for trial in trials]
    for learner in learners:
        while learner.env.steps < WARM_UP:
            learner.step(0.0)
    return learners


def run_on(device, points, steps):
    learners = warmed_up(points)
    cohort = Cohort(learners, [learner.replay.rows.shape[1] for learner in learners], device)
    for _ in range(steps):
        cohort.step(0.5)
    cohort.pull(everything=True)
    return cohort, learners


def simulated():
    """Under Numba's simulator, the grids of threads do what the CPU's own loops do."""
    from bodqn_tuner.batched import cuda

    class Simulated(Device):
        launch = staticmethod(cuda.launch)

    for ours, theirs in zip(run_on(Simulated(), POINTS[:2], 4)[1], warmed_up(POINTS[:2]), strict=True):
        for _ in range(4):
            theirs.step(0.5)
        np.testing.assert_equal(ours.env.unwrapped.arrays(), theirs.env.unwrapped.arrays())
        for name in ("network", "target", "replay", "observations"):
            np.testing.assert_allclose(ours.save()[name], theirs.save()[name], atol=1e-4, err_msg=name)


def compiled():
    """NVIDIA's own compiler and linker turn every kernel into an H100's machine code."""
    from cuda.bindings import nvjitlink
    from numba import cuda

    from bodqn_tuner.batched.cuda import spread

    # Numba asks the driver what to compile the kernels' callees for.
    cuda.dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(9, 0))
    launched = {}

    class Noting(Device):
        def launch(self, item, trials, count, data):
            launched[item] = numba.typeof(data)
            if hasattr(data, "running"):
                data.running[:] = 0

    cohort, (learner,) = run_on(Noting(), POINTS[:1], 1)
    cohort.play([learner.env.unwrapped], [learner.env.observations])
    assert len(launched) == 6
    for item, kind in launched.items():
        ptx = cuda.compile_ptx(spread(item), (numba.int64, kind), cc=(9, 0))[0].encode()
        linker = nvjitlink.create(1, ["-arch=sm_90"])
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, ptx, len(ptx), item.__name__)
        nvjitlink.complete(linker)
        assert nvjitlink.get_linked_cubin_size(linker)


if __name__ == "__main__":
    {"simulated": simulated, "compiled": compiled}[sys.argv[1]]()
