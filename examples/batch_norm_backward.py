"""A convolution's data gradient, ReLU's and batch norm's, in two launches.

Without a GPU, set GENCORE_DEVICE=emulator.
"""

import numpy as np

import gencore as gc


def backward(dy, w, x, mean, inv_std, scale, bias):
    dx = gc.conv_dgrad(dy, w, x.shape, padding=1)
    grad = gc.relu_backward(dx, (x - mean) * inv_std * scale + bias)
    return gc.cast(grad, "float16"), *gc.dbn_weight(grad, x, mean, inv_std, scale)


def channels_last(n, c, h, w):
    return random.normal(size=(n, h, w, c)).astype("float16").transpose(0, 3, 1, 2)


random = np.random.default_rng(0)
dy, w, x = channels_last(4, 64, 16, 16), channels_last(64, 32, 3, 3), channels_last(4, 32, 16, 16)
mean = x.mean((0, 2, 3), np.float32, keepdims=True)
inv_std = (x.var((0, 2, 3), np.float32, keepdims=True) + 1e-5) ** -0.5
arrays = dy, w, x, mean, inv_std, np.ones_like(mean), np.zeros_like(mean)

plan = gc.plan(backward, *arrays)  # TensorSpecs would do as well: planning reads no data.
print(plan)
grad, dscale, dbias, eq_scale_dy, eq_scale_x, eq_bias = plan(*arrays)

# Batch norm removes each channel's mean, so its input gradient has none.
dx = eq_scale_dy * grad + eq_scale_x * x + eq_bias
np.testing.assert_allclose(dx.mean((0, 2, 3)), 0, atol=1e-2)
