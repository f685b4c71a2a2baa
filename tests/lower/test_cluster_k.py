"""The blocks of a cluster that divides K give each tile's whole sum, however few steps it has."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore.emulator import Emulator
from gencore.testbed import check


def divided(blocks, **fields):
    return gc.Config(**{"threadblock": (128, 32, 64), **fields}, cluster=(1, 1, blocks))


def integers(*shape, seed=0, dtype=np.float16):
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(dtype)


@pytest.mark.parametrize(("blocks", "schedule"), [(3, "cooperative"), (8, "pingpong")])
@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(
    sm_count=st.integers(1, 12),
    sides=st.tuples(st.integers(1, 260), st.integers(1, 9).map(lambda n: 8 * n)),
    k=st.integers(1, 90).map(lambda n: 8 * n),
    split_k=st.integers(1, 2),
    seed=st.integers(0, 9),
)
def test_any_grid_gives_the_exact_product(blocks, schedule, sm_count, sides, k, split_k, seed):
    a, b = integers(sides[0], k), integers(sides[1], k, seed=1).T
    emulator = Emulator(sm_count=sm_count, seed=seed, completion="random")
    config = divided(blocks, schedule=schedule, split_k=split_k)
    assert (gc.gemm(a, b, config=config, device=emulator) == a @ b).all()


@pytest.mark.parametrize("k", [8, 300])
@pytest.mark.parametrize(
    ("dtype", "kernel", "threadblock", "warp"),
    [
        (np.float32, "split", (64, 32, 64), (64, 32, 32)),
        (np.complex128, "specialized", (64, 32, 16), (64, 16, 16)),
    ],
)
def test_a_triangle_gets_its_input_once(device, dtype, kernel, threadblock, warp, k):
    a, c = integers(100, k, dtype=dtype), integers(100, 100, seed=1, dtype=dtype)
    config = divided(4, kernel=kernel, threadblock=threadblock, warp=warp)
    assert check(gc.syr2k, a, a[::-1].copy(), c, beta=2, config=config, device=device)


def test_the_epilogue_and_its_totals_see_each_sum_once(device):
    def layer(a, b, bias):
        y = gc.relu(gc.gemm(a, b.T, config=divided(2)) + bias)
        return y, gc.sum(y, 0)

    arrays = integers(200, 520), integers(40, 520, seed=1), integers(40) * 100
    assert check(layer, *arrays, device=device)


@pytest.mark.parametrize("direction", ["fprop", "dgrad", "wgrad"])
def test_a_convolution_can_be_divided(device, direction):
    x, w = (integers(*shape).transpose(0, 3, 1, 2) for shape in ((2, 9, 8, 64), (64, 3, 3, 64)))
    function, arguments, stride = {
        "fprop": (gc.conv_fprop, (x, w), 1),
        "dgrad": (gc.conv_dgrad, (x, w, (2, 64, 17, 16)), 2),
        "wgrad": (gc.conv_wgrad, (x, x, w.shape), 1),
    }[direction]
    assert check(function, *arguments, stride=stride, padding=1, config=divided(2), device=device)


def test_a_cluster_of_one_along_k_is_the_flat_cluster():
    assert gc.Config(cluster=[2, 1, 1]) == gc.Config(cluster=(2, 1))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cluster": (2, 1, 2)}, r"must be \(1, 1, k\)"),
        ({"cluster": (1, 1, 2), "split_k": "stream"}, "divides K already"),
        ({"cluster": (1, 1, 2), "kernel": "multistage"}, "no cluster"),
        ({"cluster": (1, 1, 7), "threadblock": (192, 256, 64), "warp": (192, 128, 64)}, "gathers"),
    ],
)
def test_what_cannot_be_divided_is_refused(fields, message):
    a = gc.TensorSpec((512, 512), "float16")
    with pytest.raises(gc.UnsupportedError, match=message):
        gc.plan(gc.gemm, a, a, config=gc.Config(**fields), arch="sm_90a")
