"""float32 on tensor cores is as accurate as a float32 loop, whatever the data."""

import math

import numpy as np
import pytest

import gencore as gc
from gencore.lower import prepare
from gencore.testbed import check

LARGEST = np.finfo(np.float32).max


def normal(rng, shape):
    return rng.normal(size=shape)


def spread(rng, shape):
    return normal(rng, shape) * 2.0 ** rng.integers(-30, 30, shape)


def positive(scale):
    return lambda rng, shape: rng.random(shape) * scale


def near_largest(rng, shape):
    return LARGEST * (1 - rng.random(shape) / 1000)


DATA = {
    "normal": (normal, normal),
    "positive": (positive(1), positive(1)),
    "mixed within a row": (spread, spread),
    "huge": (near_largest, positive(2.0**-30)),
    "tiny": (positive(2.0**-115), positive(2.0**40)),
    "subnormal": (positive(2.0**-135), positive(2.0**100)),
    "subnormal products": (positive(2.0**-69), positive(2.0**-69)),
}


@pytest.fixture(params=["specialized", "split"])
def config(request):
    """Operands are split by `pack`, or by the kernel itself."""
    return gc.Config(kernel=request.param, threadblock=(128, 64, 32), cluster=(1, 1), split_k=1)


def operands(data, m, n, k):
    rng = np.random.default_rng(0)
    first, second = DATA[data]
    return first(rng, (m, k)).astype(np.float32), second(rng, (k, n)).astype(np.float32)


def fma_loop(a, b):
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for column, row in zip(a.T.astype(float), b.astype(float), strict=True):
        total = (total + np.outer(column, row)).astype(np.float32)
    return total


def error(result, a, b):
    exact = a.astype(float) @ b.astype(float)
    return np.linalg.norm(result - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("k", [64, 256, 2048])
def test_the_default_is_as_accurate_as_a_loop(device, config, data, k):
    a, b = operands(data, 72, 64, k)
    assert check(gc.gemm, a, b, config=config, device=device)
    allowed = error(fma_loop(a, b), a, b) * (1.5 if k < 256 else 1.001)
    assert error(gc.gemm(a, b, config=config, device=device), a, b) <= allowed


def test_every_bit_of_an_operand_survives(device, config):
    a, _ = operands("mixed within a row", 72, 64, 64)
    assert (gc.gemm(a, np.eye(64, dtype=np.float32), config=config, device=device) == a).all()


@pytest.mark.parametrize(
    ("kernel", "precision"),
    [("specialized", "default"), ("specialized", "fast"), ("split", "default")],
)
@pytest.mark.parametrize("split_k", [1, 3, "stream"])
def test_infinity_and_nan_go_where_a_loop_puts_them(
    device, monkeypatch, kernel, precision, split_k
):
    monkeypatch.setattr(prepare, "_FEWEST_SCALED_PRODUCTS", 0)
    a, b = operands("positive", 72, 64, 256)
    a[0, 3], a[1, 200], a[2, 5], a[2, 250], b[7, 9] = np.inf, -np.inf, np.inf, -np.inf, np.nan
    c = np.ones((72, 64), np.float32)
    with np.errstate(invalid="ignore"):
        expected = fma_loop(a, b) + 1
    config = gc.Config(kernel=kernel, split_k=split_k)
    gc.plan(gc.gemm, a, b, c, precision=precision, config=config, device=device)(a, b, c, out=c)
    np.testing.assert_allclose(c, expected, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
def test_one_tiny_number_among_ordinary_ones_keeps_its_bits(device, dtype, orders):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(512, 64)).astype(dtype)
    a[rng.integers(64, size=4) + np.arange(0, 512, 128), rng.integers(64, size=4)] *= 2.0**-120
    shuffle = np.eye(64, dtype=dtype)[rng.permutation(64)]
    first, second = np.asarray(a, order=orders[0]), np.asarray(shuffle, order=orders[1])
    result = gc.gemm(first, second, config=gc.Config(kernel="split"), device=device)
    assert (result == a[:, abs(shuffle).argmax(0)]).all()


def test_products_that_overflow_do_not_cancel(device, config):
    a, b = np.full((72, 64), 1e30, np.float32), np.full((64, 64), 1e30, np.float32)
    b[::2] *= -1
    assert not np.isfinite(gc.gemm(a, b, config=config, device=device)).any()


@pytest.mark.parametrize("k", [256, 2333])  # `pack` itself measures the longer rows of A.
def test_fast_keeps_22_bits_in_rows_of_any_magnitude(device, monkeypatch, k):
    monkeypatch.setattr(prepare, "_FEWEST_SCALED_PRODUCTS", 0)
    a, b = operands("normal", 72, 64, k)
    rows, columns = 2.0 ** np.linspace(-100, 60, 72)[:, None], 2.0 ** np.linspace(-10, 50, 64)
    a, b = (a * rows).astype(np.float32), (b * columns).astype(np.float32)
    plan = gc.plan(
        gc.gemm, a, b, precision="fast", config=gc.Config(kernel="specialized"), device=device
    )
    assert "pack_f32_scaled" in [launch.name for launch in plan.launches]
    assert error(plan(a, b) / rows / columns, a / rows, b / columns) < 2.0**-21


@pytest.mark.parametrize("order", "CF")
def test_tf32_rounds_its_operands_to_nearest(device, order):
    a = np.full((72, 64), 1 + 2**-10 - 2**-13, np.float32)
    b, config = np.eye(64, dtype=np.float32).T, gc.Config(kernel="specialized")
    result = gc.gemm(a.copy(order), b, precision="tf32", config=config, device=device)
    assert (result == 1 + 2**-10).all()


def test_ieee_gives_the_bits_of_a_loop(device):
    a, b = operands("normal", 40, 24, 64)
    config = gc.Config(warp=(16, 16, 16), split_k=1)  # One warp takes the whole of K.
    result = gc.gemm(a, b, precision="ieee", config=config, device=device)
    assert (result == fma_loop(a, b)).all()


@pytest.mark.parametrize("n", [64, 32, 128])
@pytest.mark.parametrize("order", ["CC", "CF", "FC", "FF"])
def test_small_products_match_a_triple_loop_in_every_transposition(device, n, order):
    a, b = operands("positive", 64, n, 128)
    result = gc.gemm(a.copy(order[0]), b.copy(order[1]), device=device)
    assert abs(result - fma_loop(a, b)).max() < 1e-4


def test_no_sm_takes_more_than_its_share_of_a_rerouted_product():
    a = gc.TensorSpec((1024, 1024), "float32")
    stand_in = (
        gc.plan(gc.gemm, a, a, config=gc.Config(kernel="specialized"), arch="sm_90a")
        .launches[-1]
        .launch
    )
    m, n, _ = stand_in.config.threadblock
    tiles, sms = 1024**2 // (m * n), 132
    assert math.ceil(stand_in.blocks / sms) * math.ceil(tiles / stand_in.blocks) == math.ceil(
        tiles / sms
    )
