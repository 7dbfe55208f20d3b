"""A binary min-heap of grid cells in preallocated arrays, for searches inside kernels."""

import numpy as np

from bodqn_nav.jit import kernel


@kernel
def push(keys: np.ndarray, cells: np.ndarray, size: int, key: float, cell: int) -> int:
    """Add a cell and return the new size. The caller makes sure that there is room."""
    slot = size
    while slot > 0:
        parent = (slot - 1) >> 1
        if keys[parent] <= key:
            break
        keys[slot], cells[slot] = keys[parent], cells[parent]
        slot = parent
    keys[slot], cells[slot] = key, cell
    return size + 1


@kernel
def pop(keys: np.ndarray, cells: np.ndarray, size: int) -> int:
    """Remove `cells[0]`, which has the lowest key, and return the new size."""
    size -= 1
    key, cell = keys[size], cells[size]
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[slot], cells[slot] = keys[child], cells[child]
        slot = child
    keys[slot], cells[slot] = key, cell
    return size
