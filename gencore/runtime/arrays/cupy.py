"""CuPy arrays."""

import contextlib
from collections.abc import Callable, Hashable, Iterator
from types import SimpleNamespace
from typing import Any

import cupy

from gencore.core.errors import UnsupportedError
from gencore.core.tensor import VECTOR_BYTES, TensorSpec
from gencore.runtime.arrays.adapter import Adapter
from gencore.runtime.arrays.array import Array


class _CuPy(Adapter):
    is_native = True

    def describe(self, array: Any) -> Array:
        ordinal = array.data.device_id
        return Array(
            array.data.ptr,
            array.shape,
            array.strides,
            array.dtype,
            array.itemsize,
            ordinal,
            stream=self.stream_reader(ordinal)(),
            owner=array,
        )

    def signature(self, array: Any, values: list[Any]) -> Hashable:
        data = array.data
        values.append(data.ptr)
        return array.shape, array.strides, array.dtype, data.device_id, data.ptr % VECTOR_BYTES

    def address(self, array: Any) -> int:
        return array.data.ptr  # type: ignore[no-any-return]

    def allocator(self, spec: TensorSpec, ordinal: int | None) -> Callable[[], Any]:
        layout, dtype = Array.of(spec, 0, ordinal), spec.dtype.numpy
        size_bytes = layout.size_bytes

        def allocate() -> Any:
            with cupy.cuda.Device(ordinal):
                memory = cupy.cuda.alloc(size_bytes)
            try:
                return cupy.ndarray(spec.shape, dtype, memory, layout.strides_bytes)
            except ValueError as error:
                raise UnsupportedError(
                    f"CuPy {cupy.__version__} has no {spec.dtype} arrays. Choose another out_dtype."
                ) from error

        return allocate

    def stream_reader(self, ordinal: int | None) -> Callable[[], int]:
        return lambda: cupy.cuda.get_current_stream(ordinal).ptr

    @contextlib.contextmanager
    def using(self, stream: int, ordinal: int | None) -> Iterator[None]:
        external = SimpleNamespace(__cuda_stream__=lambda: (0, stream))
        with cupy.cuda.Device(ordinal), cupy.cuda.Stream.from_external(external):
            yield


ADAPTER = _CuPy()
