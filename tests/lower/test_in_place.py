"""Operands and inputs that the Hopper kernels read as they lie, without `pack`."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore.emulator import Emulator
from gencore.lower import pack, rates

WIDE = {
    "float32": gc.Config(kernel="split", threadblock=(128, 32, 32), split_k=1),
    "complex64": gc.Config(kernel="split", threadblock=(64, 16, 32), warp=(64, 16, 16), split_k=1),
    "float64": gc.Config(kernel="specialized", threadblock=(128, 32, 16), split_k=1),
    "complex128": gc.Config(kernel="specialized", threadblock=(128, 16, 8), split_k=1),
}
EXAMPLES = settings(
    derandomize=True,
    max_examples=8,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def integers(shape, dtype, order="C", seed=0):
    real, imaginary = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype, order=order)


def names(plan):
    return [launch.name.split("_")[0] for launch in plan.launches]


@pytest.fixture
def dear_packing(monkeypatch):
    monkeypatch.setattr(rates.RATES, "pack_bytes", 1e-3)


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_wide_types_take_one_launch_in_every_layout(device, dtype, orders):
    a, b = integers((132, 76), dtype, orders[0]), integers((76, 44), dtype, orders[1], 1)
    plan = gc.plan(gc.gemm, a, b, config=WIDE[dtype], device=device)
    assert names(plan) == ["gemm"]
    assert (plan(a, b) == a @ b).all()


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("scale", [1, 2.0**120])
def test_each_operand_of_each_segment_has_its_own_conjugation(device, place, dtype, scale):
    torch = pytest.importorskip("torch")
    x, y = (place(torch.from_numpy(integers((40, 36), dtype, seed=seed))) for seed in (0, 1))
    x[:, 2:], y = 0, y / 8  # With the large scale, complex64 sums are too large for planes.
    x = x * scale
    for a, b in ((x, y), (x.conj(), y), (x, y.conj()), (x.conj(), y.conj())):
        result = gc.her2k(a, b, config=WIDE[dtype], device=device)
        assert torch.equal(result, (a @ b.mH + b @ a.mH).tril())


@pytest.mark.parametrize("dtype", [*WIDE, "float16"])
@pytest.mark.parametrize("fill", ["lower", "upper"])
@EXAMPLES
@given(n=st.integers(1, 34).map(lambda n: 8 * n))
def test_a_staged_triangle_is_updated_in_place_and_the_other_kept(device, dtype, fill, n):
    config = WIDE.get(dtype, gc.Config(threadblock=(128, 96, 64), cluster=(1, 1), split_k=1))
    a, c = integers((n, 56), dtype), integers((n, n), dtype, seed=1)
    inside = np.tri(n, dtype=bool) if fill == "lower" else np.tri(n, dtype=bool).T
    c[~inside] = np.nan
    expected = np.where(inside, a @ a.T + 2 * c, c)
    gc.syrk(a, c, beta=2, fill=fill, out=c, config=config, device=device)
    np.testing.assert_array_equal(c, expected)


@pytest.mark.usefixtures("dear_packing")
@pytest.mark.parametrize("split_k", [1, 2, "stream"])
@EXAMPLES
@given(m=st.integers(8, 1100), k=st.integers(65, 300).filter(lambda k: k % 8))
def test_rows_of_any_length_are_read_without_their_neighbours(device, split_k, m, k):
    a, b = integers((m, k), "float16"), integers((k, 64), "float16", seed=1)
    a[::3, -1] = np.nan  # It lies just before the next row.
    config = gc.Config(threadblock=(128, 64, 64), cluster=(1, 2), split_k=split_k)
    plan = gc.plan(gc.gemm, a, b, config=config, device=device)
    assert "pack" not in names(plan)
    np.testing.assert_array_equal(plan(a, b), a @ b)


@pytest.mark.usefixtures("dear_packing")
def test_warpgroups_side_by_side_do_not_write_rows_that_the_other_reads():
    a, b = integers((329, 244), "float16"), integers((244, 96), "float16", seed=1)
    config = gc.Config(threadblock=(128, 96, 64), warp=(128, 48, 64), split_k=1)
    emulator = Emulator(completion="random")
    assert (gc.gemm(a, b, config=config, device=emulator) == a @ b).all()


@pytest.mark.usefixtures("dear_packing")
@pytest.mark.parametrize(("orders", "packs"), [("CC", 0), ("FF", 0), ("FC", 1)])
def test_tf32_transposes_one_operand_in_the_kernel(device, orders, packs):
    a, b = integers((132, 76), "float32", orders[0]), integers((76, 44), "float32", orders[1], 1)
    bias = integers((44,), "float32")
    config = gc.Config(kernel="specialized", threadblock=(128, 64, 32), split_k=1)
    plan = gc.plan(gc.gemm, a, b, bias, precision="tf32", config=config, device=device)
    assert names(plan) == ["pack"] * packs + ["gemm"]
    assert plan.workspace_bytes < (b.nbytes * 1.1 if packs else 1)
    assert (plan(a, b, bias) == a @ b + bias).all()


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@EXAMPLES
@given(n=st.integers(2, 70), k=st.integers(9, 70).filter(lambda k: k % 4))
def test_pack_transposes_lines_that_start_anywhere(device, monkeypatch, dtype, n, k):
    monkeypatch.setattr(pack, "_FEWEST_REALIGNED_ACROSS", 0)
    monkeypatch.setattr(rates.RATES, "pack_bytes", 1e-3)
    orders = "CF" if dtype == "float16" else "CC"
    a, b = integers((1024, k), dtype, orders[0]), integers((k, n), dtype, orders[1], 1)
    config = gc.Config(kernel="specialized", threadblock=(128, 64, 32), cluster=(1, 1), split_k=1)
    plan = gc.plan(gc.gemm, a, b, precision="tf32", config=config, device=device)
    assert (plan(a, b) == a @ b).all()
