"""From the state in metres and radians to the network's input."""

import numpy as np


class Scaling:
    """Takes the logarithm of lengths, so that a centimetre counts for more beside the robot than far off.

    With lengths clipped to their maximum and divided by `unit`, the inputs are 2 log(range + 0.1) for each
    sector, log(distance + 0.1) and 2 bearing. The factors give each a spread of about the same size.
    """

    def __init__(self, max_range: float, max_distance: float, unit: float) -> None:
        self.max_range, self.max_distance, self.unit = float(max_range), float(max_distance), float(unit)
        self._highest = np.array([max_range] * 10 + [max_distance, 0], np.float32)
        self._factors = np.array([2] * 10 + [1, 0], np.float32)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """Return the inputs for states of shape (n, 12), as float32."""
        lengths = np.minimum(np.maximum(states, 0, dtype=np.float32), self._highest)
        inputs = self._factors * np.log(lengths / self.unit + 0.1)
        inputs[:, -1] = 2 * states[:, -1]
        return inputs
