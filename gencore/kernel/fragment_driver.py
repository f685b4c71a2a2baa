"""The `specialized` kernel's fast way to run a simple epilogue: on the accumulators' fragments."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

from gencore.core.dtypes import DType
from gencore.core.tensor import VECTOR_BYTES, View
from gencore.kernel import params
from gencore.kernel.drivers import STRIP_ROWS, Fragments
from gencore.kernel.epilogue import EpilogueSpec, describe
from gencore.kernel.params import Argument
from gencore.kernel.tensor_map import TensorMap, tma_can_address
from gencore.ops.epilogue import Epilogue


@dataclass(frozen=True)
class FragmentDriver:
    """Takes an epilogue with one output whose columns are adjacent, and no full-size input."""

    template: ClassVar[str] = "epilogue/fragment_driver.cuh.j2"

    fragments: Fragments
    element_bytes: int
    realigns: bool  # Whether the warps store, because TMA cannot.
    width: int  # Columns whose inputs are read together.
    piece: int = 0  # Unless 0, the warps scatter so many columns at a time over many axes.
    runs_down: bool = False  # Whether scattering lanes then step from row to row.
    buffers: int = 2

    @property
    def headers(self) -> tuple[str, ...]:
        """The files of arch/ and include/ that it needs."""
        realigning = ("include/unaligned.cuh",) if self.realigns else ()
        return ("arch/matrices.cuh", "include/swizzle.cuh", *realigning)

    @property
    def line_bytes(self) -> int:
        """One staged row, which is also the swizzle's span."""
        return self.fragments.line_bytes(self.element_bytes, 128)

    @property
    def chunk_fragments(self) -> int:
        """Fragments in one store."""
        return self.line_bytes // (8 * self.element_bytes)

    @property
    def chunk_bytes(self) -> int:
        """One store."""
        return STRIP_ROWS * self.line_bytes

    @property
    def staging_bytes(self) -> int:
        """Shared memory of one warp."""
        return self.buffers * self.chunk_bytes

    def grown(self, staging_bytes: int) -> "FragmentDriver":
        """With as many buffers as fit, up to a whole tile's, so that no store is waited for."""
        if self.realigns or self.piece:
            return self
        chunks = self.fragments.strips * self.fragments.count // self.chunk_fragments
        return replace(
            self, buffers=max(self.buffers, min(chunks, staging_bytes // self.chunk_bytes))
        )


def _runs_down(out: View) -> bool:
    """Whether an output of many axes is contiguous along its rows, as a convolution's NCHW is."""
    return len(out.shape) > 5 and out.strides[-2] == 1 and out.strides[-1] > 1


def runs_on_fragments(epilogue: Epilogue) -> bool:
    """Whether an epilogue over (slices, two batch axes, rows..., columns...) is simple enough."""
    out, *others = epilogue.views
    return (
        len(epilogue.stores) == 1
        and not (epilogue.reductions or epilogue.triangle)
        and (out.strides[-1] == 1 or _runs_down(out))
        and out.dtype.kind != "complex"
        and out.dtype.size_bytes <= 4
        and not any(view.strides[-1] and any(view.strides[3:-1]) for view in others)
    )


def tma_can_store(epilogue: Epilogue) -> bool:
    """Whether the fragment driver takes the epilogue, and TMA its output."""
    out = epilogue.views[0]
    is_whole = out.shape[-1] * out.dtype.size_bytes % VECTOR_BYTES == 0
    return runs_on_fragments(epilogue) and len(out.shape) == 5 and tma_can_address(out) and is_whole


def scattered_piece(epilogue: Epilogue) -> int:
    """The columns in one aligned store, if the fragment driver would scatter the output, else 0."""
    out = epilogue.views[0]
    if len(out.shape) == 5 or not runs_on_fragments(epilogue):
        return 0
    return math.gcd(out.line_alignment_bytes() // out.dtype.size_bytes or 1, out.shape[-1])


def fragment_driver(
    epilogue: Epilogue, fragments: Fragments, sum_dtype: DType
) -> tuple[FragmentDriver, EpilogueSpec, list[Argument]] | None:
    """The driver with its epilogue and arguments, if it takes the epilogue."""
    if not runs_on_fragments(epilogue):
        return None
    out, *others = epilogue.views
    piece = scattered_piece(epilogue)
    realigns = not (piece or tma_can_store(epilogue))
    splits_pairs = out.shape[-1] % 2 and any(view.strides[-1] for view in others)
    driver = FragmentDriver(fragments, out.dtype.size_bytes, realigns, 1 if splits_pairs else 2)
    if piece:
        driver = replace(driver, piece=piece, runs_down=_runs_down(out), buffers=1)
        return driver, *describe(epilogue, sum_dtype, driver.width)
    if realigns and (driver.line_bytes < 128 or driver.element_bytes == 1):
        return None
    spec, arguments = describe(epilogue, sum_dtype, driver.width, stores_itself=realigns)
    if not realigns:
        box = (1, 1, 1, STRIP_ROWS, driver.line_bytes // driver.element_bytes)
        tensor_map = TensorMap(out, box, driver.line_bytes)
        meaning = "the output: (slices, batch, batch, rows, columns)"
        arguments.append(params.tensor_map("out0_map", tensor_map, meaning, written=True))
    return driver, spec, arguments
