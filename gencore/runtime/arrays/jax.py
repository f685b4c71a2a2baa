"""JAX arrays, through DLPack."""

from dataclasses import replace
from typing import Any

import jax

from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.runtime.arrays.array import Array
from gencore.runtime.arrays.dlpack import DLPack


class _Jax(DLPack):
    needs_row_major = True

    def describe(self, array: Any) -> Array:
        if isinstance(array, jax.core.Tracer):
            raise InvalidProblemError(
                "It is being traced by JAX and has no memory. Call gencore outside jax.jit, "
                "jax.grad and jax.vmap."
            )
        # JAX arrays are immutable, though their capsules do not say so.
        return replace(super().describe(array), writable=False)

    def allocator(self, spec: Any, ordinal: int | None) -> Any:
        if jax.dtypes.canonicalize_dtype(spec.dtype.numpy) != spec.dtype.numpy:
            raise UnsupportedError(
                f"JAX would round a {spec.dtype} result to 32 bits. Set jax_enable_x64, or choose "
                "another out_dtype."
            )
        return super().allocator(spec, ordinal)


ADAPTER = _Jax()
