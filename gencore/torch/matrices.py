"""Matrix products with gradients."""

import math
from typing import Any

import torch
from torch import Tensor

from gencore.api import operations
from gencore.ops.problem import Precision
from gencore.ops.rank import Fill
from gencore.torch.registration import Gradients, Needs, check_tensors, register


def matmul(a: Tensor, b: Tensor, *, precision: Precision | None = None) -> Tensor:
    """As `torch.matmul`. The gradients have the same `precision`."""
    check_tensors("matmul", a, b)
    return _MATMUL(a, b, precision)


def linear(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, *, precision: Precision | None = None
) -> Tensor:
    """As `torch.nn.functional.linear`. The bias is added before the sums are rounded."""
    check_tensors("linear", input, weight, bias)
    return _LINEAR(input, weight, bias, precision)


def syrk(
    a: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    trans: bool = False,
    fill: Fill = "lower",
    precision: Precision | None = None,
) -> Tensor:
    """As `gencore.syrk` with a new result, and real factors."""
    check_tensors("syrk", a, c)
    return _SYRK(a, c, alpha, beta, trans, fill, precision)


def _matmul(a: Tensor, b: Tensor, precision: str | None = None) -> Tensor:
    return operations.gemm(a, b, precision=precision)


def _matmul_fake(a: Tensor, b: Tensor, *_: Any) -> Tensor:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty((*batch, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ())))


def _matmul_backward(
    needs: Needs, grad: Tensor, a: Tensor, b: Tensor, precision: str | None
) -> Gradients:
    left, right = a, b
    if b.ndim == 1:
        right, grad = b.unsqueeze(-1), grad.unsqueeze(-1)
    if a.ndim == 1:
        left, grad = a.unsqueeze(0), grad.unsqueeze(-2)
    grad_a = grad_b = None
    if needs[0]:
        grad_a = _gradient(left, grad, right.mH, precision).reshape(a.shape)
    if needs[1]:
        grad_b = _gradient(right, left.mH, grad, precision).reshape(b.shape)
    return grad_a, grad_b


def _gradient(of: Tensor, a: Tensor, b: Tensor, precision: str | None) -> Tensor:
    """`a @ b`, summed over the batch axes that `of` lacks, and row- or column-major as it is."""
    if of.ndim == 2 and a.ndim > 2:  # One long sum, rather than a product for each of the batch.
        a, b = _rows(a.mT).mT, _rows(b)
    is_column_major = of.stride(-2) == 1 and of.stride(-1) != 1
    product = _MATMUL(b.mT, a.mT, precision).mT if is_column_major else _MATMUL(a, b, precision)
    return product.sum_to_size(of.shape)


def _rows(x: Tensor) -> Tensor:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _linear(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, precision: str | None = None
) -> Tensor:
    return operations.gemm(input, weight.t(), bias, precision=precision)


def _linear_fake(input: Tensor, weight: Tensor, *_: Any) -> Tensor:
    return _matmul_fake(input, weight.t())


def _linear_backward(
    needs: Needs,
    grad: Tensor,
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    precision: str | None,
) -> Gradients:
    grad_input, transposed = _matmul_backward(needs, grad, input, weight.t(), precision)
    grad_weight = None if transposed is None else transposed.t()
    return grad_input, grad_weight, grad.sum_to_size(bias.shape) if needs[2] else None


def _syrk(
    a: Tensor,
    c: Tensor | None = None,
    alpha: float = 1.0,
    beta: float = 1.0,
    trans: bool = False,
    fill: str = "lower",
    precision: str | None = None,
) -> Tensor:
    options = {"trans": trans, "fill": fill, "precision": precision}
    return operations.syrk(a, c, alpha=alpha, beta=beta, **options).contiguous()


def _syrk_fake(
    a: Tensor, c: Any = None, alpha: Any = 1, beta: Any = 1, trans: bool = False, *_: Any
) -> Tensor:
    n = a.shape[-1 if trans else -2]
    return a.new_empty((*a.shape[:-2], n, n))


def _syrk_backward(
    needs: Needs,
    grad: Tensor,
    a: Tensor,
    c: Tensor,
    alpha: float,
    beta: float,
    trans: bool,
    fill: Fill,
    precision: str | None,
) -> Gradients:
    computed = grad.triu() if fill == "upper" else grad.tril()
    if fill == "full":
        computed = computed + grad.mT.tril(-1)
    grad_a = None
    if needs[0]:
        both = alpha * (computed + computed.mT)
        grad_a = _gradient(a, *((a.conj(), both) if trans else (both, a.conj())), precision)
    return grad_a, beta * computed.sum_to_size(c.shape) if needs[1] else None


_MATMUL = register("matmul", _matmul, _matmul_fake, _matmul_backward)
_LINEAR = register("linear", _linear, _linear_fake, _linear_backward)
_SYRK = register("syrk", _syrk, _syrk_fake, _syrk_backward)
