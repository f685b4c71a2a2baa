"""Arrays that the caller describes itself."""

from gencore.runtime.arrays.adapter import Adapter
from gencore.runtime.arrays.array import Array


class _Raw(Adapter):
    def describe(self, array: Array) -> Array:
        return array


ADAPTER = _Raw()
