"""gencore's pool: GPU memory for callers whose library has no allocator to lend."""

import functools
import weakref
from typing import Any

from cuda.bindings import driver as cuda

from gencore.runtime.driver import check
from gencore.runtime.gpu import Gpu

_KEPT_BYTES = 64 * 2**20
"""Free memory beyond this goes back to the driver at the next synchronisation."""


class Memory:
    """Bytes on a GPU, allocated and freed in the order of one stream, which must outlive them."""

    def __init__(self, gpu: Gpu, size_bytes: int, stream: int = 0) -> None:
        self._gpu, self._stream, self.size_bytes = gpu, stream, size_bytes
        result = gpu.call(cuda.cuMemAllocFromPoolAsync, max(size_bytes, 1), _pool(gpu), stream)
        self.address = int(check(result, f"allocate {size_bytes:,} bytes on {gpu}"))
        weakref.finalize(self, gpu.call, cuda.cuMemFreeAsync, self.address, stream).atexit = False

    def upload(self, host_address: int, start: int = 0) -> None:
        """Enqueues a copy from host memory into the bytes from `start` on."""
        self._copy(cuda.cuMemcpyHtoDAsync, self.address + start, host_address, start)

    def download(self, host_address: int, start: int = 0) -> None:
        """Copies the bytes from `start` on to host memory, after the stream's work, and waits."""
        self._copy(cuda.cuMemcpyDtoHAsync, host_address, self.address + start, start)
        check(self._gpu.call(cuda.cuStreamSynchronize, self._stream), f"finish work on {self._gpu}")

    def _copy(self, copy: Any, to: int, source: int, start: int) -> None:
        if size_bytes := self.size_bytes - start:
            result = self._gpu.call(copy, to, source, size_bytes, self._stream)
            check(result, f"copy {size_bytes:,} bytes between the host and {self._gpu}")


@functools.cache
def _pool(gpu: Gpu) -> Any:
    properties, action = cuda.CUmemPoolProps(), f"create a memory pool on {gpu}"
    properties.allocType = cuda.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = cuda.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    properties.location.id = gpu.ordinal
    pool = check(gpu.call(cuda.cuMemPoolCreate, properties), action)
    threshold = cuda.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    check(cuda.cuMemPoolSetAttribute(pool, threshold, cuda.cuuint64_t(_KEPT_BYTES)), action)
    return pool
