"""The operations in plain PyTorch. They serve as peers, and in float64 as references."""

import torch

from gencore.core.tensor import TensorSpec

from .arrays import Arrays, empty
from .operands import convolution_specs
from .rows import Function, Row


def convolution(row: Row, dtype: torch.dtype) -> Function:
    """The row's pass. One in 1D runs as 2D, since PyTorch has no channels-last 1D."""
    flat = len(row.extents("input")) == 1
    axes = len(row.extents("input"))
    stride = [1] * flat + [row.size("stride")] * axes
    padding = [0] * flat + [row.size("pad")] * axes
    geometry = (stride, padding, [1] * len(stride), False, [0] * len(stride), row.size("groups"))

    def lift(array: torch.Tensor) -> torch.Tensor:
        return array.unsqueeze(2) if flat else array

    x, w, _ = (
        lift(empty(TensorSpec(spec.shape, dtype, spec.strides))) for spec in convolution_specs(row)
    )
    backward = torch.ops.aten.convolution_backward.default

    def run(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        first, second = lift(first), lift(second)
        if row.op == "conv_fprop":
            result = torch.convolution(first, second, None, *geometry)
        elif row.op == "conv_wgrad":
            result = backward(second, first, w, None, *geometry, [False, True, False])[1]
        else:
            result = backward(first, x, second, None, *geometry, [True, False, False])[0]
        return result.squeeze(2) if flat else result

    return run


def drelu_dbn(
    dx: torch.Tensor,
    x: torch.Tensor,
    mean: torch.Tensor,
    inv_std: torch.Tensor,
    scale: torch.Tensor,
    bias: torch.Tensor,
) -> Arrays:
    """The gradient before a ReLU, then the five vectors of the batch norm before it."""
    normalised = (x - mean) * inv_std
    grad = torch.where(normalised * scale + bias > 0, dx, 0)  # Widened, it would be stored wide.
    terms = x.numel() // x.shape[1]
    dscale = (grad * normalised).sum((0, 2, 3), keepdim=True)
    dbias = grad.sum((0, 2, 3), keepdim=True, dtype=mean.dtype)
    eq_scale_dy = scale * inv_std
    eq_scale_x = -eq_scale_dy * inv_std * dscale / terms
    eq_bias = -eq_scale_dy * dbias / terms - eq_scale_x * mean
    return grad, dscale, dbias, eq_scale_dy, eq_scale_x, eq_bias
