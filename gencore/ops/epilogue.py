"""The epilogue: a straight-line program that runs once for each element of an index space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

from gencore.core.dtypes import S32, DType
from gencore.core.tensor import Shape, View
from gencore.ops.pointwise import LESS, WHERE, Function

Overflow = Literal["saturate", "wrap"]


@dataclass(frozen=True)
class Sum:
    """The finished sum of products for this element, converted to `dtype`."""

    dtype: DType


@dataclass(frozen=True)
class Load:
    """An element of a view that has the index space's shape, converted to `dtype`."""

    view: View
    dtype: DType
    mirrored: bool = False  # Outside the triangle, read the element's mirror image instead.


@dataclass(frozen=True)
class Scalar:
    """A number that the caller passes at run time."""

    name: str
    dtype: DType


@dataclass(frozen=True)
class Constant:
    """A number that is known when the kernel is generated."""

    value: complex
    dtype: DType


@dataclass(frozen=True)
class Side:
    """Positive inside the triangle, 0 on the diagonal, negative outside."""

    dtype: DType = S32


@dataclass(frozen=True)
class Total:
    """In an `afterwards`: the finished value of the reduction with this position."""

    number: int
    dtype: DType


@dataclass(frozen=True)
class Cast:
    """An earlier step's value, rounded to `dtype`."""

    value: int
    dtype: DType
    overflow: Overflow = "saturate"


@dataclass(frozen=True)
class Apply:
    """A function of earlier steps' values, which already have the types that it computes in."""

    function: Function
    arguments: tuple[int, ...]
    dtype: DType


Step = Sum | Load | Scalar | Constant | Side | Total | Cast | Apply


def arguments_of(step: Step) -> tuple[int, ...]:
    """The positions of the steps whose values it takes."""
    if isinstance(step, Cast):
        return (step.value,)
    return step.arguments if isinstance(step, Apply) else ()


def with_arguments(step: Step, positions: Sequence[int]) -> Step:
    """The same step on other values."""
    if isinstance(step, Cast):
        return replace(step, value=positions[0])
    return replace(step, arguments=tuple(positions)) if isinstance(step, Apply) else step


@dataclass(frozen=True)
class Store:
    """Writes a step's value, rounded to the view's type."""

    value: int
    view: View
    overflow: Overflow = "saturate"


@dataclass(frozen=True)
class Reduction:
    """Combines a step's values into totals: all the elements that `view` sends to one place.

    The view's buffer never exists. It numbers the totals in the row-major order of the `afterwards`
    that uses them.
    """

    value: int
    view: View
    function: Function  # ADD or MAXIMUM.


@dataclass(frozen=True)
class Triangle:
    """Sums exist for one triangle of the last two axes, diagonal included.

    Without `mirror` the epilogue runs for that triangle alone. With it, it runs for the other
    elements too, and `Sum` is then that of the element's mirror image.
    """

    upper: bool
    mirror: bool


@dataclass(frozen=True)
class Epilogue:
    """Steps name earlier steps by position. Every view has the index space's shape."""

    steps: tuple[Step, ...]
    stores: tuple[Store, ...]
    triangle: Triangle | None = None
    reductions: tuple[Reduction, ...] = ()
    afterwards: tuple["Epilogue", ...] = ()  # Each runs over totals, once they are finished.

    @classmethod
    def copy(cls, source: View, to: View) -> Self:
        """The program that only moves each element."""
        return cls((Load(source, to.dtype),), (Store(0, to),))

    @property
    def shape(self) -> Shape:
        """The index space."""
        return self.views[0].shape

    @property
    def loads(self) -> list[Load]:
        """The steps that read memory."""
        return [step for step in self.steps if isinstance(step, Load)]

    @property
    def views(self) -> list[View]:
        """Everything that is written or read, the first output first."""
        parts: list[Store | Load | Reduction] = [*self.stores, *self.loads, *self.reductions]
        return [part.view for part in parts]

    @property
    def leading_view(self) -> View:
        """The view whose layout a kernel should follow: the first output, or the largest input."""
        if self.stores:
            return self.stores[0].view
        return min(self.views, key=lambda view: view.strides.count(0))

    @property
    def is_zero_outside(self) -> bool:
        """Whether the first output is `0 if side < 0 else ...`, as a new triangular result is."""

        def arguments(position: int, function: Function) -> tuple[int, ...]:
            step = self.steps[position]
            return step.arguments if isinstance(step, Apply) and step.function is function else ()

        def is_zero(position: int) -> bool:
            step = self.steps[position]
            return isinstance(step, Constant) and step.value == 0

        choice = arguments(self.stores[0].value, WHERE)
        if not (choice and is_zero(choice[1]) and (compared := arguments(choice[0], LESS))):
            return False
        side = self.steps[compared[0]]
        side = self.steps[side.value] if isinstance(side, Cast) else side
        return isinstance(side, Side) and is_zero(compared[1])

    def only(self, afterwards: "Epilogue", *, stores: bool) -> Self:
        """Without the other `afterwards`, what only they need, and perhaps the stores."""
        numbers = [step.number for step in afterwards.steps if isinstance(step, Total)]
        renumbered = afterwards.expand(
            lambda s, _: [Total(numbers.index(s.number), s.dtype) if isinstance(s, Total) else s]
        )
        part = replace(
            self,
            stores=self.stores if stores else (),
            reductions=tuple(self.reductions[number] for number in numbers),
            afterwards=(renumbered,),
        )
        needed = {store.value for store in part.stores} | {r.value for r in part.reductions}
        for position in reversed(range(len(self.steps))):
            if position in needed:
                needed.update(arguments_of(self.steps[position]))
        keep = (position in needed for position in range(len(self.steps)))
        return part.expand(lambda step, _: [step] if next(keep) else [])

    def map_views(self, change: Callable[[View], View]) -> Self:
        """The same program over another index space."""
        return replace(
            self,
            steps=tuple(
                replace(s, view=change(s.view)) if isinstance(s, Load) else s for s in self.steps
            ),
            stores=tuple(replace(store, view=change(store.view)) for store in self.stores),
            reductions=tuple(replace(r, view=change(r.view)) for r in self.reductions),
        )

    def expand(self, steps_for: Callable[[Step, int], Sequence[Step]]) -> Self:
        """Replaces each step by `steps_for(step, position)`, whose last gives the step's value.

        The first of them lands at `position`. The step's arguments have been renumbered already.
        """
        steps: list[Step] = []
        moved: list[int] = []
        for step in self.steps:
            steps += steps_for(
                with_arguments(step, [moved[i] for i in arguments_of(step)]), len(steps)
            )
            moved.append(len(steps) - 1)
        return replace(
            self,
            steps=tuple(steps),
            stores=tuple(replace(store, value=moved[store.value]) for store in self.stores),
            reductions=tuple(replace(r, value=moved[r.value]) for r in self.reductions),
        )

    def transpose(self) -> Self:
        """The last two axes swapped."""
        triangle = self.triangle and replace(self.triangle, upper=not self.triangle.upper)
        return replace(self.map_views(View.transpose), triangle=triangle)
