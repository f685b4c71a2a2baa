"""JAX arrays, through DLPack."""

from collections.abc import Callable
from typing import Any

import jax

from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.core.tensor import TensorSpec
from gencore.runtime.arrays.array import Array
from gencore.runtime.arrays.dlpack import DLPack


class _Jax(DLPack):
    is_immutable = True  # Though its capsules do not say so.

    def describe(self, array: Any) -> Array:
        if isinstance(array, jax.core.Tracer):
            raise InvalidProblemError(
                "It is being traced by JAX and has no memory. Call gencore outside jax.jit, "
                "jax.grad and jax.vmap."
            )
        return super().describe(array)

    def allocator(self, spec: TensorSpec, ordinal: int | None) -> Callable[[], Any]:
        if jax.dtypes.canonicalize_dtype(spec.dtype.numpy) != spec.dtype.numpy:
            raise UnsupportedError(
                f"JAX would round a {spec.dtype} result to 32 bits. Set jax_enable_x64, or choose "
                "another out_dtype."
            )
        return super().allocator(spec, ordinal)

    def adopt(self, array: Array, like: Any) -> Any:
        # JAX arrays are row-major, so JAX gets the axes in memory's order and rearranges them.
        axes = range(len(array.shape))
        order = sorted(axes, key=lambda axis: -array.strides_bytes[axis])
        if order == [*axes]:
            return super().adopt(array, like)
        stored = TensorSpec((array.shape[axis] for axis in order), array.dtype)
        result = super().adopt(Array.of(stored, array.address, array.ordinal, array.owner), like)
        return result.transpose([*map(order.index, axes)])


ADAPTER = _Jax()
