"""A graph as a Graphviz picture."""

from collections.abc import Sequence

from gencore.core.tensor import Buffer
from gencore.ops.nodes import Graph, Input, Literal, Parameter, Product

Step = tuple[str, list[Buffer], list[Buffer]]
"""A launch: its kernel's name, what it reads and what it writes."""


def _quoted(*lines: str) -> str:
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def dot(graph: Graph, launches: Sequence[Step]) -> str:
    """Source for Graphviz's `dot`: arrays are boxes; matrix operations and kernels are bold."""
    lines = [f"digraph {_quoted(graph.name)} {{"]
    for title, statements in (("graph", _values(graph)), ("launches", _launches(launches))):
        lines += [f"  subgraph cluster_{title} {{", f'    label="{title}";']
        lines += [*(f"    {statement};" for statement in statements), "  }"]
    return "\n".join([*lines, "}\n"])


def _launches(launches: Sequence[Step]) -> list[str]:
    used = dict.fromkeys(buffer for _, reads, writes in launches for buffer in reads + writes)
    names = {buffer: f"b{position}" for position, buffer in enumerate(used)}
    lines = [
        f"{name} [label={_quoted(buffer.name, f'{buffer.size_bytes:,} bytes')}, shape=box]"
        for buffer, name in names.items()
    ]
    for position, (kernel, reads, writes) in enumerate(launches):
        lines.append(f"k{position} [label={_quoted(f'{position + 1}: {kernel}')}, style=bold]")
        lines += [f"{names[buffer]} -> k{position}" for buffer in reads]
        lines += [f"k{position} -> {names[buffer]}" for buffer in writes]
    return lines


def _values(graph: Graph) -> list[str]:
    names = {node: f"n{position}" for position, node in enumerate(graph.nodes)}
    lines = []
    for node, name in names.items():
        if isinstance(node.operation, Literal | Parameter):
            lines.append(f"{name} [label={_quoted(node.label)}, shape=plain]")
            continue
        style = {Input: ", shape=box", Product: ", style=bold"}.get(type(node.operation), "")
        lines.append(f"{name} [label={_quoted(node.label, f'{node.dtype} {node.shape}')}{style}]")
        lines += [f"{names[argument]} -> {name}" for argument in node.arguments]
    for position, node in enumerate(graph.outputs):
        lines.append(f'out{position} [label="out[{position}]", shape=box, peripheries=2]')
        lines.append(f"{names[node]} -> out{position}")
    return lines
