"""The TensorRT back end."""

import numpy as np

from bodqn_nav.errors import InputError, Unavailable
from bodqn_nav.policy import engines
from bodqn_nav.policy.cuda import Gpu
from bodqn_nav.policy.file import INPUT, OUTPUT, PolicyFile


class TensorRt:
    """Runs the cached engine if it loads and gives the file's Q-values, and else a new one."""

    def __init__(self, file: PolicyFile) -> None:
        trt = engines.import_tensorrt()
        self._gpu, self._logger = Gpu(), trt.Logger(trt.Logger.ERROR)
        self._inputs = np.empty((1, file.reference_states.shape[1]), np.float32)
        self._outputs = np.empty((1, len(file.actions)), np.float32)
        self._addresses = {
            INPUT: self._gpu.allocate(self._inputs.nbytes),
            OUTPUT: self._gpu.allocate(self._outputs.nbytes),
        }
        self._runtime = trt.Runtime(self._logger)

        cached, origin = engines.CachedEngine(trt, self._gpu.name, file), "a cached engine"
        engine = cached.read()
        if not (engine and self._load(engine) and file.is_reproduced_by(self)):
            engine = engines.build(trt, self._logger, file)
            if not self._load(engine):
                raise Unavailable(f"TensorRT {trt.__version__} cannot run its engine on the {self._gpu.name}")
            origin = "a new engine" + ("" if cached.write(engine) else f" that {cached.path.parent} cannot keep")
        self.description = f"{trt.__name__} {trt.__version__} on the {self._gpu.name}, with {origin}"

    def _load(self, serialised: bytes) -> bool:
        engine = self._runtime.deserialize_cuda_engine(serialised)
        self._context = None if engine is None else engine.create_execution_context()
        if self._context is None:
            return False
        name_of = getattr(engine, "get_tensor_name", None) or engine.get_binding_name  # the latter before 8.5
        self._bindings = [self._addresses[name_of(index)] for index in range(len(self._addresses))]
        return True

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        self._inputs[:] = inputs
        self._gpu.upload(self._inputs, self._addresses[INPUT])
        if not (self._context and self._context.execute_v2(self._bindings)):
            raise InputError("TensorRT failed to run the engine")
        self._gpu.download(self._addresses[OUTPUT], self._outputs)
        return self._outputs.copy()
