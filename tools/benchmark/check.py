"""Checks every element of a result against a wider one, computed on the GPU."""

import math
from dataclasses import dataclass
from functools import partial

import torch

from gencore.core.dtypes import F64, FP8

from . import eager
from .arrays import Arrays
from .operands import BETA
from .rows import Function, Row

# What summing may add to an element's error, as a share of its size plus the typical size.
_TOLERANCES = {"s8": 0, "f64": 1e-13, "f32": 3e-5, "f16": 2e-3, "bf16": 2e-3}
_COARSE_TOLERANCE = 1e-2  # For tf32 and fp8.


@dataclass(frozen=True)
class Verdict:
    error: float  # The largest relative Frobenius error of any output.
    passed: bool  # Every element is within the tolerance.


class Checker:
    """The right results of a row for one set of inputs."""

    def __init__(self, row: Row, inputs: Arrays) -> None:
        self._row, self._inputs = row, inputs
        with torch.backends.cudnn.flags(enabled=True, benchmark=False):
            self._expected = _reference(row, *map(_widen, inputs))
        coarse = row.precision == "tf32" or row.dtype in FP8
        self._tolerance = _COARSE_TOLERANCE if coarse else _TOLERANCES[row.dtype.real.short]

    def check(self, function: Function) -> Verdict:
        """Runs `function` once, and leaves the inputs as they were."""
        *others, last = self._inputs
        returned = function(*others, last.clone() if self._row.in_place else last)
        results = returned if isinstance(returned, tuple | list) else (returned,)
        verdicts = [self._compare(*pair) for pair in zip(results, self._expected, strict=True)]
        for result in results:  # The next function may be given this memory for its own result.
            result.fill_(-1 if result.dtype == torch.int32 else math.nan)
        return Verdict(max(v.error for v in verdicts), all(v.passed for v in verdicts))

    def _compare(self, result: torch.Tensor, expected: torch.Tensor) -> Verdict:
        if result.shape != expected.shape:
            return Verdict(math.inf, passed=False)
        rounding = 0 if result.dtype == torch.int32 else torch.finfo(result.dtype).eps
        difference, size = (result - expected).abs(), expected.abs()
        norm = size.norm().item()
        error = difference.norm().item() / norm
        excess = difference.sub_(size, alpha=rounding + self._tolerance).max().item()
        passed = excess <= self._tolerance * norm / math.sqrt(size.numel())
        return Verdict(math.inf if math.isnan(error) else error, passed)


def _widen(array: torch.Tensor) -> torch.Tensor:
    return array.to(torch.complex128 if array.is_complex() else torch.float64)


def _reference(row: Row, *inputs: torch.Tensor) -> Arrays:
    multiply = eager.convolution(row, torch.float64) if row.is_convolution else torch.matmul
    if row.dtype.real is F64:
        multiply = partial(_extended, multiply)
    if row.is_rank_update:
        product = multiply(inputs[0], inputs[1 if "2k" in row.op else 0].mH)
        full = product + product.mH if "2k" in row.op else product
        if not row.in_place:
            return (full,)
        updated = full + BETA * inputs[-1]
        if updated.is_complex():
            updated.diagonal().imag.zero_()
        return (updated.tril() + inputs[-1].triu(1),)
    product, rest = multiply(*inputs[:2]), inputs[2:]
    if row.op == "dgrad_drelu_dbn":
        return eager.drelu_dbn(product, *rest)
    if row.op == "dgrad_drelu":
        return (product * (rest[0] > 0),)
    if row.op == "gemm_bias_gelu":
        return (torch.nn.functional.gelu(product + rest[0], approximate="tanh"),)
    return (product * math.prod(rest) if rest else product,)


def _extended(multiply: Function, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """A float64 product with about 12 more bits: that of the operands' leading parts is exact."""
    shift = 3 * 2.0**39 * (1 + 1j if a.is_complex() else 1)  # Adding it rounds to 12 binary places.
    a_high, b_high = a + shift - shift, b + shift - shift
    return multiply(a_high, b_high) + (multiply(a_high, b - b_high) + multiply(a - a_high, b))
