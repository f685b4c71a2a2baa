"""The three passes as a user calls them."""

import ml_dtypes
import numpy as np
import pytest

import gencore as gc
from gencore.testbed import check

DGRAD_LAYERS = [
    *((size, 1, 2, 0) for size in [(14,), (7, 7), (7, 7, 7)]),
    *((size, 3, 1, 1) for size in [(28,), (14, 14), (14, 14, 3)]),
    *((size, 1, 1, 0) for size in [(3,), (3, 3), (3, 3, 3)]),
]


def channels_last(array):
    return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)


def integers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(-5, 5, shape).astype(dtype)


def test_a_small_dgrad_is_one_launch(device):
    dy, w = (channels_last(integers(s, "float16")) for s in [(4, 64, 16, 16), (64, 32, 3, 3)])
    arguments = (gc.conv_dgrad, dy, w, (4, 32, 16, 16))
    assert len(gc.plan(*arguments, padding=1, arch="sm_90a").launches) == 1
    assert (verdict := check(*arguments, padding=1, device=device)), verdict


@pytest.mark.parametrize("dtype", ["float32", "float16", ml_dtypes.bfloat16, "int8"])
@pytest.mark.parametrize(("size", "taps", "stride", "padding"), DGRAD_LAYERS)
def test_dgrad_of_integers_equals_the_rounded_reference(device, size, taps, stride, padding, dtype):
    torch = pytest.importorskip("torch")
    n, c, k = (2, 64, 32) if device == "emulator" else (128, 256, 128)
    outputs = [(extent + 2 * padding - taps) // stride + 1 for extent in size]
    dy = channels_last(integers((n, k, *outputs), dtype))
    w = channels_last(integers((k, c, *[taps] * len(size)), dtype, 1))
    reference = getattr(torch.nn.grad, f"conv{len(size)}d_input")
    where = "cpu" if device == "emulator" else device
    wide = (torch.tensor(array.astype("float64"), device=where) for array in (w, dy))
    sums = reference((n, c, *size), *wide, stride, padding).round().long().cpu().numpy()

    settings = {"stride": stride, "padding": padding, "out_dtype": dtype, "device": device}
    dx = gc.conv_dgrad(dy, w, (n, c, *size), **settings)
    expected = sums.clip(-128, 127) if dtype == "int8" else sums.astype("float32")
    assert np.array_equal(dx, expected.astype(dtype))
    if dtype == "int8":
        wrapped = gc.conv_dgrad(dy, w, (n, c, *size), overflow="wrap", **settings)
        assert np.array_equal(wrapped, sums.astype("int8"))
        assert not np.array_equal(wrapped, dx)


def test_an_input_that_no_window_covers_gets_zero(device):
    out = np.full((1, 1, 2, 2), np.nan, "float32")
    dy, w = (np.full((1, 1, 1, 1), value, "float32") for value in (3, 2))
    gc.conv_dgrad(dy, w, out.shape, stride=2, out=out, device=device)
    assert out.tolist() == [[[[6, 0], [0, 0]]]]


def test_padding_may_differ_between_the_sides(device):
    x, w = np.array([[[1, 2, 3, 4]]], "float32"), np.ones((1, 1, 2), "float32")
    assert gc.conv_fprop(x, w, padding=[(0, 1)], device=device).tolist() == [[[3, 5, 7, 4]]]


def test_an_empty_batch_has_no_pixels_and_a_zero_weight_gradient(device):
    x, w, dy = (np.ones(shape, "float16") for shape in [(0, 8, 5), (4, 8, 3), (0, 4, 3)])
    assert gc.conv_fprop(x, w, device=device).shape == dy.shape
    assert gc.conv_dgrad(dy, w, x.shape, device=device).shape == x.shape
    out = np.full(w.shape, np.nan, "float16")
    gc.conv_wgrad(x, dy, w.shape, out=out, device=device)
    assert not out.any()


@pytest.mark.parametrize("shape", [(2, 8, 5, 6), (2, 1, 5, 6), (2, 8, 1, 1), (1, 8, 5, 1)])
@pytest.mark.parametrize("is_last", [False, True])
def test_a_new_result_has_the_layout_of_the_activations(device, place, shape, is_last):
    torch = pytest.importorskip("torch")
    layout = torch.channels_last if is_last else torch.contiguous_format
    x = place(torch.empty(shape, memory_format=layout).fill_(1))
    w = place(torch.ones(4, shape[1], 3, 3))
    y = gc.conv_fprop(x, w, padding=2, device=device)
    dx = gc.conv_dgrad(y, w, x.shape, padding=2, device=device)
    dw = gc.conv_wgrad(x, y, w.shape, padding=2, device=device)
    assert all(result.is_contiguous(memory_format=layout) for result in (y, dx, dw))


@pytest.mark.gpu
def test_offsets_past_32_bits_reach_the_last_pixel():
    torch = pytest.importorskip("torch")
    for layout in (torch.contiguous_format, torch.channels_last):
        options = {"dtype": torch.float16, "device": "cuda", "memory_format": layout}
        x, w = (torch.empty(s, **options).fill_(1) for s in [(1, 514, 2048, 2048), (1, 514, 3, 3)])
        y = gc.conv_fprop(x, w, padding=1, out_dtype="float32")
        assert (y[..., 1:-1, 1:-1] == 4626).all()
        assert y[0, 0, -1, -1] == 4 * 514


@pytest.mark.gpu
def test_wgrad_gives_the_same_bits_on_every_run():
    torch = pytest.importorskip("torch")
    x, dy = torch.randn(2, 32, 28, 28, 64, device="cuda").half().movedim(-1, 2)
    first = gc.conv_wgrad(x, dy, (64, 64, 3, 3), padding=1)
    assert all(torch.equal(first, gc.conv_wgrad(x, dy, first.shape, padding=1)) for _ in range(100))
