"""Items as Numba CUDA kernels, on PyTorch's stream, and steps as CUDA graphs."""

import functools
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numba import cuda

from bodqn_nav.errors import Unavailable
from bodqn_nav.jit import cached
from bodqn_tuner.batched.device import POINTS, RANGES, STATE, Device, Item

THREADS = 64
"""In a block. A robot's kernel needs many registers, so larger blocks would fit worse."""


ITEM: Item
"""Each copy of `_grid` has its own. Numba cannot cache a closure over a compiled function."""


def _grid(count: int, data: Any) -> None:
    index = cuda.grid(1)
    if index < count:
        # Local arrays are interleaved, so that the threads of a warp reach theirs in one access.
        ranges, points = cuda.local.array(RANGES, np.float32), cuda.local.array(POINTS, np.float32)
        ITEM(int(cuda.blockIdx.y), int(index), data, (ranges, points, cuda.local.array(STATE, np.float32)))  # noqa: F821


def spread(item: Item) -> Callable[[int, Any], None]:
    """Return the kernel with a thread for each index, and a row of blocks for each trial."""
    kernel = types.FunctionType(_grid.__code__, globals() | {"ITEM": item})
    kernel.__qualname__ = item.__name__
    return kernel


@functools.cache
def _compiled(item: Item) -> Any:
    return cached(cuda.jit, spread(item))


def launch(item: Item, trials: int, count: int, data: Any, stream: Any = 0) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Grid size")  # a single trial leaves most of a GPU idle
        _compiled(item)[(-(-count // THREADS), trials), THREADS, stream](count, data)


class Cuda(Device):
    torch = torch.device("cuda")

    def __init__(self) -> None:
        if not cuda.is_available():
            raise Unavailable("--device cuda: Numba cannot use the GPU; run pip install 'bodqn[cuda]'")
        torch.set_float32_matmul_precision("high")  # TensorFloat-32

    def _put(self, array: np.ndarray) -> Any:
        if not array.size:  # which has no address to give; no kernel reads the stand-in
            array = np.zeros([max(length, 1) for length in array.shape], array.dtype)
        return cuda.to_device(np.ascontiguousarray(array))

    def get(self, array: Any) -> np.ndarray:
        torch.cuda.synchronize()
        return array.copy_to_host()

    def share(self, tensor: Any) -> Any:
        return cuda.as_cuda_array(tensor, sync=False)

    def launch(self, item: Item, trials: int, count: int, data: Any) -> None:
        launch(item, trials, count, data, cuda.external_stream(torch.cuda.current_stream().cuda_stream))

    def recorded(self, step: Callable[[], None]) -> Callable[[], None]:
        graphs: list[torch.cuda.CUDAGraph] = []

        def run() -> None:
            if graphs:
                return graphs[0].replay()
            # The first call compiles and loads the kernels, which cannot be recorded. Recording runs nothing.
            torch.cuda.synchronize()
            with torch.cuda.stream(torch.cuda.Stream()):
                step()
            torch.cuda.synchronize()
            with cuda.defer_cleanup(), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                step()
            return graphs.append(graph)

        return run

    def most_trials(self) -> int:
        return 2 * torch.cuda.get_device_properties(self.torch).multi_processor_count

    def free_bytes(self) -> int:
        torch.cuda.empty_cache()
        cuda.current_context().deallocations.clear()
        return torch.cuda.mem_get_info()[0]
