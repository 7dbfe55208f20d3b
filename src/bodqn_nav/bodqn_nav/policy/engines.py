"""Building TensorRT engines, from version 8.2 on and with TensorRT-RTX, and keeping them on disk."""

import contextlib
import hashlib
import importlib
import os
import re
from typing import Any, Optional

from bodqn_nav.cache import cache_folder
from bodqn_nav.errors import InputError, Unavailable
from bodqn_nav.policy.file import PolicyFile

MODULES = ("tensorrt", "tensorrt_rtx")
WORKSPACE = 64 << 20
DIGEST_SIZE = hashlib.sha256().digest_size


def import_tensorrt() -> Any:
    for name in MODULES:
        try:
            return importlib.import_module(name)
        except ImportError as error:
            if error.name != name:
                raise Unavailable(f"{name} is installed, but does not load: {error}") from None
    raise Unavailable("TensorRT is not installed; JetPack has it, and elsewhere 'pip install tensorrt' does")


def build(trt: Any, logger: Any, file: PolicyFile) -> bytes:
    """Return the serialised engine. It computes in float32, so that close Q-values keep their order."""
    builder = trt.Builder(logger)
    explicit_batch = getattr(trt.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)  # gone in 11
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse(file.content):
        cause = parser.get_error(0).desc().partition("\n")[0] if parser.num_errors else "no reason given"
        raise InputError(f"{file.name}: TensorRT cannot read it: {cause}")
    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)
    if not hasattr(config, "set_memory_pool_limit"):  # before 8.4, it has no workspace unless given one
        config.max_workspace_size = WORKSPACE
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise InputError(f"{file.name}: TensorRT {trt.__version__} could not build an engine from it")
    return bytes(engine)


class CachedEngine:
    """A file that holds an engine behind its SHA-256, since a damaged engine can crash TensorRT."""

    def __init__(self, trt: Any, gpu: str, file: PolicyFile) -> None:
        key = f"{hashlib.sha256(file.content).hexdigest()[:16]} {trt.__name__} {trt.__version__} {gpu}"
        self.path = cache_folder() / "engines" / (re.sub(r"[^A-Za-z0-9.]+", "-", key) + ".engine")

    def read(self) -> Optional[bytes]:
        try:
            content = self.path.read_bytes()
        except OSError:
            return None
        digest, engine = content[:DIGEST_SIZE], content[DIGEST_SIZE:]
        return engine if digest == hashlib.sha256(engine).digest() else None

    def write(self, engine: bytes) -> bool:
        """Return whether it was kept. A full or read-only disk costs only the next start's time."""
        partial = self.path.with_suffix(f".{os.getpid()}.partial")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(hashlib.sha256(engine).digest() + engine)
            partial.replace(self.path)
        except OSError:
            with contextlib.suppress(OSError):
                partial.unlink()
            return False
        return True
