"""A stored policy: the 12-d state in, one Q-value for each action out. Runs on Python 3.6."""

from pathlib import Path
from typing import Union

import numpy as np

from bodqn_nav.errors import InputError, Unavailable
from bodqn_nav.policy.file import PolicyFile
from bodqn_nav.policy.onnx_runtime import OnnxRuntime
from bodqn_nav.policy.tensor_rt import TensorRt

BACKENDS = ("auto", "tensorrt", "onnxruntime")


class Policy:
    """Runs a policy file, once the back end has reproduced the Q-values that were stored at export."""

    def __init__(self, file: PolicyFile, backend: str = "onnxruntime") -> None:
        self.file = file
        self._backend = _start(backend, file)
        self.backend = self._backend.description
        """What runs the network, in words."""
        if not file.is_reproduced_by(self._backend):
            raise InputError(f"{file.name}: the network does not give the Q-values stored with it, in {self.backend}")

    @classmethod
    def load(cls, path: Union[str, Path], backend: str = "onnxruntime") -> "Policy":
        return cls(PolicyFile.read(path), backend)

    def q_values(self, state: np.ndarray) -> np.ndarray:
        """Return the value of each action in a state of shape (12,), in metres and radians."""
        return self._backend(self.file.scaling(state[None]))[0]


def _start(backend: str, file: PolicyFile) -> Union[OnnxRuntime, TensorRt]:
    if backend not in BACKENDS:
        raise InputError(f"unknown backend {backend!r}; choose from {', '.join(BACKENDS)}")
    if backend != "auto":
        return TensorRt(file) if backend == "tensorrt" else OnnxRuntime(file)
    try:
        return TensorRt(file)
    except Unavailable as reason:
        try:
            fallback = OnnxRuntime(file)
        except Unavailable as other:
            raise Unavailable(f"{reason}. {other}") from None
        fallback.description += f", since {str(reason).partition(';')[0]}"
        return fallback
