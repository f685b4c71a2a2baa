"""NumPy arrays."""

from typing import Any

import numpy as np

from gencore.core.errors import InvalidProblemError
from gencore.runtime.arrays.adapter import Adapter
from gencore.runtime.arrays.array import Array


class _NumPy(Adapter):
    def describe(self, array: Any) -> Array:
        if hasattr(array, "mask"):
            raise InvalidProblemError("It is a masked array. Pass array.filled(0) or array.data.")
        address, read_only = array.__array_interface__["data"]
        described = Array(
            address,
            array.shape,
            array.strides,
            array.dtype,
            array.itemsize or 1,
            ordinal=None,
            writable=not read_only,
            owner=array,
        )
        if array.dtype.kind in "fic" and not array.dtype.isnative:
            return self._describe_copy(array.astype(array.dtype.newbyteorder("=")))
        if not described.has_aligned_elements and array.dtype.isbuiltin:
            return self._describe_copy(np.array(array))
        return described

    def adopt(self, array: Array, like: Any) -> Any:
        return array.as_numpy(array.address).view(array.spec.dtype.numpy)

    def _describe_copy(self, copy: Any) -> Array:
        """Packed records and foreign byte orders can be read, through a copy, but not written."""
        copy.flags.writeable = False
        return self.describe(copy)


ADAPTER = _NumPy()
