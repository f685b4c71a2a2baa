"""Memory planning: buffers whose lifetimes do not overlap share workspace."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from gencore.core.arithmetic import round_up
from gencore.core.tensor import Buffer, View
from gencore.graph.stage import Stage

Lifetime = tuple[int, int]
"""The first and the last step that use a buffer."""


def lifetimes(uses: Iterable[Iterable[Buffer]]) -> dict[Buffer, Lifetime]:
    """The lifetime of each buffer, from the buffers that each step uses."""
    spans: dict[Buffer, Lifetime] = {}
    for step, buffers in enumerate(uses):
        for buffer in buffers:
            spans[buffer] = spans.get(buffer, (step, step))[0], step
    return spans


def place(spans: Mapping[Buffer, Lifetime], alignment_bytes: int) -> tuple[dict[Buffer, int], int]:
    """Each buffer's offset in the workspace, and the workspace's size.

    The largest buffers go first, each into the lowest gap among those that are alive with it.
    """
    # Byte ranges, by the steps at which they are alive and by the step at which they start.
    alive: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    starting: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    offsets: dict[Buffer, int] = {}
    for buffer in sorted(spans, key=lambda buffer: -buffer.size_bytes):
        steps = range(spans[buffer][0], spans[buffer][1] + 1)
        taken = alive[steps[0]] + [span for step in steps[1:] for span in starting[step]]
        offset = 0
        for start, end in sorted(taken):
            if offset + buffer.size_bytes <= start:
                break
            offset = max(offset, round_up(end, alignment_bytes))
        offsets[buffer] = offset
        for ranges in (starting[steps[0]], *(alive[step] for step in steps)):
            ranges.append((offset, offset + buffer.size_bytes))
    return offsets, max((at + buffer.size_bytes for buffer, at in offsets.items()), default=0)


def in_place(
    stages: Sequence[Stage], inputs: Sequence[View], outputs: Sequence[View]
) -> frozenset[tuple[int, int]]:
    """The (output, input) pairs that may be one array.

    Each element of the input must be read for the last time before it is written, or by the same
    thread that then writes it.
    """
    writes: dict[Buffer, tuple[int, int, View]] = {}
    last_reads: dict[Buffer, tuple[int, set[tuple[int, View | None]]]] = {}
    for step, stage in enumerate(stages):
        reads: defaultdict[Buffer, set[tuple[int, View | None]]] = defaultdict(set)
        for operand in stage.operands:
            reads[operand.buffer].add((0, None))  # Many threads read each of its elements.
        for level, epilogue in enumerate((stage.epilogue, *stage.epilogue.afterwards)):
            writes |= {store.view.buffer: (step, level, store.view) for store in epilogue.stores}
            for load in epilogue.loads:
                reads[load.view.buffer].add((level, load.view))
        last_reads |= {buffer: (step, views) for buffer, views in reads.items()}

    def may_share(output: View, source: View) -> bool:
        if output.buffer not in writes or source.buffer not in last_reads:
            return True
        (written, level, store), (read, views) = writes[output.buffer], last_reads[source.buffer]
        same = {(level, replace(store, buffer=source.buffer))}
        return read < written or (read == written and views == same)

    return frozenset(
        (i, j)
        for i, output in enumerate(outputs)
        for j, source in enumerate(inputs)
        if output.shape == source.shape and may_share(output, source)
    )
