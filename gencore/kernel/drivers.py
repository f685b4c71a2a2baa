"""The two ways in which a matrix kernel runs its epilogue, and the shared memory of each."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

from gencore.core.dtypes import DType
from gencore.core.tensor import VECTOR_BYTES
from gencore.kernel import params
from gencore.kernel.epilogue import Access, EpilogueSpec, describe, vector_width, widest_vector
from gencore.kernel.params import Argument
from gencore.kernel.partials import Coverage, Partial, partial
from gencore.kernel.tensor_map import TensorMap, tma_can_address
from gencore.ops.epilogue import Epilogue

STRIP_ROWS = 16
_CACHE_LINE_BYTES = 128
_LANE_BYTES = 4 * 196  # A lane's registers, less those that every kernel needs.
_ADDRESS_BYTES = 16


@dataclass(frozen=True)
class Fragments:
    """A warp's accumulators (epilogue/fragments.cuh.j2)."""

    accumulator: DType
    strips: int
    strip_stride: int  # Rows from one strip to the next.
    count: int  # Fragments in a strip, of 8 accumulators' width each.

    def bands(self, rows: int) -> int:
        """How many warps, one below the other, have any of `rows` rows."""
        whole, rest = divmod(rows, self.strips * self.strip_stride)
        return (whole * self.strip_stride + min(rest, self.strip_stride) + 15) // STRIP_ROWS

    def line_bytes(self, element_bytes: int, most_bytes: int) -> int:
        """The widest power of two, up to `most_bytes`, that divides a row of such elements."""
        return math.gcd(self.count * 8 * element_bytes, most_bytes)


@dataclass(frozen=True)
class RowsDriver:
    """Takes any epilogue, and any layout of its tensors."""

    template: ClassVar[str] = "epilogue/rows_driver.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    fragments: Fragments
    sum_dtype: DType
    width: int
    passes_in_flight: int
    prefetch_columns: int  # Columns in a cache line of the widest full-size input; 0 if none.
    partials: tuple[Partial, ...] = ()
    warps: int = 1  # Those of a block that run it, if any has a part of a reduction to itself.
    most_line_bytes: int = 256
    shifted: bool = False  # Whether each row's vectors start where its output is aligned.

    @property
    def line_bytes(self) -> int:
        """One staged row."""
        return self.fragments.line_bytes(
            self.fragments.accumulator.size_bytes, self.most_line_bytes
        )

    @property
    def chunk_fragments(self) -> int:
        """Fragments that are staged together."""
        return self.line_bytes // (8 * self.fragments.accumulator.size_bytes)

    @property
    def chunk_columns(self) -> int:
        """Sums in a staged row."""
        return self.line_bytes // self.sum_dtype.size_bytes

    @property
    def staging_bytes(self) -> int:
        """Shared memory of one warp."""
        return STRIP_ROWS * self.line_bytes

    def grown(self, staging_bytes: int) -> "RowsDriver":
        """More shared memory does not help."""
        return self


