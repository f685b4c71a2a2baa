"""An operand that is strided matrices, and how each matrix kernel reads it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from gencore.core.dtypes import DType
from gencore.core.tensor import CACHE_LINE_BYTES, VECTOR_BYTES, View
from gencore.kernel import params
from gencore.kernel.multipliers import Layout
from gencore.kernel.params import Argument
from gencore.kernel.parts import Bound, PlainPart
from gencore.kernel.tensor_map import TensorMap, as_copied, tma_can_address
from gencore.kernel.wgmma import OperandTile

_MOST_PREFETCHED_BYTES = 2**22  # More would delay the first steps' loads.


@dataclass(frozen=True)
class Matrices:
    """One operand: for each segment of K, a view (planes, batch, batch, M or N, K).

    There is one plane, unless `pack` has split each element into several numbers.
    """

    is_implicit: ClassVar[bool] = False  # Whether it is a convolution's windows.

    segments: tuple[View, ...]
    k_major: bool  # Whether kernels read it along K, rather than across.

    @classmethod
    def of(cls, segments: tuple[View, ...]) -> Self:
        """To be read along the first segment's faster axis."""
        (extent, depth), (across, along) = segments[0].shape[-2:], segments[0].strides[-2:]
        if depth == 1 or extent == 1:
            return cls(segments, extent == 1 or across != 1)
        return cls(segments, along == 1 or (across != 1 and abs(along) <= abs(across)))

    @property
    def dtype(self) -> DType:
        """The type in memory."""
        return self.segments[0].dtype

    @property
    def depth(self) -> int:
        """K of one segment."""
        return self.segments[0].shape[-1]

    @property
    def stored(self) -> list[View]:
        """Its tensors, planes first, and last the axis that TMA needs to be contiguous."""
        return [view if self.k_major else view.transpose() for view in self.segments]

    def with_stored(self, views: Sequence[View]) -> Self:
        """The same operand, read from packed copies of `stored`."""
        return replace(self, segments=tuple(v if self.k_major else v.transpose() for v in views))

    def along_k(self) -> Self:
        """To be read along K, whatever that takes."""
        return replace(self, k_major=True)

    @property
    def size_bytes(self) -> int:
        """What must be read at least once."""
        counts = (
            math.prod(n for n, step in zip(v.shape, v.strides, strict=True) if step)
            for v in set(self.segments)
        )
        return sum(counts) * self.dtype.size_bytes

    @property
    def straddling(self) -> float:
        """The share of its 128-byte lines that lie in two cache lines."""
        pitch_bytes = self.stored[0].strides[-2] * self.dtype.size_bytes
        return 1 - math.gcd(pitch_bytes, CACHE_LINE_BYTES) / CACHE_LINE_BYTES

    @property
    def layout(self) -> Layout:
        """How the `multistage` kernel can copy it."""
        size_bytes = self.dtype.size_bytes
        runs = (
            math.gcd(view.line_alignment_bytes() // size_bytes or 1, view.shape[-1])
            for view in self.stored
        )
        conjugated = tuple(view.conjugate for view in self.segments)
        return Layout(self.dtype, self.k_major, min(runs), conjugated)

    def index_map(self, name: str) -> Bound:
        """The `multistage` kernel's map from indices to addresses. `name` is "a" or "b"."""
        strides = [step for view in self.segments for step in view.strides[1:]]
        arguments = [
            params.pointer(name, self.segments, f"{name.upper()} for each segment"),
            params.long(f"{name}_strides", strides, "of each: (batch, batch, M or N, K)"),
            params.integer(f"{name}_shape", self.segments[0].shape[-2:], "(M or N, K)"),
        ]
        return Bound(PlainPart("map/strided.cuh.j2"), arguments)

    def conjugations(self, name: str) -> Argument:
        """For the `specialized` kernel's complex products."""
        first, last = self.segments[0].conjugate, self.segments[-1].conjugate
        return params.integer(
            f"{name}_conjugated", (first, last), "in the first segment, and the last"
        )

    def prefetches(self, name: str, blocks: int) -> list[Argument]:
        """What each block asks L2 for as it starts: a share of a small, dense operand."""
        view = self.segments[0]
        span = sum((n - 1) * step for n, step in zip(view.shape, view.strides, strict=True)) + 1
        span_bytes = span * view.dtype.size_bytes
        is_small = span_bytes <= min(_MOST_PREFETCHED_BYTES, 2 * self.size_bytes)
        share_bytes = is_small * span_bytes // (blocks * VECTOR_BYTES) * VECTOR_BYTES
        return [
            params.pointer(f"{name}_start", view, f"the first element of {name.upper()}"),
            params.integer(f"{name}_share_bytes", share_bytes, "what a block prefetches of it"),
        ]

    def tma_takes(self, stored: View) -> bool:
        """Whether one of `stored` can be loaded as it is."""
        return tma_can_address(stored)

    def tma_loader(self, name: str, tile: OperandTile) -> Bound:
        """The `specialized` kernel's loader. `name` is "a" or "b"."""
        axes = ", ".join(("M" if name == "a" else "N", "K")[:: 1 if self.k_major else -1])
        meaning = f"{name.upper()} for each segment: (planes, batch, batch, {axes})"

        def maps(lines: int) -> list[TensorMap | None]:
            views = [*map(as_copied, self.stored)]
            box = (1, 1, 1, lines, tile.line_bytes // views[0].dtype.size_bytes)
            return [
                TensorMap(view, box, tile.line_bytes, None, tile.is_tf32) if lines else None
                for view in views
            ]

        arguments = [params.tensor_map(f"{name}_maps", maps(tile.share_lines), meaning)]
        extent = self.segments[0].shape[-2]
        if tile.skips_edge:
            meaning = "the same with a box that ends at the edge, if any is cut short"
            arguments.append(
                params.tensor_map(f"{name}_edge_maps", maps(extent % tile.share_lines), meaning)
            )
        if tile.skips_edge or tile.repeats_edge:
            arguments.append(params.integer(f"{name}_lines", extent, "M" if name == "a" else "N"))
        return Bound(PlainPart("load/tma_tiled.cuh.j2"), arguments)
