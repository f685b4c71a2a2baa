"""What fuses with what, and that the rest still runs."""

import sys

import numpy as np
import pytest

import gencore as gc
from gencore import TensorSpec
from gencore.testbed import check

SQUARE, VECTOR = TensorSpec((32, 32), "float16"), TensorSpec((32,), "float16")


def softmax(x):
    e = gc.exp(x - gc.amax(x, -1, keepdims=True))
    return e / gc.sum(e, -1, keepdims=True)


CASES = {
    "bias and activation": (lambda a, b, v: gc.gelu(a @ b + v), 1),
    "a repeated product": (lambda a, b, v: gc.relu(a @ b) + gc.tanh(a @ b), 1),
    "two results": (lambda a, b, v: (a @ b, gc.silu(a @ b)), 1),
    "through a transpose": (lambda a, b, v: (a @ b).T + v, 1),
    "through a reshape": (lambda a, b, v: (a @ b).reshape(4, 8, 32) * v, 1),
    "transposed operands": (lambda a, b, v: a.T @ b.mT, 1),
    "a gate": (lambda a, b, v: gc.silu(a @ b) * (a @ b.T), 2),
    "a rank update": (lambda a, b, v: gc.relu(gc.syrk(a, b, fill="full") + v), 1),
    "unrelated results": (lambda a, b, v: (a + 1, b * v), 1),
    "a computed operand, used twice": (lambda a, b, v: gc.relu(a) @ gc.relu(a).T, 2),
    "a norm of the operand": (lambda a, b, v: a @ b * gc.rsqrt(gc.sum(a * a, 1, True)), 2),
    "a product and its transpose": (lambda a, b, v: a @ b + (a @ b).T, 2),
    "a reshape that needs a copy": (lambda a, b, v: gc.relu(a.T.reshape(-1)), 2),
    "a product that is broadcast": (lambda a, b, v: a @ v + b, 2),
    "softmax": (lambda a, b, v: softmax(a), 3),
    "an input, twice": (lambda a, b, v: (a, a), 1),
}


@pytest.mark.parametrize(("function", "launches"), CASES.values(), ids=CASES)
def test_launch_counts_and_values(device, function, launches):
    assert len(gc.plan(function, SQUARE, SQUARE, VECTOR, arch="sm_90a").launches) == launches
    assert (verdict := check(function, SQUARE, SQUARE, VECTOR, device=device)), verdict


def test_only_an_explicit_cast_rounds_an_intermediate(device):
    def function(a, b):
        y = a @ b
        return y - 2048, gc.cast(y, "float16") - 2048, y + y.T - 4096

    a, b = np.ones((8, 8), "float16"), np.zeros((8, 8), "float16")
    b[0], b[1] = 2048, 1  # float16 has no 2049.
    fused, rounded, unfused = gc.jit(function)(a, b, device=device)
    assert (set(fused.flat), set(rounded.flat), set(unfused.flat)) == ({1}, {0}, {2})


def test_a_fused_relu_keeps_a_row_of_nan(device):
    a, b = np.ones((16, 16), "float16"), -np.ones((16, 16), "float16")
    a[3, 5] = np.nan
    expected = np.zeros_like(a)
    expected[3] = np.nan
    np.testing.assert_array_equal(
        gc.jit(lambda a, b: gc.relu(a @ b))(a, b, device=device), expected
    )


@pytest.mark.parametrize("slices", [1, 4, 16, 50])
def test_split_k_adds_the_bias_once(device, slices):
    def function(a, b, bias):
        return gc.relu(gc.gemm(a, b, config=gc.Config(split_k=slices)) + bias)

    random = np.random.default_rng(0)
    a, b = random.integers(-1, 2, (2, 64, 16384)).astype("float16")
    bias = np.arange(64, dtype="float16")
    expected = np.maximum(a.astype("float32") @ b.T.astype("float32") + bias, 0)
    np.testing.assert_array_equal(gc.jit(function)(a, b.T, bias, device=device), expected)


@pytest.mark.parametrize("shifted", range(5), ids=["a", "b", "c", "bias", "out"])
def test_any_array_may_start_one_element_into_its_buffer(device, shifted):
    random = np.random.default_rng(0)
    buffers = random.integers(-2, 3, (5, 64 * 64 + 8)).astype("float16")
    a, b, c, bias, out = (
        row[i == shifted :][: 64 * 64].reshape(64, 64) for i, row in enumerate(buffers)
    )
    gc.jit(lambda a, b, c, bias: gc.gemm(a, b, c) + bias)(a, b, c, bias[0], out=out, device=device)
    np.testing.assert_array_equal(out, a @ b + c + bias[0])


def test_many_inputs_are_spread_over_several_kernels(device):
    arrays = [np.full(24, i, "float32") for i in range(40)]
    function = gc.jit(lambda *xs: sum(xs))
    assert len(gc.plan(function, *arrays, arch="sm_90a").launches) == 3
    np.testing.assert_array_equal(function(*arrays, device=device), sum(arrays))


