"""What a traced function may do, the types that it gets, and what it is told if it may not."""

import math

import numpy as np
import pytest

import gencore as gc
from gencore import TensorSpec

X = TensorSpec((4, 6), "float32")


def result(function, *args):
    return gc.plan(function, *args, arch="sm_90a").built.program.outputs[0]


@pytest.mark.parametrize(
    ("function", "dtypes", "expected"),
    [
        (lambda x: x * 2.5 + 1, ["float16"], "float16"),
        (lambda x, y: x + y, ["float16", "float32"], "float32"),
        (lambda x, y: x + y, ["float16", "bfloat16"], "float32"),
        (lambda x, y: x * y, ["float8_e4m3fn", "bfloat16"], "bfloat16"),
        (lambda x, y: x * y, ["complex64", "float64"], "complex128"),
        (lambda x, y: x * y, ["int32", "float32"], "float32"),
        (lambda x: x + 1, ["int8"], "int8"),
        (lambda x: x / 2, ["int8"], "float32"),
        (lambda x: x * 1j, ["float16"], "complex64"),
        (lambda x: x * 1j, ["float64"], "complex128"),
        (lambda x: np.float64(2) * x, ["float16"], "float16"),
        (lambda x: x * np.True_ / x.size, ["float16"], "float16"),
        (lambda x: x > 0, ["float16"], "bool"),
        (lambda x: gc.where(x > 0, 1.0, 0), ["float16"], "float32"),
        (lambda x: gc.where(x > 0, x, 0.0), ["float16"], "float16"),
        (lambda x: abs(x), ["complex64"], "float32"),
        (lambda x: gc.sum(x), ["bfloat16"], "float32"),
        (lambda x: gc.amax(x), ["bfloat16"], "bfloat16"),
        (lambda x: x @ x, ["float8_e5m2"], "bfloat16"),
        (lambda x: x @ x, ["int8"], "int32"),
        (lambda x, y: gc.cast(x, y.dtype), ["float32", "int8"], "int8"),
    ],
)
def test_result_types(function, dtypes, expected):
    assert result(function, *(TensorSpec((16, 16), t) for t in dtypes)).dtype.name == expected


def test_a_new_result_has_the_layout_of_its_first_whole_operand():
    x = TensorSpec((2, 3, 4, 5), "float32", (60, 1, 15, 3))
    assert result(lambda b, x: b + x, TensorSpec((3, 1, 1), "float32"), x).strides == x.strides


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x + x.T, r"add: the shapes \(4, 6\) and \(6, 4\)"),
        (lambda x: x @ x, r"gemm: a of shape \(4, 6\)"),
        (lambda x: x if x > 0 else -x, r"control flow.*shape \(4, 6\).*gencore.where"),
        (lambda x: max(x, 0), "control flow"),
        (np.sin, r"numpy.sin cannot take the traced value"),
        (lambda x: np.concatenate([x, x]), r"numpy.concatenate cannot take"),
        (lambda x: np.asarray(x), "Another library's function"),
        (lambda x: math.exp(x), "conversion to a Python number"),
        (lambda x: x[0], "Indexing"),
        (lambda x: x**2, r"\*\*"),
        (lambda x: x.sum(), r"no attribute 'sum'.*gencore.sum"),
        (lambda x: x + np.ones(6), r"shape \(6,\) that is no argument"),
        (lambda x: np.ones(6) * x, r"shape \(6,\) that is no argument"),
        (lambda x: x + "1", "add takes arrays and numbers, but got a str"),
        (lambda x: x.reshape(5, -1), r"reshape: shape \(4, 6\) has 24 elements"),
        (lambda x: x.reshape(-1, -1), "reshape"),
        (lambda x: x.reshape(-1).mT, ".mT needs two axes"),
        (lambda x: gc.cast(x * 1j, "float32"), "no imaginary part"),
        (lambda x: gc.cast(x, "int8", overflow="clip"), "overflow='clip'"),
        (lambda x: gc.gelu(x, approximate="fast"), "approximate='fast'"),
        (lambda x: gc.dbn_weight(x, x, x.T, x.T, x.T), r"dbn_weight.*\(6, 4\)"),
        (lambda x: None, "returns None"),
        (lambda x: {"y": x}, "got a dict"),
    ],
)
def test_a_mistake_is_named_with_its_values(function, message):
    with pytest.raises(gc.InvalidProblemError, match=message):
        result(function, X)


def test_a_torch_function_is_refused_by_name():
    torch = pytest.importorskip("torch")
    with pytest.raises(gc.InvalidProblemError, match="torch's relu"):
        result(lambda x: torch.relu(x), X)


def test_a_traced_value_cannot_outlive_its_trace():
    leaked = []
    result(lambda x: leaked.append(x) or x, X)
    with pytest.raises(gc.InvalidProblemError, match="after its function returned"):
        leaked[0] + 1
    with pytest.raises(gc.InvalidProblemError, match="another trace"):
        result(lambda x: x + leaked[0], X)


def test_an_absurd_broadcast_is_refused_at_once():
    with pytest.raises(gc.UnsupportedError, match="8388608, 8388608"):
        result(lambda x: x + x.T, TensorSpec((2**23, 1), "float32"))


def test_numbers_are_run_time_values_until_python_looks_at_them(device):
    traces = []

    @gc.jit
    def function(x, scale, parts):
        traces.append(scale)
        return x.reshape(parts, -1) * (1 / scale - 1) + math.sqrt(parts)

    x = np.arange(36, dtype="float32")
    for scale, parts in [(2.0, 4), (0.25, 4), (0.25, 9)]:
        expected = x.reshape(parts, -1) * (1 / scale - 1) + math.sqrt(parts)
        np.testing.assert_array_equal(function(x, scale, parts, device=device), expected)
    assert len(traces) == 2
