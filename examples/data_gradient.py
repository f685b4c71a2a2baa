"""A strided convolution's data gradient in one, two and three dimensions, in four types.

Without a GPU, set GENCORE_DEVICE=emulator. To rank every instance on such a problem:

    gencore profile conv2d_dgrad --n 128 --c 256 --k 128 --input 7x7 --filter 1x1 --stride 2
"""

import ml_dtypes
import numpy as np

import gencore as gc

random = np.random.default_rng(0)
images, channels, filters = 2, 64, 128

for size, dtype in (
    ((14,), np.float32),
    ((7, 7), np.float16),
    ((7, 7), ml_dtypes.bfloat16),
    ((7, 7, 7), np.int8),
):
    dy = random.integers(-5, 5, (images, *[(n + 1) // 2 for n in size], filters))
    w = random.integers(-5, 5, (filters, *[1] * len(size), channels))

    # With one tap and stride 2, every other pixel gets a matrix product, and the rest get zero.
    sums = np.zeros((images, *size, channels), int)
    sums[:, *[slice(None, None, 2)] * len(size)] = dy @ w.reshape(filters, channels)

    # Axes are in PyTorch's order. Only the strides say that the channels come last.
    dy, w, expected = (np.moveaxis(array.astype(dtype), -1, 1) for array in (dy, w, sums))
    dx = gc.conv_dgrad(dy, w, expected.shape, stride=2, out_dtype=dtype, overflow="wrap")
    assert np.array_equal(dx, expected)
    print(f"{dx.dtype} {dx.shape}: exact")
