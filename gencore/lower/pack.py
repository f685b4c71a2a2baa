"""The `pack` launch: any strided tensors to aligned lines, copied, split or expanded."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gencore.core.arithmetic import ceil_div, round_up
from gencore.core.dtypes import S8
from gencore.core.tensor import CACHE_LINE_BYTES, VECTOR_BYTES, TensorSpec, View, merged_shape
from gencore.kernel import params
from gencore.kernel.launch import Launch
from gencore.kernel.pack import PLANES, Encoding, PackJob, PackSpec, pack_width, packed_dtype
from gencore.kernel.target import Target
from gencore.lower import scaling

_MAX_BLOCKS = 1024  # Each leaves findings, which the next launches must read before they start.
_LONG_BLOCKS, _LONG_BYTES = 16 * 132, 2**27  # A long pack gains more by ending evenly.
_FEWEST_REALIGNED_ACROSS = 2**22  # Elements. Its threads are few, and slow at the edges.
_MEASURED_LENGTHS = range(768, 2**14 + 1)  # Longer ones would leave the cache between two reads.


@dataclass(frozen=True)
class Packing:
    """One tensor to rewrite so that its last axis is contiguous. Its first axis has size 1."""

    source: View
    encoding: Encoding
    expand: bool = False  # Each complex line becomes two real ones.
    operand: int = 0

    @cached_property
    def distinct(self) -> View:
        """The source without its repetitions along broadcast axes."""
        view = self.source
        sizes = (n if step else 1 for n, step in zip(view.shape[:-2], view.strides, strict=False))
        return replace(view, shape=(*sizes, *view.shape[-2:]))

    @cached_property
    def largest(self) -> View | None:
        """For "scaled", where each line's largest magnitude is kept."""
        return scaling.new_largest(self.distinct) if self.encoding == "scaled" else None

    @property
    def measures(self) -> bool:
        """Whether `pack` fills in `largest` itself, as it can for lines that keep a block busy."""
        is_long = self.length in _MEASURED_LENGTHS and self.source.strides[-1] == 1
        return self.encoding == "scaled" and is_long

    @property
    def length(self) -> int:
        """Real numbers in a line."""
        return self.source.shape[-1] * (2 if self.source.dtype.kind == "complex" else 1)

    @cached_property
    def packed(self) -> View:
        """The result: (planes, the source's other axes..., real numbers)."""
        return self.padded.narrow(-1, 0, self.length)

    @cached_property
    def padded(self) -> View:
        """The result in its new buffer. The last vector of each line is filled up with zeros."""
        source, dtype = self.source, packed_dtype(self.source.dtype, self.encoding)
        lines = source.shape[-2] * (2 if self.expand else 1)
        # Long lines start with a cache line, so that a box's line never straddles two.
        is_long = self.length * dtype.size_bytes >= 8 * CACHE_LINE_BYTES
        pitch = round_up(
            self.length, (CACHE_LINE_BYTES if is_long else VECTOR_BYTES) // dtype.size_bytes
        )
        planes = PLANES[self.encoding]
        whole = View.of(
            "packed operand", TensorSpec((planes, *self.distinct.shape[1:-2], lines, pitch), dtype)
        )
        return whole.broadcast_to((planes, *source.shape[1:-2], lines, pitch))

    @cached_property
    def traffic_bytes(self) -> int:
        """What is read and written."""
        return (
            math.prod(self.distinct.shape) * self.source.dtype.size_bytes
            + self.packed.buffer.size_bytes
        )


