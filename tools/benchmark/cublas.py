"""The cuBLAS entry points that PyTorch lacks or calls slowly, on PyTorch's own handle."""

import ctypes
from functools import cache

import numpy as np
import torch

from .operands import BETA
from .rows import Row

_LOWER, _NO_TRANSPOSE, _DEFAULT_ALGORITHM = 0, 0, -1
_R_8I, _R_32I, _COMPUTE_32I = 3, 10, 72


def rank_update(row: Row, *arrays: torch.Tensor) -> torch.Tensor:
    """Updates the lower triangle of the last array. All are column-major."""
    letter = {"f32": "S", "f64": "D", "c64": "C", "c128": "Z"}[row.dtype.short]
    # A real scalar is read from the start of a complex one.
    alpha, beta = (np.array(value, row.dtype.numpy).tobytes() for value in (1, BETA))
    *operands, c = arrays
    n, k = operands[0].shape
    matrices = [argument for operand in operands for argument in (operand, n)]
    _call(f"cublas{letter}{row.op}_v2", _LOWER, _NO_TRANSPOSE, n, k, alpha, *matrices, beta, c, n)
    return c


def int8_gemm(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """`a @ b` in int32, which column-major cuBLAS sees as the product of `b.T` and `a.T`."""
    (m, k), n = a.shape, b.shape[1]
    d = a.new_empty((m, n), dtype=torch.int32)
    a_flipped, b_flipped = (int(not operand.is_contiguous()) for operand in (a, b))
    _call(
        "cublasGemmEx",
        *(b_flipped, a_flipped, n, m, k, np.int32(1).tobytes()),
        *(b, _R_8I, k if b_flipped else n),
        *(a, _R_8I, m if a_flipped else k),
        *(np.int32(0).tobytes(), d, _R_32I, n, _COMPUTE_32I, _DEFAULT_ALGORITHM),
    )
    return d


def _call(name: str, *arguments: object) -> None:
    handle = ctypes.c_void_p(torch.cuda.current_blas_handle())  # Bound to the current stream.
    values = (
        ctypes.c_void_p(a.data_ptr()) if isinstance(a, torch.Tensor) else a for a in arguments
    )
    if status := getattr(_library(), name)(handle, *values):
        raise RuntimeError(f"{name} returned status {status}.")


@cache
def _library() -> ctypes.CDLL:
    """The copy that PyTorch has loaded."""
    return ctypes.CDLL(f"libcublas.so.{torch.version.cuda.split('.')[0]}")
