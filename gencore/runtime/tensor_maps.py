"""Tensor maps in the driver's terms, where axes are listed fastest first."""

import ctypes
from collections.abc import Callable

from cuda.bindings import driver as cuda

from gencore.kernel.params import TENSOR_MAP
from gencore.kernel.tensor_map import TensorMap
from gencore.runtime import driver

# Copies only move bits, so an element's size is all that matters.
_ELEMENTS = {1: "UINT8", 2: "UINT16", 4: "UINT32", 8: "UINT64"}
_SWIZZLES = {16: "NONE", 32: "32B", 64: "64B", 128: "128B"}

# Drivers up to 13.1 set a bit that is only right for large tensors. CUTLASS clears it too.
_LAST_FAULTY_DRIVER = (13, 1)
_LARGE_TENSOR_BYTES = 128 * 1024
_LARGE_TENSOR_BYTE, _LARGE_TENSOR_BIT = divmod(64 + 21, 8)


def encoder(tensor_map: TensorMap) -> Callable[[int], bytes]:
    """Gives the encoded map for an address. A context must be current when it is called."""
    view, window = tensor_map.view, tensor_map.im2col
    element_bytes, rank = view.dtype.size_bytes, len(view.shape)
    if window is None:
        encode, steps = cuda.cuTensorMapEncodeTiled, (1,) * rank
        box: tuple[object, ...] = ([*map(cuda.cuuint32_t, tensor_map.box[::-1])],)
    else:
        encode, steps = cuda.cuTensorMapEncodeIm2col, (1, *window.strides, 1)
        box = (window.lower[::-1], window.upper[::-1], *tensor_map.box[::-1])
    kind = "TFLOAT32" if tensor_map.rounds_to_tf32 else _ELEMENTS[element_bytes]
    element = getattr(cuda.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_{kind}")
    fetched_bytes = 256 if tensor_map.reads_ahead else 128
    geometry = (
        [*map(cuda.cuuint64_t, view.shape[::-1])],
        # A map of one axis has no pitches, but the driver still wants a list.
        [cuda.cuuint64_t(step * element_bytes) for step in view.strides[-2::-1] or (0,)],
        *box,
        [*map(cuda.cuuint32_t, steps[::-1])],
        cuda.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        getattr(
            cuda.CUtensorMapSwizzle, f"CU_TENSOR_MAP_SWIZZLE_{_SWIZZLES[tensor_map.swizzle_bytes]}"
        ),
        getattr(cuda.CUtensorMapL2promotion, f"CU_TENSOR_MAP_L2_PROMOTION_L2_{fetched_bytes}B"),
        cuda.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )
    last = sum((size - 1) * step for size, step in zip(view.shape, view.strides, strict=True))
    is_small = (last + 1) * element_bytes < _LARGE_TENSOR_BYTES
    clears_bit = is_small and driver.version() <= _LAST_FAULTY_DRIVER
    size_bytes = TENSOR_MAP.size_bytes

    def encoded(address: int) -> bytes:
        status, opaque = encode(element, rank, address, *geometry)
        if status:
            raise driver.failure(status, f"encode {tensor_map} at {address:#x}")
        content = bytearray(ctypes.string_at(opaque.getPtr(), size_bytes))
        content[_LARGE_TENSOR_BYTE] &= ~(clears_bit << _LARGE_TENSOR_BIT)
        return bytes(content)

    return encoded
