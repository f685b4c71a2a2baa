"""The convolution's reference, against PyTorch."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gencore.core.dtypes import F64
from gencore.ops.convolution import Axis, Convolution
from gencore.reference import products

torch = pytest.importorskip("torch")

small, side = st.integers(1, 3), st.integers(0, 3)
axes = st.builds(Axis, st.integers(1, 9), small, small, side, side, small).filter(
    lambda axis: axis.extent <= axis.padded
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(axes, min_size=1, max_size=3), small, small, small, small)
def test_all_three_passes_agree_with_autograd(axes, images, groups, channels, filters):
    sizes, taps, stride, before, after, dilation = zip(*axes, strict=True)
    padding, random = list(zip(before, after, strict=True)), np.random.default_rng(0)
    x = torch.tensor(random.normal(size=(images, groups * channels, *sizes)), requires_grad=True)
    w = torch.tensor(random.normal(size=(groups * filters, channels, *taps)), requires_grad=True)
    padded = torch.nn.functional.pad(x, [side for pair in padding[::-1] for side in pair])
    y = getattr(torch, f"conv{len(axes)}d")(padded, w, None, stride, 0, dilation, groups)
    dy = torch.tensor(random.normal(size=y.shape))
    dx, dw = torch.autograd.grad(y, (x, w), dy)

    geometry = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    for direction, tensors in {
        "fprop": (x, w, y),
        "dgrad": (dy, w, dx),
        "wgrad": (x, dy, dw),
    }.items():
        a, b, expected = (tensor.detach().numpy() for tensor in tensors)
        shape = None if direction == "fprop" else expected.shape
        problem = Convolution.of(direction, (a.shape, b.shape), (F64, F64), shape, **geometry)
        np.testing.assert_allclose(products(problem, a, b), expected, rtol=0, atol=1e-12)
        counts = products(problem, np.ones(a.shape), np.ones(b.shape))
        assert counts.max() <= problem.terms
