"""Seeded random functions agree with the reference, however they are fused."""

import math
import random

import numpy as np
import pytest

import gencore as gc
from gencore import TensorSpec
from gencore.testbed import check

UNARY = [gc.relu, gc.tanh, gc.sigmoid, gc.abs, gc.gelu, gc.silu, lambda x: -x, lambda x: x * 0.5]
BINARY = [
    lambda x, y: x + y,
    lambda x, y: x - y,
    lambda x, y: x * y,
    gc.maximum,
    gc.relu_backward,
    lambda x, y: gc.where(x < y, x, 0.25),
]
SHAPES = [(8, 24), (24, 8), (24, 24), (2, 8, 24), (24,), (8, 1), (8, 8), ()]


def broadcasts(x, y):
    try:
        return math.prod(np.broadcast_shapes(x.shape, y.shape)) <= 2000
    except ValueError:
        return False


def multiplies(x, y):
    return min(x.ndim, y.ndim) >= 2 and x.shape[-1] == y.shape[-2] and min(x.ndim, y.ndim) == 2


def step(rng, values):
    x = rng.choice(values[-3:] if rng.random() < 0.6 else values)
    kind = rng.choice(
        ["unary", "binary", "binary", "binary", "product", "product", "view", "other"]
    )
    if kind == "binary":
        y = rng.choice([y for y in values if broadcasts(x, y)] or [x])
        return rng.choice(BINARY)(*rng.sample([x, y], 2))
    if kind == "product" and (others := [y for y in values if multiplies(x, y)]):
        return gc.cast(x, "float16") @ gc.cast(rng.choice(others), "float16") * 0.25
    if kind == "view":
        halves = x.reshape(2, -1) if math.prod(x.shape) % 2 == 0 else x
        return rng.choice([x.T, x.T, x.reshape(-1), x.reshape(x.shape[::-1]), halves])
    if kind == "other" and x.ndim >= 2 and x.shape[-2] <= 24 and rng.random() < 0.3:
        return gc.syrk(gc.cast(x, "float16"), fill=rng.choice(["lower", "upper", "full"])) * 0.25
    if kind == "other":
        axes = rng.sample(range(x.ndim), rng.randint(min(1, x.ndim), x.ndim))
        return rng.choice([gc.sum, gc.amax])(x, axes, rng.random() < 0.5) * 0.25
    return rng.choice(UNARY)(x)


def random_case(seed, steps=10):
    """A function, and specs of its arguments."""
    rng = random.Random(seed)

    def spec(shape):
        strides = rng.choice([np.empty(shape, "b").strides, np.empty(shape, "b", "F").strides])
        return TensorSpec(shape, rng.choice(["float16", "float32"]), strides)

    def function(*values):
        rng, values = random.Random(seed), list(values)
        for _ in range(steps):
            values.append(step(rng, values))
        return values[-1], *rng.sample(values, 3)

    return function, [spec(shape) for shape in rng.sample(SHAPES, 5)]


@pytest.mark.parametrize("seed", range(12))
def test_a_random_function_agrees_with_the_reference(device, seed):
    function, specs = random_case(seed)
    assert (verdict := check(function, *specs, device=device)), verdict


def test_every_buffer_is_written_before_it_is_read_and_shares_no_bytes_while_it_lives():
    for seed in range(80):
        function, specs = random_case(seed, steps=25)
        program = gc.plan(function, *specs, arch="sm_90a").built.program
        valid = {view.buffer for view in program.inputs}
        for launch in program.launches:
            written = launch.buffers(written=True)
            for new in (buffer for buffer in written if buffer in program.offsets):
                start = program.offsets[new]
                assert start + new.size_bytes <= program.workspace_bytes
                valid -= {
                    old
                    for old, offset in program.offsets.items()
                    if old is not new and start - old.size_bytes < offset < start + new.size_bytes
                }
            assert set(launch.buffers(written=False)) <= valid, seed
            valid |= set(written)
        assert {view.buffer for view in program.outputs} <= valid, seed
