"""Array adapters. No array library is imported before a caller passes one of its arrays."""

import functools
import importlib
import sys

from gencore.runtime.arrays.adapter import Adapter
from gencore.runtime.arrays.array import Array

__all__ = ["Adapter", "Array", "adapter_of"]

# In order of preference: (library, its array class, the module here) and (protocol, module).
_LIBRARIES = (
    ("torch", "Tensor", "pytorch"),
    ("cupy", "ndarray", "cupy"),
    ("numpy", "ndarray", "numpy"),
    ("jax", "Array", "jax"),
    (__name__, "Array", "raw"),
)
_PROTOCOLS = (("__dlpack__", "dlpack"), ("__cuda_array_interface__", "cuda_interface"))


def adapter_of(value: object) -> Adapter | None:
    """The adapter for a value, or None if it is no array."""
    for library, array_class, module in _LIBRARIES:
        if isinstance(value, getattr(sys.modules.get(library), array_class, ())):
            return _adapter_in(module)
    for protocol, module in _PROTOCOLS:
        if not isinstance(value, type) and hasattr(value, protocol):
            return _adapter_in(module)
    return None


@functools.cache
def _adapter_in(module: str) -> Adapter:
    adapter: Adapter = importlib.import_module(f"{__name__}.{module}").ADAPTER
    return adapter
