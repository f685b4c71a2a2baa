"""The `specialized` kernel's fast way to run a simple epilogue: on the accumulators' fragments."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

from gencore.core.dtypes import DType
from gencore.core.tensor import VECTOR_BYTES, View
from gencore.kernel import params
from gencore.kernel.drivers import STRIP_ROWS, Fragments
from gencore.kernel.epilogue import Access, EpilogueSpec, describe
from gencore.kernel.params import Argument
from gencore.kernel.tensor_map import TensorMap, as_copied, tma_can_address
from gencore.ops.epilogue import Epilogue, Load, Side

_LARGEST_CACHED_BYTES = 40 * 2**20  # Of an output that the next kernel could still find in L2.
_WARP_REGISTER_BYTES = 128
_EVICT_NORMAL, _EVICT_FIRST = 0x100 << 52, 0x12F << 52  # L2 policies, as CUTLASS encodes them.


@dataclass(frozen=True)
class FragmentDriver:
    """Takes an epilogue with one output whose columns are adjacent.

    A full-size input, a lone triangle and elements of 8 bytes or more need the whole tile staged.
    """

    template: ClassVar[str] = "epilogue/fragment_driver.cuh.j2"

    fragments: Fragments
    element_bytes: int
    realigns: bool  # Whether the warps store, because TMA cannot.
    width: int  # Columns whose inputs are read together.
    piece: int = 0  # Unless 0, the warps scatter so many columns at a time over many axes.
    runs_down: bool = False  # Whether scattering lanes then step from row to row.
    transposes: bool = False  # Whether TMA stores each chunk from its transpose.
    buffers: int = 2
    held_chunks: int = 0  # Those that wait in registers (held_chunks.cuh.j2).
    mirrors: bool = False  # Whether TMA also stores each chunk's mirror image.
    clears: bool = False  # Whether that image is zeros.
    has_whole_squares: bool = False  # Whether squares of chunks on the diagonal need no image.
    stages_tile: bool = False
    staged_input: Access | None = None
    column_vectors: tuple[str, ...] = ()  # Inputs that wait in registers (held_vectors.cuh.j2).
    row_vectors: tuple[str, ...] = ()

    @property
    def headers(self) -> tuple[str, ...]:
        """The files of arch/ and include/ that it needs."""
        realigning = ("include/unaligned.cuh",) if self.realigns else ()
        pinning = ("arch/wgmma.cuh",) if self.mirrors else ()
        return ("arch/matrices.cuh", "include/swizzle.cuh", *realigning, *pinning)

    @property
    def line_bytes(self) -> int:
        """One staged row, which is also the swizzle's span."""
        return self.fragments.line_bytes(self.element_bytes, 128)

    @property
    def alternates(self) -> bool:
        """Whether avoiding bank conflicts is worth a selection: it is for a staged input."""
        return bool(self.staged_input) and self.line_bytes == 128 and self.element_bytes in (4, 8)

    @property
    def chunk_fragments(self) -> int:
        """Fragments in one store."""
        return self.line_bytes // (8 * self.element_bytes)

    @property
    def chunk_bytes(self) -> int:
        """One store."""
        return STRIP_ROWS * self.line_bytes

    @property
    def strip_chunks(self) -> int:
        """Those of 16 rows."""
        return self.fragments.count // self.chunk_fragments

    @property
    def chunks(self) -> int:
        """Those of a warp's tile."""
        return self.fragments.strips * self.strip_chunks

    @property
    def pitch_bytes(self) -> int:
        """From one staged row to the next."""
        return self.buffers * self.line_bytes + VECTOR_BYTES if self.realigns else self.line_bytes

    @property
    def staging_bytes(self) -> int:
        """Shared memory of one warp."""
        if self.realigns:
            return STRIP_ROWS * self.pitch_bytes
        return (self.chunks if self.stages_tile else self.buffers) * self.chunk_bytes

    def grown(self, staging_bytes: int) -> "FragmentDriver":
        """With as many buffers as fit, up to a whole tile's, so that no store is waited for."""
        if self.piece or self.stages_tile:
            return self
        if self.realigns:  # The buffers form one span, and spans must divide a strip.
            chunks = self.strip_chunks
            spans = (replace(self, buffers=n) for n in range(chunks, 1, -1) if chunks % n == 0)
            return next((each for each in spans if each.staging_bytes <= staging_bytes), self)
        fitting = min(self.chunks, staging_bytes // self.chunk_bytes)
        return replace(self, buffers=max(self.buffers, fitting))

    def holding(self, free_registers: int) -> "FragmentDriver":
        """With as many chunks waiting in registers as fit. Only TMA's stores gain by it."""
        if self.piece or self.realigns or self.stages_tile:
            return self
        fitting = free_registers * _WARP_REGISTER_BYTES // self.chunk_bytes
        return replace(self, held_chunks=min(self.chunks, fitting))

    def tensor_map(self, view: View) -> TensorMap:
        """Moves one chunk."""
        if self.transposes:
            box = (1, 1, 1, 8 * self.chunk_fragments, STRIP_ROWS)
            return TensorMap(view.transpose(), box, STRIP_ROWS * self.element_bytes)
        view = as_copied(view)
        box = (1, 1, 1, STRIP_ROWS, self.line_bytes // view.dtype.size_bytes)
        return TensorMap(view, box, self.line_bytes)


def _runs_down(out: View) -> bool:
    """Whether an output is contiguous along its rows, as a convolution's NCHW is."""
    return out.strides[-2] == 1 and out.strides[-1] > 1


def _large_inputs(epilogue: Epilogue) -> list[Load]:
    """Those that change from row to row and from column to column."""
    return [x for x in epilogue.loads if x.view.strides[-1] and any(x.view.strides[3:-1])]


def _tma_can_write(out: View) -> bool:
    is_whole = out.shape[-1] * out.dtype.size_bytes % VECTOR_BYTES == 0
    return len(out.shape) == 5 and tma_can_address(out) and is_whole


def _tma_can_write_transposed(out: View) -> bool:
    """stmatrix transposes only 16-bit elements."""
    return out.dtype.size_bytes == 2 and _runs_down(out) and _tma_can_write(out.transpose())


def _tma_can_mirror(epilogue: Epilogue) -> bool:
    """Whether a chunk can be stored with its mirror image, which is either the same or zero."""
    out, triangle = epilogue.views[0], epilogue.triangle
    return (
        triangle is not None
        and triangle.mirror
        and _tma_can_write_transposed(out.transpose())
        and not any(any(load.view.strides[-2:]) for load in epilogue.loads)
        and (epilogue.is_zero_outside or not any(isinstance(x, Side) for x in epilogue.steps))
    )


def runs_on_fragments(epilogue: Epilogue) -> bool:
    """Whether an epilogue over (slices, two batch axes, rows..., columns...) is simple enough."""
    out = epilogue.views[0]
    return (
        len(epilogue.stores) == 1
        and not epilogue.reductions
        and (not epilogue.triangle or _tma_can_mirror(epilogue))
        and (out.strides[-1] == 1 or _runs_down(out))
        and out.dtype.kind != "complex"
        and out.dtype.size_bytes <= 4
        and not _large_inputs(epilogue)
    )


def tma_can_store(epilogue: Epilogue) -> bool:
    """Whether the fragment driver takes the epilogue, and TMA its output."""
    out = epilogue.views[0]
    return runs_on_fragments(epilogue) and (_tma_can_write(out) or _tma_can_write_transposed(out))


def runs_on_staged_tile(epilogue: Epilogue) -> bool:
    """Whether the fragment driver takes the epilogue only if it has room for a whole tile."""
    out, large = epilogue.views[0], [load.view for load in _large_inputs(epilogue)]
    return (
        len(epilogue.stores) == 1
        and not (epilogue.reductions or (epilogue.triangle and epilogue.triangle.mirror))
        and _tma_can_write(out)
        and len(large) <= 1
        and all(x.dtype.size_bytes == out.dtype.size_bytes and tma_can_address(x) for x in large)
        and not runs_on_fragments(epilogue)
    )


def scattered_piece(epilogue: Epilogue) -> int:
    """The columns in one aligned store, if the fragment driver would scatter the output, else 0."""
    out = epilogue.views[0]
    is_matrix = len(out.shape) == 5 and (not _runs_down(out) or _tma_can_write_transposed(out))
    if is_matrix or not runs_on_fragments(epilogue):
        return 0
    return math.gcd(out.line_alignment_bytes() // out.dtype.size_bytes or 1, out.shape[-1])


def fragment_driver(
    epilogue: Epilogue,
    fragments: Fragments,
    sum_dtype: DType,
    *,
    stages_tile: bool,
    is_shifted: bool,
    sums_are_symmetric: bool,
) -> tuple[FragmentDriver, EpilogueSpec, list[Argument]] | None:
    """The driver with its epilogue and arguments, if it takes the epilogue.

    `sums_are_symmetric` says that each sum is made just as its mirror image would be.
    """
    if not (stages_tile or runs_on_fragments(epilogue)):
        return None
    out, *others = epilogue.views
    piece, transposes = scattered_piece(epilogue), _tma_can_write_transposed(out)
    realigns = not (piece or transposes) and (is_shifted or not _tma_can_write(out))
    splits_pairs = out.shape[-1] % 2 and any(view.strides[-1] for view in others)
    width = 1 if splits_pairs or any(isinstance(step, Side) for step in epilogue.steps) else 2
    mirrors = _tma_can_mirror(epilogue)
    driver = FragmentDriver(
        fragments, out.dtype.size_bytes, realigns, width, transposes=transposes, mirrors=mirrors
    )
    # stmatrix, which transposes, takes two fragments at a time.
    if driver.line_bytes < (128 if realigns else VECTOR_BYTES * (1 + (transposes or mirrors))):
        return None
    if piece:
        driver = replace(driver, piece=piece, runs_down=_runs_down(out), buffers=1)
        return _with_inputs(driver, *describe(epilogue, sum_dtype, width))
    if realigns:
        driver = replace(driver, buffers=next(n for n in (2, 3, 1) if driver.strip_chunks % n == 0))
        found = _with_inputs(driver, *describe(epilogue, sum_dtype, width))
        return found if out.dtype.size_bytes > 1 else None
    staged = next(iter(_large_inputs(epilogue)), None)
    stores_itself = epilogue.triangle is not None
    spec, arguments = describe(
        epilogue, sum_dtype, width, stores_itself=stores_itself, staged=staged
    )
    meaning = "the output: (slices, batch, batch, rows, columns)"
    arguments.append(params.tensor_map("out0_map", driver.tensor_map(out), meaning, written=True))
    if mirrors:
        image = replace(driver, transposes=True).tensor_map(out.transpose())
        arguments.append(params.tensor_map("mirror_map", image, "the same", written=True))
        clears = epilogue.is_zero_outside
        driver = replace(driver, clears=clears, has_whole_squares=clears or sums_are_symmetric)
    if staged:
        meaning = "the epilogue's large input"
        arguments.append(params.tensor_map("staged_map", driver.tensor_map(staged.view), meaning))
    is_cached = math.prod(out.shape) * out.dtype.size_bytes <= _LARGEST_CACHED_BYTES
    policy = _EVICT_NORMAL if is_cached else _EVICT_FIRST
    arguments.append(params.long("out0_policy", policy, "how long L2 keeps the output"))
    return _with_inputs(replace(driver, stages_tile=stages_tile), spec, arguments)


def _with_inputs(
    driver: FragmentDriver, spec: EpilogueSpec, arguments: list[Argument]
) -> tuple[FragmentDriver, EpilogueSpec, list[Argument]]:
    """Tells the driver how each input reaches it."""
    small = [each for each in spec.inputs if not each.is_staged]
    equal = [each for each in small if each.columns == "kEqual"]
    driver = replace(
        driver,
        staged_input=next((each for each in spec.inputs if each.is_staged), None),
        column_vectors=tuple(each.name for each in small if each not in equal),
        # With more axes, one that is equal along the last may still change with the columns.
        row_vectors=tuple(each.name for each in equal if spec.rank == 5 or not each.has_rows),
    )
    return driver, spec, arguments
