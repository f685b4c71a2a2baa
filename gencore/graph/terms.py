"""Terms: the expressions that become an epilogue's steps."""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace

from gencore.core.dtypes import DType
from gencore.core.tensor import Shape, View
from gencore.ops.epilogue import Apply, Cast, Constant, Load, Overflow, Scalar, Step, with_arguments
from gencore.ops.pointwise import Function
from gencore.ops.promotion import promote

ViewChange = Callable[[View], View | None]
"""A hashable change of index space. It gives None if no strides can express the result."""


@dataclass(frozen=True)
class Broadcast:
    """A `ViewChange` that repeats elements."""

    shape: Shape

    def __call__(self, view: View) -> View:
        return view.broadcast_to(self.shape)


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """A step, with terms in place of the positions of its arguments."""

    step: Step
    arguments: tuple["Term", ...]
    loads: frozenset["Term"]  # The loads among the terms below it.
    size: int  # Its steps, counting shared ones repeatedly, up to a ceiling.

    @property
    def all_loads(self) -> frozenset["Term"]:
        """The loads that computing it takes."""
        return frozenset([self]) if isinstance(self.step, Load) else self.loads


class Terms:
    """Makes terms, each distinct one once."""

    def __init__(self) -> None:
        self._distinct: dict[tuple[Step, tuple[Term, ...]], Term] = {}
        self._rewritten: dict[object, dict[Term, Term | None]] = {}

    def make(self, step: Step, *arguments: Term) -> Term:
        """The term of a step. The positions in the step mean nothing yet."""
        term = self._distinct.get((step, arguments))
        if term is None:
            loads = frozenset().union(*(argument.all_loads for argument in arguments))
            size = min(1 + sum(argument.size for argument in arguments), 2**20)
            term = self._distinct[step, arguments] = Term(step, arguments, loads, size)
        return term

    def load(self, view: View) -> Term:
        """An element of a view, in its compute type."""
        return self.make(Load(view, view.dtype.compute))

    def apply(self, function: Function, dtype: DType, *arguments: Term) -> Term:
        """A function of terms."""
        return self.make(Apply(function, (), dtype), *arguments)

    def convert(self, term: Term, dtype: DType, overflow: Overflow = "saturate") -> Term:
        """A term in another type. Numbers are simply passed or written in that type."""
        step = term.step
        if step.dtype is dtype:
            return term
        is_number = isinstance(step, Scalar | Constant)
        if is_number and dtype is dtype.compute and promote([dtype], [step.dtype]) is dtype:
            return self.make(replace(step, dtype=dtype))
        return self.make(Cast(0, dtype, overflow), term)

    def viewed(self, term: Term, changes: Iterable[ViewChange]) -> Term | None:
        """The term over another index space, or None if one of its loads cannot follow."""
        for change in changes:

            def move(load: Load, change: ViewChange = change) -> Load | None:
                view = change(load.view)
                return replace(load, view=view) if view else None

            moved = self._rewrite(term, change, move)
            if moved is None:
                return None
            term = moved
        return term

    def mirrored(self, term: Term) -> Term:
        """The term with every load kept inside the triangle."""
        return self._rewrite(term, "mirror", lambda load: replace(load, mirrored=True)) or term

    def _rewrite(
        self, root: Term, key: object, change: Callable[[Load], Load | None]
    ) -> Term | None:
        done = self._rewritten.setdefault(key, {})
        for term in _post_order([root], done):
            if isinstance(term.step, Load):
                load = change(term.step)
                done[term] = self.make(load) if load else None
            else:
                arguments = [new for old in term.arguments if (new := done[old])]
                complete = len(arguments) == len(term.arguments)
                done[term] = self.make(term.step, *arguments) if complete else None
        return done[root]


def _post_order(roots: Iterable[Term], done: Container[Term]) -> Iterator[Term]:
    """Each term after its arguments. The caller adds every term that it gets to `done`."""
    stack = list(roots)[::-1]
    while stack:
        waiting = [term for term in stack[-1].arguments if term not in done]
        if stack[-1] in done:
            stack.pop()
        elif waiting:
            stack += reversed(waiting)
        else:
            yield stack.pop()


def before_rounding(term: Term, dtype: DType, overflow: Overflow) -> tuple[Term, Overflow]:
    """What to store as `dtype`, without the casts that the store does anyway."""
    if isinstance(term.step, Cast) and term.step.dtype is dtype.compute:
        inner = term.arguments[0]
        term = inner if inner.step.dtype is dtype else term
    if isinstance(term.step, Cast) and term.step.dtype is dtype:
        return term.arguments[0], term.step.overflow
    return term, overflow if dtype.kind == "int" else "saturate"


def linearize(roots: Iterable[Term], *, mirror: bool) -> tuple[tuple[Step, ...], dict[Term, int]]:
    """The steps that compute `roots`, and each term's position among them."""
    steps: list[Step] = []
    positions: dict[Term, int] = {}
    for term in _post_order(roots, positions):
        step, arguments = term.step, tuple(positions[argument] for argument in term.arguments)
        if isinstance(step, Load):
            step = replace(step, mirrored=step.mirrored and mirror)
        positions[term] = len(steps)
        steps.append(with_arguments(step, arguments))
    return tuple(steps), positions
