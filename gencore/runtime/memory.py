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

    def upload(self, host_address: int) -> None:
        """Enqueues a copy of `size_bytes` from host memory."""
        self._copy(cuda.cuMemcpyHtoDAsync, self.address, host_address)

    def download(self, host_address: int) -> None:
        """Copies `size_bytes` to host memory, after the stream's earlier work, and waits."""
        self._copy(cuda.cuMemcpyDtoHAsync, host_address, self.address)
        check(self._gpu.call(cuda.cuStreamSynchronize, self._stream), f"finish work on {self._gpu}")

    def _copy(self, copy: Any, to: int, source: int) -> None:
        if self.size_bytes:
            result = self._gpu.call(copy, to, source, self.size_bytes, self._stream)
            check(result, f"copy {self.size_bytes:,} bytes between the host and {self._gpu}")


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
