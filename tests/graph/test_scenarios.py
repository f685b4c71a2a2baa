"""Jobs that users of cuDNN's graphs and of graph compilers run, with their launch counts."""

import itertools
import re

import ml_dtypes
import numpy as np
import pytest

import gencore as gc
from gencore import TensorSpec
from gencore.testbed import check


def channels_last(random, shape):
    return (
        random.normal(size=shape)
        .astype("float16")
        .transpose(0, 2, 3, 1)
        .copy()
        .transpose(0, 3, 1, 2)
    )


@pytest.fixture(scope="module")
def layer():
    """dy, w, x, and batch norm's mean, inv_std, scale and bias for x."""
    random = np.random.default_rng(1)
    shapes = (4, 64, 16, 16), (64, 32, 3, 3), (4, 32, 16, 16)
    dy, w, x = (channels_last(random, shape) for shape in shapes)
    mean = x.mean((0, 2, 3), np.float64, keepdims=True)
    inv_std = (x.var((0, 2, 3), np.float64, keepdims=True) + 1e-5) ** -0.5
    vectors = mean, inv_std, *random.normal(size=(2, 1, 32, 1, 1))
    return dy, w, x, *(vector.astype("float32") for vector in vectors)


def dgrad_drelu(dy, w, x):
    return gc.relu_backward(gc.conv_dgrad(dy, w, x.shape, padding=1), x)


def backward(dy, w, x, mean, inv_std, scale, bias, add_mean=False):
    dx = gc.conv_dgrad(dy, w, x.shape, padding=1)
    centred = x + mean if add_mean else x - mean
    grad = gc.relu_backward(dx, centred * inv_std * scale + bias)
    return gc.cast(grad, "float16"), *gc.dbn_weight(grad, x, mean, inv_std, scale)


def test_dgrad_and_drelu_are_one_launch(device, layer):
    assert len(gc.plan(dgrad_drelu, *layer[:3], arch="sm_90a").launches) == 1
    assert (verdict := check(dgrad_drelu, *layer[:3], device=device)), verdict


@pytest.mark.parametrize("add_mean", [False, True])
def test_batch_norm_gradients_add_one_launch_and_dx_stays_out_of_memory(device, layer, add_mean):
    plan = gc.plan(backward, *layer, add_mean, arch="sm_90a")
    assert len(plan.launches) == 2
    assert plan.workspace_bytes < layer[2].nbytes
    assert (verdict := check(backward, *layer, add_mean, device=device)), verdict


def test_the_five_vectors_give_the_gradient_that_autograd_finds(device, layer):
    torch = pytest.importorskip("torch")
    dy, w, x, _, _, scale, bias = (torch.from_numpy(array).double() for array in layer)
    leaves = [tensor.requires_grad_() for tensor in (x, scale.flatten(), bias.flatten())]
    functional = torch.nn.functional
    normalised = functional.batch_norm(x, None, None, *leaves[1:], training=True)
    y = functional.conv2d(normalised.relu(), w, padding=1)
    expected = [gradient.numpy() for gradient in torch.autograd.grad(y, leaves, dy)]

    grad, *vectors = gc.jit(backward)(*layer, device=device)
    assert {(vector.shape, vector.dtype.name) for vector in vectors} == {((1, 32, 1, 1), "float32")}
    dscale, dbias, eq_scale_dy, eq_scale_x, eq_bias = vectors
    dx = eq_scale_dy * grad + eq_scale_x * layer[2] + eq_bias
    np.testing.assert_allclose(dx, expected[0], rtol=1e-3, atol=1e-2)
    np.testing.assert_allclose(dscale.ravel(), expected[1], atol=2e-2)
    np.testing.assert_allclose(dbias.ravel(), expected[2], atol=2e-2)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("order", [(0, 2, 3, 1), (0, 1, 2, 3)], ids=["channels last", "contiguous"])
