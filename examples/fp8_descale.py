"""A batched fp8 product, descaled and rounded to bfloat16 in the same launch.

Without a GPU, set GENCORE_DEVICE=emulator.
"""

import ml_dtypes
import numpy as np

import gencore as gc


@gc.jit
def descaled(a, b, scale_a, scale_b):
    return gc.cast(gc.gemm(a, b) * scale_a * scale_b, "bfloat16")


random = np.random.default_rng(0)
a = random.normal(size=(16, 32, 128)).astype(ml_dtypes.float8_e4m3fn)
b = random.normal(size=(16, 64, 128)).astype(ml_dtypes.float8_e4m3fn).mT
scale_a, scale_b = np.full((1, 1, 1), 0.5, "float32"), np.full((1, 1, 1), 0.25, "float32")

print(gc.plan(descaled, a, b, scale_a, scale_b))
np.testing.assert_array_equal(
    descaled(a, b, scale_a, scale_b), gc.gemm(a, b, scale_a=scale_a, scale_b=scale_b)
)
