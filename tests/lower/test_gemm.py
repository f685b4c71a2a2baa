"""Every type, view and size, on whichever kernel serves it."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore.core.dtypes import OPERAND_DTYPES, dtype_of
from gencore.testbed import check

SPECIALIZED = gc.Config(kernel="specialized")
E4M3 = ml_dtypes.float8_e4m3fn


def integers(shape, dtype, seed=0):
    rng, dtype = np.random.default_rng(seed), dtype_of(dtype)
    real, imaginary = rng.integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if dtype.kind == "complex" else real).astype(dtype.numpy)


@st.composite
def strided(draw, shape, dtype):
    """Any order of axes, each perhaps padded, stepped or flipped, from any element on."""
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 1, 2, -1])) for _ in shape]
    starts = [draw(st.sampled_from([0, 0, 1, 16])) if size > 4 else 0 for size in shape]
    sizes = [
        start + size * abs(step) for size, step, start in zip(shape, steps, starts, strict=True)
    ]
    whole = integers([sizes[axis] for axis in order], dtype, draw(st.integers(0, 9)))
    whole = whole.transpose(np.argsort(order))[tuple(slice(start, None) for start in starts)]
    return whole[tuple(slice(None, None, step) for step in steps)]


@pytest.mark.parametrize("dtype", OPERAND_DTYPES, ids=str)
@settings(
    derandomize=True,
    max_examples=6,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_any_views_give_the_exact_product(device, dtype, data):
    sizes = st.sampled_from([67, 144, 1, 32, 5, 128])
    m, n, k = (data.draw(sizes) for _ in "mnk")
    a_batch, b_batch = data.draw(
        st.sampled_from([((), ()), ((2,), ()), ((2, 1), (3,)), ((2,), (2,))])
    )
    a, b = data.draw(strided((*a_batch, m, k), dtype)), data.draw(strided((*b_batch, k, n), dtype))
    expected = a.astype(np.complex128) @ b.astype(np.complex128)
    out_dtype = "int32" if dtype.kind == "int" else dtype.compute
    out = data.draw(strided(expected.shape, out_dtype))
    around = out.base.copy()
    kernels = ["specialized", None, *["split"] * (dtype.real.name == "float32")]
    config = gc.Config(kernel=data.draw(st.sampled_from(kernels)))

    gc.gemm(a, b, out=out, config=config, device=device)

    assert (out == expected).all()
    offset = out.ctypes.data - out.base.ctypes.data
    np.ndarray(out.shape, out.dtype, around, offset, out.strides)[...] = out
    assert (out.base == around).all()


@pytest.mark.parametrize(
    ("a", "b"),
    [((40,), (40, 24)), ((3, 24, 40), (40,)), ((40,), (40,)), ((2, 1, 3, 8, 16), (4, 1, 16, 8))],
)
def test_vectors_and_many_batch_axes_follow_numpy(device, a, b):
    a, b = integers(a, "float16"), integers(b, "float16", 1)
    np.testing.assert_array_equal(gc.gemm(a, b, device=device), a @ b, strict=True)


@pytest.mark.parametrize("out_dtype", ["float16", "float32"])
@pytest.mark.parametrize("n", [3, 9, 65, 127, 131, 203, 257])
def test_rows_that_start_anywhere_are_stored_and_nothing_around_them(device, out_dtype, n):
    a, b, bias = (integers(shape, "float16") for shape in ((70, 64), (64, n), (n,)))
    around = np.full((72, 271), 999, out_dtype)
    expected = around.copy()
    expected[1:-1, 5 : 5 + n] = a.astype(float) @ b + bias
    config = gc.Config(threadblock=(64, 128, 64), cluster=(1, 1), split_k=1)
    gc.gemm(a, b, bias, out=around[1:-1, 5 : 5 + n], config=config, device=device)
    assert (around == expected).all()


def test_a_broadcast_batch_is_as_its_copy(device):
    batch = 1024 if device == "cuda" else 3
    a = np.broadcast_to(integers((96, 224), "float16"), (batch, 96, 224))
    b = integers((batch, 224, 256), "float16", 1)
    expected = a[0].astype(np.float32) @ b.astype(np.float32)
    assert (gc.gemm(a, b, device=device) == expected).all()


def test_an_empty_sum_is_zero(device):
    out = np.full((3, 3), np.nan, np.float32)
    gc.gemm(np.ones((3, 0), np.float32), np.ones((0, 3), np.float32), out=out, device=device)
    assert (out == 0).all()


@pytest.mark.gpu
def test_more_batches_than_a_grid_axis_holds():
    a, b = integers((65536, 16, 8), "float32"), integers((65536, 8, 16), "float32", 1)
    assert (gc.gemm(a, b) == a @ b).all()


@pytest.mark.gpu
def test_offsets_past_32_bits():
    torch = pytest.importorskip("torch")
    a = torch.randint(-3, 4, (2**22 + 8, 1024), dtype=torch.float16, device="cuda")
    b = torch.randint(-3, 4, (1024, 1032), dtype=torch.float16, device="cuda")
    for columns in (slice(None), slice(1, None)):  # The second is packed.
        tail = gc.gemm(a[:, columns], b[columns])[-300:]
        assert torch.equal(tail.double(), a[-300:, columns].double() @ b[columns].double())


@pytest.mark.parametrize("kernel", ["specialized", "multistage"])
def test_fp8_sums_are_promoted(device, kernel):
    a, config = np.ones((16, 32768), E4M3), gc.Config(kernel=kernel, split_k=1)
    assert (gc.gemm(a, a.T, out_dtype="float32", config=config, device=device) == 32768).all()


def test_fp8_results_saturate(device):
    a = np.array([[448, 16, 0, 0], [448, 16, 1, 0], [448, 448, 96, 8]], E4M3)
    result = gc.gemm(a, np.ones((4, 1), E4M3), out_dtype=E4M3, device=device)
    assert (result.astype(float) == 448).all()


def test_mixed_fp8_with_scales_at_a_ragged_edge(device):
    a, b = gc.TensorSpec((129, 256), "e4m3"), gc.TensorSpec((256, 72), "e5m2")
    scales = {"scale_a": gc.TensorSpec((129,), "f32"), "scale_b": gc.TensorSpec((72,), "f32")}
    assert check(gc.gemm, a, b, **scales, config=SPECIALIZED, device=device)


@pytest.mark.parametrize("kernel", ["specialized", "multistage"])
@pytest.mark.parametrize(
    ("overflow", "expected"), [("saturate", 2**31 - 1), ("wrap", 2**31 + 2**18 - 2**32)]
)
def test_an_integer_sum_past_32_bits_overflows_only_when_it_is_stored(
    device, kernel, overflow, expected
):
    a = np.full((2, 2**17 + 16), -128, np.int8)
    result = gc.gemm(a, a.T, overflow=overflow, config=gc.Config(kernel=kernel), device=device)
    assert (result == expected).all()


@pytest.mark.parametrize("slices", [1, 4, 16])
def test_split_k_adds_the_bias_once_and_repeats_its_bits(device, slices):
    def layer(a, b, bias):
        return gc.relu(gc.gemm(a, b, config=gc.Config(kernel="specialized", split_k=slices)) + bias)

    rng = np.random.default_rng(0)
    a, b, bias = (
        rng.normal(size=shape).astype(np.float16) for shape in ((64, 16384), (16384, 64), 64)
    )
    assert check(layer, a, b, bias * 100, device=device)
    run = gc.plan(layer, a, b, bias, device=device)
    assert len({run(a, b, bias).tobytes() for _ in range(100 if device == "cuda" else 2)}) == 1


@pytest.mark.parametrize("dtype", OPERAND_DTYPES, ids=str)
@pytest.mark.parametrize(
    "size", [(4095, 4095, 4095), (257, 255, 65537), (8191, 8193, 3), (3, 5, 10**6 + 1)]
)
def test_workspace_stays_in_proportion(dtype, size):
    m, n, k = size
    a, b = gc.TensorSpec((m, k), dtype), gc.TensorSpec((k, n), dtype)
    tensors_bytes = (m * k + k * n + m * n) * dtype.size_bytes
    workspace_bytes = gc.plan(gc.gemm, a, b, arch="sm_90a").workspace_bytes
    assert workspace_bytes <= tensors_bytes * (4 if dtype.kind == "complex" else 2)


@pytest.mark.parametrize("dtype", OPERAND_DTYPES, ids=str)
def test_a_small_product_is_one_launch_and_a_large_one_reaches_the_fast_kernel(dtype):
    def launches(size):
        a = gc.TensorSpec((size, size), dtype)
        return gc.plan(gc.gemm, a, a, arch="sm_90a").launches

    assert len(launches(63)) == 1
    kernels = [launch.config.kernel for launch in launches(4095) if launch.config]
    assert kernels[0] != "multistage"


def test_a_size_past_the_limit_is_refused():
    a, b = gc.TensorSpec((2**31, 8), "float16"), gc.TensorSpec((8, 8), "float16")
    with pytest.raises(gc.UnsupportedError, match="2,147,483,648"):
        gc.plan(gc.gemm, a, b, arch="sm_90a")


def test_batch_axes_that_would_take_too_many_launches_are_refused():
    a, b = (gc.TensorSpec((*batch, 8, 8), "float16") for batch in ((99, 1, 99, 1), (99, 1, 99)))
    with pytest.raises(gc.UnsupportedError, match="9,801 launches"):
        gc.plan(gc.gemm, a, b, arch="sm_90a")


def test_a_product_of_hours_is_still_ranked():
    a = gc.TensorSpec((2**20, 2**20), "float16")
    assert gc.plan(gc.gemm, a, a, arch="sm_90a").launches[0].config.kernel == "specialized"
