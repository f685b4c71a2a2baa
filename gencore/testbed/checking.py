"""Checks any operation or traced function against the host reference."""

from collections.abc import Callable
from typing import Any

import numpy as np
from cuda.bindings import driver as cuda

from gencore.api.plan import plan
from gencore.core.tensor import TensorSpec
from gencore.reference import Array
from gencore.runtime.arrays import adapter_of
from gencore.runtime.driver import check as checked
from gencore.runtime.gpu import gpu
from gencore.tuning.specimen import Verdict


def check(
    function: Callable[..., Any], /, *args: Any, device: object = None, **kwargs: Any
) -> Verdict:
    """Runs a function once, and compares each result with its reference, element by element.

    It takes what `gencore.plan` takes. Arrays are copied, with their strides and alignment, and
    never written; a `TensorSpec` stands for seeded normal values.
    """
    planned = plan(function, *args, device=device, **kwargs)
    arguments = planned.arguments
    values = [*args, *(value for name, value in kwargs.items() if name != "out")]
    arrays = [
        None if isinstance(value, TensorSpec) else _host_values(value)
        for value, described in zip(values, arguments.values.values(), strict=True)
        if isinstance(described, TensorSpec)
    ]
    return planned.specimen(arrays).judge(planned.built.program)


def _host_values(value: object) -> Array:
    """Any library's array in NumPy. A lazy negation is left to the traced graph."""
    adapter = adapter_of(value)
    assert adapter
    array = adapter.describe(value)
    address, copy = array.address, np.empty(0, np.uint8)
    if array.ordinal is not None and array.extent:
        device, copy = gpu(array.ordinal), np.empty(len(array.extent), np.uint8)
        lowest = array.address + array.extent.start
        checked(device.call(cuda.cuCtxSynchronize), f"finish work on {device}")
        checked(
            device.call(cuda.cuMemcpyDtoH, copy.ctypes.data, lowest, copy.size), "read an array"
        )
        address = copy.ctypes.data - array.extent.start
    values: Array = array.as_numpy(address).view(array.spec.dtype.numpy)
    return values.conj() if array.conjugate else values.copy()
