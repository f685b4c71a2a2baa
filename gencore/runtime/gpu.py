"""A GPU as a `Device`. It works in the primary context, as PyTorch, CuPy and JAX do."""

import ctypes
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from cuda.bindings import driver as cuda

from gencore.core.errors import DeviceError, UnsupportedError
from gencore.kernel.launch import Kernel, Launch
from gencore.kernel.target import Target
from gencore.kernel.tensor_map import TensorMap
from gencore.runtime import driver, nvrtc, tensor_maps
from gencore.runtime.device import Binder, Enqueue
from gencore.runtime.driver import check

T = TypeVar("T")

_OLDEST_CAPABILITY = 80
_KEPT_STREAMS = 64


@dataclass(frozen=True, eq=False)
class _Function:
    handle: Any
    kernel: Kernel
    attributes: list[Any]


class Gpu:
    """Use `gpu(ordinal)`. No method changes which GPU is current on the caller's thread."""

    def __init__(self, ordinal: int) -> None:
        driver.start()
        if not 0 <= ordinal < driver.gpu_count():
            raise DeviceError(
                f"There is no GPU {ordinal}: this process sees {driver.gpu_count()}, "
                "numbered from 0. Check device= and CUDA_VISIBLE_DEVICES."
            )
        _check_versions()
        self.ordinal = ordinal
        self._handle = check(cuda.cuDeviceGet(ordinal), f"open GPU {ordinal}")
        name = check(cuda.cuDeviceGetName(256, self._handle), f"name GPU {ordinal}")
        self.name: str = name.partition(b"\0")[0].decode()
        self.target = self._read_target()
        self._context = check(cuda.cuDevicePrimaryCtxRetain(self._handle), f"start GPU {ordinal}")
        self._context_address: int | None = int(self._context)
        self._functions: dict[Kernel, _Function] = {}
        # In a child, no context then passes for this one, and `call` refuses to work.
        os.register_at_fork(after_in_child=lambda: setattr(self, "_context_address", None))

    def __repr__(self) -> str:
        return f"GPU {self.ordinal} ({self.name})"

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Calls a function while this GPU is current."""
        if int(cuda.cuCtxGetCurrent()[1] or 0) == self._context_address:
            return function(*arguments)
        driver.start()
        check(cuda.cuCtxPushCurrent(self._context), f"select {self}")
        try:
            return function(*arguments)
        finally:
            cuda.cuCtxPopCurrent()

    def attribute(self, name: str) -> int:
        """The value of the driver's CU_DEVICE_ATTRIBUTE_<name>."""
        which = getattr(cuda.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(check(cuda.cuDeviceGetAttribute(which, self._handle), f"describe {self}"))

    def load(self, kernel: Kernel, source: str) -> None:
        """Compiles and loads a kernel. It stays loaded, as a CUDA graph may refer to it."""
        if kernel not in self._functions:
            image = nvrtc.compile_kernel(source, kernel.arch).image
            self._functions.setdefault(kernel, self.call(self._load, kernel, image))

    def encoder(self, tensor_map: TensorMap) -> Callable[[int], bytes]:
        """Gives the encoded map for an address."""
        return functools.partial(self.call, tensor_maps.encoder(tensor_map))

    def binder(self, launch: Launch) -> Binder:
        """Gives, for the bytes of `Params`, the function that launches."""
        function = self._functions[launch.kernel]
        config_for = functools.lru_cache(_KEPT_STREAMS)(
            functools.partial(_launch_config, function, launch.blocks, launch.shared_bytes)
        )
        handle = function.handle
        current_context, launch_kernel = cuda.cuCtxGetCurrent, cuda.cuLaunchKernelEx

        def enqueue(arguments: object, address: int, stream: int) -> None:
            # The same test as in `call`, which spares every launch a frame.
            if int(current_context()[1] or 0) != self._context_address:
                return self.call(enqueue, arguments, address, stream)
            (status,) = launch_kernel(config_for(stream), handle, address, 0)
            if status:
                raise driver.failure(status, f"launch {function.kernel.spec.name} on {self}")
            return None

        def bind(params: bytes, _: object) -> Enqueue:
            arguments = ctypes.c_char_p(params)  # A list of one pointer. It keeps `params` alive.
            return functools.partial(enqueue, arguments, ctypes.addressof(arguments))

        return bind

    def _read_target(self) -> Target:
        major = self.attribute("COMPUTE_CAPABILITY_MAJOR")
        minor = self.attribute("COMPUTE_CAPABILITY_MINOR")
        capability = 10 * major + minor
        if capability < _OLDEST_CAPABILITY:
            raise UnsupportedError(
                f"{self} has compute capability {major}.{minor}, and gencore needs 8.0 or later. "
                'Use a newer GPU, or device="emulator".'
            )
        return Target(
            "sm_90a" if capability == 90 else f"sm_{capability}",
            self.attribute("MULTIPROCESSOR_COUNT"),
            self.attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        )

    def _load(self, kernel: Kernel, image: bytes) -> _Function:
        spec, action = kernel.spec, f"load {kernel.spec.name} on {self}"
        module = check(cuda.cuModuleLoadData(image), action)
        handle = check(cuda.cuModuleGetFunction(module, spec.name.encode()), action)
        limit = cuda.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        check(cuda.cuFuncSetAttribute(handle, limit, self.target.shared_bytes), action)
        attributes = []
        if self.target.capability >= 90:
            attributes.append(_attribute("PROGRAMMATIC_STREAM_SERIALIZATION"))
            attributes[-1].value.programmaticStreamSerializationAllowed = 1
        if spec.cluster_blocks > 1:
            attributes.append(_attribute("CLUSTER_DIMENSION"))
            cluster = attributes[-1].value.clusterDim
            cluster.x, cluster.y, cluster.z = spec.cluster_blocks, 1, 1
        return _Function(handle, kernel, attributes)


@functools.cache
def gpu(ordinal: int) -> Gpu:
    """The GPU with this number."""
    return Gpu(ordinal)


def _check_versions() -> None:
    (major, minor), (driver_major, driver_minor) = nvrtc.version(), driver.version()
    if major > driver_major:
        raise DeviceError(
            f"NVRTC {major}.{minor} makes kernels that this driver, which supports CUDA "
            f"{driver_major}.{driver_minor}, cannot load. Update the NVIDIA driver to one for "
            f"CUDA {major}."
        )


def _attribute(name: str) -> Any:
    attribute = cuda.CUlaunchAttribute()
    attribute.id = getattr(cuda.CUlaunchAttributeID, f"CU_LAUNCH_ATTRIBUTE_{name}")
    return attribute


def _launch_config(function: _Function, blocks: int, shared_bytes: int, stream: int) -> Any:
    """One for each stream, so that threads share it without changing it."""
    config, spec = cuda.CUlaunchConfig(), function.kernel.spec
    config.gridDimX, config.gridDimY, config.gridDimZ = blocks, 1, 1
    config.blockDimX, config.blockDimY, config.blockDimZ = spec.threads, 1, 1
    config.sharedMemBytes, config.hStream = shared_bytes, stream
    config.attrs, config.numAttrs = function.attributes, len(function.attributes)
    return config
