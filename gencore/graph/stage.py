"""Stages: the parts of a graph that each run as one kernel over one index space."""

from dataclasses import dataclass, field

from gencore.core.tensor import Shape, View
from gencore.graph.terms import Term, before_rounding, linearize
from gencore.ops.epilogue import Apply, Epilogue, Overflow, Reduction, Store, Triangle
from gencore.ops.nodes import Product
from gencore.ops.pointwise import CONJUGATE, REDUCTION_NAMES, Function

Time = tuple[int, ...]
"""Orders stages: (matrix operations on the longest path to it, other stages since, serial...)."""


@dataclass(frozen=True)
class Stage:
    """An epilogue, on a matrix operation's sums or on its own."""

    epilogue: Epilogue
    product: Product | None
    operands: tuple[View, ...]

    @property
    def summary(self) -> str:
        """The operations that it fuses, each named once."""
        names = [self.product.problem.name] if self.product else []
        for epilogue in (self.epilogue, *self.epilogue.afterwards):
            names += [step.function.name for step in epilogue.steps if isinstance(step, Apply)]
            names += [REDUCTION_NAMES[each.function] for each in epilogue.reductions]
        return ", ".join(dict.fromkeys(names)) or "copy"


@dataclass(eq=False)
class OpenStage:
    """A stage that the fusion pass can still add to."""

    time: Time
    shape: Shape
    order: Shape  # The axis order of the temporaries that it writes.
    product: Product | None = None
    operands: tuple[View, ...] = ()
    triangle: Triangle | None = None
    is_finish: bool = False  # It runs over the totals of another stage's reductions.
    stores: list[tuple[Term, View, Overflow]] = field(default_factory=list)
    reductions: list[tuple[Term, View, Function]] = field(default_factory=list)
    finishes: dict[object, "OpenStage"] = field(default_factory=dict)
    loads: set[Term] = field(default_factory=set)
    nodes: int = 0

    def can_read(self, written: Time) -> bool:
        """Whether it starts after that time. A finish may share a kernel with what it finishes."""
        return written < (self.time[:-1] if self.is_finish else self.time)

    def store(self, term: Term, view: View, overflow: Overflow) -> None:
        """Adds a store."""
        term, overflow = before_rounding(term, view.dtype, overflow)
        self.stores.append((term, view, overflow))
        self.loads |= term.all_loads

    def close(self) -> Stage:
        """The finished stage."""
        roots = [part[0] for part in (*self.stores, *self.reductions)]
        steps, at = linearize(roots, mirror=bool(self.triangle and self.triangle.mirror))
        stores = []
        for term, view, overflow in self.stores:
            value, dtype = at[term], term.step.dtype
            if view.conjugate and dtype.kind == "complex":  # Its memory holds the conjugates.
                value, steps = len(steps), (*steps, Apply(CONJUGATE, (value,), dtype))
            stores.append(Store(value, view, overflow))
        epilogue = Epilogue(
            steps,
            tuple(stores),
            self.triangle,
            tuple(Reduction(at[term], view, function) for term, view, function in self.reductions),
            tuple(finish.close().epilogue for finish in self.finishes.values() if finish.stores),
        )
        return Stage(epilogue, self.product, self.operands)
