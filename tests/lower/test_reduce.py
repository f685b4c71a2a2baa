"""Reductions, on their own and in the epilogues of both matrix kernels."""

import numpy as np
import pytest

import gencore as gc
from gencore import TensorSpec
from gencore.testbed import check


def integers(shape, dtype="float32", seed=0):
    """Their sums are exact, so one lost or repeated term shows."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def launches(function, *args, **kwargs):
    return [launch.name for launch in gc.plan(function, *args, arch="sm_90a", **kwargs).launches]


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((37, 24), 0),
        ((37, 24), 1),
        ((37, 23), None),
        ((5, 6, 7, 8), (0, 2, 3)),
        ((5, 6, 7, 9), (0, -2)),
        ((5, 1, 7), 1),
        ((300_000,), 0),
        ((40_000, 8), 0),
        ((3, 2500), 1),
        ((), None),
    ],
)
def test_sums_and_maxima_follow_numpy(device, shape, axis):
    x = integers(shape) - np.float32(5)
    both = gc.jit(lambda x: (gc.sum(x, axis), gc.amax(x, axis, keepdims=True)))
    total, largest = both(np.asarray(x), device=device)
    np.testing.assert_array_equal(total, x.sum(axis), strict=False)
    np.testing.assert_array_equal(largest, x.max(axis, keepdims=True))
    assert (total.shape, largest.shape) == (x.sum(axis).shape, x.max(axis, keepdims=True).shape)


def test_a_reversed_transposed_view_reduces_like_a_copy(device):
    x = integers((6, 10, 12)).transpose(2, 0, 1)[::-1, :, ::2]
    np.testing.assert_array_equal(gc.sum(x, 1, device=device), x.sum(1))


@pytest.mark.parametrize(
    ("dtype", "result"),
    [("float16", "float32"), ("int8", "int64"), ("bool", "int64"), ("complex128", "complex128")],
)
def test_sums_are_wide(device, dtype, result):
    total = gc.sum(np.ones((70_000, 2), dtype), 0, device=device)
    np.testing.assert_array_equal(total, np.full(2, 70_000, result), strict=True)


def test_amax_keeps_nan_and_infinity(device):
    x = np.full((3, 40), -np.inf, np.float32)
    x[1, 17], x[2, 39] = np.nan, -7
    np.testing.assert_array_equal(gc.amax(x, 1, device=device), [-np.inf, np.nan, -7])


def test_an_empty_sum_is_zero_and_an_empty_amax_is_refused(device):
    x = np.ones((0, 3), np.float32)
    np.testing.assert_array_equal(gc.jit(lambda x: gc.sum(x, 0) + 2)(x, device=device), [2, 2, 2])
    assert gc.sum(x, 1, device=device).shape == (0,)
    with pytest.raises(gc.InvalidProblemError, match=r"amax.*\(0, 3\)"):
        gc.amax(x, 0, device=device)


@pytest.mark.parametrize("axis", [2, -3, (0, 0), (1, -1), 0.5, "rows"])
def test_a_bad_axis_is_named(axis):
    with pytest.raises(gc.InvalidProblemError, match=r"sum: axis=.* shape \(4, 5\)"):
        launches(gc.sum, TensorSpec((4, 5), "float32"), axis)


def all_totals(a, b, config):
    y = gc.gemm(a, b, config=config)
    return y, gc.sum(y, -2) / 2, gc.amax(y, -1), gc.sum(y, -1), gc.amax(gc.abs(y))


@pytest.mark.parametrize(
    ("batch", "m", "n", "config"),
    [
        ((), 700, 136, gc.Config(threadblock=(128, 128, 64), schedule="pingpong")),
        ((), 150, 264, gc.Config(threadblock=(128, 256, 64), cluster=(2, 1))),
        ((2,), 70, 75, gc.Config(kernel="specialized")),
        ((2,), 70, 75, gc.Config(kernel="multistage")),
        ((), 70, 72, gc.Config(split_k=2)),
    ],
    ids=["tall", "wide", "ragged", "multistage", "split"],
)
def test_an_epilogue_reduces_rows_columns_and_everything(device, batch, m, n, config):
    a, b = integers((*batch, m, 72), "float16"), integers((*batch, n, 72), "float16", 1).mT
    y = a.astype(np.float32) @ b
    expected = y, y.sum(-2) / 2, y.max(-1), y.sum(-1), abs(y).max()
    for result, values in zip(
        gc.jit(all_totals)(a, b, config, device=device), expected, strict=True
    ):
        np.testing.assert_array_equal(result, values)


def statistics(a, b):
    y = a @ b
    mean = gc.sum(y, 0) / y.shape[0]
    return mean, gc.rsqrt(gc.sum(y * y, 0) / y.shape[0] - mean * mean + 1e-5)


def quantize(a, b, scale):
    y = a @ b
    return gc.cast(y * scale, "float8_e4m3fn"), gc.amax(gc.abs(y))


@pytest.mark.parametrize(("function", "numbers"), [(statistics, ()), (quantize, (0.5,))])
def test_the_product_behind_a_reduction_never_reaches_memory(device, function, numbers):
    large = TensorSpec((400_000, 256), "float16"), TensorSpec((256, 64), "float16")
    plan = gc.plan(function, *large, *numbers, arch="sm_90a")
    assert len(plan.launches) == 2
    assert plan.workspace_bytes < 2**20
    small = TensorSpec((200, 32), "float16"), TensorSpec((32, 64), "float16")
    assert (verdict := check(function, *small, *numbers, device=device)), verdict


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda a, b: gc.sum(a @ b, 0), [(3, 24, 16), (3, 16, 40)]),
        (lambda a, b: gc.sum((a @ b).reshape(4, 6, 40), 1), [(24, 16), (16, 40)]),
        (lambda a, b: gc.amax(a @ b, -1), [(2, 1, 2, 8, 16), (1, 3, 1, 16, 8)]),
        (lambda a: gc.sum(gc.syrk(a, fill="full"), 0), [(24, 16)]),
        (lambda a: gc.sum(gc.syrk(a, alpha=0) + 1), [(24, 16)]),
    ],
    ids=["batch", "groups of rows", "three batch axes", "triangle", "triangle without terms"],
)
def test_reductions_that_no_epilogue_can_do_still_run(device, function, shapes):
    specs = [TensorSpec(shape, "float16") for shape in shapes]
    assert (verdict := check(function, *specs, device=device)), verdict


def test_float32_totals_come_from_whichever_launch_ran(device):
    a, b = integers((40, 64)), integers((64, 24), seed=1)
    totals = gc.jit(lambda a, b: gc.sum(gc.gemm(a, b, config=gc.Config(kernel="specialized")), 1))
    np.testing.assert_array_equal(totals(a, b, device=device), (a @ b).sum(1))
    a[3, 5], b[5] = np.inf, 1  # No split serves infinity.
    np.testing.assert_array_equal(totals(a, b, device=device), (a @ b).sum(1))


def test_the_same_call_gives_the_same_bits(device):
    random = np.random.default_rng(0)
    a, b = (random.normal(size=shape).astype("float16") for shape in ((200, 32), (32, 64)))
    first, second = (gc.jit(statistics)(a, b, device=device) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_dbn_weight_alone_takes_two_launches():
    x, vector = TensorSpec((128, 64, 56, 56), "float16"), TensorSpec((64, 1, 1), "float32")
    assert len(launches(gc.dbn_weight, x, x, vector, vector, vector)) == 2


def test_an_axis_longer_than_32_bits_can_be_summed():
    assert len(launches(gc.sum, TensorSpec((2**32,), "float16"))) == 2


def test_a_mean_of_another_shape_uses_the_same_kernels():
    def sources(rows):
        specs = TensorSpec((rows, 256), "float16"), TensorSpec((256, 64), "float16")
        return [launch.source for launch in gc.plan(statistics, *specs, arch="sm_90a").launches]

    assert sources(400_000) == sources(500_000)
