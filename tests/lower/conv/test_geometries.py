"""Seeded random convolutions on every kernel. The GPU takes more of them, against PyTorch."""

import random

import numpy as np
import pytest

import gencore as gc
from gencore.core.dtypes import dtype_of

WIDE, NARROW = (3, 8, 16, 24, 64, 72), (1, 1, 2, 3, 4, 8)
DTYPES = ("float16", "bfloat16", "float32", "float64", "int8", "float8_e4m3fn")


def draw(
    layer, seed, dtypes=DTYPES, channels=WIDE, groups=(1, 1, 2, 3), strides=(1, 1, 2, 3), kind=None
):
    """Layers of one `kind` have the same rank, channels, type and layout, so they share kernels."""
    choose = random.Random(seed if kind is None else kind)
    rank, count, dtype = choose.randint(1, 3), choose.choice(groups), choose.choice(dtypes)
    c, k, is_last = choose.choice(channels), choose.choice(channels), choose.random() < 0.7
    choose = random.Random(-seed)

    def per_axis(*options):
        return [choose.choice(options) for _ in range(rank)]

    taps, dilation = per_axis(*(2, 3, 1, 3, 5)[: 6 - rank]), per_axis(1, 1, 1, 2, 3)
    taps[-1] = max(taps[-1], 2)  # Otherwise it might be a plain matrix product.
    padding = list(zip(per_axis(0, 1, 2, 3), per_axis(0, 1, 2, 3), strict=True))
    sizes = [
        max(1, (t - 1) * d + 1 - sum(sides)) + choose.randint(0, (40, 10, 4)[rank - 1])
        for t, d, sides in zip(taps, dilation, padding, strict=True)
    ]
    settings = {"stride": per_axis(*strides), "padding": padding, "dilation": dilation}
    shapes = (choose.randint(1, 3), count * c, *sizes), (count * k, c, *taps)
    return layer(*shapes, {**settings, "groups": count}, dtype, is_last)


@pytest.mark.parametrize("seed", range(8))
def test_the_default_kernel_is_right(layer, direction, device, seed):
    draw(layer, seed, channels=WIDE + NARROW).verify(direction, device)


@pytest.mark.parametrize("seed", range(10, 17))
def test_the_specialized_kernel_is_right(layer, direction, device, seed):
    dtypes = DTYPES[:3] + DTYPES[4:] * (direction != "wgrad")
    drawn = draw(layer, seed, dtypes, groups=(1,))
    cluster, split_k = [(1, 1), (2, 1), (1, 2)][seed % 3], 1 + seed % 2 * 2
    drawn.verify(
        direction, device, config=gc.Config(kernel="specialized", cluster=cluster, split_k=split_k)
    )


@pytest.mark.parametrize("seed", range(20, 26))
def test_the_multistage_kernel_is_right(layer, direction, device, seed):
    config = gc.Config(kernel="multistage", split_k=1 + seed % 2)
    draw(layer, seed, [DTYPES[seed % 6]]).verify(direction, device, config=config)


@pytest.mark.parametrize("seed", range(30, 38))
def test_the_direct_kernel_is_right(layer, direction, device, seed):
    drawn = draw(layer, seed, channels=NARROW, groups=(1, 4, 6, 8), strides=(1, 1, 2, 3, 5))
    drawn.verify(direction, device, config=gc.Config(kernel="direct"))


@pytest.mark.parametrize("seed", range(40, 47))
def test_the_halo_kernel_is_right(layer, direction, device, seed):
    channels, groups = ((2, 4, 8, 16), (8,)) if seed % 2 else (WIDE, (1,))
    drawn = draw(layer, seed, DTYPES[:2], channels, groups, strides=(1,))
    drawn.verify(direction, device, config=gc.Config(kernel="halo"))


def test_workspace_stays_within_twice_the_tensors_and_the_partial_sums(layer, direction):
    for seed in range(100):
        drawn = draw(layer, seed, channels=WIDE + NARROW)
        drawn = layer((64, *drawn.x_shape[1:]), drawn.w_shape, drawn.settings, drawn.dtype)
        program = drawn.plan(direction).built.program
        tensors = sum(view.buffer.size_bytes for view in (*program.inputs, *program.outputs))
        partials = sum(b.size_bytes for b in program.offsets if b.name == "partial sums")
        assert partials <= 64 * 2**20
        assert program.workspace_bytes <= 2 * tensors + partials + 4096, drawn


def family(layer, kind):
    """Twenty layers, and a configuration for them. Pinning one spares compiles."""
    if kind % 5 == 0:
        config, limits = None, {"channels": WIDE + NARROW, "groups": (1, 3, 8)}
    elif kind % 5 == 1:
        config, limits = gc.Config(kernel="multistage", threadblock=(64, 32, 32), split_k=1), {}
    elif kind % 5 == 2:
        config = gc.Config(kernel="halo", split_k=1)
        limits = {"dtypes": DTYPES[:2], "channels": (8, 16, 64), "groups": (1, 4), "strides": (1,)}
    else:
        config = gc.Config(
            kernel="specialized", threadblock=(128, 64, 32), cluster=(1, 1), split_k=1
        )
        limits = {"dtypes": DTYPES[:3], "groups": (1,)}
    return [draw(layer, 1000 + 20 * kind + i, **limits, kind=kind) for i in range(20)], config


@pytest.mark.gpu
@pytest.mark.parametrize("kind", range(25))
def test_500_geometries_agree_with_pytorch_in_float64(layer, kind):
    torch = pytest.importorskip("torch")
    layers, config = family(layer, kind)
    for drawn in layers:
        arrays, settings = drawn.arrays(), drawn.settings

        def passes(x, w, dy, settings=settings):
            x, w, dy = (torch.tensor(a, requires_grad=True) for a in (x, w, dy))
            sides = [side for pair in settings["padding"][::-1] for side in pair]
            convolve = getattr(torch, f"conv{x.ndim - 2}d")
            y = convolve(torch.nn.functional.pad(x, sides), w, **{**settings, "padding": 0})
            return [each.detach().numpy() for each in (y, *torch.autograd.grad(y, (x, w), dy))]

        wide = [array.astype("float64") for array in arrays]
        tolerance = {"int8": 0, "float64": 1e-14, "float8_e4m3fn": 1e-3}.get(drawn.dtype, 2e-6)
        out_dtype = "int32" if drawn.dtype == "int8" else dtype_of(drawn.dtype).compute.name
        for name, expected, size in zip(
            ("fprop", "dgrad", "wgrad"), passes(*wide), passes(*map(abs, wide)), strict=True
        ):
            function, *arguments = drawn.arguments(name, *arrays)
            result = function(*arguments, **settings, out_dtype=out_dtype, config=config)
            assert np.all(abs(result - expected) <= tolerance * size), (name, drawn)
