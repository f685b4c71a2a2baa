"""What gencore needs from an array library."""

import abc
import contextlib
import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import fields
from typing import Any

from gencore.core.errors import DeviceError
from gencore.core.tensor import VECTOR_BYTES, TensorSpec
from gencore.runtime.arrays.array import Array

Matcher = Callable[..., bool]
"""Whether its arguments have the signatures of certain arrays, alignment aside."""

_layout = operator.attrgetter(*(f.name for f in fields(Array) if f.compare and f.name != "address"))


class Adapter(abc.ABC):
    """The defaults suit a library that lends neither its allocator nor its current stream.

    Its new arrays come from gencore's pool, and its work is on the legacy default stream.
    """

    is_native = False
    """Whether it lends both, and a signature gives an address that needs no handshake."""

    names_stream = True
    """Whether the library's later work on an array follows `Array.stream`."""

    memory_errors: tuple[type[BaseException], ...] = (MemoryError,)
    """What its allocator raises when memory runs out."""

    out_of_memory: type[DeviceError] = DeviceError
    """What gencore raises then."""

    @abc.abstractmethod
    def describe(self, array: Any) -> Array:
        """Reads all that there is to know about an array."""

    def signature(self, array: Any, values: list[Any]) -> Hashable:
        """Returns all that a call depends on but the address.

        To `values` it appends the address if the library is native, and else the description.
        """
        described = self.describe(array)
        values.append(described)
        return self, _layout(described), described.address % VECTOR_BYTES

    def matcher(self, arrays: tuple[Any, ...]) -> Matcher | None:
        """A quicker way than signatures to recognise arrays like these, if the library has one."""
        return None

    def address(self, array: Any) -> int:
        """Where an array from `allocator` is."""
        return array.address  # type: ignore[no-any-return]

    def allocator(self, spec: TensorSpec, ordinal: int | None) -> Callable[[], Any]:
        """Makes dense arrays, to be used on the current stream."""
        return functools.partial(_allocate, spec, Array.of(spec, 0, ordinal).size_bytes, ordinal)

    def adopt(self, array: Any, like: Any) -> Any:
        """What the caller gets for a finished array from `allocator`."""
        return array

    def stream_reader(self, ordinal: int | None) -> Callable[[], int]:
        """Gives the handle of the library's current stream on a GPU."""
        return int

    def using(self, stream: int, ordinal: int | None) -> contextlib.AbstractContextManager[Any]:
        """Makes a stream the library's current one."""
        return contextlib.nullcontext()

    def mark_written(self, arrays: Sequence[Any]) -> None:  # noqa: B027  Most need not be told.
        """Tells the library that arrays have new contents."""


def _allocate(spec: TensorSpec, size_bytes: int, ordinal: int | None) -> Array:
    if ordinal is None:
        import numpy as np

        block = np.empty(size_bytes, np.uint8)
        return Array.of(spec, block.ctypes.data, None, block)
    from gencore.runtime.gpu import gpu
    from gencore.runtime.memory import Memory

    memory = Memory(gpu(ordinal), size_bytes)
    return Array.of(spec, memory.address, ordinal, memory)
