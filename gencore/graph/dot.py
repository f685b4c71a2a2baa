"""A graph as a Graphviz picture."""

from gencore.ops.nodes import Graph, Input, Literal, Parameter, Product


def _quoted(*lines: str) -> str:
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def dot(graph: Graph) -> str:
    """Source for Graphviz's `dot`: arrays are boxes, and matrix operations are bold."""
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
    return "".join([f"digraph {_quoted(graph.name)} {{\n", *(f"  {x};\n" for x in lines), "}\n"])
