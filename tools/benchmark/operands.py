"""The shapes and strides of a row's arrays."""

from gencore.core.dtypes import F32
from gencore.core.tensor import Shape, TensorSpec, channels_last, contiguous_strides

from .rows import Row

BETA = 0.5
"""What an update in place multiplies the old triangle by."""


def input_specs(row: Row) -> tuple[TensorSpec, ...]:
    """The row's inputs, in the order that gencore, the peer and the reference all take them."""
    if row.is_convolution:
        x, w, y = convolution_specs(row)
        per_channel = TensorSpec((1, x.shape[1], 1, 1), F32)
        return {
            "conv_fprop": (x, w),
            "conv_dgrad": (y, w),
            "conv_wgrad": (x, y),
            "dgrad_drelu": (y, w, x),
            "dgrad_drelu_dbn": (y, w, x, *[per_channel] * 4),
        }[row.op]
    m, n, k = map(row.size, "mnk")
    if row.is_rank_update:
        operands = (_matrix(row, n, k, by_columns=row.in_place),) * (2 if "2k" in row.op else 1)
        return (*operands, _matrix(row, n, n, by_columns=True)) if row.in_place else operands
    a_letter, b_letter = row.fields["layout"][0], row.fields["layout"][1]
    a, b = _matrix(row, m, k, a_letter == "t"), _matrix(row, k, n, b_letter == "t")
    if row.op == "gemm_bias_gelu":
        return a, b, TensorSpec((n,), row.dtype)
    return (a, b, *[TensorSpec((1,), F32)] * 2) if row.is_scaled else (a, b)


def convolution_specs(row: Row) -> tuple[TensorSpec, TensorSpec, TensorSpec]:
    """The forward pass's input, filter and output: channels-last, unless `layout=nchw`."""
    n, c, k, stride, pad, groups = map(row.size, ("n", "c", "k", "stride", "pad", "groups"))
    sizes, taps = row.extents("input"), row.extents("filter")
    output = [(size + 2 * pad - r) // stride + 1 for size, r in zip(sizes, taps, strict=True)]
    order = None if row.fields.get("layout") == "nchw" else channels_last(2 + len(sizes))

    def spec(shape: Shape) -> TensorSpec:
        return TensorSpec(shape, row.dtype, contiguous_strides(shape, order))

    return spec((n, c, *sizes)), spec((k, c // groups, *taps)), spec((n, k, *output))


def _matrix(row: Row, height: int, width: int, by_columns: bool) -> TensorSpec:
    shape = (row.size("b"), height, width)
    strides = contiguous_strides(shape, (0, 2, 1) if by_columns else None)
    first = 0 if "b" in row.fields else 1
    return TensorSpec(shape[first:], row.dtype, strides[first:])
