"""The graph: values, and the operations that make them."""

from dataclasses import dataclass

from gencore.core.dtypes import DType
from gencore.core.tensor import Shape, TensorSpec, View
from gencore.ops.epilogue import Overflow
from gencore.ops.pointwise import REDUCTION_NAMES, Function
from gencore.ops.problem import Problem


@dataclass(frozen=True)
class Input:
    """An array that the caller passes."""

    position: int
    name: str
    spec: TensorSpec


@dataclass(frozen=True)
class Parameter:
    """A number that the caller passes."""

    position: int
    name: str


@dataclass(frozen=True)
class Literal:
    """A number in the traced function's text."""

    value: complex


@dataclass(frozen=True)
class Empty:
    """An array without elements."""


@dataclass(frozen=True)
class Product:
    """A matrix operation on the first two arguments. It runs after any further ones are known.

    Outside a rank update's triangle, the value is that of the element's mirror image.
    """

    problem: Problem
    config: object  # The caller's choice of kernel, which only the lowering reads.


@dataclass(frozen=True)
class Map:
    """A function of the arguments, which broadcast."""

    function: Function
    dtypes: tuple[DType, ...]  # What each argument is converted to first.


@dataclass(frozen=True)
class Round:
    """The argument rounded to the node's type."""

    overflow: Overflow


@dataclass(frozen=True)
class Declare:
    """The argument, unrounded, with the node's types and layout."""

    overflow: Overflow  # Applies if the value is stored.


@dataclass(frozen=True)
class Permute:
    """Axis i is the argument's axis `order[i]`."""

    order: Shape

    def __call__(self, view: View) -> View:
        return view.permute(self.order)


@dataclass(frozen=True)
class Reshape:
    """The argument's elements, in row-major order, with another shape."""

    shape: Shape

    def __call__(self, view: View) -> View | None:
        return view.reshape(self.shape)


@dataclass(frozen=True)
class Reduce:
    """The argument combined along `axes`, which stay with size 1."""

    function: Function
    axes: Shape


@dataclass(frozen=True)
class SideOf:
    """Of a rank update's product: 1 inside its triangle, 0 on the diagonal, -1 outside."""


@dataclass(frozen=True)
class Mirror:
    """The second argument, read only in the triangle of the first, a rank update's product."""


@dataclass(frozen=True)
class OneTriangle:
    """The first argument, which is the second with zeros outside a triangle.

    Stored in a caller's `out`, it leaves the elements outside alone.
    """

    upper: bool


Operation = (
    Input
    | Parameter
    | Literal
    | Empty
    | Product
    | Map
    | Round
    | Declare
    | Permute
    | Reshape
    | Reduce
    | SideOf
    | Mirror
    | OneTriangle
)


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """One value."""

    operation: Operation
    arguments: tuple["Node", ...]
    shape: Shape
    dtype: DType  # What it is rounded to as a result, or as an operand of a matrix operation.
    compute: DType  # What it is held in until then.
    order: Shape  # The axes, slowest first, of the memory that it has or would get.
    is_number: bool = False  # Made of Python numbers alone, so it widens no array.

    @property
    def label(self) -> str:
        """What it is, in a word."""
        match self.operation:
            case Input(name=name) | Parameter(name=name):
                return name
            case Literal(value):
                return repr(value)
            case Product(problem):
                return problem.name
            case Map(function):
                return function.name
            case Reduce(function):
                return REDUCTION_NAMES[function]
            case Round():
                return "cast"
        return type(self.operation).__name__.lower()

    @property
    def base(self) -> "Node":
        """The node whose elements it has, perhaps rearranged."""
        node = self
        while isinstance(node.operation, Permute | Reshape | OneTriangle):
            node = node.arguments[0]
        return node

    @property
    def is_rounded(self) -> bool:
        """Whether its type holds its values exactly."""
        return isinstance(self.base.operation, Input | Round)

    @property
    def overflow(self) -> Overflow:
        """What happens to it in an integer type that cannot hold it."""
        operation = self.base.operation
        return operation.overflow if isinstance(operation, Round | Declare) else "saturate"


@dataclass(frozen=True)
class Graph:
    """A traced function. Each node follows its arguments."""

    name: str
    nodes: tuple[Node, ...]
    inputs: tuple[Input, ...]
    parameters: tuple[Parameter, ...]
    outputs: tuple[Node, ...]
    single: bool  # The function returns one value, not a tuple.
    fixed: frozenset[str]  # The parameters whose values shaped the graph.


def axis_order(strides: Shape) -> Shape:
    """The axes, slowest first. One with stride 0 stays behind its left neighbour."""
    steps, last = [], float("inf")
    for step in strides:
        last = abs(step) or last
        steps.append(last)
    return tuple(sorted(range(len(strides)), key=lambda axis: -steps[axis]))
