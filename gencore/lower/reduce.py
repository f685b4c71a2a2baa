"""Epilogues with reductions on the `reduce` kernel, alone or after a matrix kernel."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gencore.core.arithmetic import ceil_div
from gencore.core.tensor import TensorSpec, View, contiguous_strides, merged_shape
from gencore.kernel import params
from gencore.kernel.epilogue import describe, vector_width
from gencore.kernel.launch import Launch
from gencore.kernel.params import MAX_INDEX, Argument
from gencore.kernel.parts import Part
from gencore.kernel.reduce import ReduceSpec
from gencore.kernel.target import Target
from gencore.lower import space
from gencore.ops.epilogue import Epilogue, Load, Reduction, Store, Total
from gencore.ops.nodes import axis_order

Guard = tuple[Part | None, list[Argument]]

_THREADS = 512
_FEW_THREADS = 128
_NARROW_BYTES, _WIDE_BYTES = 32, 512  # What neighbouring teams read together.
_BLOCKS_PER_SM = 2
_PASSES = 4
_SHORT_LOOP = 8 * _PASSES  # Vectors that a thread takes in about the time of one more launch.


def lower_reductions(
    epilogue: Epilogue, target: Target, slices: space.Slices | None
) -> list[Launch]:
    """One pass over the elements for each `afterwards`. The last also does the stores."""
    launches = []
    for afterwards in epilogue.afterwards:
        part = epilogue.only(afterwards, stores=afterwards is epilogue.afterwards[-1])
        launches += _Reduce(part, target, slices).launches()
    return launches


def finish(
    epilogue: Epilogue, parts: Sequence[View], target: Target, guard: Guard = (None, [])
) -> list[Launch]:
    """Combines each reduction's (parts, totals) and runs `afterwards`: one launch for each."""
    launches = []
    for afterwards in epilogue.afterwards:
        views = [parts[step.number] for step in afterwards.steps if isinstance(step, Total)]
        part = epilogue.only(afterwards, stores=False)
        steps = tuple(Load(view, view.dtype) for view in views)
        reductions = tuple(
            Reduction(i, replace(view, buffer=each.view.buffer, strides=(0, 1)), each.function)
            for i, (view, each) in enumerate(zip(views, part.reductions, strict=True))
        )
        combining = Epilogue(steps, (), None, reductions, part.afterwards)
        launches.append(_Reduce(combining, target, None).launch(1, guard))
    return launches


def through_memory(epilogue: Epilogue) -> tuple[Epilogue, Epilogue]:
    """The epilogue storing what it reduced, and another that reduces that."""
    shape = epilogue.shape
    strides = contiguous_strides(shape, axis_order(epilogue.leading_view.strides))
    copies = {
        each.value: View.of("reduced values", TensorSpec(shape, each.view.dtype, strides))
        for each in epilogue.reductions
    }
    stores = epilogue.stores + tuple(Store(value, view) for value, view in copies.items())
    reductions = (replace(r, value=list(copies).index(r.value)) for r in epilogue.reductions)
    loads = tuple(Load(view, view.dtype) for view in copies.values())
    return (
        replace(epilogue, stores=stores, reductions=(), afterwards=()),
        Epilogue(loads, (), None, tuple(reductions), epilogue.afterwards),
    )


def _power_of_two(at_least: int) -> int:
    return 1 << max(at_least - 1, 0).bit_length()


