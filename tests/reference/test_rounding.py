import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gencore.core.dtypes import BF16, C64, E4M3, E5M2, F16, S8, S32, S64
from gencore.reference import round_to, widen

NARROW = [E4M3, E5M2, F16, BF16]


def every_positive_number(dtype):
    bits = np.arange(2 ** (8 * dtype.size_bytes - 1), dtype=f"u{dtype.size_bytes}")
    with np.errstate(invalid="ignore"):
        values = widen(bits.view(dtype.numpy))
    return values[np.isfinite(values)]


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_ties_go_to_even_and_anything_beside_a_tie_to_the_nearer_number(dtype):
    values = every_positive_number(dtype)
    low, high = values[:-1], values[1:]
    ties = (low + high) / 2
    even = np.where(np.arange(len(ties)) % 2, high, low)
    for sign in (1, -1):
        assert (widen(round_to(sign * ties, dtype)) == sign * even).all()
        assert (widen(round_to(sign * np.nextafter(ties, 0), dtype)) == sign * low).all()
        assert (widen(round_to(sign * np.nextafter(ties, np.inf), dtype)) == sign * high).all()


def test_fp8_saturates():
    assert widen(round_to([464, 465, 1000, -np.inf], E4M3)).tolist() == [448, 448, 448, -448]
    assert widen(round_to([1e6], E5M2)).tolist() == [57344]


def test_16_bit_types_overflow_to_infinity():
    assert widen(round_to([65519.0, 65520.0, -np.inf], F16)).tolist() == [65504, np.inf, -np.inf]
    assert widen(round_to([1e39], BF16)).tolist() == [np.inf]


@pytest.mark.parametrize("dtype", [*NARROW, C64], ids=str)
def test_nan_stays_nan(dtype):
    assert np.isnan(widen(round_to(np.nan, dtype)))


@settings(derandomize=True)
@given(st.integers(-(2**63), 2**63 - 1), st.sampled_from([S8, S32, S64]))
def test_integers_saturate_or_wrap(value, dtype):
    half = 2 ** (8 * dtype.size_bytes - 1)
    assert round_to(value, dtype) == min(max(value, -half), half - 1)
    assert round_to(value, dtype, "wrap") == (value + half) % (2 * half) - half


@settings(derandomize=True)
@given(st.floats())
def test_floats_become_the_nearest_integer_and_nan_zero(value):
    whole = 0 if math.isnan(value) else round(Fraction(min(max(value, -1e30), 1e30)))
    assert round_to(value, S64) == min(max(whole, -(2**63)), 2**63 - 1)