def pack_launch(packings: Sequence[Packing], target: Target) -> tuple[Launch, View | None]:
    """One launch for tensors of one type and encoding, and its findings if that can fail."""
    first = packings[0]
    # A plain copy needs only the size of an element, so the 8-bit types share their kernels.
    source = S8 if first.source.dtype.size_bytes == 1 else first.source.dtype
    width = pack_width(source, first.encoding)
    tensors = [_arrange(packing) for packing in packings]
    axes = max(len(views[0].shape) for views in tensors)
    tensors = [
        [view.broadcast_to((1,) * (axes - len(view.shape)) + view.shape) for view in views]
        for views in tensors
    ]
    sources = [replace(views[0], dtype=source) for views in tensors]
    jobs = [_job(packing, view, width) for packing, view in zip(packings, sources, strict=True)]
    spec = PackSpec(source, first.encoding, axes, tuple(jobs))

    counts = [
        (
            *view.shape[:-2],
            ceil_div(view.shape[-2], job.lines * job.lanes_across),
            ceil_div(view.shape[-1], width),
        )
        for view, job in zip(sources, jobs, strict=True)
    ]
    items = [math.prod(count) * job.lanes_across for count, job in zip(counts, jobs, strict=True)]
    shares = (
        count[-1] if job.measures else spec.threads for count, job in zip(counts, jobs, strict=True)
    )
    starts = [0, *itertools.accumulate(map(ceil_div, items, shares))]

    def strides(which: int) -> list[int]:
        return [step for views in tensors for step in views[which].strides]

    packed = [replace(packing.padded, dtype=spec.packed) for packing in packings]
    lines, lengths = zip(*(view.shape[-2:] for view in sources), strict=True)
    plane_strides, places = [view.strides[0] for view in packed], itertools.chain(*counts)
    arguments = [
        params.pointer("sources", sources, "each job's tensor"),
        params.long("source_strides", strides(0), "their strides, job by job"),
        params.pointer("packed", packed, "each job's result", written=True),
        params.long("packed_strides", strides(1), "how far each step in the source moves there"),
        params.long("plane_strides", plane_strides, "from one plane to the next"),
        params.divisor("counts", places, "threads' places along each axis, job by job"),
        params.integer("lines", lines, "each job's size across the lines"),
        params.integer("lengths", lengths, "elements in a line"),
        params.integer("items", items, "the number of threads' places"),
        params.integer("first_blocks", starts, "where each job starts, and where the last ends"),
    ]
    if source.kind == "complex":
        pitches = [view.strides[-2] for view in packed]
        arguments.append(params.long("pitches", pitches, "from one packed line to the next"))
    if first.encoding == "scaled":
        largest = [views[2] for views in tensors]
        arguments.append(
            params.pointer("largest", largest, "each line's largest magnitude", written=True)
        )
        arguments.append(params.long("largest_strides", strides(2), "their strides, job by job"))
    is_long = sum(packing.traffic_bytes for packing in packings) >= _LONG_BYTES
    most = _LONG_BLOCKS if is_long else _MAX_BLOCKS
    blocks, findings = min(round_up(starts[-1], VECTOR_BYTES), most), None
    if spec.reports:
        findings = View.of("findings", TensorSpec((blocks,), S8))
        arguments.append(
            params.pointer("findings", findings, "a byte from each block", written=True)
        )
    return Launch.of(spec, target.arch, blocks, arguments).spread(target), findings


def _arrange(packing: Packing) -> list[View]:
    """The source, the packed tensor as the source's elements step through it, and any `largest`.

    Their outer axes are merged, and the one along which the source runs fastest comes last of them.
    """
    source, packed = packing.distinct, packing.packed
    *outer, pitch, _ = packed.strides
    numbers = 2 if source.dtype.kind == "complex" else 1
    steps = replace(
        packed, shape=source.shape, strides=(*outer, pitch * (2 if packing.expand else 1), numbers)
    )
    views = [source, steps, *([packing.largest] if packing.largest else [])]
    rank = len(source.shape)
    sizes = merged_shape(views, range(rank - 1)) or (1,)
    views = [view.reshaped((*sizes, source.shape[-1])) for view in views]
    across = min(range(len(sizes)), key=lambda axis: abs(views[0].strides[axis]))
    order = [*(axis for axis in range(len(sizes)) if axis != across), across, -1]
    return [view.permute(order) for view in views]


def _job(packing: Packing, source: View, width: int) -> PackJob:
    (lines, length), (across, along) = source.shape[-2:], source.strides[-2:]
    element_bytes = source.dtype.size_bytes
    job = PackJob(
        packing.operand, 1, 1, False, False, source.conjugate, packing.expand, packing.measures
    )
    if not 0 < abs(across) < abs(along):
        is_whole = length % width == 0 and source.line_alignment_bytes() == VECTOR_BYTES
        return replace(job, reads_vectors_along=is_whole, realigns=along == 1 and not is_whole)
    count = min(8, VECTOR_BYTES // element_bytes)
    if lines % count == 0 and source.line_alignment_bytes(-2) >= count * element_bytes:
        return replace(job, lines=count, lanes_across=8)
    is_large = math.prod(source.shape) >= _FEWEST_REALIGNED_ACROSS
    if across == 1 and count * element_bytes == VECTOR_BYTES and is_large:
        return replace(job, lines=count, lanes_across=8, realigns=True)
    return replace(job, lanes_across=16)
