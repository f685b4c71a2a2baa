"""The matrix product."""

import numpy as np

from gencore.ops.gemm import Gemm
from gencore.reference.rounding import Array


def gemm(problem: Gemm, a: Array, b: Array) -> Array:
    """`a @ b`."""
    return np.asarray(a @ b)
