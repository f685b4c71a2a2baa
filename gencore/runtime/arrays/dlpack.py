"""DLPack in both directions. NumPy's own support lacks GPU memory, bfloat16 and fp8."""

import ctypes
from typing import Any

from gencore.core import dtypes
from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import contiguous_strides
from gencore.runtime.arrays.adapter import Adapter
from gencore.runtime.arrays.array import Array, in_bytes

_VERSION = (1, 1)  # The first with fp8 types.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_LEGACY_DEFAULT_STREAM, _NO_ORDERING = 1, -1
_READ_ONLY, _IS_COPIED = 1, 2
_KIND_CODES = {"int": 0, "float": 2, "complex": 5, "bool": 6}
_TYPE_CODES = {dtype: _KIND_CODES[dtype.kind] for dtype in dtypes.DTYPES}
_TYPE_CODES |= {dtypes.BF16: 4, dtypes.E4M3: 10, dtypes.E5M2: 12}
_DTYPES = {(code, 8 * dtype.size_bytes, 1): dtype for dtype, code in _TYPE_CODES.items()}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _open(capsule: object) -> tuple[_Tensor, int]:
    """A capsule's tensor and flags. The capsule stays unconsumed: dropping it runs the deleter."""
    name = _capsule_name(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_capsule_pointer(capsule, name)), 0
    managed = _Versioned.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
    if managed.major != _VERSION[0]:
        raise InvalidProblemError(
            f"It uses DLPack {managed.major}.{managed.minor}, and gencore reads version "
            f"{_VERSION[0]}. Convert it to a PyTorch or CuPy array."
        )
    return managed.tensor, managed.flags


class DLPack(Adapter):
    """Any producer. It is asked to have its array ready on the legacy default stream."""

    names_stream = False
    is_immutable = False

    def describe(self, array: Any) -> Array:
        kind, number = array.__dlpack_device__()
        if kind not in (_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED):
            raise InvalidProblemError(
                f"It is on a device of DLPack type {int(kind)}. Move it to a CUDA device."
            )
        ordinal = number if kind in (_CUDA, _CUDA_MANAGED) else None
        stream = None if ordinal is None else _LEGACY_DEFAULT_STREAM
        try:
            capsule = array.__dlpack__(stream=stream, max_version=_VERSION)
        except TypeError:  # The protocol's way to tell a producer from before version 1.
            capsule = array.__dlpack__(stream=stream)
        tensor, flags = _open(capsule)
        code, bits, lanes = tensor.code, tensor.bits, tensor.lanes
        shape = tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
        strides = tensor.strides[: tensor.ndim] if tensor.strides else contiguous_strides(shape)
        element_bytes = max(bits * lanes // 8, 1)
        return Array(
            (tensor.data or 0) + tensor.byte_offset,
            shape,
            in_bytes(strides, element_bytes),
            _DTYPES.get((code, bits, lanes), f"DLPack type {code} of {lanes}x{bits} bits"),
            element_bytes,
            ordinal,
            writable=not (self.is_immutable or flags & (_READ_ONLY | _IS_COPIED)),
            owner=capsule,
        )

    def adopt(self, array: Array, like: Any) -> Any:
        if hasattr(like, "__array_namespace__"):
            return like.__array_namespace__().from_dlpack(Result(array))
        return Result(array)


class Result:
    """A result for a library that has no `from_dlpack` of its own. Any library's accepts it."""

    def __init__(self, array: Array) -> None:
        self._array, self.shape, self.dtype = array, array.shape, dtypes.dtype_of(array.dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CPU, 0) if self._array.ordinal is None else (_CUDA, self._array.ordinal)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        array = self._array
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("A gencore result is exported in place only. Copy it afterwards.")
        if array.ordinal is not None and stream not in (None, _LEGACY_DEFAULT_STREAM, _NO_ORDERING):
            from gencore.runtime.gpu import gpu
            from gencore.runtime.streams import Event

            Event(gpu(array.ordinal), 0).precede(stream)
        # NumPy builds a capsule whose deleter is safe on any thread. It only needs relabelling.
        stand_in = array.as_numpy(array.address, "c" if self.dtype.kind == "complex" else "u")
        capsule = stand_in.__dlpack__(**({"max_version": max_version} if max_version else {}))
        tensor, _ = _open(capsule)
        tensor.device_type, tensor.device_id = self.__dlpack_device__()
        tensor.code = _TYPE_CODES[self.dtype]
        if not array.size_bytes:
            tensor.data = None
        return capsule

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        if self._array.ordinal is None:
            raise AttributeError("A result in host memory has no __cuda_array_interface__.")
        return {
            "version": 3,
            "data": (self._array.address if self._array.size_bytes else 0, False),
            "shape": self.shape,
            "strides": self._array.strides_bytes,
            "typestr": self.dtype.numpy.str,
            "stream": _LEGACY_DEFAULT_STREAM,
        }


ADAPTER = DLPack()
