"""Results that TMA stores late, or twice as their own mirror images."""

import ml_dtypes
import numpy as np
import pytest

import gencore as gc
from gencore.testbed import check


def normal(*shape, seed=0, dtype=np.float16):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def cooperative(m, n, k=64, **fields):
    plain = {"cluster": (1, 1), "split_k": 1, **fields}
    return gc.Config(kernel="specialized", threadblock=(m, n, k), schedule="cooperative", **plain)


def source(function, *arrays, **options):
    return gc.plan(function, *arrays, arch="sm_90a", **options).launches[-1].source


@pytest.mark.parametrize(
    ("tile", "k", "out_dtype"),
    [
        ((128, 256), 40, "float16"),
        ((128, 256), 456, "float32"),
        ((256, 96), 136, "float16"),
        ((192, 128), 264, "float8_e4m3fn"),
    ],
)
def test_held_chunks_leave_during_the_next_tile_however_short(device, tile, k, out_dtype):
    def layer(x, w, bias):
        return gc.cast(gc.gemm(x, w.T, config=cooperative(*tile)) + bias, out_dtype)

    arrays = normal(60 if device == "cuda" else 2, 300, k), normal(272, k, seed=1), normal(272)
    assert "store_held" in source(layer, *arrays)
    assert check(layer, *arrays, device=device)


@pytest.mark.parametrize(
    ("dtype", "config"),
    [
        (np.float16, gc.Config(threadblock=(64, 48, 128), schedule="pingpong", split_k=1)),
        (np.float16, cooperative(128, 160)),
        (np.float16, cooperative(192, 192, cluster=(1, 1, 2))),
        (np.float64, cooperative(64, 64, 32, warp=(64, 32, 32))),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_a_mirrored_result_is_right_and_symmetric_to_the_bit(device, dtype, config, order):
    a, b = (normal(328, 264, seed=seed, dtype=dtype) for seed in (0, 1))
    options = {"fill": "full", "alpha": 0.5, "config": config}
    assert "mirror_map" in source(gc.syr2k, a, b, out_dtype="float16", **options)
    padded = np.full((336, 336), np.nan, np.float16, order)
    out = gc.syr2k(a, b, out=padded[:328, :328], device=device, **options)
    half = a.astype(np.float64) @ b.astype(np.float64).T / 2
    np.testing.assert_allclose(out, half + half.T, rtol=2**-10, atol=2**-10)
    assert (out == out.T).all()
    assert np.isnan(padded).sum() == padded.size - out.size


@pytest.mark.parametrize(
    ("dtype", "config"),
    [
        (np.float16, gc.Config(threadblock=(64, 48, 128), schedule="pingpong", split_k=1)),
        (np.float16, cooperative(128, 160, split_k="stream")),
        (np.float16, cooperative(192, 192, cluster=(1, 1, 2))),
        (np.float16, cooperative(128, 128, cluster=(1, 1, 3))),
        (ml_dtypes.float8_e4m3fn, cooperative(128, 128, 128)),
        (np.float32, gc.Config(kernel="specialized", threadblock=(128, 128, 32), split_k=1)),
    ],
)
def test_the_square_of_one_operand_is_symmetric_to_the_bit(device, dtype, config):
    """The diagonal needs no mirror image where the sums on its two sides are made alike."""
    a = normal(*((16, 328, 4112) if device == "cuda" else (1, 200, 400)), dtype=dtype)
    out = gc.syrk(a, fill="full", out_dtype="float16", config=config, device=device)
    wide = a.astype(np.float32)
    np.testing.assert_allclose(out, wide @ wide.swapaxes(1, 2), rtol=2**-8, atol=2**-2)
    assert out.tobytes() == out.swapaxes(1, 2).tobytes()


def test_an_epilogue_that_is_not_symmetric_runs_for_both_images(device):
    def shifted(a, bias):
        return gc.syrk(a, fill="full", config=cooperative(128, 128)) + bias

    assert check(shifted, normal(200, 72), 9 * normal(200, seed=1), device=device)


@pytest.mark.parametrize(
    "config", [cooperative(128, 160), cooperative(192, 192, cluster=(1, 1, 2))]
)
@pytest.mark.parametrize(("fill", "triangle"), [("lower", np.tril), ("upper", np.triu)])
def test_a_new_triangle_is_stored_with_its_zeros(device, config, fill, triangle):
    a = normal(328, 264)
    a[5, 0] = np.nan
    assert "mirror_map" in source(gc.syrk, a, fill=fill, config=config)
    out = gc.syrk(a, fill=fill, config=config, device=device)
    wide = a.astype(np.float64)
    np.testing.assert_allclose(out, triangle(wide @ wide.T), rtol=2**-10, atol=2**-10)


def test_zeros_that_the_epilogue_changes_are_computed(device):
    def raised(a):
        return gc.syrk(a, config=cooperative(128, 128)) + 1

    a = normal(200, 72)
    assert (gc.plan(raised, a, device=device)(a)[np.triu_indices(200, 1)] == 1).all()
