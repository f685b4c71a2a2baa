"""Convolutions with gradients.

Between these operations, `padding` has one integer for each axis, or two: before and after.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from gencore.api.convolution import conv_dgrad, conv_fprop, conv_wgrad
from gencore.api.jit import jit
from gencore.core.errors import InvalidProblemError
from gencore.ops.convolution import Axis, PerAxis
from gencore.ops.problem import Precision
from gencore.torch.registration import Gradients, Needs, check_tensors, register


def _public(rank: int) -> Callable[..., Tensor]:
    name = f"conv{rank}d"

    def convolve(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: PerAxis = 1,
        padding: PerAxis | str = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        *,
        precision: Precision | None = None,
    ) -> Tensor:
        """As in `torch.nn.functional`. The bias is added before the sums are rounded."""
        check_tensors(name, input, weight, bias)
        _check_shapes(name, rank, input, weight, bias)
        stride = _per_axis(name, "stride", stride, rank, 1)
        dilation = _per_axis(name, "dilation", dilation, rank, 1)
        if isinstance(padding, str):
            padding = _named_padding(name, padding, weight.shape[2:], stride, dilation)
        else:
            padding = _per_axis(name, "padding", padding, rank, 0)
        rest = (weight, bias, stride, padding, dilation, groups, precision)
        if input.ndim == weight.ndim:
            return _FPROP[rank](input, *rest)
        return _FPROP[rank](input.unsqueeze(0), *rest).squeeze(0)

    convolve.__name__ = convolve.__qualname__ = name
    return convolve


conv1d, conv2d, conv3d = map(_public, (1, 2, 3))


def _check_shapes(name: str, rank: int, input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    if weight.ndim != rank + 2 or input.ndim not in (rank + 1, rank + 2):
        raise InvalidProblemError(
            f"{name}: input has shape {tuple(input.shape)} and weight {tuple(weight.shape)}. Both "
            f"need {rank + 2} axes, though the input may lack its batch axis."
        )
    if bias is not None and bias.shape != weight.shape[:1]:
        raise InvalidProblemError(
            f"{name}: bias has shape {tuple(bias.shape)}. Pass one value for each of the "
            f"{weight.shape[0]} filters."
        )


def _per_axis(name: str, what: str, value: PerAxis, rank: int, least: int) -> list[int]:
    values = list(value) if isinstance(value, Sequence) else [value]
    if len(values) not in (1, rank) or min(values) < least:
        raise InvalidProblemError(
            f"{name}: {what} has the value {value!r}. Pass an integer of {least} or more, or one "
            f"for each of {rank} axes."
        )
    return values * (rank // len(values))


def _named_padding(
    name: str, padding: str, taps: Sequence[int], stride: list[int], dilation: list[int]
) -> list[int]:
    if padding == "valid":
        return [0] * len(taps)
    if padding != "same" or max(stride) > 1:
        raise InvalidProblemError(
            f"{name}: padding={padding!r} does not work with stride={stride}. Use integers, "
            '"valid", or "same" with stride 1.'
        )
    totals = [(count - 1) * step for count, step in zip(taps, dilation, strict=True)]
    return [side for total in totals for side in (total // 2, total - total // 2)]


def _pairs(padding: Sequence[int], rank: int) -> list[tuple[int, int]]:
    if len(padding) == rank:
        return [(side, side) for side in padding]
    return list(zip(padding[::2], padding[1::2], strict=True))


def _options(
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    precision: str | None,
) -> dict[str, Any]:
    geometry = {"stride": stride, "padding": _pairs(padding, len(stride)), "dilation": dilation}
    return {**geometry, "groups": groups, "precision": precision}


@jit
def _biased_fprop(x: Any, w: Any, bias: Any, **options: Any) -> Any:
    y = conv_fprop(x, w, **options)
    return y if bias is None else y + bias.reshape(*bias.shape, *[1] * (x.ndim - 2))


def _fprop(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int = 1,
    precision: str | None = None,
) -> Tensor:
    out = _fprop_fake(input, weight, bias, stride, padding, dilation)
    options = _options(stride, padding, dilation, groups, precision)
    return _biased_fprop(input, weight, bias, out=out, **options)


def _fprop_fake(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    *_: Any,
) -> Tensor:
    """As in PyTorch, the result is channels-last if either operand is."""
    axes = zip(
        x.shape[2:], w.shape[2:], stride, _pairs(padding, len(stride)), dilation, strict=True
    )
    sizes = (Axis(size, taps, step, *sides, gap).outputs for size, taps, step, sides, gap in axes)
    shape = (x.shape[0], w.shape[0], *(torch.sym_max(size, 0) for size in sizes))
    layout = suggest_memory_format(x)
    if layout == torch.contiguous_format:
        layout = suggest_memory_format(w)
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)


def _fprop_backward(
    needs: Needs, dy: Tensor, x: Tensor, w: Tensor, bias: Tensor | None, *settings: Any
) -> Gradients:
    return (
        _DGRAD(dy, x, w, *settings) if needs[0] else None,
        _WGRAD(dy, x, w, *settings) if needs[1] else None,
        dy.sum((0, *range(2, dy.ndim))) if needs[2] else None,
    )


def _dgrad(
    dy: Tensor,
    x: Tensor,
    w: Tensor,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    precision: str | None,
) -> Tensor:
    """`x` gives only the shape and layout."""
    options = _options(stride, padding, dilation, groups, precision)
    return conv_dgrad(dy, w, x.shape, out=torch.empty_like(x), **options)


def _dgrad_backward(
    needs: Needs, grad: Tensor, dy: Tensor, x: Tensor, w: Tensor, *settings: Any
) -> Gradients:
    grad_dy = _FPROP[x.ndim - 2](grad, w, None, *settings) if needs[0] else None
    return grad_dy, None, _WGRAD(dy, grad, w, *settings) if needs[2] else None


def _wgrad(
    dy: Tensor,
    x: Tensor,
    w: Tensor,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    precision: str | None,
) -> Tensor:
    """`w` gives only the shape and layout."""
    options = _options(stride, padding, dilation, groups, precision)
    return conv_wgrad(x, dy, w.shape, out=torch.empty_like(w), **options)


def _wgrad_backward(
    needs: Needs, grad: Tensor, dy: Tensor, x: Tensor, w: Tensor, *settings: Any
) -> Gradients:
    grad_dy = _FPROP[x.ndim - 2](x, grad, None, *settings) if needs[0] else None
    return grad_dy, _DGRAD(dy, x, grad, *settings) if needs[1] else None


_FPROP = {n: register(f"conv{n}d", _fprop, _fprop_fake, _fprop_backward) for n in (1, 2, 3)}
_DGRAD = register("conv_dgrad", _dgrad, lambda dy, x, *_: torch.empty_like(x), _dgrad_backward)
_WGRAD = register("conv_wgrad", _wgrad, lambda dy, x, w, *_: torch.empty_like(w), _wgrad_backward)
