"""The portable kernel. Small integers make every sum exact, so one lost or repeated term shows."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore import TensorSpec
from gencore.core.dtypes import dtype_of
from gencore.emulator import Emulator
from gencore.kernel.target import TARGETS
from gencore.runtime.nvrtc import compile_kernel
from gencore.testbed import check

PORTABLE = gc.Config(kernel="multistage")
MODES = [
    ("bfloat16", "default"),
    ("float16", "ieee"),
    ("int8", "default"),
    ("float8_e4m3fn", "default"),
    ("float32", "tf32"),
    ("float32", "default"),
    ("complex64", "default"),
    ("float64", "default"),
    ("float64", "ieee"),
    ("complex128", "default"),
]


def pinned(threadblock, warp, stages=3, **fields):
    warp = (*warp, threadblock[2])[:3]
    return gc.Config(
        kernel="multistage", threadblock=threadblock, warp=warp, stages=stages, **fields
    )


def integers(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).integers(-3, 4, (2, *shape))
    dtype = dtype_of(dtype)
    return (real + 1j * imaginary if dtype.kind == "complex" else real).astype(dtype.numpy)


def assert_exact(a, b, device, **options):
    kind = dtype_of(a.dtype).kind
    wide = np.complex128 if kind == "complex" else np.float64
    out_dtype = "int32" if kind == "int" else dtype_of(a.dtype).compute.name
    result = gc.gemm(a, b, out_dtype=out_dtype, device=device, **options)
    np.testing.assert_array_equal(result, a.astype(wide) @ b.astype(wide))


@pytest.mark.parametrize("k_major", [True, False], ids=["nt", "tn"])
@pytest.mark.parametrize(("dtype", "precision"), MODES)
def test_every_type_is_exact_in_both_majors(device, dtype, precision, k_major):
    a, b = integers((80, 464), dtype), integers((48, 464), dtype, 1)
    if not k_major:
        a, b = np.asfortranarray(a), np.asfortranarray(b)
    assert_exact(a, b.T, device, precision=precision, config=PORTABLE)


def test_the_two_fp8_types_mix(device):
    a, b = integers((33, 70), "float8_e5m2"), integers((70, 20), "float8_e4m3fn", 1)
    assert_exact(a, b, device, config=PORTABLE)


@pytest.mark.parametrize("offset", [1, 2, 4, 8])
def test_copies_narrow_to_the_alignment(device, place, offset):
    torch = pytest.importorskip("torch")
    a, b = (torch.from_numpy(integers((48, 160), "int8", seed)) for seed in (0, 1))
    columns = slice(offset, offset + 144)
    result = gc.gemm(place(a)[:, columns], place(b)[:, columns].T, config=PORTABLE, device=device)
    assert torch.equal(result.cpu(), a[:, columns].int() @ b[:, columns].T.int())


@st.composite
def views(draw, shape, dtype):
    """Any order of axes, with gaps, reversed, or repeated."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1, -3, 0])) for _ in shape]
    sizes = [max(1, abs(step) * size) for size, step in zip(shape, steps, strict=True)]
    stored = integers([sizes[axis] for axis in order], dtype, draw(st.integers(0, 9)))
    view = stored.transpose(np.argsort(order))[tuple(slice(None, None, s or 1) for s in steps)]
    return np.broadcast_to(view, shape)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@settings(max_examples=20, deadline=None, derandomize=True)
@given(data=st.data())
def test_any_view_gives_what_a_copy_would(device, dtype, data):
    batch = data.draw(st.integers(1, 3))
    m, n, k = (2 * data.draw(st.integers(0, most)) + 1 for most in (25, 25, 60))
    a, b = data.draw(views((batch, m, k), dtype)), data.draw(views((batch, k, n), dtype))
    assert_exact(a, b, device, config=pinned((32, 32, 16), (16, 16)))


@pytest.mark.parametrize("completion", ["early", "late", "random"])
@pytest.mark.parametrize(("stages", "tile_k", "pitch"), [(2, 16, 0), (4, 32, 0), (3, 16, 1)])
def test_the_pipeline_fills_and_drains_at_any_length(completion, stages, tile_k, pitch):
    config, emulator = pinned((32, 32, tile_k), (16, 16), stages), Emulator(completion=completion)
    for steps in range(1, 2 * stages + 2):
        a, b = (integers((40, steps * tile_k - pitch), "float16", seed) for seed in (0, 1))
        assert_exact(a, b.T, emulator, config=config)


@pytest.mark.parametrize(
    "config", [pinned((48, 24, 8), (16, 8)), pinned((16, 80, 24), (16, 40))], ids=repr
)
def test_tiles_need_not_be_powers_of_two(device, config):
    assert_exact(
        integers((100, 70), "float64"), integers((70, 90), "float64", 1), device, config=config
    )


@pytest.mark.parametrize(
    ("dtype", "config"),
    [
        ("float32", pinned((32, 32, 32), (32, 32, 4))),
        ("complex128", pinned((32, 48, 12), (32, 24, 4))),
        ("int8", pinned((64, 32, 64), (32, 32, 32))),
    ],
)
def test_warps_may_divide_k(device, dtype, config):
    assert_exact(integers((70, 150), dtype), integers((150, 50), dtype, 1), device, config=config)