class _Reduce:
    """An epilogue with one `afterwards`, and how threads share its elements."""

    def __init__(self, epilogue: Epilogue, target: Target, slices: space.Slices | None) -> None:
        epilogue, others = space.canonical(epilogue, slices)
        *outer, last = epilogue.shape
        if last > MAX_INDEX:
            inner = math.gcd(last, 2**20)
            shape = (*outer, last // inner, inner)
            epilogue, others = space.changed(epilogue, others, lambda v: v.reshaped(shape))
        self.epilogue, self.others, self.slices, self.target = epilogue, others, slices, target
        self.totals = epilogue.reductions[0].view
        self.reduced = tuple(step == 0 for step in self.totals.strides)
        self.width = vector_width(epilogue)
        self.sizes = (*epilogue.shape[:-1], epilogue.shape[-1] // self.width)
        self.vectors = math.prod(n for n, r in zip(self.sizes, self.reduced, strict=True) if r)
        self.teams = math.prod(self.sizes) // self.vectors

    def members(self, line_bytes: int) -> int:
        """Threads in a team. Neighbouring teams still read `line_bytes` together."""
        useful = _power_of_two(ceil_div(self.vectors, _PASSES))
        if self.reduced[-1]:
            return min(useful, _THREADS)
        vector_bytes = self.width * self.epilogue.leading_view.dtype.size_bytes
        neighbours = _power_of_two(min(self.teams, ceil_div(line_bytes, vector_bytes)))
        filling = _power_of_two(self.target.sm_count * _BLOCKS_PER_SM * _THREADS // self.teams)
        return min(useful, filling, _THREADS // neighbours)

    def launches(self) -> list[Launch]:
        """One launch or, if that would leave most of the GPU idle for long, two."""
        members = self.members(_WIDE_BYTES)
        blocks = ceil_div(self.teams * members, _THREADS)
        splits = min(
            self.target.sm_count * _BLOCKS_PER_SM // blocks, self.vectors // (members * _PASSES)
        )
        if splits < 2 or self.vectors <= self.members(_NARROW_BYTES) * _SHORT_LOOP:
            return [self.launch(1)]
        count = math.prod(self.epilogue.afterwards[0].shape)
        parts = [
            View.of(f"partial {r.view.buffer.name}", TensorSpec((splits, count), r.view.dtype))
            for r in self.epilogue.reductions
        ]
        storing = Epilogue(
            tuple(Total(number, view.dtype) for number, view in enumerate(parts)),
            tuple(Store(number, view) for number, view in enumerate(parts)),
        )
        return [self.launch(splits, afterwards=storing), *finish(self.epilogue, parts, self.target)]

    def launch(
        self, splits: int, guard: Guard = (None, []), afterwards: Epilogue | None = None
    ) -> Launch:
        """The launch in which `splits` blocks share each team's elements."""
        afterwards = afterwards or self.epilogue.afterwards[0]
        shape = merged_shape(afterwards.views, range(len(afterwards.shape))) or (1,)
        afterwards = afterwards.map_views(lambda view: view.reshaped(shape))
        epilogue_spec, arguments = describe(
            self.epilogue, space.sum_dtype(self.epilogue), self.width
        )
        after_spec, after_arguments = describe(afterwards, self.totals.dtype, 1, prefix="after_")
        access, slice_arguments = (
            self.slices.bind(self.others[0], self.width) if self.slices else (None, [])
        )
        # With few teams, narrow lines spread the work over more blocks.
        is_wide = (
            splits > 1 or self.teams * self.members(_WIDE_BYTES) >= self.target.sm_count * _THREADS
        )
        members = self.members(_WIDE_BYTES if is_wide else _NARROW_BYTES)
        is_small = (
            members <= _FEW_THREADS // 4 and self.teams * members <= 8 * _THREADS and not is_wide
        )
        threads = _FEW_THREADS if is_small else _THREADS
        team_blocks = ceil_div(self.teams * members, threads)
        # A launch starts early, and a small one would crowd onto the few SMs that are idle by then.
        is_sparse = team_blocks * splits <= self.target.sm_count
        reserved_bytes = self.target.shared_bytes // 2 + 1024 if is_sparse else 0
        arguments += [
            params.divisor("sizes", self.sizes, "vectors along each axis"),
            params.integer("vectors", self.vectors, "vectors that a team reduces"),
            params.integer("teams", self.teams, "the number of teams"),
            params.integer(
                "member_bits", members.bit_length() - 1, "log2 of a team's threads in a block"
            ),
            params.integer("all_members", members * splits, "a team's threads in all blocks"),
            params.divisor("team_blocks", team_blocks, "blocks that hold each team once"),
            params.integer("totals", math.prod(shape) // splits, "the number of totals"),
            params.integer("total_strides", self.totals.strides, "from total to total"),
            params.divisor("after_sizes", shape, "the axes of `afterwards`"),
        ]
        in_flight_bytes = self.width * sum(a.dtype.size_bytes for a in epilogue_spec.inputs)
        passes = 1 if access else max(1, min(_PASSES, 192 // max(in_flight_bytes, 1)))
        spec = ReduceSpec(
            epilogue_spec,
            after_spec,
            self.reduced,
            self.width,
            passes,
            access,
            guard[0],
            threads,
            reserved_bytes,
        )
        arguments += after_arguments + slice_arguments + guard[1]
        return Launch.of(spec, self.target.arch, team_blocks * splits, arguments)
