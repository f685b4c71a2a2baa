import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gencore as gc
from gencore.core.tensor import TensorSpec, View, broadcast_shapes, merged_shape

shapes = st.lists(st.integers(1, 4), max_size=4).map(tuple)
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def offsets(view):
    """Each element's position in its buffer."""
    steps = zip(np.indices(view.shape, sparse=True), view.strides, strict=True)
    return sum((at * step for at, step in steps), np.zeros(view.shape, int)) + view.offset_bytes


@st.composite
def views(draw):
    shape = draw(shapes)
    view = View.of("x", TensorSpec([2 * size for size in shape[:1]] + [*shape[1:]], "int8"))
    if shape:
        view = view.narrow(0, 0, shape[0], draw(st.integers(0, 2)))
    return view.permute(draw(st.permutations(range(len(shape)))))


@seeded
@given(views(), st.data())
def test_reshape_gives_a_view_exactly_when_strides_can(view, data):
    left, shape = math.prod(view.shape), []
    for _ in range(data.draw(st.integers(0, 3))):
        shape.append(data.draw(st.sampled_from([n for n in range(1, left + 1) if left % n == 0])))
        left //= shape[-1]
    wanted = offsets(view).reshape(*shape, left)
    is_strided = all(len(np.unique(np.diff(wanted, axis=axis))) < 2 for axis in range(wanted.ndim))
    reshaped = view.reshape(wanted.shape)
    assert (reshaped is not None) == is_strided
    assert not is_strided or (offsets(reshaped) == wanted).all()


@seeded
@given(views())
def test_merged_axes_keep_every_element_in_order(view):
    merged = view.reshaped(merged_shape([view], range(len(view.shape))))
    assert (offsets(merged).ravel() == offsets(view).ravel()).all()


@seeded
@given(st.lists(st.lists(st.integers(0, 2), max_size=3).map(tuple), min_size=1, max_size=3))
def test_shapes_broadcast_as_in_numpy(all_shapes):
    try:
        expected = np.broadcast_shapes(*all_shapes)
    except ValueError:
        expected = None
    assert broadcast_shapes(*all_shapes) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (((2, -1), "float16"), "negative"),
        (((2, 2.5), "float16"), "integers"),
        (((2, 2), "float16", (1,)), "needs 2 strides"),
        (((2, 2), "float16", (2**70, 1)), "exceed 64 bits"),
        (((2, 2), "uint4"), "'uint4' is not an element type"),
    ],
)
def test_a_bad_spec_is_named(arguments, message):
    with pytest.raises(gc.InvalidProblemError, match=message):
        TensorSpec(*arguments)
