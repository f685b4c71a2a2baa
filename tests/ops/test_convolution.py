"""A convolution's geometry and its errors."""

import pytest

import gencore as gc
from gencore import TensorSpec
from gencore.core.dtypes import F16
from gencore.ops.convolution import Convolution

X, W, DY = (2, 6, 8, 8), (4, 6, 3, 3), (2, 4, 6, 6)


def plan(function, first, second, *shape, dtype="float16", **settings):
    specs = TensorSpec(first, dtype), TensorSpec(second, dtype)
    return gc.plan(function, *specs, *shape, **settings, arch="sm_90a")


@pytest.mark.parametrize(
    ("padding", "sizes"),
    [(1, (8, 8)), ((0, 2), (6, 10)), ([(0, 1), 2], (7, 10)), ([[3, 0], [0, 0]], (9, 6))],
)
def test_padding_is_one_integer_or_an_integer_or_a_pair_for_each_axis(padding, sizes):
    assert Convolution.of("fprop", (X, W), (F16, F16), padding=padding).shape == (2, 4, *sizes)


def test_dilation_widens_the_filter():
    assert Convolution.of("fprop", ((1, 1, 8), (1, 1, 3)), (F16, F16), dilation=2).shape[2] == 4


@pytest.mark.parametrize(
    ("x", "w", "settings", "report"),
    [
        ((1, 1, 4, 4), (1, 1, 3, 3), {"dilation": 2, "stride": 2}, r"3 taps span 5 .* has 4, or 4"),
        (X, W, {"groups": 4}, "groups=4 does not divide the 6 input channels"),
        (X, (4, 2, 3, 3), {"groups": 3}, "groups=3 does not divide the 4 filters"),
        (X, W, {"groups": 2}, "each filter needs 3, but .* have 6"),
        (X, W, {"groups": 0}, "groups has the value 0"),
        (X, W, {"stride": 0}, "stride has the value 0"),
        (X, W, {"stride": (1, 2, 3)}, r"stride has the value \(1, 2, 3\)"),
        (X, W, {"stride": 1.5}, "stride has the value 1.5"),
        (X, W, {"dilation": (1, -1)}, r"dilation has the value \(1, -1\)"),
        (X, W, {"padding": -1}, "padding has the value -1"),
        (X, W, {"padding": "same"}, "padding='same' does not fit 2 spatial axes"),
        (X, W, {"padding": (1, 1, 1, 1)}, "does not fit 2 spatial axes"),
        (X, W, {"padding": 2**40}, "2,199,023,255,560 elements"),
        (X, W, {"padding": 10**6}, "4,000,024,000,036 pixels"),
        (X, (4, 6, 0, 3), {}, "no taps"),
        (X, (4, 6, 3), {}, r"w has shape \(4, 6, 3\)"),
        ((2, 6), (4, 6), {}, "1, 2 or 3 spatial axes"),
    ],
)
def test_a_bad_geometry_is_refused_with_its_numbers(x, w, settings, report):
    with pytest.raises(gc.InvalidProblemError, match=report):
        plan(gc.conv_fprop, x, w, **settings)


def test_a_dy_that_does_not_fit_is_refused_with_the_shape_that_would():
    with pytest.raises(
        gc.InvalidProblemError, match=r"dy has shape \(2, 4, 6, 6\).*\(2, 4, 7, 6\)"
    ):
        plan(gc.conv_dgrad, DY, W, (2, 6, 9, 8))
    with pytest.raises(
        gc.InvalidProblemError, match=r"dy has shape \(2, 4, 6, 6\).*\(2, 4, 3, 3\)"
    ):
        plan(gc.conv_wgrad, X, DY, W, stride=2)
    with pytest.raises(gc.InvalidProblemError, match=r"input_shape has the value \(8, 8\)"):
        plan(gc.conv_dgrad, DY, W, (8, 8))


def test_complex_operands_and_too_many_pixels_are_unsupported():
    with pytest.raises(gc.UnsupportedError, match="complex64"):
        plan(gc.conv_fprop, X, W, dtype="complex64")
    with pytest.raises(gc.UnsupportedError, match="too large"):
        plan(gc.conv_fprop, (2**26, 6, 64, 64), W)
