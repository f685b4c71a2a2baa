"""The pointwise functions: each one's C++ spelling beside its NumPy meaning.

The spellings call templates/include/functions.cuh and rough.cuh.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Function:
    """A function of single elements."""

    name: str
    cxx: str  # A format string over the arguments' names.
    numpy: Callable[..., Any] = field(compare=False, repr=False)  # Takes the numpy module first.
    # Its type: the arguments', that made floating, the type of one component, or bool.
    result: Literal["same", "float", "real", "bool"] = "same"
    takes_complex: bool = False
    cost: int = 1  # Roughly, in float32 instructions.
    tolerance: tuple[float, float] | None = None  # A rough form's relative and absolute error.


def _sigmoid(np: Any, x: Any) -> Any:
    return np.exp(-np.logaddexp(0, -x))


def _normal_cdf(np: Any, x: Any) -> Any:
    return np.vectorize(math.erfc, otypes=[float])(-x * math.sqrt(0.5)) / 2


def _tanh_cdf(np: Any, x: Any) -> Any:
    return _sigmoid(np, math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


def _gelu_slope(np: Any, x: Any) -> Any:
    return _normal_cdf(np, x) + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi)


def _gelu_tanh_slope(np: Any, x: Any) -> Any:
    inner_slope = math.sqrt(8 / math.pi) * (1 + 3 * 0.044715 * x * x)
    return _tanh_cdf(np, x) * (1 + x * _tanh_cdf(np, -x) * inner_slope)


def _silu_slope(np: Any, x: Any) -> Any:
    return _sigmoid(np, x) * (1 + x * _sigmoid(np, -x))


def _componentwise(np: Any, operation: Any, z: Any, real: Any) -> Any:
    parts = np.broadcast_arrays(operation(z.real, real), operation(z.imag, real))
    return np.stack(parts, axis=-1).view(complex)[..., 0]


def _multiply(np: Any, x: Any, y: Any) -> Any:
    if np.iscomplexobj(x) == np.iscomplexobj(y):
        return x * y
    return _componentwise(np, np.multiply, *((x, y) if np.iscomplexobj(x) else (y, x)))


def _divide(np: Any, x: Any, y: Any) -> Any:
    by_real = np.iscomplexobj(x) and not np.iscomplexobj(y)
    return _componentwise(np, np.divide, x, y) if by_real else x / y


ADD = Function("add", "{0} + {1}", lambda np, x, y: x + y, takes_complex=True)
SUBTRACT = Function("subtract", "{0} - {1}", lambda np, x, y: x - y, takes_complex=True)
MULTIPLY = Function("multiply", "{0} * {1}", _multiply, takes_complex=True)
DIVIDE = Function("divide", "{0} / {1}", _divide, "float", takes_complex=True, cost=10)
NEGATE = Function("negate", "-{0}", lambda np, x: -x, takes_complex=True)
CONJUGATE = Function("conjugate", "conjugate({0})", lambda np, z: np.conj(z), "same", True)
REAL = Function("real", "{0}.re", lambda np, z: z.real, "real", takes_complex=True)
ABS = Function("abs", "magnitude({0})", lambda np, x: np.abs(x), "real", takes_complex=True)

EQUAL = Function("equal", "{0} == {1}", lambda np, x, y: x == y, "bool", takes_complex=True)
NOT_EQUAL = Function("not_equal", "!({0} == {1})", lambda np, x, y: x != y, "bool", True)
LESS = Function("less", "{0} < {1}", lambda np, x, y: x < y, "bool")
LESS_EQUAL = Function("less_equal", "{0} <= {1}", lambda np, x, y: x <= y, "bool")
WHERE = Function("where", "{0} ? {1} : {2}", lambda np, *xs: np.where(*xs), "same", True)
MAXIMUM = Function("maximum", "maximum({0}, {1})", lambda np, x, y: np.maximum(x, y))
MINIMUM = Function("minimum", "minimum({0}, {1})", lambda np, x, y: np.minimum(x, y))

SQRT = Function("sqrt", "sqrt({0})", lambda np, x: np.sqrt(x), "float", cost=10)
RSQRT = Function("rsqrt", "reciprocal_sqrt({0})", lambda np, x: 1 / np.sqrt(x), "float", cost=20)
EXP = Function("exp", "exp({0})", lambda np, x: np.exp(x), "float", cost=8)
TANH = Function("tanh", "tanh({0})", lambda np, x: np.tanh(x), "float", cost=20)
SIGMOID = Function("sigmoid", "sigmoid({0})", _sigmoid, "float", cost=20)

RELU = Function("relu", "relu({0})", lambda np, x: np.maximum(x, 0))
SILU = Function("silu", "{0} * sigmoid({0})", lambda np, x: x * _sigmoid(np, x), "float", cost=20)
GELU = Function(
    "gelu", "{0} * normal_cdf({0})", lambda np, x: x * _normal_cdf(np, x), "float", cost=40
)
GELU_TANH = Function(
    "gelu_tanh", "{0} * tanh_cdf({0})", lambda np, x: x * _tanh_cdf(np, x), "float", cost=24
)

RELU_BACKWARD = Function(
    "relu_backward", "relu_backward({0}, {1})", lambda np, dy, x: np.where(x <= 0, 0, dy), cost=2
)
SILU_SLOPE = Function("silu_slope", "silu_slope({0})", _silu_slope, "float", cost=40)
GELU_SLOPE = Function("gelu_slope", "gelu_slope({0})", _gelu_slope, "float", cost=50)
GELU_TANH_SLOPE = Function(
    "gelu_tanh_slope", "gelu_tanh_slope({0})", _gelu_tanh_slope, "float", cost=50
)

ROUGH = {
    function: replace(function, cxx=cxx, cost=cost, tolerance=tolerance)
    for function, cxx, cost, tolerance in (
        (EXP, "rough_exp({0})", 4, (2**-16, 2**-126)),
        (SIGMOID, "rough_sigmoid({0})", 12, (2**-16, 2**-126)),
        (SILU, "{0} * rough_sigmoid({0})", 12, (2**-16, 2**-119)),
        (GELU_TANH, "rough_gelu_tanh({0})", 12, (2**-15, 2**-119)),
        (GELU, "rough_gelu({0})", 12, (2**-14, 2**-25)),
    )
}
"""Cheaper float32 forms, whose error is a small part of a 16-bit result's last place."""

REDUCTION_NAMES = {ADD: "sum", MAXIMUM: "amax"}
