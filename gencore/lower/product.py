"""What a matrix kernel computes, whichever operation it came from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from gencore.core.arithmetic import ceil_div
from gencore.core.tensor import CACHE_LINE_BYTES, View
from gencore.kernel import params
from gencore.kernel.launch import Launch
from gencore.kernel.params import Argument
from gencore.kernel.parts import Bound, Guard, PlainPart, SegmentWalk
from gencore.kernel.wgmma import OperandTile
from gencore.lower import schedule
from gencore.lower.matrices import Matrices
from gencore.ops.epilogue import Epilogue
from gencore.ops.problem import Precision

_KEPT_BYTES = 8 * 2**20  # Of an operand that L2 keeps while the others pass through.
_MOST_STREAMED_USES = 1024  # Of an element. With more, L2's speed counts for more than memory's.


class Candidate(NamedTuple):
    """One way to compute a product. `build` raises UnsupportedError if it proves illegal."""

    estimate_ns: float
    build: Callable[[], list[Launch]]


@dataclass(frozen=True)
class Product:
    """Sum[.., i, j] = a[.., i, k] * b[.., j, k], summed over k and segments, into an epilogue.

    The epilogue's index space is (slices, batch, batch, rows, columns). Each slice sums its own
    part of K; there is one until `split_k.split` makes more.
    """

    name: str
    a: Matrices
    b: Matrices
    epilogue: Epilogue
    precision: Precision
    copies: tuple[Epilogue, ...] = ()  # To run first: they make an operand.
    findings: View | None = None  # If set, the launch runs only if `pack` found what it expects:
    rerouted: bool = False  # that the operands could be split or, with this, that they could not.
    is_swapped: bool = False  # Whether it is the transpose of the product that a Config describes.
    diagonal_items: int = 0  # Unless 0, so many come last in each matrix, for its diagonal's tiles.

    @property
    def slices(self) -> int:
        """Parts of K."""
        return self.epilogue.shape[0]

    @cached_property
    def batches(self) -> tuple[int, ...]:
        """The two batch axes."""
        return self.epilogue.shape[1:3]

    @cached_property
    def rows(self) -> int:
        """M."""
        return math.prod(self.epilogue.shape[3:-1])

    @cached_property
    def columns(self) -> int:
        """N."""
        return self.epilogue.shape[-1]

    @property
    def column_axes(self) -> int:
        """How many of the index space's last axes count columns."""
        return 1

    @property
    def terms(self) -> int:
        """Products in one sum."""
        return self.a.depth * len(self.a.segments)

    @property
    def occupancy(self) -> float:
        """The share of `steps` that the average tile takes."""
        return 1

    @property
    def is_shifted(self) -> bool:
        """Whether a tile's rows are every eighth of A's, and so of the result's."""
        return False

    @property
    def is_phased(self) -> bool:
        """Whether tiles may differ in their number of steps."""
        return False

    @property
    def workspace_budget_bytes(self) -> int:
        """What packed operands and partial sums may take, unless a configuration demands more."""
        out = self.epilogue.views[0]
        tensors_bytes = (
            self.a.size_bytes + self.b.size_bytes + math.prod(out.shape) * out.dtype.size_bytes
        )
        return tensors_bytes * (4 if self.a.dtype.kind == "complex" else 2)

    @property
    def label(self) -> str:
        """The start of a kernel's name: operation, type and, as BLAS has it, layout."""
        dtypes = dict.fromkeys(operand.dtype.short for operand in (self.a, self.b))
        return f"{self.name}_{'_'.join(dtypes)}_{'tn'[self.a.k_major]}{'nt'[self.b.k_major]}"

    def transpose(self) -> Self:
        """The same result, computed as the transpose of its transpose."""
        return replace(self, a=self.b, b=self.a, epilogue=self.epilogue.transpose())

    def steps(self, tile_k: int) -> int:
        """Steps along K for one tile of the output, all slices together."""
        return ceil_div(self.a.depth, tile_k) * len(self.a.segments)

    def tiles(self, rows: int, columns: int, run: int = 1) -> int:
        """Tiles of this shape in one slice, or the runs of so many within each matrix."""
        return ceil_div(self._matrix_tiles(rows, columns), run) * math.prod(self.batches)

    def _matrix_tiles(self, rows: int, columns: int) -> int:
        matrix = (self.rows, self.columns, rows, columns, self.epilogue.triangle)
        replaced = ceil_div(self.columns, columns) if self.diagonal_items else 0
        return schedule.matrix_tiles(*matrix) - replaced + self.diagonal_items

    def scheduler(self, rows: int, columns: int, tile_k: int, run: int = 1) -> Bound:
        """Defines `Work` and `Scheduler::work(params, tile)`. An item is `run` tiles."""
        matrix = (self.rows, self.columns, rows, columns, self.epilogue.triangle)
        # If all of A stays in L2 and B does not, each further band would read B again.
        is_one_band = self.a.size_bytes <= _KEPT_BYTES < self.b.size_bytes // 4
        part, arguments = schedule.order(
            *matrix, run, diagonal_last=self.diagonal_items > 0, is_one_band=is_one_band
        )
        tiles = self._matrix_tiles(rows, columns)
        slice_steps, long_slices = divmod(self.steps(tile_k), self.slices)
        items = self.tiles(rows, columns, run) * self.slices
        if run > 1:
            params.check_index("the number of tiles", items * run)
            arguments += [
                params.divisor("matrix_pairs", ceil_div(tiles, run), "pairs in one matrix")
            ]
        arguments += [
            params.integer("items", items, "the number of tiles, or of their pairs"),
            params.divisor("matrix_tiles", tiles, "tiles in one matrix"),
            params.divisor("batches", self.batches, "the batch axes"),
            params.integer("slice_steps", slice_steps, "steps along K in a slice"),
            params.integer(
                "long_slices", long_slices, "slices, from the first on, with one step more"
            ),
        ]
        return Bound(part, arguments)

    def walk(self, tile_k: int) -> Bound:
        """Defines `Walk`, the loaders' position along K."""
        params.check_index("K", self.a.depth)
        segments = len(self.a.segments)
        is_narrow = self.a.dtype.size_bytes <= 2  # Wider types are too slow to wait for memory.
        if segments > 1 and is_narrow:
            return Bound(SegmentWalk(segments, alternates=True), [])
        steps = params.integer(
            "segment_steps", ceil_div(self.a.depth, tile_k), "steps in one segment of K"
        )
        return Bound(SegmentWalk(segments, alternates=False), [steps])

    def tma_loader(self, name: str, tile: OperandTile) -> Bound:
        """Defines `LoaderA` or `LoaderB`. `name` is "a" or "b"."""
        operand = self.a if name == "a" else self.b
        loader, element_bytes = operand.tma_loader(name, tile), operand.dtype.size_bytes
        uses = math.prod(self.batches) * self.rows * self.columns * self.terms * self.occupancy
        uses *= (1 + (self.a == self.b)) * element_bytes / operand.size_bytes
        if (
            uses > _MOST_STREAMED_USES
            or operand.stored[0].shape[-1] * element_bytes <= CACHE_LINE_BYTES
        ):
            return loader
        return Bound(loader.part, [argument.reading_ahead() for argument in loader.arguments])

    def b_period(self, columns: int, tile_k: int, blocks: int) -> int:
        """The steps after which each of `blocks` persistent blocks needs the same B again, or 0."""
        return 0

    def repair(self) -> Bound | None:
        """Defines `Repair::run`, if finished sums must be corrected before their epilogue."""
        return None

    def guard(self) -> tuple[Guard | None, list[Argument]]:
        """The part that defines `runs(params)`, if the launch is conditional, and its arguments."""
        if self.findings is None:
            return None, []
        return Guard(self.rerouted), [
            params.pointer("findings", self.findings, "what each block of `pack` found"),
            params.integer("findings_bytes", self.findings.shape[0], "the number of those blocks"),
        ]

    def output_map(self) -> Bound:
        """Defines `output_index(params, work, row, column)`."""
        sizes = [
            params.integer("rows", self.rows, "M"),
            params.integer("columns", self.columns, "N"),
        ]
        return Bound(PlainPart("map/matrix.cuh.j2"), sizes)
