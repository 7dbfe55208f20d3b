"""The first GPU's memory, through the driver's own library, so that no CUDA package or version has to be found.

TensorRT works in the device's primary context, and so does this.
"""

import ctypes
from typing import Any

import numpy as np

from bodqn_nav.errors import Unavailable

LIBRARY = "libcuda.so.1"


class Gpu:
    def __init__(self) -> None:
        try:
            self._driver = ctypes.CDLL(LIBRARY)
        except OSError:
            raise Unavailable("there is no NVIDIA driver; a container needs '--runtime nvidia'") from None
        device, name, self._context = ctypes.c_int(), ctypes.create_string_buffer(256), ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), 0)
        self._call("cuDeviceGetName", name, len(name), device)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(self._context), device)
        self.name = name.value.decode()

    def allocate(self, size: int) -> int:
        """Return the address of `size` bytes, which are kept until the process ends."""
        address = ctypes.c_uint64()
        self._call("cuCtxSetCurrent", self._context)
        self._call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size))
        return address.value

    def upload(self, array: np.ndarray, address: int) -> None:
        self._call("cuCtxSetCurrent", self._context)  # each thread has its own current context
        self._call("cuMemcpyHtoD_v2", ctypes.c_uint64(address), _pointer(array), ctypes.c_size_t(array.nbytes))
        self._call("cuCtxSynchronize")  # a copy from pageable memory may return before it has arrived

    def download(self, address: int, array: np.ndarray) -> None:
        self._call("cuMemcpyDtoH_v2", _pointer(array), ctypes.c_uint64(address), ctypes.c_size_t(array.nbytes))

    def _call(self, function: str, *arguments: Any) -> None:
        code = getattr(self._driver, function)(*arguments)
        if code:
            text = ctypes.c_char_p()
            self._driver.cuGetErrorString(code, ctypes.byref(text))
            raise Unavailable(f"the GPU cannot be used: {function}: {(text.value or b'unknown error').decode()}")


def _pointer(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)
