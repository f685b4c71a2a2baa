"""A blocked Cholesky factorisation in place, on views of one CuPy matrix.

Without a GPU, set GENCORE_DEVICE=emulator: NumPy then stands in for CuPy.
"""

import os

import gencore as gc

if os.environ.get("GENCORE_DEVICE") == "emulator":
    import numpy as xp

    size, block = 100, 32
else:
    import cupy as xp

    size, block = 4000, 512


def factorize(a):
    """Replaces the lower triangle of `a` by its factor."""
    for start in range(0, len(a), block):
        now, later = slice(start, start + block), slice(start + block, None)
        corner, panel, rest = a[now, now], a[later, now], a[later, later]
        corner[...] = xp.linalg.cholesky(xp.tril(corner) + xp.tril(corner, -1).T)
        panel[...] = gc.gemm(panel, xp.linalg.inv(corner).T)
        gc.syrk(panel, rest, alpha=-1, out=rest)


samples = xp.random.default_rng(0).standard_normal((size, 2 * size))
covariance = gc.syrk(samples, alpha=1 / (2 * size))  # Only the lower triangle.
factor = covariance.copy()
factorize(factor)

error = float(xp.linalg.norm(xp.tril(factor @ factor.T) - covariance) / xp.linalg.norm(covariance))
assert error < 1e-14
print(f"relative error of L @ L.T: {error:.1e}")
