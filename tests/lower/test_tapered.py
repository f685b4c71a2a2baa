"""Squares on the diagonal skip what lies outside the triangle, and nothing that lies inside."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore.emulator import Emulator
from gencore.kernel.tapered import StripTiling, TaperedTiling
from gencore.lower import specialized, stream_k
from gencore.testbed import check

SQUARE = gc.Config(threadblock=(128, 256, 64), cluster=(2, 1), split_k=1)
FILLS = {"lower": np.tril, "upper": np.triu, "full": np.asarray}


both_forms = pytest.mark.parametrize("form", [TaperedTiling, StripTiling], indirect=True)


@pytest.fixture(scope="module", autouse=True)
def form(request):
    """A configuration allows every form, and the cost model may prefer another."""
    wanted = getattr(request, "param", TaperedTiling)
    with pytest.MonkeyPatch.context() as patch:
        forms = specialized.forms
        patch.setattr(
            specialized, "forms", lambda *args: [x for x in forms(*args) if x[1] is wanted]
        )
        yield


def integers(*shape, seed=0, dtype=np.float16):
    return np.random.default_rng(seed).integers(-2, 3, shape).astype(dtype)


def outer(a, b):
    return a.astype(np.float32) @ b.astype(np.float32).swapaxes(-1, -2)


@pytest.mark.parametrize("split_k", [1, "stream"])
@settings(derandomize=True, max_examples=12, deadline=None, database=None)
@given(
    sm_count=st.integers(2, 14),
    shape=st.tuples(st.integers(1, 2), st.integers(3, 100), st.integers(5, 40)),
    seed=st.integers(0, 9),
)
def test_any_grid_gives_the_exact_result(split_k, sm_count, shape, seed):
    a = integers(shape[0], 8 * shape[1], 8 * shape[2])
    config, emulator = replace(SQUARE, split_k=split_k), Emulator(sm_count=sm_count, seed=seed)
    assert (gc.syrk(a, fill="full", config=config, device=emulator) == outer(a, a)).all()


@pytest.mark.parametrize("form", [StripTiling], indirect=True)
@pytest.mark.parametrize(
    ("fill", "order", "split_k"),
    [("full", "C", "stream"), ("upper", "C", 2), ("upper", "F", "stream"), ("lower", "F", 1)],
)
@settings(derandomize=True, max_examples=8, deadline=None, database=None)
@given(sm_count=st.integers(2, 48), shape=st.tuples(st.integers(3, 170), st.integers(5, 40)))
def test_strips_of_any_diagonal_give_the_exact_result(
    device, fill, order, split_k, sm_count, shape
):
    a = np.asarray(integers(8 * shape[0], 8 * shape[1]), order=order)
    device = Emulator(sm_count=sm_count) if device == "emulator" else device
    plan = gc.plan(gc.syrk, a, fill=fill, config=replace(SQUARE, split_k=split_k), device=device)
    assert plan.launches[0].launch.kernel.spec.tiling.parts_squares
    assert (plan(a) == FILLS[fill](outer(a, a))).all()


@pytest.mark.parametrize(
    ("fill", "trans", "split_k"),
    [("lower", False, 2), ("upper", True, "stream"), ("full", True, 1), ("full", False, "stream")],
)
def test_two_operands_give_the_exact_result(device, fill, trans, split_k):
    a, b = (integers(15 if device == "cuda" else 1, 840, 264, seed=seed) for seed in (0, 1))
    stored = [np.ascontiguousarray(x.swapaxes(1, 2)) if trans else x for x in (a, b)]
    config = replace(SQUARE, split_k=split_k)
    result = gc.syr2k(*stored, trans=trans, fill=fill, config=config, device=device)
    assert (result == FILLS[fill](outer(a, b) + outer(b, a))).all()


@both_forms
@pytest.mark.parametrize("fill", FILLS)
def test_one_operand_is_read_from_one_tile(device, fill):
    a, c = integers(264, 520), integers(520, 520, seed=1)
    assert check(gc.syrk, a, c, beta=0.5, trans=True, fill=fill, config=SQUARE, device=device)


@pytest.mark.parametrize("operands", [1, 2])
@pytest.mark.parametrize(("order", "split_k"), [("C", "stream"), ("F", 1)])
def test_a_full_result_is_symmetric_to_the_bit(device, operands, order, split_k):
    """A square of one operand is stored as it was summed, without a mirror image."""
    random = np.random.default_rng(0)
    depth = 4104 if device == "cuda" else 200
    values = random.standard_normal((operands, 520, depth)) * 2.0 ** random.integers(-6, 2, depth)
    function, out = (gc.syrk, gc.syr2k)[operands - 1], np.empty((520, 520), np.float16, order)
    config = replace(SQUARE, split_k=split_k)
    function(*values.astype(np.float16), fill="full", out=out, config=config, device=device)
    assert np.diag(out).any()
    assert out.tobytes() == out.T.tobytes()


@pytest.mark.parametrize(("sm_count", "n"), [(10, 1016), (8, 504), (10, 760)])
@pytest.mark.parametrize("fill", ["upper", "full"])
def test_clusters_that_take_only_the_diagonal_give_the_exact_result(monkeypatch, sm_count, n, fill):
    def apart(product, _, tiles, steps, slots, __):
        return stream_k._diagonal_apart(product, tiles, steps, slots)

    monkeypatch.setattr(stream_k, "streams", apart)
    a, config = integers(n, 840), replace(SQUARE, split_k="stream")
    result = gc.syrk(a, fill=fill, config=config, device=Emulator(sm_count=sm_count))
    assert (result == FILLS[fill](outer(a, a))).all()


def test_operands_of_two_layouts_give_the_exact_result(device):
    a, b = integers(520, 136), np.asfortranarray(integers(520, 136, seed=1))
    result = gc.syr2k(a, b, config=SQUARE, device=device)
    assert (result == np.tril(outer(a, b) + outer(b, a))).all()


def test_slices_of_whole_turns_cannot_overflow_32_bits(device):
    """A slice of 1023 steps would be rounded up to 2^17 products of 2^14."""
    a, config = (
        np.full((8, 1023 * 128), -128, np.int8),
        replace(SQUARE, threadblock=(128, 256, 128), split_k=None),
    )
    emulator = Emulator(sm_count=2) if device == "emulator" else device
    result = gc.syr2k(a, a, fill="full", out_dtype="float64", config=config, device=emulator)
    assert (result == 2 * a.shape[1] * 2**14).all()


@both_forms
def test_bytes_taper_too(device):
    a, config = integers(300, 272, dtype=np.int8), replace(SQUARE, threadblock=(128, 256, 128))
    assert (gc.plan(gc.syrk, a, config=config, device=device)(a) == np.tril(outer(a, a))).all()
