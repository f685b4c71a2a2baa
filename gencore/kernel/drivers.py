"""The general way in which a matrix kernel runs its epilogue, and its shared memory."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import ClassVar

from gencore.core.dtypes import DType
from gencore.core.tensor import CACHE_LINE_BYTES, VECTOR_BYTES
from gencore.kernel.epilogue import (
    Access,
    EpilogueSpec,
    describe,
    instructions,
    vector_width,
)
from gencore.kernel.params import Argument
from gencore.kernel.partials import Coverage, Partial, partial
from gencore.ops.epilogue import Epilogue

STRIP_ROWS = 16
_LANE_REGISTERS = 232
_WORKING_REGISTERS = 36  # What a kernel needs beside its sums and the epilogue's values.
_MAX_AHEAD_CHUNKS = 8  # Each is written out.
_ADDRESS_BYTES = 16


@dataclass(frozen=True)
class Fragments:
    """A warp's accumulators (epilogue/fragments.cuh.j2)."""

    accumulator: DType
    strips: int
    strip_stride: int  # Rows from one strip to the next.
    count: int  # Fragments in a strip, of 8 accumulators' width each.

    @property
    def registers(self) -> int:
        """What they take of a lane."""
        return self.strips * self.count * self.accumulator.size_bytes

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

    headers: ClassVar[tuple[str, ...]] = ()
    staged_input: ClassVar[None] = None
    held_chunks: ClassVar[int] = 0

    fragments: Fragments
    sum_dtype: DType
    width: int
    passes_in_flight: int
    prefetch_columns: int  # Columns in a cache line of the widest full-size input; 0 if none.
    partials: tuple[Partial, ...] = ()
    warps: int = 1  # Those of a block that run it, if any has a part of a reduction to itself.
    most_line_bytes: int = 256

    requested: tuple[int, ...] = ()  # If it loads ahead: `requested` of ahead_driver.cuh.j2.

    @property
    def template(self) -> str:
        return f"epilogue/{'ahead' if self.requested else 'rows'}_driver.cuh.j2"

    @property
    def is_roomy(self) -> bool:
        """Whether the sums leave a lane more than half of its registers."""
        return self.fragments.registers <= 96

    @property
    def keeps_totals(self) -> bool:
        """Whether the columns' totals stay in registers from tile to tile."""
        kept = [each for each in self.partials if not each.over_columns]
        chunks = self.fragments.count // self.chunk_fragments
        kept_bytes = chunks * self.width * sum(each.total.dtype.size_bytes for each in kept)
        has_room = 0 < kept_bytes <= 64 and self.is_roomy
        return has_room and bool(self.requested or chunks == 1) and all(x.per_warp for x in kept)

    @property
    def line_bytes(self) -> int:
        """One staged row."""
        return self.fragments.line_bytes(
            self.fragments.accumulator.size_bytes, self.most_line_bytes
        )

    @property
    def pitch_bytes(self) -> int:
        """From one staged row to the next in memory."""
        return self.line_bytes + VECTOR_BYTES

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
        return STRIP_ROWS * self.pitch_bytes

    def grown(self, staging_bytes: int) -> "RowsDriver":
        """More shared memory does not help."""
        return self


