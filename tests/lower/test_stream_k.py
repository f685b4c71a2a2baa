"""Stream-K gives each tile's whole sum, whatever the grid and whatever the workspace held."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore.emulator import Emulator
from gencore.testbed import check


def streamed(**fields):
    return gc.Config(**{"threadblock": (64, 32, 64), "cluster": (1, 1), **fields}, split_k="stream")


def integers(*shape, seed=0):
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(np.float16)


@pytest.mark.parametrize(
    "fields", [{"schedule": "pingpong"}, {"schedule": "cooperative", "cluster": (2, 1)}]
)
@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    sm_count=st.integers(1, 12),
    tiles=st.tuples(st.integers(1, 4), st.integers(1, 5)),
    k=st.integers(5, 90).map(lambda n: 8 * n),
    seed=st.integers(0, 9),
)
def test_any_grid_gives_the_exact_product(fields, sm_count, tiles, k, seed):
    a, b = integers(64 * tiles[0] - 3, k), integers(32 * tiles[1], k, seed=1).T
    emulator = Emulator(sm_count=sm_count, seed=seed)
    assert (gc.gemm(a, b, config=streamed(**fields), device=emulator) == a @ b).all()


def test_a_workspace_can_be_used_again_at_once(device, place):
    torch = pytest.importorskip("torch")
    a, b = (place(torch.randn(rows, 4096).half()) for rows in (64, 64))
    plan = gc.plan(gc.gemm, a, b.T, config=streamed(), device=device)
    workspace = place(torch.zeros(plan.workspace_bytes, dtype=torch.uint8))
    first = plan(a, b.T, workspace=workspace)
    results = [
        plan(-a if number % 2 else a, b.T, workspace=workspace)
        for number in range(200 if device == "cuda" else 3)
    ]
    assert all(torch.equal(x, -first if n % 2 else first) for n, x in enumerate(results))


def test_the_epilogue_and_its_totals_see_each_sum_once(device):
    def layer(a, b, bias):
        y = gc.relu(gc.gemm(a, b.T, config=streamed()) + bias)
        return y, gc.sum(y, 0)

    arrays = integers(200, 520), integers(40, 520, seed=1), integers(40) * 100
    assert check(layer, *arrays, device=device)


@pytest.mark.parametrize("direction", ["fprop", "wgrad"])
def test_a_convolution_can_be_streamed(device, direction):
    x, w = (integers(*shape).transpose(0, 3, 1, 2) for shape in ((2, 9, 8, 64), (64, 3, 3, 64)))
    function, arguments = {
        "fprop": (gc.conv_fprop, (x, w)),
        "wgrad": (gc.conv_wgrad, (x, x, w.shape)),
    }[direction]
    assert check(function, *arguments, padding=1, config=streamed(), device=device)


def test_sums_that_cannot_be_streamed_are_refused():
    config, a = gc.Config(split_k="stream"), gc.TensorSpec((8, 2**18), "int8")
    with pytest.raises(gc.UnsupportedError, match="262,144 int8 products"):
        gc.plan(gc.syrk, a, config=config, arch="sm_90a")
    dy, w = gc.TensorSpec((2, 64, 4, 4), "float16"), gc.TensorSpec((64, 64, 3, 3), "float16")
    with pytest.raises(gc.UnsupportedError, match="strided dgrad"):
        gc.plan(gc.conv_dgrad, dy, w, (2, 64, 9, 9), stride=2, config=config, arch="sm_90a")
    with pytest.raises(gc.UnsupportedError, match=r'multistage kernel has no split_k="stream"'):
        gc.plan(gc.syrk, a, config=config, arch="sm_80")
    with pytest.raises(gc.InvalidProblemError, match='a positive integer or "stream"'):
        gc.Config(split_k="streamed")
