"""The ONNX Runtime back end."""

import numpy as np

from bodqn_nav.errors import InputError, Unavailable
from bodqn_nav.policy.file import INPUT, OUTPUT, PolicyFile


class OnnxRuntime:
    def __init__(self, file: PolicyFile) -> None:
        try:
            import onnxruntime  # not at the top: a Jetson that runs TensorRT need not have it
        except ImportError:
            raise Unavailable("ONNX Runtime is not installed; run 'pip install onnxruntime'") from None
        self.description = f"ONNX Runtime {onnxruntime.__version__}"
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # waking a second thread takes longer than the whole network
        options.log_severity_level = 4  # failures are raised, so they need no log line too
        try:
            self._session = onnxruntime.InferenceSession(file.content, options, ["CPUExecutionProvider"])
            self(file.scaling(file.reference_states[:1]))
        except Exception as error:  # its error classes share no other base
            cause = str(error).partition("\n")[0]
            raise InputError(f"{file.name}: ONNX Runtime cannot run it: {cause}") from None

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self._session.run([OUTPUT], {INPUT: inputs})[0]
