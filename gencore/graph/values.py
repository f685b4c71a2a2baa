"""Traced values: what a function sees in place of its arrays and numbers."""

import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

from gencore.core.dtypes import BOOL, C128, F64, S64, DType
from gencore.core.errors import InvalidProblemError, UnsupportedError
from gencore.core.numbers import plain
from gencore.core.tensor import Buffer, Shape, View, broadcast_shapes, contiguous_strides
from gencore.graph.inference import types_of
from gencore.graph.recording import current
from gencore.ops import nodes, pointwise
from gencore.ops.gemm import Gemm
from gencore.ops.nodes import Node, axis_order
from gencore.ops.pointwise import Function
from gencore.ops.problem import Problem

MAX_ELEMENTS = 2**40

_NUMBER_DTYPES = {bool: BOOL, int: S64, float: F64, complex: C128}
_ON_NUMBERS: dict[Function, Callable[..., Any]] = {
    pointwise.ADD: operator.add,
    pointwise.SUBTRACT: operator.sub,
    pointwise.MULTIPLY: operator.mul,
    pointwise.DIVIDE: operator.truediv,
    pointwise.NEGATE: operator.neg,
    pointwise.ABS: abs,
    pointwise.REAL: lambda z: z.real,
    pointwise.EQUAL: operator.eq,
    pointwise.NOT_EQUAL: operator.ne,
    pointwise.LESS: operator.lt,
    pointwise.LESS_EQUAL: operator.le,
}


def _binary(function: Function, *, swap: bool = False) -> Callable[["Traced", Any], "Traced"]:
    if swap:
        return lambda self, other: apply(function, other, self)
    return lambda self, other: apply(function, self, other)


def _refused(what: str, way_out: str) -> Callable[..., NoReturn]:
    def refuse(self: "Traced", *_: object, **__: object) -> NoReturn:
        raise InvalidProblemError(f"{what} cannot take {self!r}, which holds no data. {way_out}.")

    return refuse


_USE_OURS = "Use gencore's functions and the operators + - * / @"


class _NoSuchAttribute(InvalidProblemError, AttributeError):
    """`hasattr` still gets its answer."""


class Traced:
    """An array of a function that is being traced. Operations on it add nodes to the graph."""

    def __init__(self, node: Node) -> None:
        if math.prod(node.shape) > MAX_ELEMENTS and node.arguments:
            raise UnsupportedError(
                f"{node.label} would have shape {node.shape}, and the limit is {MAX_ELEMENTS:,} "
                "elements. Check how the operands broadcast, or divide the problem."
            )
        self.node = node
        self.recording = current()
        self.recording.nodes.append(node)

    def __repr__(self) -> str:
        return f"the traced value {self.node.label} ({self.dtype}, shape {self.shape})"

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self.node.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def dtype(self) -> DType:
        """The type that it has as a result."""
        return self.node.dtype

    @property
    def T(self) -> "Traced":
        """All axes reversed."""
        return permute(self, range(self.ndim)[::-1])

    @property
    def mT(self) -> "Traced":
        """The last two axes swapped."""
        if self.ndim < 2:
            raise InvalidProblemError(f".mT needs two axes, but has {self!r}. Reshape it first.")
        return permute(self, [*range(self.ndim - 2), self.ndim - 1, self.ndim - 2])

    def reshape(self, *shape: Any) -> "Traced":
        """The same elements in row-major order. One size may be -1."""
        sizes = static(shape[0] if len(shape) == 1 and isinstance(shape[0], Sequence) else shape)
        return reshape(self, _resolved_shape(self.shape, tuple(sizes)))

    __add__, __radd__ = _binary(pointwise.ADD), _binary(pointwise.ADD, swap=True)
    __sub__, __rsub__ = _binary(pointwise.SUBTRACT), _binary(pointwise.SUBTRACT, swap=True)
    __mul__, __rmul__ = _binary(pointwise.MULTIPLY), _binary(pointwise.MULTIPLY, swap=True)
    __truediv__, __rtruediv__ = _binary(pointwise.DIVIDE), _binary(pointwise.DIVIDE, swap=True)
    __lt__, __gt__ = _binary(pointwise.LESS), _binary(pointwise.LESS, swap=True)
    __le__, __ge__ = _binary(pointwise.LESS_EQUAL), _binary(pointwise.LESS_EQUAL, swap=True)
    __eq__, __ne__ = _binary(pointwise.EQUAL), _binary(pointwise.NOT_EQUAL)  # type: ignore[assignment]

    def __neg__(self) -> "Traced":
        return apply(pointwise.NEGATE, self)

    def __pos__(self) -> "Traced":
        return self

    def __abs__(self) -> "Traced":
        return apply(pointwise.ABS, self)

    def __matmul__(self, other: Any) -> "Traced":
        b = traced("@", other)
        return product(Gemm((self.shape, b.shape), (self.dtype, b.dtype), "default"), self, b)

    def __rmatmul__(self, other: Any) -> "Traced":
        return traced("@", other) @ self

    __bool__: Any = _refused("Python control flow (if, while, and, or, not)", "Use gencore.where")
    __float__: Any = _refused("A conversion to a Python number", _USE_OURS)
    __int__ = __index__ = __complex__ = __float__
    __getitem__ = __setitem__ = _refused("Indexing", "Slice the array before the call")
    __len__ = _refused("len", "Use .shape[0]")
    __iter__ = _refused("Iteration", "Pass the parts as separate arguments")
    __array__ = __dlpack__ = __jax_array__ = _refused("Another library's function", _USE_OURS)
    __pow__: Any = _refused("The operator **", "Use *, gencore.sqrt or gencore.exp")
    __floordiv__: Any = _refused("The operator // or %", _USE_OURS)
    __rpow__, __mod__, __rmod__, __rfloordiv__ = __pow__, __floordiv__, __floordiv__, __floordiv__
    __and__ = __or__ = __xor__ = __invert__ = _refused("A bitwise operator", "Use gencore.where")

    if not TYPE_CHECKING:  # A type checker would otherwise accept any name.

        def __getattr__(self, name: str) -> NoReturn:
            raise (AttributeError if name.startswith("_") else _NoSuchAttribute)(
                f"A traced value has no attribute {name!r}. It has shape, ndim, size, dtype, T, mT "
                "and reshape; the rest are functions, such as gencore.sum and gencore.cast."
            )

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        # `np.float32(2) * x` arrives here too.
        reflected = _REFLECTED.get(ufunc.__name__)
        if reflected and method == "__call__" and not options and not _is_traced(inputs[0]):
            return getattr(self, reflected)(inputs[0][()] if inputs[0].ndim == 0 else inputs[0])
        return _refused(f"numpy.{ufunc.__name__}", _USE_OURS)(self)

    def __array_function__(self, function: Any, *_: object) -> NoReturn:
        _refused(f"{function.__module__}.{function.__name__}", _USE_OURS)(self)

    @classmethod
    def __torch_function__(cls, function: Any, *_: object, **__: object) -> NoReturn:
        raise InvalidProblemError(
            f"torch's {function.__name__} cannot take a traced value, which holds no data. "
            f"{_USE_OURS}, and pass every tensor as an argument."
        )


