"""From a Python function to launches: trace, prune, merge, roughen, fuse, lower, plan memory."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gencore.core.errors import InvalidProblemError
from gencore.core.tensor import Buffer, TensorSpec, View, contiguous_strides
from gencore.graph import memory
from gencore.graph.dot import dot
from gencore.graph.fuse import fuse
from gencore.graph.merge import merge
from gencore.graph.prune import prune
from gencore.graph.roughen import roughen
from gencore.graph.stage import Stage
from gencore.graph.trace import trace
from gencore.kernel.config import Config
from gencore.kernel.launch import Launch
from gencore.kernel.program import WORKSPACE_ALIGNMENT_BYTES, Program
from gencore.kernel.target import Target
from gencore.lower import lower_pointwise, lower_problem
from gencore.ops.nodes import Graph, Node, Round
from gencore.tuning.store import Choose


@dataclass(frozen=True)
class Built:
    """A function, lowered for one signature."""

    graph: Graph
    program: Program
    steps: Mapping[int, str]  # What each stage fuses, by the position of its first launch.

    @property
    def single(self) -> bool:
        """Whether the function returns one value, not a tuple."""
        return self.graph.single

    @property
    def fixed(self) -> frozenset[str]:
        """The numbers whose exact values the program depends on."""
        return self.graph.fixed

    def dot(self) -> str:
        """The graph beside its launches, as source for Graphviz."""
        launches = [
            (each.kernel.spec.name, each.buffers(written=False), each.buffers(written=True))
            for each in self.program.launches
        ]
        return dot(self.graph, launches)

    def __str__(self) -> str:
        program = self.program
        count = len(program.launches)
        lines = [
            f"{self.graph.name}: {count} launch{'es' * (count != 1)}, "
            f"{program.workspace_bytes:,} bytes of workspace",
            *(f"  input     {_describe(view)}" for view in program.inputs),
            *(f"  number    {name}" for name in program.scalars),
        ]
        spans = _lifetimes(program.launches)
        outputs = {view.buffer: view for view in program.outputs}
        for step, launch in enumerate(program.launches):
            if step in self.steps:
                lines.append(f"step {self.steps[step]}")
            used = _buffers(launch)
            for buffer in (buffer for buffer in used if spans[buffer][0] == step):
                if buffer in outputs:
                    lines.append(f"  allocate  {_describe(outputs[buffer])}, unless passed as out")
                elif buffer in program.offsets:
                    where = f"at workspace offset {program.offsets[buffer]:,}"
                    lines.append(f"  allocate  {buffer.name}: {buffer.size_bytes:,} bytes {where}")
            reads, writes = (
                ", ".join(buffer.name for buffer in launch.buffers(written=written))
                for written in (False, True)
            )
            name = launch.kernel.spec.name
            lines.append(f"  launch    {name}({reads}) -> {writes} on {launch.blocks:,} blocks")
            ended = (b for b in used if b in program.offsets and spans[b][1] == step)
            lines += [f"  release   {buffer.name}" for buffer in ended]
        return "\n".join(lines)


def build(
    fn: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    *,
    out: Sequence[TensorSpec | None] | None,
    target: Target,
    choose: Choose | None = None,
) -> Built:
    """Lowers `fn`. Specs stand for its arrays, and for those results that the caller supplies."""
    graph = merge(prune(trace(fn, args, kwargs)))
    given = [None] * len(graph.outputs) if out is None else out
    if len(given) != len(graph.outputs):
        raise InvalidProblemError(
            f"{graph.name} has {len(graph.outputs)} results, but out has {len(given)}. "
            "Pass one array for each, in a tuple."
        )
    inputs = tuple(View.of(source.name, source.spec) for source in graph.inputs)
    outputs = tuple(
        _output(graph.name, "out" if graph.single else f"out[{position}]", node, given[position])
        for position, node in enumerate(graph.outputs)
    )
    graph = roughen(graph, [view.dtype for view in outputs])
    stages = fuse(graph, inputs, outputs, [spec is not None for spec in given])
    launches: list[Launch] = []
    steps = {}
    for number, stage in enumerate(stages, 1):
        steps[len(launches)] = f"{number}: {stage.summary}"
        launches += _lower(stage, target, choose)
    callers = {view.buffer for view in inputs + outputs}
    spans = {b: span for b, span in _lifetimes(launches).items() if b not in callers}
    offsets, workspace_bytes = memory.place(spans, WORKSPACE_ALIGNMENT_BYTES)
    scalars = tuple(parameter.name for parameter in graph.parameters)
    in_place = memory.in_place(stages, inputs, outputs)
    program = Program(tuple(launches), inputs, scalars, outputs, offsets, workspace_bytes, in_place)
    return Built(graph, program, steps)


def _output(function: str, name: str, node: Node, given: TensorSpec | None) -> View:
    spec = given or TensorSpec(node.shape, node.dtype, contiguous_strides(node.shape, node.order))
    if spec.shape != node.shape:
        raise InvalidProblemError(
            f"{function}: {name} has shape {spec.shape}, but the result has shape {node.shape}. "
            "Pass an array of that shape."
        )
    if isinstance(node.base.operation, Round) and spec.dtype is not node.dtype:
        raise InvalidProblemError(
            f"{function}: {name} is {spec.dtype}, but out_dtype or a cast makes the result "
            f"{node.dtype}. Make the two agree."
        )
    if node.compute.kind == "complex" and spec.dtype.kind != "complex":
        raise InvalidProblemError(
            f"{function}: the result is complex, but would be stored as {spec.dtype}. Use a "
            "complex out or out_dtype, or real operands and factors."
        )
    return View.of(name, spec)


def _lower(stage: Stage, target: Target, choose: Choose | None) -> list[Launch]:
    if stage.product is None:
        return lower_pointwise(stage.epilogue, target)
    problem, (a, b) = stage.product.problem, stage.operands
    config = stage.product.config if isinstance(stage.product.config, Config) else Config()
    if choose:
        config = choose(problem, (a, b), stage.epilogue, config, target)
    return lower_problem(problem, (a, b), stage.epilogue, config, target)


def _buffers(launch: Launch) -> list[Buffer]:
    return list(dict.fromkeys(launch.buffers(written=False) + launch.buffers(written=True)))


def _lifetimes(launches: Sequence[Launch]) -> dict[Buffer, memory.Lifetime]:
    return memory.lifetimes(map(_buffers, launches))


def _describe(view: View) -> str:
    return f"{view.buffer.name}: {view.dtype} {view.shape}, strides {view.strides}"