@pytest.mark.parametrize("operation", ["fprop", "dgrad", "wgrad"])
def test_every_convolution_takes_an_epilogue_with_reductions(device, operation, order, stride):
    def function(x, w, dy, bias):
        options = {"stride": stride, "padding": 1}
        y = {
            "fprop": gc.conv_fprop(x, w, **options),
            "dgrad": gc.conv_dgrad(dy, w, x.shape, **options),
            "wgrad": gc.conv_wgrad(x, dy, w.shape, **options),
        }[operation]
        y = gc.relu(y + bias)
        return y, gc.sum(y, (0, 2, 3)), gc.amax(y)

    def spec(*shape):
        stored = np.empty([shape[axis] for axis in order], "b")
        return TensorSpec(shape, "float16", stored.transpose(np.argsort(order)).strides)

    side = 6 // stride + 1
    specs = spec(2, 16, 7, 7), spec(16, 16, 3, 3), spec(2, 16, side, side)
    assert (verdict := check(function, *specs, TensorSpec((16, 1, 1), "float32"), device=device)), (
        verdict
    )


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, sa, sb: gc.gemm(a, b, scale_a=sa, scale_b=sb),
        lambda a, b, sa, sb: gc.cast(gc.gemm(a, b) * sa * sb, "bfloat16"),
    ],
    ids=["options", "traced"],
)
def test_a_descaled_fp8_product_is_one_launch(device, function):
    random = np.random.default_rng(2)
    a, b = (random.integers(-4, 5, (16, n, 128)).astype(ml_dtypes.float8_e4m3fn) for n in (32, 64))
    arrays = a, b.mT, *(np.full((1, 1, 1), scale, "float32") for scale in (0.5, 3))
    assert len(gc.plan(function, *arrays, arch="sm_90a").launches) == 1
    expected = (a.astype(float) @ b.mT.astype(float) * 1.5).astype(ml_dtypes.bfloat16)
    np.testing.assert_array_equal(gc.jit(function)(*arrays, device=device), expected, strict=True)


def test_bias_and_relu_are_one_launch_without_storage_for_anything_else(device):
    def function(a, b):
        gc.exp(a) @ a  # No output needs this.
        return gc.relu(a + b.reshape(64, 1, 1))

    random = np.random.default_rng(3)
    a, b = (random.normal(size=shape).astype("float32") for shape in ((1, 64, 112, 112), 64))
    plan = gc.plan(function, a, b, device=device)
    assert (len(plan.launches), plan.workspace_bytes) == (1, 0)
    np.testing.assert_array_equal(plan(a, b), np.maximum(a + b[:, None, None], 0), strict=True)


def chain(x, w1, w2, w3, w4):
    return x @ w1 @ w2 @ w3 @ w4


def test_intermediates_whose_lifetimes_do_not_overlap_share_workspace(device):
    specs = [TensorSpec((128, 64), "float16")] + [TensorSpec((64, 64), "float16")] * 4
    plan = gc.plan(chain, *specs, arch="sm_90a")
    assert (len(plan.launches), plan.workspace_bytes) == (4, 2 * 128 * 64 * 2)
    assert (verdict := check(chain, *specs, device=device)), verdict


def test_printed_steps_allocate_before_the_first_use_and_release_after_the_last():
    plan = gc.plan(chain, *[TensorSpec((64, 64), "float16")] * 5, arch="sm_90a")
    alive, released = set(), set()
    for verb, rest in (line.split(maxsplit=1) for line in str(plan).splitlines()[1:]):
        if verb in ("input", "allocate"):
            alive.add(rest.split(":")[0])
        elif verb == "release":
            alive.remove(rest)
            released.add(rest)
        elif verb == "launch":
            reads, writes = re.search(r"\((.*)\) -> (.*) on", rest).groups()
            assert {*reads.split(", "), *writes.split(", ")} <= alive
    assert alive == {"x", "w1", "w2", "w3", "w4", "out"}
    assert len(released) == 3


@pytest.mark.parametrize(("a_order", "b_order"), list(itertools.product("CF", "CF")))
def test_a_traced_float32_product_matches_a_triple_loop(device, a_order, b_order):
    random = np.random.default_rng(4)
    for n in (64, 32, 128):
        a = np.asarray(random.random((64, 128), np.float32), order=a_order)
        b = np.asarray(random.random((128, n), np.float32), order=b_order)
        result = gc.jit(lambda a, b: a @ b)(a, b, device=device)
        np.testing.assert_allclose(result, a.astype(float) @ b, atol=1e-4, rtol=0)