def test_a_result_may_replace_an_input_only_where_that_is_safe(device):
    x = np.arange(64, dtype="float32").reshape(8, 8)
    expected = x + x.T
    try:
        gc.jit(lambda x: x + x.T)(x, out=x, device=device)
    except gc.InvalidProblemError:
        expected = np.arange(64, dtype="float32").reshape(8, 8)
    np.testing.assert_array_equal(x, expected)
    gc.jit(lambda x: x * 2)(x, out=x, device=device)
    np.testing.assert_array_equal(x, expected * 2)


STEPS = {
    "pointwise": lambda x, y: gc.tanh(x) + y,
    "shared": lambda x, y: x * x + x,
    "views": lambda x, y: x.T + y,
    "products": lambda x, y: gc.relu(x @ y),
    "reductions": lambda x, y: x - gc.amax(x, 0),
}


def python_calls(function):
    calls = 0

    def count(frame, event, argument):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        function()
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_planning_a_long_chain_takes_work_in_proportion(step):
    def planned(length):
        def chain(x, y):
            x = x @ y
            for _ in range(length):
                x = step(x, y)
            return x

        return lambda: gc.plan(chain, SQUARE, SQUARE, arch="sm_90a")

    assert python_calls(planned(200)) < 5 * python_calls(planned(50))


def test_a_chain_of_a_thousand_nodes_is_one_launch(device):
    def chain(x):
        for _ in range(1000):
            x = x + 1
        return x

    plan = gc.plan(chain, np.zeros(5, "float32"), device=device)
    assert len(plan.launches) == 1
    np.testing.assert_array_equal(plan(np.zeros(5, "float32")), np.full(5, 1000))


def test_the_picture_has_each_needed_node_and_keeps_names_as_text():
    name = 'a" -> x; \\'
    plan = gc.plan(
        lambda **kw: (gc.exp(kw[name]), gc.relu(kw[name] @ kw[name]))[1],
        **{name: SQUARE},
        arch="sm_90a",
    )
    picture = plan.dot()
    assert all(f'label="{label}\\n' in picture for label in ("gemm", "relu", 'a\\" -> x; \\\\'))
    assert plan.launches[0].name in picture
    assert "exp" not in picture
    assert all(name not in launch.source for launch in plan.launches)


@pytest.mark.parametrize("shape", [(2, 48, 32), (3, 12, 20), (2, 7, 9), (6, 5, 16), (12, 3, 24)])
def test_a_result_may_have_another_layout_than_its_input(device, shape):
    x = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    out = np.empty(shape[::-1], "float32")
    np.testing.assert_array_equal(gc.jit(lambda x: x.T + 3)(x, out=out, device=device), x.T + 3)


@pytest.mark.parametrize(
    ("threadblock", "schedule"), [((128, 256, 64), "cooperative"), ((128, 96, 64), "pingpong")]
)
def test_inputs_that_are_loaded_ahead_meet_their_own_elements(device, threadblock, schedule):
    def function(a, b, x, column, row):
        y = gc.gemm(a, b, config=gc.Config(threadblock=threadblock, schedule=schedule))
        y = y + x * column - row
        return y, gc.sum(y, 0), gc.amax(y, 1), gc.sum(y)

    random = np.random.default_rng(0)
    shapes = (900, 16), (16, 296), (900, 296), (296,), (900, 1)
    a, b, x, column, row = arrays = [random.integers(-2, 3, s).astype("float16") for s in shapes]
    plan = gc.plan(function, *arrays, device=device)
    assert "loads as far ahead" in plan.launches[0].source
    y = a.astype("float32") @ b + x * column - row
    for result, expected in zip(plan(*arrays), (y, y.sum(0), y.max(1), y.sum()), strict=True):
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("has_input", [False, True])
@pytest.mark.parametrize("columns", [56, 296])
def test_totals_that_stay_in_registers_follow_their_columns_and_batch(device, columns, has_input):
    config = gc.Config(threadblock=(128, 64, 64), schedule="pingpong", cluster=(1, 1))

    def function(a, b, x):
        y = gc.gemm(a, b, config=config)
        y = y * x if has_input else y
        return gc.sum(y, 1), gc.amax(y, (0, 1))

    rows, random = 20_001 if device == "cuda" else 701, np.random.default_rng(0)
    shapes = (2, rows, 16), (2, 16, columns), (2, rows, columns)
    a, b, x = arrays = [random.integers(-2, 3, s).astype("float16") for s in shapes]
    plan = gc.plan(function, *arrays, device=device)
    assert "totals.keep(" in plan.launches[0].source
    y = a.astype("float32") @ b * (x if has_input else 1)
    for result, expected in zip(plan(*arrays), (y.sum(1), y.max((0, 1))), strict=True):
        np.testing.assert_array_equal(result, expected)
