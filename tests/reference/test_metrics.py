import numpy as np
import pytest

from gencore.core.dtypes import F16, F32
from gencore.reference import Expected, compare, propagate


def within(error, *values):
    return Expected(np.array(values), np.full(len(values), error))


def test_each_metric_has_its_textbook_value():
    metrics = compare(np.float16([3, 4 + 2**-7]), within(2**-6, 3.0, 4.0))
    assert metrics.passed
    assert metrics.relative_frobenius == pytest.approx(2**-7 / 5)
    assert (metrics.max_absolute, metrics.max_relative, metrics.max_ulps) == (2**-7, 2**-9, 2)
    assert metrics.bound_share == pytest.approx(0.4)


def test_one_wrong_element_among_a_million_fails_and_is_located():
    result = np.ones((1000, 1000), np.float32)
    expected = Expected.of(result)
    result[999, 3] = np.nextafter(np.float32(1), 2)
    metrics = compare(result, expected)
    assert (metrics.passed, metrics.wrong, metrics.first_wrong) == (False, 1, (999, 3))


def test_either_neighbour_is_right_only_near_a_tie():
    up = np.float16([2050])
    assert compare(up, within(0.01, 2048.995)).passed
    assert not compare(up, within(0.01, 2048.9)).passed


@pytest.mark.parametrize(
    ("result", "value", "passed"),
    [
        (np.nan, np.nan, True),
        (np.nan, 1.0, False),
        (1.0, np.nan, False),
        (np.inf, 1e6, True),
        (np.inf, 1.0, False),
        (-np.inf, np.inf, False),
        (65504, np.inf, False),
    ],
)
def test_special_values_must_match(result, value, passed):
    assert compare(np.float16([result]), within(0.5, value)).passed == passed


def test_an_imaginary_part_is_checked_too():
    assert not compare(np.complex64([1 + 2j]), within(0.1, 1 - 2j)).passed


def test_wrapped_integers_are_compared_as_wrapped():
    assert compare(np.int8([-56]), Expected.of([200]), "wrap").passed
    assert not compare(np.int8([127]), Expected.of([200]), "wrap").passed


def test_a_function_scales_its_arguments_error():
    assert propagate(lambda x: 10 * x, [within(0.1, 1.0)], F32).error == pytest.approx(1, 1e-4)


def test_a_comparison_is_uncertain_only_near_its_threshold():
    positive = propagate(lambda x: x > 0, [within(0.1, 0.05, 1.0)], F32)
    chosen = propagate(lambda p: np.where(p, 5.0, 0.0), [positive], F32)
    assert chosen.error == pytest.approx([5, 0], abs=1e-4)


def test_a_cast_may_go_either_way_near_a_tie():
    assert within(0.01, 2048.995, 2048.5).cast(F16).error.tolist() == [2, 0]
