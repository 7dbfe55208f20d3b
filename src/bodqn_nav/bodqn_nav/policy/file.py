"""Reading the policy file: one ONNX model whose metadata holds all that is needed to drive with it."""

import hashlib
import json
from pathlib import Path
from typing import Any, Callable, Dict, Union

import numpy as np
import onnx

from bodqn_nav.errors import InputError
from bodqn_nav.policy.scaling import Scaling

FORMAT_VERSION = 1
METADATA_KEY, CHECKSUM_KEY = "bodqn", "bodqn_sha256"
OTHER_TASK_KEY = "bodqn_task"
INPUT, OUTPUT = "observation", "q_values"
MAX_BYTES = 256 * 2**20
TOLERANCE = 1e-3
SHIPPED = Path(__file__).parent.parent / "models"


def checksum(model: onnx.ModelProto, metadata: str) -> str:
    """Return the SHA-256 of the metadata and the weights. It finds damage; it is not a signature."""
    digest = hashlib.sha256(metadata.encode())
    for tensor in model.graph.initializer:
        digest.update(tensor.raw_data)
    return digest.hexdigest()


class PolicyFile:
    def __init__(self, content: bytes, name: str) -> None:
        self.content, self.name = content, name
        try:
            model = onnx.load_model_from_string(content)
        except Exception:  # protobuf's DecodeError, whose class depends on its implementation
            raise InputError(f"{name}: not an ONNX file, or a damaged one") from None
        properties = {entry.key: entry.value for entry in model.metadata_props}
        if OTHER_TASK_KEY in properties:
            raise InputError(f"{name}: a policy for a Gymnasium environment, and not for the robot")
        if METADATA_KEY not in properties:
            raise InputError(f"{name}: not a bodqn policy; make one with 'bodqn tune' or 'bodqn train'")
        try:
            metadata = json.loads(properties[METADATA_KEY])
            if metadata["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{name}: has format version {metadata['format_version']}, and this bodqn reads up to "
                    f"{FORMAT_VERSION}; upgrade bodqn"
                )
            self.checksum = checksum(model, properties[METADATA_KEY])
            if self.checksum != properties[CHECKSUM_KEY]:
                raise InputError(f"{name}: damaged: its contents do not match their checksum")
            self.scaling = Scaling(**metadata["scaling"])
            self.actions = np.array(metadata["actions"], float)
            self.robot: Dict[str, Any] = metadata["robot"]
            self.training: Dict[str, Any] = metadata["training"]
            self.reference_states = np.array(metadata["reference"]["states"], np.float32)
            self.reference_values = np.array(metadata["reference"]["q_values"], np.float32)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError):
            raise InputError(f"{name}: damaged: its metadata cannot be read") from None

    @property
    def label(self) -> str:
        return f"{Path(self.name).name} {self.checksum[:12]}"

    def is_reproduced_by(self, network: Callable[[np.ndarray], np.ndarray]) -> bool:
        """Return whether a network, from (1, 12) to (1, 4), gives the Q-values that were stored at export."""
        values = np.array([network(inputs[None])[0] for inputs in self.scaling(self.reference_states)])
        expected = self.reference_values
        return values.shape == expected.shape and np.allclose(values, expected, TOLERANCE, TOLERANCE)

    def ranked(self, q_values: np.ndarray) -> np.ndarray:
        """Return the (v, w) of the actions, the best first."""
        return self.actions[np.argsort(-q_values, kind="stable")]

    @classmethod
    def read(cls, path: Union[str, Path]) -> "PolicyFile":
        """Read a file, or the shipped policy of the robot that `path` names, such as "turtlebot3_burger"."""
        shipped = {file.stem: file for file in SHIPPED.glob("*.onnx")}
        try:
            with shipped.get(str(path), Path(path)).open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if len(content) > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES >> 20} MiB for a policy")
        return cls(content, str(path))