_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
    "equal": "__eq__",
    "not_equal": "__ne__",
}


def _fixing(function: Callable[..., Any], *, swap: bool = False) -> Any:
    def method(*operands: Any) -> Any:
        if any(_is_traced(x) and not isinstance(x, Number) for x in operands):
            return NotImplemented
        return function(*static(operands[::-1] if swap else operands))

    return method


class Number(Traced):
    """A Python number. Kernels get it at run time, unless Python itself looks at its value."""

    def __init__(self, node: Node, value: complex, parameters: frozenset[str]) -> None:
        super().__init__(node)
        self.value = value  # In the call that is being traced.
        self.parameters = parameters  # The names of those that it is computed from.

    def __repr__(self) -> str:
        return repr(self.value)

    def __eq__(self, other: Any) -> Any:
        return False if isinstance(other, str | None) else super().__eq__(other)

    def __ne__(self, other: Any) -> Any:
        return True if isinstance(other, str | None) else super().__ne__(other)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc.nin == 1:  # `np.sqrt(d)`
            return getattr(ufunc, method)(static(self), **options)
        return super().__array_ufunc__(ufunc, method, *inputs, **options)

    __bool__, __int__, __index__ = _fixing(bool), _fixing(int), _fixing(operator.index)
    __float__, __complex__, __round__ = _fixing(float), _fixing(complex), _fixing(round)
    __hash__, __str__, __format__ = _fixing(hash), _fixing(str), _fixing(format)
    __pow__, __rpow__ = _fixing(pow), _fixing(pow, swap=True)
    __mod__, __rmod__ = _fixing(operator.mod), _fixing(operator.mod, swap=True)
    __floordiv__ = _fixing(operator.floordiv)
    __rfloordiv__ = _fixing(operator.floordiv, swap=True)


def _is_traced(value: object) -> bool:
    return isinstance(value, Traced)


def static(value: Any) -> Any:
    """`value` with plain numbers for traced ones. The graph then holds for their values alone."""
    if isinstance(value, Number):
        current().fixed |= value.parameters
        return value.value
    if isinstance(value, Traced):
        raise InvalidProblemError(
            f"{value.node.label} is an array of shape {value.shape}, but a size or a setting must "
            "be made of Python numbers. Pass its .tolist(), or its .shape if that was meant."
        )
    if isinstance(value, list | tuple):
        return tuple(map(static, value))
    return value


def number(operation: nodes.Literal | nodes.Parameter, value: complex) -> Number:
    """A leaf of the graph that is a Python number."""
    dtype = _NUMBER_DTYPES[type(value)]
    if dtype is S64 and not -(2**63) <= value.real < 2**63:
        raise InvalidProblemError(f"The integer {value} needs more than 64 bits. Pass a float.")
    names = [operation.name] if isinstance(operation, nodes.Parameter) else []
    node = Node(operation, (), (), dtype, dtype, (), is_number=True)
    return Number(node, value, frozenset(names))


