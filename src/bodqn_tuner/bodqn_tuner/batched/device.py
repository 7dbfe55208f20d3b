"""Where batched work runs. An item is a `@kernel` of (trial, index, a tuple of arrays, scratch)."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch

from bodqn_nav.errors import Unavailable
from bodqn_nav.state import STATE_SIZE
from bodqn_tuner.sim.task import RAYS

Scratch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A thread's own room for a robot's ranges, points and state."""
RANGES, POINTS, STATE = RAYS, (2, RAYS), STATE_SIZE
Item = Callable[[int, int, Any, Scratch], None]
LOOPS = "loops"


class Device:
    """Loops on the CPU. They gain nothing over one trial at a time, but run the GPU's code where there is none."""

    torch = torch.device("cpu")

    def put(self, value: Any) -> Any:
        """Return an array for kernels, or a named tuple of them. Anything else stays as it is."""
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(map(self.put, value))
        return self._put(value) if isinstance(value, np.ndarray) else value

    def _put(self, array: np.ndarray) -> Any:
        return array

    def get(self, array: Any) -> np.ndarray:
        return array

    def zeros(self, *shape: int, dtype: Any = None) -> Any:
        return torch.zeros(shape, dtype=dtype, device=self.torch)

    def share(self, tensor: Any) -> Any:
        """Return a tensor's memory as an array for kernels."""
        return tensor.numpy()

    def launch(self, item: Item, trials: int, count: int, data: Any) -> None:
        _looped(item)(trials, count, data, tuple(np.zeros(shape, np.float32) for shape in (RANGES, POINTS, STATE)))

    def recorded(self, step: Callable[[], None]) -> Callable[[], None]:
        """Return a quicker way to repeat a function that only launches items and PyTorch's operators."""
        return step

    def most_trials(self) -> int:
        """Return how many keep it busy."""
        return 4

    def free_bytes(self) -> int:
        return 2**30


@functools.cache
def _looped(item: Item) -> Callable[..., None]:
    def loop(trials: int, count: int, data: Any, scratch: Scratch) -> None:
        for trial in range(trials):
            for index in range(count):
                item(trial, index, data, scratch)

    return numba.njit(loop, _nrt=False)


def make_device(name: str) -> Device:
    """Raises Unavailable, which says what is missing, if a GPU is wanted and cannot be used."""
    if name == LOOPS:
        return Device()
    if not torch.cuda.is_available():
        cause = "no NVIDIA GPU was found" if torch.version.cuda else "this PyTorch was built without CUDA"
        raise Unavailable(f"--device cuda: {cause}")
    from bodqn_tuner.batched.cuda import Cuda

    return Cuda()