def rows_driver(
    epilogue: Epilogue,
    fragments: Fragments,
    sum_dtype: DType,
    coverage: Coverage,
    spare_registers: int | None,
    freed_registers: int,
) -> tuple[RowsDriver, EpilogueSpec, list[Argument]]:
    """The general driver, with its epilogue and arguments.

    It loads ahead only if it is told a lane's `spare_registers` while the products are summed.
    """
    driver = RowsDriver(fragments, sum_dtype, 1, 1, 0)
    widest = min(vector_width(epilogue), driver.chunk_columns)
    needs = _Needs.of(epilogue, widest)
    spare = _LANE_REGISTERS - fragments.registers if spare_registers is None else spare_registers
    width, passes = needs.in_flight(widest, sum_dtype, spare + freed_registers - _WORKING_REGISTERS)
    spec, arguments = describe(epilogue, sum_dtype, width)
    widest_bytes = max((a.dtype.size_bytes for a in spec.inputs if a.is_full), default=0)
    driver = replace(
        driver,
        width=width,
        passes_in_flight=passes,
        prefetch_columns=widest_bytes and CACHE_LINE_BYTES // widest_bytes,
    )
    if epilogue.reductions:
        # A lane keeps its columns from pass to pass, so a row must not be longer than a warp.
        driver = replace(driver, most_line_bytes=min(256, 32 * width * sum_dtype.size_bytes))
        bands, partials = fragments.bands(coverage.rows), []
        warp_columns = fragments.count // driver.chunk_fragments * driver.chunk_columns
        for total, each in zip(spec.totals, epilogue.reductions, strict=True):
            blocks = driver.chunk_columns, warp_columns
            part, more = partial(total, each.view, coverage, bands, blocks, width)
            partials.append(part)
            arguments += more
        driver = replace(driver, partials=tuple(partials), warps=coverage.warps or 1)
    is_regular = not epilogue.triangle and 4 <= width < driver.chunk_columns
    if spare_registers is not None and is_regular and widest_bytes and needs.is_short:
        driver = replace(
            driver, requested=needs.ahead(driver, spare - _WORKING_REGISTERS, freed_registers)
        )
    return driver, spec, arguments


@dataclass(frozen=True)
class _Needs:
    """What an epilogue keeps in a lane's registers, for each of the lane's columns."""

    held_bytes: int  # For as long as the column lasts: totals, and inputs that are equal along it.
    loaded_bytes: int  # For each row.
    is_short: bool  # Whether it can be written out for every element of a lane.

    @classmethod
    def of(cls, epilogue: Epilogue, width: int) -> "_Needs":
        inputs = [Access.of("", load.view, width) for load in epilogue.loads]
        held = [a.dtype.compute for a in inputs if not a.has_rows and a.columns != "kEqual"]
        held += [each.view.dtype for each in epilogue.reductions]
        # A gathered element takes a register of its own.
        loaded = (
            max(a.dtype.size_bytes, 4 * (a.columns == "kStrided")) for a in inputs if a.has_rows
        )
        return cls(sum(t.size_bytes for t in held), sum(loaded), instructions(epilogue) <= 24)

    def in_flight(self, widest: int, sum_dtype: DType, registers: int) -> tuple[int, int]:
        """The columns in a lane's vector, and the vectors that it loads together."""
        narrower = ((width, n) for width, n in ((4, 4), (4, 2), (2, 2)) if width < widest)
        for width, passes in ((widest, 4), (widest, 2), *narrower):
            held_bytes = width * (self.held_bytes + sum_dtype.size_bytes)
            if held_bytes + passes * (width * self.loaded_bytes + _ADDRESS_BYTES) <= 4 * registers:
                return width, passes
        return (min(widest, 4), 2) if self.held_bytes or self.loaded_bytes else (widest, 4)

    def ahead(self, driver: RowsDriver, registers: int, freed: int) -> tuple[int, ...]:
        """The chunks requested once 0, 1... are staged. Empty if not even the staged one fits."""
        fragments = driver.fragments
        chunks = fragments.strips * fragments.count // driver.chunk_fragments
        chunk_registers = STRIP_ROWS * driver.chunk_columns * self.loaded_bytes // (32 * 4)

        def fits(staged: int, end: int) -> bool:
            live = range(max(staged - 1, 0), end)
            columns = len({chunk // fragments.strips for chunk in live})
            needed = len(live) * chunk_registers + columns * driver.width * self.held_bytes // 4
            working = 8 * len(driver.partials) + (20 if staged else 0)  # Addresses and results.
            gained = freed + staged * fragments.registers // chunks if staged else 0
            return needed + working <= registers + gained

        if chunks > _MAX_AHEAD_CHUNKS or not fits(*[min(3, chunks)] * 2):
            return ()
        ends = (
            max((end for end in range(staged, chunks + 1) if fits(staged, end)), default=staged)
            for staged in range(chunks + 1)
        )
        return tuple(itertools.accumulate(ends, max))
