"""The matrix product."""

import numpy as np

from gencore.ops.gemm import Gemm
from gencore.reference.rounding import Array


def gemm(problem: Gemm, a: Array, b: Array) -> Array:
    """`a @ b`."""
    return matmul(a, b)


def matmul(a: Array, b: Array) -> Array:
    """BLAS multiplies complex sums by 1 + 0j, which would turn their infinities into NaN."""
    sums = np.asarray(a @ b)
    if sums.dtype.kind == "c" and not np.isfinite(sums).all():
        sums.real, sums.imag = a.real @ b.real - a.imag @ b.imag, a.real @ b.imag + a.imag @ b.real
    return sums
