"""Rank updates against SciPy's BLAS, over what the reference BLAS's level-3 tests try."""

import itertools
import random

import numpy as np
import pytest
from scipy.linalg import get_blas_funcs

import gencore

SIZES = (0, 1, 2, 3, 5, 9)
SENTINEL = -1e10
ROUTINES = [
    *itertools.product(("syrk", "syr2k"), ("float32", "float64", "complex64", "complex128")),
    *itertools.product(("herk", "her2k"), ("complex64", "complex128")),
]


def padded(rng, rows, columns, dtype):
    """Column-major with a spare row, and a view of it without that row."""
    values = rng.uniform(-0.5, 0.5, (2, rows + 1, columns))
    values = values[0] + 1j * values[1] if "complex" in dtype else values[0]
    storage = np.asfortranarray(values, dtype)
    storage[rows] = SENTINEL
    return storage, storage[:rows]


def option_sets(name, dtype, which, device):
    """All 12 for one alpha on a GPU. Each costs the emulator several compiles, so it gets one."""
    is_complex = "complex" in dtype
    alphas = [0, 1, 0.7 - 0.9j if is_complex and name != "herk" else 0.7]
    betas = [0, 1, 1.3 - 1.1j if is_complex and name.startswith("sy") else 1.3]
    sides = list(itertools.product(("lower", "upper"), (False, True)))
    if device != "emulator":
        return itertools.product([alphas[which]], betas, sides)
    rng = random.Random(name + dtype)
    return [(alphas[which], rng.sample(betas, 3)[which], rng.sample(sides, 3)[which])]


def blas(name, operands, c, alpha, beta, fill, trans):
    hermitian = name.startswith("her")
    if not operands[0].size:  # SciPy refuses empty arrays. A column of zeros adds as little.
        operands = [np.zeros((1, len(c)) if trans else (len(c), 1), c.dtype)] * len(operands)
    options = {"lower": fill == "lower", "trans": trans * (2 if hermitian else 1)}
    result = get_blas_funcs(name, (c,))(alpha, *operands, beta=beta, c=c, **options)
    if hermitian:  # BLAS skips this when there is nothing else to do.
        np.fill_diagonal(result, result.diagonal().real)
    return result


@pytest.mark.parametrize(("name", "dtype"), ROUTINES)
@pytest.mark.parametrize("which", range(3), ids=["alpha 0", "alpha 1", "any alpha"])
def test_an_update_in_place_agrees_with_blas_and_touches_nothing_else(name, dtype, which, device):
    rng = np.random.default_rng(0)
    for (alpha, beta, (fill, trans)), n, k in itertools.product(
        option_sets(name, dtype, which, device), SIZES, SIZES
    ):
        shape = (k, n) if trans else (n, k)
        operands = [padded(rng, *shape, dtype)[1] for _ in range(2 if "2" in name else 1)]
        storage, c = padded(rng, n, n, dtype)
        c[~np.tri(n, dtype=bool) if fill == "lower" else np.tri(n, k=-1, dtype=bool)] = SENTINEL
        expected = storage.copy()
        if n:
            expected[:n] = blas(name, operands, c, alpha, beta, fill, trans)

        options = {"alpha": alpha, "beta": beta, "fill": fill, "trans": trans}
        getattr(gencore, name)(*operands, c, **options, out=c, device=device)

        np.testing.assert_allclose(
            storage, expected, rtol=0, atol=16 * np.finfo(dtype).eps, err_msg=f"{n=} {k=} {options}"
        )