def traced(what: str, value: object) -> Traced:
    """An argument of the operation `what`, as a value of this trace."""
    if isinstance(value, Traced):
        if value.recording is not current():
            raise InvalidProblemError(
                f"{what}: {value!r} belongs to another trace. Pass it as an argument."
            )
        return value
    scalar = plain(value)
    if type(scalar) in _NUMBER_DTYPES:
        return number(nodes.Literal(scalar), scalar)
    kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
    if hasattr(value, "shape"):
        problem = f"of shape {tuple(value.shape)} that is no argument of the traced function"
        way_out = "Pass it as an argument of its own"
    else:
        problem = f"({value!r:.80})"
        way_out = "Unpack it with *" if isinstance(value, tuple) else "Convert it to an array"
    raise InvalidProblemError(
        f"{what} takes arrays and numbers, but got a {kind} {problem}. {way_out}."
    )


def derive(operation: nodes.Operation, *arguments: Traced, **changes: Any) -> Traced:
    """A new value that is like its first argument, but for `changes` to the node's fields."""
    sources = tuple(x.node for x in arguments)
    return Traced(
        replace(sources[0], operation=operation, arguments=sources, is_number=False, **changes)
    )


def apply(function: Function, *values: object) -> Traced:
    """A pointwise function of values that broadcast."""
    arguments = [traced(function.name, value) for value in values]
    operands = [x.node for x in arguments]
    shape = broadcast_shapes(*(x.shape for x in operands))
    if shape is None:
        shapes = " and ".join(str(x.shape) for x in operands if not x.is_number)
        raise InvalidProblemError(
            f"{function.name}: the shapes {shapes} do not broadcast. Counted from the last axis, "
            "each pair of sizes must be equal or hold a 1: reshape one of them."
        )
    dtype, compute, dtypes = types_of(function, operands)
    order = next((x.order for x in operands if x.shape == shape), tuple(range(len(shape))))
    is_number = all(x.is_number for x in operands)
    node = Node(
        nodes.Map(function, dtypes), tuple(operands), shape, dtype, compute, order, is_number
    )
    known = [x for x in arguments if isinstance(x, Number)]
    by_zero = function is pointwise.DIVIDE and len(known) == 2 and known[1].value == 0
    if len(known) < len(arguments) or function not in _ON_NUMBERS or by_zero:
        return Traced(node)
    value = _ON_NUMBERS[function](*(x.value for x in known))
    return Number(node, value, frozenset().union(*(x.parameters for x in known)))


def permute(x: Traced, order: Iterable[int]) -> Traced:
    """The value whose axis i is `x`'s axis `order[i]`."""
    axes = tuple(order)
    shape = tuple(x.shape[axis] for axis in axes)
    return derive(nodes.Permute(axes), x, shape=shape, order=tuple(map(axes.index, x.node.order)))


def reshape(x: Traced, shape: Shape) -> Traced:
    """`x` with a shape of as many elements."""
    if shape == x.shape:
        return x
    dense = View(Buffer("", 0), x.dtype, x.shape, contiguous_strides(x.shape, x.node.order))
    view = dense.reshape(shape)
    order = axis_order(view.strides if view else contiguous_strides(shape))
    return derive(nodes.Reshape(shape), x, shape=shape, order=order)


def _resolved_shape(old: Shape, sizes: tuple[Any, ...]) -> Shape:
    if all(isinstance(size, numbers.Integral) for size in sizes):
        rest = math.prod(size for size in sizes if size != -1)
        free = math.prod(old) // rest if rest and sizes.count(-1) == 1 else -1
        shape = tuple(int(free if size == -1 else size) for size in sizes)
        if min(shape, default=0) >= 0 and math.prod(shape) == math.prod(old):
            return shape
    raise InvalidProblemError(
        f"reshape: shape {old} has {math.prod(old)} elements and cannot become {sizes}. Give "
        "integer sizes with that product; one of them may be -1."
    )


def product(
    problem: Problem,
    a: Traced,
    b: Traced,
    *after: Traced,
    config: object = None,
    order: Sequence[int] | None = None,
) -> Traced:
    """A matrix operation's sums. A new result has the axes `order`, slowest first."""
    for operand in (a, b):
        if operand.node.compute.kind == "complex" and operand.dtype.kind != "complex":
            raise InvalidProblemError(
                f"{problem.name}: {operand!r} has a complex factor. Give it a complex out_dtype."
            )
    shape = problem.shape
    return derive(
        nodes.Product(problem, config),
        a,
        b,
        *after,
        shape=shape,
        dtype=a.dtype.product,
        compute=a.dtype.compute,
        order=tuple(range(len(shape)) if order is None else order),
    )
