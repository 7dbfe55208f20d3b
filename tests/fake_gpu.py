"""Stand-ins for NVIDIA's driver and for TensorRT's runtime, with only the names that each version binds.

They run on Python 3.6 too.
"""

import ctypes
import types
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p

import numpy as np
import onnxruntime

from bodqn_nav.policy.file import INPUT, OUTPUT


class Driver:
    """Host memory behind C functions with the signatures of cuda.h."""

    def __init__(self, name):
        self.name, self._blocks = name, []
        done = lambda *_: 0  # noqa: E731
        for function, types_, body in [
            ("cuInit", [c_int], done),
            ("cuDeviceGet", [POINTER(c_int), c_int], done),
            ("cuDeviceGetName", [c_void_p, c_int, c_int], lambda to, *_: _copy(to, self.name, len(self.name))),
            ("cuDevicePrimaryCtxRetain", [POINTER(c_void_p), c_int], done),
            ("cuCtxSetCurrent", [c_void_p], done),
            ("cuCtxSynchronize", [], done),
            ("cuMemAlloc_v2", [POINTER(c_uint64), c_size_t], self._allocate),
            ("cuMemcpyHtoD_v2", [c_uint64, c_void_p, c_size_t], _copy),
            ("cuMemcpyDtoH_v2", [c_void_p, c_uint64, c_size_t], _copy),
            ("cuGetErrorString", [c_int, POINTER(c_char_p)], done),
        ]:
            setattr(self, function, CFUNCTYPE(c_int, *types_)(body))

    def _allocate(self, address, size):
        self._blocks.append(ctypes.create_string_buffer(size))
        address[0] = ctypes.addressof(self._blocks[-1])
        return 0


def _copy(to, source, size):
    ctypes.memmove(to, source, size)
    return 0


def tensorrt(version):
    """Return a module whose engine is the ONNX file behind the version. `builds` counts; `error` spoils outputs."""
    trt, old = types.ModuleType("tensorrt"), version.startswith("8.2")
    namespace, prefix = types.SimpleNamespace, version.encode()
    trt.__version__, trt.builds, trt.error = version, 0, 0.0
    trt.Logger = type("Logger", (), {"ERROR": 1, "__init__": lambda self, severity: None})
    trt.BuilderFlag = namespace(TF32=6)
    trt.NetworkDefinitionCreationFlag = namespace(**{"EXPLICIT_BATCH" if old else "STRONGLY_TYPED": 0})

    def create_network(flags):
        assert flags == (1 if old else 0)
        return namespace()

    def create_builder_config():
        limit = {"max_workspace_size": 0} if old else {"set_memory_pool_limit": None}
        flags = {trt.BuilderFlag.TF32}
        return namespace(flags=flags, clear_flag=flags.discard, **limit)

    def build_serialized_network(network, config):
        assert not config.flags
        assert config.max_workspace_size if old else not hasattr(config, "max_workspace_size")
        trt.builds += 1
        return memoryview(prefix + network.model)

    def deserialize_cuda_engine(engine):
        if not engine.startswith(prefix):
            return None
        model, names = onnxruntime.InferenceSession(engine[len(prefix) :]), [OUTPUT, INPUT]

        def execute_v2(bindings):
            inputs = np.frombuffer(ctypes.string_at(bindings[1], 48), np.float32)[None]
            outputs = (model.run(None, {INPUT: inputs})[0] + trt.error).astype(np.float32)
            return not _copy(bindings[0], outputs.tobytes(), 16)

        naming = {"get_binding_name" if old else "get_tensor_name": names.__getitem__}
        return namespace(create_execution_context=lambda: namespace(execute_v2=execute_v2), **naming)

    trt.Builder = lambda logger: namespace(
        create_network=create_network,
        create_builder_config=create_builder_config,
        build_serialized_network=build_serialized_network,
    )
    trt.OnnxParser = lambda network, logger: namespace(parse=lambda model: not setattr(network, "model", model))
    trt.Runtime = lambda logger: namespace(deserialize_cuda_engine=deserialize_cuda_engine)
    return trt
