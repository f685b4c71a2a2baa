"""The three passes of a convolution."""

from collections.abc import Sequence
from typing import Any

from gencore.api.jit import jit
from gencore.api.matrix import Array, operand, precision_of, result, sums
from gencore.core.tensor import channels_last, contiguous_strides
from gencore.graph.values import Traced, static
from gencore.kernel.config import Config
from gencore.ops import nodes
from gencore.ops.convolution import Convolution, Padding, Pass, PerAxis
from gencore.ops.epilogue import Overflow
from gencore.ops.problem import Precision


@jit
def conv_fprop(
    x: Array,
    w: Array,
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """PyTorch's convolution of `x` (N, C, spatial...) with filters `w` (K, C / groups, spatial...).

    There are 1 to 3 spatial axes. `stride` and `dilation` are an integer, or one for each axis.
    `padding` may also give a (before, after) pair for an axis. A new result is channels-last if
    `x` is, and otherwise contiguous.
    """
    geometry = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return _convolve("fprop", x, w, None, geometry, out_dtype, precision, overflow, config)


@jit
def conv_dgrad(
    dy: Array,
    w: Array,
    input_shape: Sequence[int],
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """The gradient of `conv_fprop` for its `x`, given `dy`, the gradient for its result.

    The settings are those of the forward pass. A new result is channels-last if `dy` is.
    """
    geometry = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return _convolve("dgrad", dy, w, input_shape, geometry, out_dtype, precision, overflow, config)


@jit
def conv_wgrad(
    x: Array,
    dy: Array,
    weight_shape: Sequence[int],
    *,
    stride: PerAxis = 1,
    padding: Padding = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    out_dtype: object = None,
    precision: Precision | None = None,
    overflow: Overflow = "saturate",
    config: Config | str | None = None,
) -> Array:
    """The gradient of `conv_fprop` for its `w`, given `dy`, the gradient for its result.

    The settings are those of the forward pass. A new result is channels-last if `x` is.
    """
    geometry = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return _convolve("wgrad", x, dy, weight_shape, geometry, out_dtype, precision, overflow, config)


def _convolve(
    direction: Pass,
    first: Array,
    second: Array,
    shape: Sequence[int] | None,
    geometry: dict[str, Any],
    out_dtype: object,
    precision: Precision | None,
    overflow: Overflow,
    config: Config | str | None,
) -> Traced:
    a, b = (operand(f"conv_{direction}", array) for array in (first, second))
    problem = Convolution.of(
        direction,
        (a.shape, b.shape),
        (a.dtype, b.dtype),
        static(shape),
        precision=precision_of(precision),
        **{name: static(value) for name, value in geometry.items()},
    )
    order = channels_last(a.ndim) if _is_channels_last(a.node) else None
    product = sums(problem, a, b, config=config, order=order)
    return result(product, product, out_dtype, overflow)


def _is_channels_last(node: nodes.Node) -> bool:
    """Where sizes of 1 make both layouts the same memory, the strides tell which was meant."""
    if isinstance(node.operation, nodes.Input):
        strides = node.operation.spec.strides
    else:
        strides = contiguous_strides(node.shape, node.order)
    sizes_and_steps = zip(node.shape[2:], strides[2:], strict=True)
    is_fastest = all(abs(strides[1]) <= abs(step) for n, step in sizes_and_steps if step and n > 1)
    return is_fastest and strides[1] != 0 and strides != contiguous_strides(node.shape)