def test_slices_without_steps_add_nothing(device):
    a, b = integers((20, 24), "float64"), integers((24, 20), "float64", 1)
    assert_exact(a, b, device, config=pinned((32, 32, 16), (16, 16), split_k=5))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("conjugated", [(True, False), (False, True), (True, True)])
def test_lazy_conjugates_are_applied(device, place, dtype, conjugated):
    torch = pytest.importorskip("torch")
    a, b = (place(torch.from_numpy(integers((20, 20), dtype, seed))) for seed in (0, 1))
    a, b = (x.conj() if flag else x for x, flag in zip((a, b), conjugated, strict=True))
    assert torch.equal(gc.gemm(a, b, config=PORTABLE, device=device).cpu(), a.cpu() @ b.cpu())


@pytest.mark.parametrize(("dtype", "split_k"), [("complex64", 1), ("complex128", 3)])
def test_two_segments_may_differ_in_strides_and_conjugation(device, dtype, split_k):
    a, b = TensorSpec((70, 45), dtype), TensorSpec((70, 45), dtype, (1, 70), conjugate=True)
    config = gc.Config(kernel="multistage", split_k=split_k)
    assert (verdict := check(gc.her2k, a, b, fill="upper", config=config, device=device)), verdict


def test_tf32_rounds_to_nearest_even_and_keeps_nan(device):
    bits = [0x3F801000, 0x3F803000, 0x3F801001, 0x7F800000, 0x7F800001, 0x7FFFFFFF]
    a = np.array(bits, np.uint32).view(np.float32)[:, None]
    result = gc.gemm(
        a, np.ones((1, 1), np.float32), precision="tf32", config=PORTABLE, device=device
    )
    np.testing.assert_array_equal(result[:, 0], [1, 1 + 2**-9, 1 + 2**-10, np.inf, np.nan, np.nan])


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_default_sums_lose_less_than_a_plain_loop(device, dtype):
    a, b = np.random.default_rng(0).standard_normal((2, 16, 2048)).astype(dtype)
    exact, config = a.astype(np.complex128) @ b.T, pinned((16, 16, 16), (16, 16), split_k=1)
    default, plain = (
        np.linalg.norm(gc.gemm(a, b.T, precision=precision, config=config, device=device) - exact)
        for precision in ("default", "ieee")
    )
    assert default < plain / 3


def test_nan_beyond_a_ragged_edge_is_not_summed(device):
    a, b = np.full((2, 40, 40), np.nan)
    a[:30, :22], b[:22, :26] = 1, 2
    result = gc.gemm(a[:30, :22], b[:22, :26], config=PORTABLE, device=device)
    np.testing.assert_array_equal(result, np.full((30, 26), 44))


def test_small_unaligned_products_take_one_launch():
    a, b = TensorSpec((65, 67), "bfloat16"), TensorSpec((67, 69), "bfloat16")
    (launch,) = gc.plan(gc.gemm, a, b, arch="sm_90a").launches
    assert launch.config.kernel == "multistage"


@pytest.mark.parametrize(
    ("arch", "dtype"),
    [*zip(TARGETS, ["f64", "bf16", "e5m2", "s8", "c128", "f32", "f16"], strict=True)],
)
def test_a_large_product_compiles_cleanly_for_every_architecture(arch, dtype):
    square = TensorSpec((4096, 4096), dtype)
    (launch,) = gc.plan(gc.gemm, square, square, config=PORTABLE, arch=arch).launches
    cubin = compile_kernel(launch.source, arch)
    assert (cubin.spill_bytes, cubin.stack_bytes, cubin.notices) == (0, 0, ())


@pytest.mark.parametrize(
    ("dtype", "arch", "config", "message"),
    [
        ("f16", "sm_86", pinned((128, 128, 64), (64, 64), 4), "has 101,376. Use stages <= 2"),
        ("f16", "sm_80", pinned((64, 64, 32), (32, 32), 1), "stages >= 2"),
        ("f16", "sm_80", pinned((64, 64, 24), (32, 32)), "a multiple of (16, 16, 16)"),
        ("f16", "sm_80", pinned((64, 64, 32), (48, 32)), "warp must divide threadblock"),
        ("f64", "sm_80", pinned((128, 128, 16), (64, 64)), "4 warps can have 255. Use a smaller"),
        ("f32", "sm_80", pinned((16, 8, 16), (16, 8, 8)), "Use a deeper warp"),
        ("f64", "sm_90a", gc.Config(kernel="multistage", cluster=(2, 1)), "has no cluster"),
        ("e4m3", "sm_80", None, "needs sm_89 or later"),
    ],
)
def test_an_impossible_configuration_is_refused_with_its_fix(dtype, arch, config, message):
    square = TensorSpec((256, 256), dtype)
    with pytest.raises(gc.UnsupportedError, match=re.escape(message)):
        gc.plan(gc.gemm, square, square, config=config, arch=arch)


def test_a_pinned_tile_takes_unaligned_operands_even_if_their_copies_spill(device):
    a, b = gc.TensorSpec((129, 69), "bfloat16"), gc.TensorSpec((69, 131), "bfloat16", (1, 69))
    config = gc.Config(kernel="multistage", threadblock=(128, 128, 32), warp=(64, 64, 32), stages=4)
    assert check(gc.gemm, a, b, config=config, device=device)
