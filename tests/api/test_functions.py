"""The pointwise functions, against definitions written apart from the library's own."""

import ml_dtypes
import numpy as np
import pytest
from scipy import special

import gencore as gc


def gelu_tanh(x):
    return x * special.expit(2 * np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))


def slope(function):
    return lambda x: 2 * function(x + 1e-30j).imag * 1e30


UNARY = [
    (gc.gelu, lambda x: x * special.ndtr(x)),
    (lambda x: gc.gelu(x, approximate="tanh"), gelu_tanh),
    (gc.silu, lambda x: x * special.expit(x)),
    (gc.sigmoid, special.expit),
    (gc.exp, np.exp),
    (gc.tanh, np.tanh),
    (gc.relu, lambda x: np.maximum(x, 0)),
    (gc.abs, abs),
    (gc.sqrt, np.sqrt),
    (gc.rsqrt, lambda x: 1 / np.sqrt(x)),
    (lambda x: gc.clamp(x, -1, 2), lambda x: np.clip(x, -1, 2)),
    (lambda x: gc.minimum(0.5, x), lambda x: np.minimum(0.5, x)),
]
BACKWARD = [
    (lambda x: gc.gelu_backward(2, x), slope(lambda z: z * special.ndtr(z))),
    (
        lambda x: gc.gelu_backward(2, x, approximate="tanh"),
        slope(lambda z: z / (1 + np.exp(-2 * np.sqrt(2 / np.pi) * (z + 0.044715 * z**3)))),
    ),
    (lambda x: gc.silu_backward(2, x), slope(lambda z: z / (1 + np.exp(-z)))),
    (lambda x: gc.relu_backward(2, x), lambda x: 2.0 * (x > 0)),
]


def run(table, x, device):
    """Each result beside its expected value. One kernel computes them all."""
    results = gc.jit(lambda x: tuple(function(x) for function, _ in table))(x, device=device)
    with np.errstate(all="ignore"):
        return list(zip(results, [expected(x.astype(float)) for _, expected in table], strict=True))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-13)])
def test_wide_results_are_accurate(device, dtype, tolerance):
    for result, expected in run(UNARY + BACKWARD, np.linspace(-9, 9, 721, dtype=dtype), device):
        assert result.dtype == dtype
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance / 4)


@pytest.mark.parametrize(("dtype", "bits"), [(np.float16, 11), (ml_dtypes.bfloat16, 8)])
def test_every_16_bit_input_gives_a_result_close_to_the_rounded_one(device, dtype, bits):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    x = x[np.isfinite(x.astype("float32"))]
    for result, expected in run(UNARY, x, device):
        fits = ~(abs(expected) > float(ml_dtypes.finfo(dtype).max))
        np.testing.assert_allclose(
            result.astype(float)[fits], expected[fits], rtol=2.0**-bits + 2**-14, atol=2**-24
        )


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_nan_and_infinity_pass_through(device, dtype):
    for result, expected in run(UNARY, np.array([np.nan, np.inf], dtype), device):
        np.testing.assert_array_equal(result, expected)


def test_a_rough_form_serves_only_values_that_round_to_16_bits():
    def is_rough(function):
        plan = gc.plan(function, gc.TensorSpec((8,), "float16"), arch="sm_90a")
        return "rough_exp(v" in plan.launches[0].source

    assert is_rough(gc.exp)
    assert is_rough(lambda x: gc.exp(x) * x)
    assert not is_rough(lambda x: gc.exp(x) - 1)
    assert not is_rough(lambda x: gc.cast(gc.exp(x), "float32"))
    assert not is_rough(lambda x: gc.sum(gc.exp(x)))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_operators_follow_numpy(device, dtype):
    def function(x, y):
        arithmetic = x + y, 2 - x, -x * y, x / 4, 6 / (y * y + 1), abs(x)
        return *arithmetic, x < y, x <= y, x > 0, 1 >= x, x == y, x != y  # noqa: SIM300

    x, y = np.arange(-3, 4, dtype=dtype)[:, None], np.arange(-2, 3, dtype=dtype)
    for result, expected in zip(gc.jit(function)(x, y, device=device), function(x, y), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-7)


def test_masks_follow_numpy(device):
    def function(x):
        return (x > 1) * (x < 4), (x > 3) + (x < 1), abs(x > 1), (x > 1) * 2.5

    x = np.arange(6, dtype="float32")
    np.testing.assert_array_equal(gc.jit(function)(x, device=device), function(x))


def test_complex_operators_follow_numpy(device):
    def function(z, w):
        return z / w, 1 / z, z / 2, z - w * 1j, -z, abs(z), z == w

    z, w = np.array([[1 + 2j, 3e30 - 4e30j, -1j], [1 + 2j, 1e30j, 2]], "complex64")
    for result, expected in zip(gc.jit(function)(z, w, device=device), function(z, w), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-6)


def test_casts_round_to_even_and_then_saturate_or_wrap(device):
    def function(x):
        return gc.cast(x, "int8"), gc.cast(x, "int8", "wrap"), gc.cast(x, "float8_e4m3fn") + 0

    saturated, wrapped, fp8 = gc.jit(function)(np.float32([2.5, -3.5, 300, 1e3]), device=device)
    assert saturated.tolist() == [2, -4, 127, 127]
    assert wrapped.tolist() == [2, -4, 44, -24]
    assert fp8.astype(float).tolist() == [2.5, -3.5, 288, 448]
