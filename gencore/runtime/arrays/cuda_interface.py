"""Arrays that offer only the CUDA array interface, as Numba's do."""

from typing import Any

import numpy as np
from cuda.bindings import driver as cuda

from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import contiguous_strides
from gencore.runtime import driver
from gencore.runtime.arrays.adapter import Adapter
from gencore.runtime.arrays.array import Array, in_bytes
from gencore.runtime.arrays.dlpack import Result


class _CudaInterface(Adapter):
    def describe(self, array: Any) -> Array:
        interface = array.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise InvalidProblemError("It has a mask. Fill the masked elements and drop the mask.")
        if interface.get("stream") == 0:
            raise InvalidProblemError(
                "Its __cuda_array_interface__ names stream 0, which the specification forbids as "
                "ambiguous. It must name 1, 2, a stream's handle or None."
            )
        dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
        address, read_only = interface["data"]
        strides = interface.get("strides") or in_bytes(contiguous_strides(shape), dtype.itemsize)
        return Array(
            address,
            shape,
            tuple(strides),
            dtype,
            dtype.itemsize,
            _ordinal_of(address),
            writable=not read_only,
            stream=interface.get("stream") or 0,
            owner=array,
        )

    def adopt(self, array: Array, like: Any) -> Any:
        return Result(array)


def _ordinal_of(address: int) -> int:
    current = driver.current_ordinal()  # An empty array has no address, and so no GPU.
    if not address:
        return current
    ordinal = cuda.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    action = f"find the GPU that holds address {address:#x}"
    return int(driver.check(cuda.cuPointerGetAttribute(ordinal, address), action))


ADAPTER = _CudaInterface()
