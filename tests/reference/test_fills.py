import numpy as np
import pytest

from gencore.core.dtypes import C128, E4M3, F16, F32, S8, S32
from gencore.core.tensor import TensorSpec
from gencore.reference import widen
from gencore.reference.fills import Filler


def draw(data, dtype=F32, output=F32, seed=0):
    return widen(Filler(data, seed, dtype, output).draw(TensorSpec((100, 120), dtype)))


@pytest.mark.parametrize("data", ["uniform", "sequential"])
@pytest.mark.parametrize(
    ("dtype", "output", "limit"),
    [(E4M3, F16, 2), (S8, S32, 2), (F16, F16, 5), (F16, F32, 8)],
    ids=str,
)
def test_the_range_follows_from_the_types(data, dtype, output, limit):
    values = draw(data, dtype, output)
    assert (values.min(), values.max(), values[0, 0]) == (-limit, limit, 1)


@pytest.mark.parametrize(("dtype", "bits"), [(F32, 5), (C128, 30)], ids=str)
def test_values_have_few_fractional_bits(dtype, bits):
    scaled = draw("gaussian", dtype, dtype) * 2**bits
    assert (scaled == scaled.round()).all()
    assert (scaled.real % 2).any()
    assert scaled.real.std() == pytest.approx(2**bits / 2, 0.05)


def test_identity_is_real():
    assert (draw("identity", C128) == np.eye(100, 120)).all()


def test_the_seed_decides_the_values():
    assert (draw("uniform") == draw("uniform")).all()
    assert (draw("uniform") != draw("uniform", seed=1)).any()
