"""Fusion: assigns every node to a stage, in one pass over the graph.

A value is either *bound* to the stage in whose registers it lives (a product, a total, and what is
computed from one element for element), or *free*: a term over memory, which every user recomputes.
A bound value that a user cannot reach in its own stage goes through memory, and is free from there.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gencore.core.dtypes import DType
from gencore.core.tensor import Buffer, Shape, TensorSpec, View, contiguous_strides
from gencore.graph.stage import OpenStage, Stage, Time
from gencore.graph.terms import Broadcast, Term, Terms, ViewChange
from gencore.ops import nodes
from gencore.ops.epilogue import Constant, Load, Scalar, Side, Sum, Total, Triangle
from gencore.ops.nodes import Graph, Node, Permute, Reshape
from gencore.ops.pointwise import NEGATE
from gencore.ops.rank import RankUpdate

MAX_LOADS = 16
"""A kernel keeps this many inputs in flight at most."""

MAX_STEPS = 96
"""A matrix kernel unrolls its epilogue, so longer expressions get a kernel of their own."""

_START: Time = (0, 0)
_NOWHERE = Buffer("nothing", 0)


@dataclass(frozen=True)
class _Free:
    term: Term  # Over the node's own shape.
    time: Time  # The last stage that writes what it loads.


@dataclass(frozen=True)
class _Bound:
    term: Term  # Over the stage's index space.
    stage: OpenStage
    layout: View  # Where the node's elements lie in a dense temporary of the stage.
    back: tuple[ViewChange, ...] = ()  # From the node's shape to the stage's index space.

    @property
    def time(self) -> Time:
        return self.stage.time


def fuse(
    graph: Graph, inputs: Sequence[View], outputs: Sequence[View], given: Sequence[bool]
) -> list[Stage]:
    """The stages that fill `outputs`, in order. `given` marks those that the caller supplied."""
    fusion = _Fusion(inputs)
    triangles, others = [], []
    for node, view, is_given in zip(graph.outputs, outputs, given, strict=True):
        if is_given and isinstance(node.operation, nodes.OneTriangle):
            triangles.append((node.arguments[1], view, node.operation.upper))
        else:
            others.append((node, view))
            fusion.planned.setdefault((node, view.dtype), view)
    for node in graph.nodes:
        fusion.values[node] = fusion.visit(node)
    # Bound values first: a free one can then join any stage that exists.
    for node, view in sorted(others, key=lambda pair: isinstance(fusion.values[pair[0]], _Free)):
        fusion.write_output(node, view)
    for node, view, upper in triangles:
        fusion.write_triangle(node, view, upper)
    stages = sorted(fusion.stages, key=lambda stage: stage.time)
    return [s.close() for s in stages if all(s.shape) and (s.stores or s.reductions)]


def _dense(buffer: Buffer, dtype: DType, shape: Shape, order: Shape | None = None) -> View:
    return View(buffer, dtype, shape, contiguous_strides(shape, order))


def _follow(view: View | None, changes: Sequence[ViewChange]) -> View | None:
    for change in changes:
        view = view and change(view)
    return view


class _Fusion:
    def __init__(self, inputs: Sequence[View]) -> None:
        self.inputs = inputs
        self.terms = Terms()
        self.values: dict[Node, _Free | _Bound] = {}
        self.stages: list[OpenStage] = []
        self.by_size: defaultdict[int, list[OpenStage]] = defaultdict(list)
        self.pointwise: dict[tuple[Time, Shape], OpenStage] = {}
        self.planned: dict[tuple[Node, DType], View] = {}  # Outputs, which others may read too.
        self.stored: dict[tuple[Node, DType], tuple[View, Time]] = {}
        self.temporaries = 0

    def visit(self, node: Node) -> _Free | _Bound:
        """Where and how a node is computed."""
        terms = self.terms
        match node.operation:
            case nodes.Input(position):
                return _Free(terms.load(self.inputs[position]), _START)
            case nodes.Parameter(_, name):
                return _Free(terms.make(Scalar(name, node.dtype)), _START)
            case nodes.Literal(value) if repr(value) == "-0.0":  # As a constant it equals 0.0.
                zero = terms.make(Constant(0, node.dtype))
                return _Free(terms.apply(NEGATE, node.dtype, zero), _START)
            case nodes.Literal(value):
                return _Free(terms.make(Constant(value, node.dtype)), _START)
            case nodes.Empty():
                return _Free(terms.load(_dense(_NOWHERE, node.dtype, node.shape)), _START)
            case nodes.Product() as product:
                return self._product(node, product)
            case nodes.Map() as operation:
                return self._map(node, operation)
            case nodes.Reduce() as reduce:
                return self._reduce(node, reduce)
            case Permute() | Reshape() as change:
                return self._view(node, change)
        first = self.values[node.arguments[0]]
        term = first.term
        match node.operation:
            case nodes.Round(overflow):
                if not (isinstance(term.step, Load) and term.step.view.dtype is node.dtype):
                    term = terms.convert(term, node.dtype, overflow)
            case nodes.SideOf():
                term = terms.make(Side())
            case nodes.Mirror():
                term = terms.mirrored(self._spread(node.arguments[1], node.shape).term)
        return replace(first, term=terms.convert(term, node.compute))

    def _product(self, node: Node, product: nodes.Product) -> _Bound:
        operands = [self._operand(argument) for argument in node.arguments[:2]]
        times = [time for _, time in operands] + [self._free(x).time for x in node.arguments[2:]]
        stage = self._open((max(times)[0] + 1, 0), node.shape, node.order)
        stage.product, stage.operands = product, tuple(view for view, _ in operands)
        if isinstance(product.problem, RankUpdate):
            stage.triangle = Triangle(upper=product.problem.fill == "upper", mirror=True)
        return self._bind(self.terms.make(Sum(node.compute)), stage)

    def _map(self, node: Node, operation: nodes.Map) -> _Free | _Bound:
        def combined(arguments: Sequence[Term]) -> Term:
            converted = map(self.terms.convert, arguments, operation.dtypes)
            return self.terms.apply(operation.function, node.compute, *converted)

        if joined := self._join(node):
            home, arguments = joined
            return replace(home, term=combined(arguments))
        free = [self._spread(argument, node.shape) for argument in node.arguments]
        while len(frozenset().union(*(value.term.all_loads for value in free))) > MAX_LOADS:
            self._cut(max(node.arguments, key=lambda x: len(self._free(x).term.all_loads)))
            free = [self._spread(argument, node.shape) for argument in node.arguments]
        return _Free(combined([value.term for value in free]), max(value.time for value in free))

    def _join(self, node: Node) -> tuple[_Bound, list[Term]] | None:
        """The node's arguments as terms of the last stage that holds one, if it can run there."""
        values = [self.values[argument] for argument in node.arguments]
        last = max(values, key=lambda value: (value.time, isinstance(value, _Free)))
        if isinstance(last, _Free) or math.prod(last.layout.shape) != math.prod(node.shape):
            return None
        stage, home = last.stage, last
        layout = home.layout.broadcast_to(node.shape)
        if home.layout.shape != node.shape:
            home = replace(home, layout=layout, back=(Reshape(home.layout.shape), *home.back))
        arguments = []
        for argument, value in zip(node.arguments, values, strict=True):
            if isinstance(value, _Bound) and value.stage is stage:
                same = value.layout.broadcast_to(node.shape).strides == layout.strides
                term = value.term if same else None
            else:
                if self._free(argument).term.size > MAX_STEPS:
                    self._cut(argument)
                free = self._spread(argument, node.shape)
                term = (
                    self.terms.viewed(free.term, home.back) if stage.can_read(free.time) else None
                )
            if term is None:
                return None
            arguments.append(term)
        loads = stage.loads.union(*(term.all_loads for term in arguments))
        if len(loads) > MAX_LOADS or stage.nodes >= MAX_STEPS:
            return None
        stage.loads, stage.nodes = loads, stage.nodes + 1
        return home, arguments

    def _view(self, node: Node, change: Permute | Reshape) -> _Free | _Bound:
        (argument,) = node.arguments
        value = self.values[argument]
        if isinstance(value, _Bound) and (layout := change(value.layout)):
            back: ViewChange = Reshape(argument.shape)
            if isinstance(change, Permute):
                back = Permute(tuple(map(change.order.index, range(len(change.order)))))
            return replace(value, layout=layout, back=(back, *value.back))
        if isinstance(value, _Free) and (term := self.terms.viewed(value.term, [change])):
            return _Free(term, value.time)
        copy = self._temporary(argument, _lossless(argument), tuple(range(len(argument.shape))))
        time = self._write(argument, copy)
        return _Free(self.terms.load(_dense(copy.buffer, copy.dtype, node.shape)), time)

    def _reduce(self, node: Node, reduce: nodes.Reduce) -> _Free | _Bound:
        (argument,) = node.arguments
        if not all(argument.shape):
            return _Free(self.terms.make(Constant(0, node.compute)), _START)
        size_bytes = math.prod(node.shape) * node.compute.size_bytes
        totals = _dense(Buffer(f"{node.label}s", size_bytes), node.compute, node.shape)
        value, spread = self.values[argument], totals.broadcast_to(argument.shape)
        if (
            isinstance(value, _Bound)
            and not value.stage.is_finish
            and (view := _follow(spread, value.back))
        ):
            stage, term = value.stage, value.term
        else:
            free = self._free(argument)
            stage, term, view = self._pointwise(argument, free), free.term, spread
        stage.reductions.append((self.terms.convert(term, node.compute), view, reduce.function))
        key = (view.strides, node.shape)
        if key not in stage.finishes:
            time, order = (*stage.time, len(stage.finishes)), tuple(range(len(node.shape)))
            stage.finishes[key] = OpenStage(time, node.shape, order, is_finish=True)
            self.by_size[math.prod(node.shape)].append(stage.finishes[key])
        total = Total(len(stage.reductions) - 1, node.compute)
        return self._bind(self.terms.make(total), stage.finishes[key])

    def _bind(self, term: Term, stage: OpenStage) -> _Bound:
        return _Bound(term, stage, _dense(_NOWHERE, term.step.dtype, stage.shape, stage.order))

    def _open(self, time: Time, shape: Shape, order: Shape) -> OpenStage:
        self.stages.append(OpenStage((*time, len(self.stages)), shape, order))
        self.by_size[math.prod(shape)].append(self.stages[-1])
        return self.stages[-1]

    def _pointwise(self, node: Node, value: _Free) -> OpenStage:
        """The first stand-alone stage that can compute a free value."""
        time = (value.time[0], value.time[1] + 1)
        stage = self.pointwise.get((time, node.shape))
        if not stage or len(stage.loads | value.term.all_loads) + len(stage.stores) > 2 * MAX_LOADS:
            stage = self.pointwise[time, node.shape] = self._open(time, node.shape, node.order)
        stage.loads |= value.term.all_loads
        return stage

    def _free(self, node: Node) -> _Free:
        """A node as a term over memory."""
        value = self.values[node]
        if isinstance(value, _Free):
            return value
        view, time = self._in_memory(node, _lossless(node))
        return _Free(self.terms.load(view), time)

    def _spread(self, node: Node, shape: Shape) -> _Free:
        """A node as a term over memory, broadcast to `shape`."""
        value = self._free(node)
        term = node.shape != shape and self.terms.viewed(value.term, [Broadcast(shape)])
        return _Free(term, value.time) if term else value

    def _cut(self, node: Node) -> None:
        """Has later users load a free value instead of recomputing it."""
        view, time = self._in_memory(node, _lossless(node))
        self.values[node] = _Free(self.terms.load(view), time)

    def _operand(self, node: Node) -> tuple[View, Time]:
        """A node in memory, in its own type. Views of one value share its memory."""
        base, changes = node, list[ViewChange]()
        while isinstance(base.operation, Permute | Reshape):
            changes.insert(0, base.operation)
            base = base.arguments[0]
        if not _follow(_dense(_NOWHERE, base.dtype, base.shape, base.order), changes):
            base, changes = node, []
        view, time = self._in_memory(base, node.dtype)
        value = self.values[base]
        if isinstance(value, _Free) and value.term.size > MAX_STEPS:
            self._cut(base)
        moved = _follow(view, changes)
        return (moved, time) if moved else self._in_memory(node, node.dtype)

    def _in_memory(self, node: Node, dtype: DType) -> tuple[View, Time]:
        """A view that holds a node as `dtype`, and the time of the stage that writes it."""
        value, key = self.values[node], (node, dtype)
        step = value.term.step
        if isinstance(value, _Free) and isinstance(step, Load) and step.view.dtype is dtype:
            return step.view, value.time
        if key not in self.stored:
            view = self.planned.get(key)
            if isinstance(value, _Bound) and not _follow(view, value.back):
                buffer = self._temporary(node, dtype, node.order).buffer
                view = replace(value.layout, buffer=buffer, dtype=dtype)
            view = view or self._temporary(node, dtype, node.order)
            self.stored[key] = view, self._write(node, view)
        return self.stored[key]

    def _temporary(self, node: Node, dtype: DType, order: Shape) -> View:
        self.temporaries += 1
        spec = TensorSpec(node.shape, dtype, contiguous_strides(node.shape, order))
        return View.of(f"{node.label}.{self.temporaries}", spec)

    def _write(self, node: Node, view: View) -> Time:
        """Has the first stage that can do it store a node."""
        value = self.values[node]
        if isinstance(value, _Bound) and (moved := _follow(view, value.back)):
            value.stage.store(value.term, moved, node.overflow)
            return value.time
        free = self._free(node)
        stage = self._pointwise(node, free)
        stage.store(free.term, view, node.overflow)
        return stage.time

    def write_output(self, node: Node, view: View) -> None:
        """Stores a result, unless that was done for one of its users."""
        value, written = self.values[node], self.stored.get((node, view.dtype))
        if written and written[0] is view:
            return
        if isinstance(value, _Free) and (stage := self._host(node, value)):
            change = [Reshape(stage.shape)]
            term, moved = self.terms.viewed(value.term, change), _follow(view, change)
            if term and moved:
                stage.store(term, moved, node.overflow)
                return
        self.stored.setdefault((node, view.dtype), (view, self._write(node, view)))

    def _host(self, node: Node, value: _Free) -> OpenStage | None:
        """An existing stage that can also compute a free result at little cost."""
        loads = value.term.all_loads
        for stage in reversed(self.by_size[math.prod(node.shape)][-MAX_LOADS:]):
            if stage.product:
                fits = loads <= stage.loads and value.term.size <= MAX_STEPS and not stage.triangle
            else:
                fits = len(stage.loads | loads) + len(stage.stores) <= 2 * MAX_LOADS
            if fits and stage.can_read(value.time):
                return stage
        return None

    def write_triangle(self, node: Node, view: View, upper: bool) -> None:
        """Stores one triangle of a node, and leaves the rest of `view` alone."""
        value = self.values[node]
        if isinstance(value, _Bound) and value.stage.triangle and not value.back:
            stage = value.stage
            if not stage.stores and not stage.reductions:
                stage.triangle = Triangle(upper, mirror=False)
                stage.store(value.term, view, node.overflow)
                return
        free = self._free(node)
        stage = self._open((free.time[0], free.time[1] + 1), node.shape, node.order)
        stage.triangle = Triangle(upper, mirror=False)
        stage.store(free.term, view, node.overflow)


def _lossless(node: Node) -> DType:
    """The smallest type that holds a node's unrounded value."""
    return node.dtype if node.is_rounded else node.compute
