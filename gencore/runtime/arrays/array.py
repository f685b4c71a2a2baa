"""An array of any library, as an address and a layout."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Self

from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import VECTOR_BYTES, Shape, TensorSpec


@dataclass(frozen=True)
class Array:
    """What an adapter reads. A caller that manages memory itself may also pass one as an array."""

    address: int  # Of the first element.
    shape: Shape
    strides_bytes: Shape
    dtype: object  # In the library's terms, as a workspace may have a type that gencore lacks.
    element_bytes: int
    ordinal: int | None  # The GPU, or None for host memory.
    writable: bool = True
    conjugate: bool = False
    negated: bool = False
    stream: int = field(default=0, compare=False)  # Where its library works on it.
    owner: object = field(default=None, compare=False, repr=False)  # Keeps the memory alive.

    @classmethod
    def of(cls, spec: TensorSpec, address: int, ordinal: int | None, owner: object = None) -> Self:
        """The array that `spec` describes, at an address."""
        size = spec.dtype.size_bytes
        strides = in_bytes(spec.strides, size)
        return cls(
            address,
            spec.shape,
            strides,
            spec.dtype,
            size,
            ordinal,
            conjugate=spec.conjugate,
            owner=owner,
        )

    @property
    def axes(self) -> list[tuple[int, int]]:
        """The size and the stride in bytes of each axis that is longer than 1."""
        return [axis for axis in zip(self.shape, self.strides_bytes, strict=True) if axis[0] > 1]

    @property
    def size_bytes(self) -> int:
        """What its elements take, gaps and repeats aside."""
        return math.prod(self.shape) * self.element_bytes

    @property
    def extent(self) -> range:
        """The offsets from `address` of its lowest byte up to its highest."""
        if not self.size_bytes:
            return range(0)
        reaches = [(size - 1) * step for size, step in self.axes]
        return range(
            sum(reach for reach in reaches if reach < 0),
            sum(reach for reach in reaches if reach > 0) + self.element_bytes,
        )

    @property
    def has_aligned_elements(self) -> bool:
        """Whether every element's address is a multiple of its size, as a GPU requires."""
        common = math.gcd(self.address, *(step for _, step in self.axes))
        return not self.size_bytes or common % self.element_bytes == 0

    @property
    def spec(self) -> TensorSpec:
        """The array without its data."""
        spec = TensorSpec(
            self.shape,
            self.dtype,
            (step // self.element_bytes for step in self.strides_bytes),
            alignment_bytes=math.gcd(self.address, VECTOR_BYTES),
            conjugate=self.conjugate,
        )
        if not self.has_aligned_elements:
            raise InvalidProblemError(
                f"Its address {self.address:#x} and its strides {self.strides_bytes} in bytes are "
                f"not all multiples of the {self.element_bytes} bytes of {spec.dtype}. Pass a copy."
            )
        return spec

    def as_numpy(self, address: int, kind: str = "V") -> Any:
        """A NumPy array of this layout at an address. It may be read only if that is the host's."""
        import numpy as np

        interface = {
            "version": 3,
            "data": (address or VECTOR_BYTES, False),
            "shape": self.shape,
            "strides": self.strides_bytes,
            "typestr": f"={kind}{self.element_bytes}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self.owner))


def in_bytes(strides: Sequence[int], element_bytes: int) -> Shape:
    """Strides in bytes, from strides in elements.

    They wrap at 64 bits as addresses do, since some exporters divide a negative stride as if it
    were unsigned: -1 element of 4 bytes then arrives as 2^62 - 1.
    """
    return tuple([(step * element_bytes + 2**63) % 2**64 - 2**63 for step in strides])
