"""A stored policy: the 12-d state in, one Q-value for each action out. Runs on Python 3.6."""

from pathlib import Path
from typing import Union

import numpy as np

from bodqn_nav.errors import InputError
from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.policy.onnx_runtime import OnnxRuntime

TOLERANCE = 1e-3


class Policy:
    """Runs a policy file, once it has reproduced the Q-values that were stored at export."""

    def __init__(self, file: PolicyFile) -> None:
        self.file = file
        self._backend = OnnxRuntime(file)
        for state, expected in zip(file.reference_states, file.reference_values):
            values = self.q_values(state)
            if values.shape != expected.shape or not np.allclose(values, expected, TOLERANCE, TOLERANCE):
                raise InputError(f"{file.name}: the network does not give the Q-values stored with it")

    @classmethod
    def load(cls, path: Union[str, Path]) -> "Policy":
        return cls(PolicyFile.read(path))

    def q_values(self, state: np.ndarray) -> np.ndarray:
        """Return the value of each action in a state of shape (12,), in metres and radians."""
        return self._backend(self.file.scaling(state[None]))[0]