@dataclass(frozen=True)
class TmaDriver:
    """Takes an epilogue with one output that TMA can store, and no full-size input."""

    template: ClassVar[str] = "epilogue/tma_driver.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ("arch/matrices.cuh", "include/swizzle.cuh")

    fragments: Fragments
    element_bytes: int
    buffers: int = 2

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

    def grown(self, staging_bytes: int) -> "TmaDriver":
        """With as many buffers as fit, up to a whole tile's, so that no store is waited for."""
        chunks = self.fragments.strips * self.fragments.count // self.chunk_fragments
        return replace(
            self, buffers=max(self.buffers, min(chunks, staging_bytes // self.chunk_bytes))
        )


Driver = RowsDriver | TmaDriver


def _can_shift(epilogue: Epilogue, chunk_columns: int) -> bool:
    """Whether an output whose rows are not aligned can still be stored in vectors."""
    return (
        len(epilogue.stores) == 1
        and not (epilogue.reductions or epilogue.triangle)
        and epilogue.leading_view.strides[-1] == 1
        and 16 <= 4 * widest_vector(epilogue) <= chunk_columns <= epilogue.shape[-1]
    )


def rows_driver(
    epilogue: Epilogue, fragments: Fragments, sum_dtype: DType, coverage: Coverage | None = None
) -> tuple[RowsDriver, EpilogueSpec, list[Argument]]:
    """The general driver, with its epilogue and arguments."""
    plain = RowsDriver(fragments, sum_dtype, 1, 1, 0)
    width, passes = _in_flight(epilogue, fragments, sum_dtype, plain.chunk_columns)
    has_plain_columns = coverage is None or coverage.column_axes == 1
    shifted = width == 1 and has_plain_columns and _can_shift(epilogue, plain.chunk_columns)
    width = widest_vector(epilogue) if shifted else width
    spec, arguments = describe(epilogue, sum_dtype, width, shifted=shifted)
    widest_bytes = max((a.dtype.size_bytes for a in spec.inputs if a.is_full), default=0)
    driver = replace(
        plain,
        width=width,
        shifted=shifted,
        passes_in_flight=passes,
        prefetch_columns=widest_bytes and _CACHE_LINE_BYTES // widest_bytes,
    )
    if not epilogue.reductions:
        return driver, spec, arguments
    assert coverage is not None
    # A lane keeps its columns from pass to pass, so a row must not be longer than a warp.
    driver = replace(driver, most_line_bytes=min(256, 32 * width * sum_dtype.size_bytes))
    bands, partials = fragments.bands(coverage.rows), []
    for total, each in zip(spec.totals, epilogue.reductions, strict=True):
        part, more = partial(total, each.view, coverage, bands, driver.chunk_columns, width)
        partials.append(part)
        arguments += more
    return replace(driver, partials=tuple(partials), warps=coverage.warps or 1), spec, arguments


def _in_flight(
    epilogue: Epilogue, fragments: Fragments, sum_dtype: DType, chunk_columns: int
) -> tuple[int, int]:
    """The columns in a lane's vector and the vectors that it loads together, as registers allow."""
    widest = min(vector_width(epilogue), chunk_columns)
    inputs = [Access.of("", load.view, widest) for load in epilogue.loads]
    held = [a.dtype.compute for a in inputs if not a.has_rows and a.columns != "kEqual"]
    held += [sum_dtype, *(each.view.dtype for each in epilogue.reductions)]
    held_bytes = sum(dtype.size_bytes for dtype in held)
    loaded_bytes = sum(access.dtype.size_bytes for access in inputs if access.has_rows)
    sums_bytes = fragments.strips * fragments.count * 4 * fragments.accumulator.size_bytes
    choices = [
        (widest, 4),
        (widest, 2),
        *((w, n) for w, n in ((4, 4), (4, 2), (2, 2)) if w < widest),
    ]
    for width, passes in choices:
        pass_bytes = width * loaded_bytes + _ADDRESS_BYTES
        if sums_bytes + width * held_bytes + passes * pass_bytes <= _LANE_BYTES:
            return width, passes
    return (min(widest, 4), 2) if inputs else choices[0]


def tma_can_store(epilogue: Epilogue) -> bool:
    """Whether the TMA driver takes an epilogue over (slices, two batch axes, rows, columns)."""
    out, *others = epilogue.views
    return (
        len(epilogue.stores) == 1
        and not epilogue.reductions
        and len(out.shape) == 5
        and epilogue.triangle is None
        and out.dtype.kind != "complex"
        and out.dtype.size_bytes <= 4
        and tma_can_address(out)
        and out.shape[-1] * out.dtype.size_bytes % VECTOR_BYTES == 0
        and not any(view.strides[-1] and view.strides[-2] for view in others)
    )


def tma_driver(
    epilogue: Epilogue, fragments: Fragments, sum_dtype: DType
) -> tuple[TmaDriver, EpilogueSpec, list[Argument]]:
    """The fast driver, with its epilogue and arguments."""
    out = epilogue.views[0]
    driver = TmaDriver(fragments, out.dtype.size_bytes)
    spec, arguments = describe(epilogue, sum_dtype, 2, stores_itself=False)
    box = (1, 1, 1, STRIP_ROWS, driver.line_bytes // out.dtype.size_bytes)
    tensor_map = TensorMap(out, box, driver.line_bytes)
    meaning = "the output: (slices, batch, batch, rows, columns)"
    return (
        driver,
        spec,
        [*arguments, params.tensor_map("out0_map", tensor_map, meaning, written=True)],
    )
