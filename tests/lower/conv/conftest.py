"""Layers of convolutions, and their three passes."""

from dataclasses import dataclass, field

import numpy as np
import pytest

import gencore as gc
from gencore.core.dtypes import dtype_of
from gencore.core.tensor import contiguous_strides
from gencore.ops.convolution import Convolution
from gencore.testbed import check


@dataclass
class Layer:
    x_shape: tuple
    w_shape: tuple
    settings: dict = field(default_factory=dict)
    dtype: str = "float16"
    channels_last: bool = True

    def __post_init__(self):
        dtypes = (dtype_of(self.dtype),) * 2
        self.y_shape = Convolution.of(
            "fprop", (self.x_shape, self.w_shape), dtypes, **self.settings
        ).shape

    def arrays(self):
        """x, w and dy."""
        random, dtype = np.random.default_rng(0), dtype_of(self.dtype)
        shapes = (self.x_shape, self.w_shape, self.y_shape)
        values = [random.normal(0, 30 if dtype.kind == "int" else 1, s) for s in shapes]
        arrays = [array.clip(-128, 127).astype(dtype.numpy) for array in values]
        if not self.channels_last:
            return arrays
        return [np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1) for array in arrays]

    def specs(self):
        """The same without their values."""
        order = (0, *range(2, len(self.x_shape)), 1) if self.channels_last else None
        shapes = (self.x_shape, self.w_shape, self.y_shape)
        return [gc.TensorSpec(s, self.dtype, contiguous_strides(s, order)) for s in shapes]

    def arguments(self, direction, x, w, dy):
        """The function of one pass, and what it takes before the settings."""
        return {
            "fprop": (gc.conv_fprop, x, w),
            "dgrad": (gc.conv_dgrad, dy, w, self.x_shape),
            "wgrad": (gc.conv_wgrad, x, dy, self.w_shape),
        }[direction]

    def plan(self, direction, arch="sm_90a", **options):
        arguments = self.arguments(direction, *self.specs())
        return gc.plan(*arguments, **self.settings, **options, arch=arch)

    def verify(self, direction, device, arrays=None, **options):
        arguments = self.arguments(direction, *(arrays or self.arrays()))
        verdict = check(*arguments, **self.settings, **options, device=device)
        assert verdict, f"{self}, {direction}, {options}: {verdict}"


@pytest.fixture(scope="session")
def layer():
    """Makes a `Layer`."""
    return Layer


@pytest.fixture(params=["fprop", "dgrad", "wgrad"])
def direction(request):
    return request.param
