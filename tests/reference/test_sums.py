from fractions import Fraction

import numpy as np
import pytest

from gencore.core.dtypes import C128, F32, F64, S8
from gencore.ops.gemm import Gemm
from gencore.ops.rank import RankUpdate
from gencore.reference import Expected, compare, expected_products, products


def gemm(a, b, dtype, precision="default"):
    return Gemm((a.shape, b.shape), (dtype, dtype), precision)


def normal(*shapes, dtype=np.float32):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def test_float64_sums_are_rounded_once():
    a, b = normal((3, 2000), (2000, 3), dtype=np.float64)
    fractions = np.vectorize(Fraction, otypes=[object])
    exact = (fractions(a) @ fractions(b)).astype(np.float64)
    assert (products(gemm(a, b, F64), a, b) == exact).all()
    assert (a @ b != exact).any()


def test_integer_sums_are_exact_past_32_bits():
    a = np.full((1, 200_001), -127, np.int8)
    expected = expected_products(gemm(a, a.T, S8), a, a.T)
    assert expected.values.tolist() == [[127 * 127 * 200_001]]
    assert not expected.error.any()


def test_infinities_and_nan_propagate():
    a, b = np.array([[np.inf, 1], [np.nan, 1], [2, 1]]), np.array([[1.0, 0], [1, 1]])
    sums = products(gemm(a, b, F64), a, b)
    np.testing.assert_equal(sums, [[np.inf, np.nan], [np.nan, np.nan], [3, 1]])


@pytest.mark.parametrize("trans", [False, True])
@pytest.mark.parametrize("hermitian", [False, True])
def test_rank_2k_matches_its_definition(hermitian, trans):
    x, y, z, w = normal(*[(2, 3, 5)] * 4, dtype=np.float64)
    a, b = x + 1j * y, z + 1j * w
    problem = RankUpdate(
        (a.shape, b.shape), (C128, C128), "default", True, hermitian, trans, "full"
    )
    conj = np.conj if hermitian else np.asarray

    def product(p, q):
        if trans:
            return np.einsum("bki,bkj->bij", conj(p), q)
        return np.einsum("bik,bjk->bij", p, conj(q))

    np.testing.assert_allclose(products(problem, a, b), product(a, b) + product(b, a), atol=1e-14)


@pytest.mark.parametrize("scale", [1, 2.0**-70, 2.0**50])
def test_a_float32_loop_is_within_the_bound_at_any_exponent(scale):
    a, b = (x * np.float32(scale) for x in normal((8, 300), (300, 8)))
    loop = sum(a[:, [i]] * b[[i]] for i in range(300))
    assert compare(loop, expected_products(gemm(a, b, F32), a, b)).passed


def test_tf32_operands_pass_only_when_tf32_was_asked_for():
    a, b = normal((8, 32), (32, 8))
    cut_a, cut_b = ((x.view(np.uint32) & 0xFFFFE000).view(np.float32) for x in (a, b))
    for precision in ("default", "fast", "ieee", "tf32"):
        expected = expected_products(gemm(a, b, F32, precision), a, b)
        assert compare(cut_a @ cut_b, expected).passed == (precision == "tf32")


def test_an_operands_error_reaches_the_sums():
    a, b = np.ones((1, 4)), np.full((4, 1), 2.0)
    expected = expected_products(gemm(a, b, F64), Expected(a, a / 8), b)
    assert expected.error == pytest.approx(1.0)
