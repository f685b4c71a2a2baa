"""An epilogue as its template sees it: the program's structure, without sizes or addresses."""

from dataclasses import dataclass, replace
from typing import Literal

from gencore.core.dtypes import DType
from gencore.core.tensor import VECTOR_BYTES, View
from gencore.kernel import params
from gencore.kernel.params import Argument
from gencore.ops.epilogue import (
    Apply,
    Cast,
    Constant,
    Epilogue,
    Load,
    Overflow,
    Scalar,
    Total,
    Triangle,
)

Columns = Literal["kEqual", "kAdjacent", "kStrided"]

_MAX_WIDTH = 8
_MAX_SCALARS = 16


@dataclass(frozen=True)
class Access:
    """How a tensor is addressed (include/access.cuh)."""

    name: str
    dtype: DType
    has_rows: bool  # Whether it changes along any axis but the last.
    columns: Columns
    conjugate: bool = False
    mirrored: bool = False
    is_staged: bool = False  # Whether the driver brings it into shared memory, by its own means.

    @classmethod
    def of(cls, name: str, view: View, width: int, *, mirrored: bool = False) -> "Access":
        """The cheapest way to move `width` columns of `view`."""
        has_rows = any(view.strides[:-1])
        if view.strides[-1] == 0:
            return cls(name, view.dtype, has_rows, "kEqual", view.conjugate, mirrored)
        columns: Columns = "kAdjacent" if moves_vectors(view, width) else "kStrided"
        return cls(name, view.dtype, has_rows, columns, view.conjugate, mirrored)

    @property
    def addressing(self) -> str:
        """Its template arguments."""
        return f"{str(self.has_rows).lower()}, {self.columns}"

    @property
    def is_full(self) -> bool:
        """Whether it changes along both rows and columns."""
        return self.has_rows and self.columns != "kEqual"


@dataclass(frozen=True)
class Line:
    """One step, as epilogue/line.cuh.j2 spells it."""

    kind: str
    dtype: DType
    detail: Access | Cast | Constant | str | None


@dataclass(frozen=True)
class Output:
    """Where one line's value goes."""

    value: int
    access: Access
    overflow: Overflow


@dataclass(frozen=True)
class TotalSpec:
    """One line's values, combined (include/total.cuh)."""

    name: str
    value: int
    dtype: DType
    operation: str


@dataclass(frozen=True)
class EpilogueSpec:
    """The context of epilogue/function.cuh.j2."""

    sum_dtype: DType
    rank: int
    lines: tuple[Line, ...]
    outputs: tuple[Output, ...]
    totals: tuple[TotalSpec, ...]
    triangle: Triangle | None
    is_rough: bool  # Whether a line uses a function's rough form.
    stores_itself: bool  # False if the driver stores the outputs through tensor maps.

    @property
    def inputs(self) -> list[Access]:
        """The tensors that it reads."""
        return [line.detail for line in self.lines if isinstance(line.detail, Access)]

    @property
    def given_totals(self) -> dict[str, DType]:
        """The finished totals that it takes, if it is an `afterwards`."""
        return {str(line.detail): line.dtype for line in self.lines if line.kind == "total"}

    @property
    def headers(self) -> list[str]:
        """The helpers that its lines call."""
        return self.headers_of(self)

    @staticmethod
    def headers_of(*specs: "EpilogueSpec", reduces: bool = False) -> list[str]:
        """The helpers that any of them calls, each after those that it uses."""
        lines = [line for spec in specs for line in spec.lines]
        dtypes = [spec.sum_dtype for spec in specs] + [line.dtype for line in lines]
        reduces, is_rough = reduces or any(s.totals for s in specs), any(s.is_rough for s in specs)
        needs = {
            "arch/approximate.cuh": is_rough,
            "include/access.cuh": True,
            "include/complex.cuh": any(dtype.kind == "complex" for dtype in dtypes),
            "include/functions.cuh": reduces or any(line.kind == "apply" for line in lines),
            "include/rough.cuh": is_rough,
            "include/total.cuh": reduces,
        }
        return [header for header, needed in needs.items() if needed]


def instructions(epilogue: Epilogue) -> int:
    """Roughly what one element costs, beside its store."""
    steps = sum(s.function.cost for s in epilogue.steps if isinstance(s, Apply))
    return steps + len(epilogue.loads) + len(epilogue.reductions)


def moves_vectors(view: View, width: int) -> bool:
    """Whether every run of `width` columns is one aligned vector."""
    return view.line_alignment_bytes() >= min(width * view.dtype.size_bytes, VECTOR_BYTES)


def vector_width(epilogue: Epilogue, *, may_narrow: bool = False) -> int:
    """How many columns a lane takes at once: a full vector if the first output allows, else 1.

    With `may_narrow`, the widest part of a vector that it allows will do.
    """
    full = (view for view in epilogue.views if view.is_full)
    first = epilogue.leading_view
    width = min(_MAX_WIDTH, VECTOR_BYTES // min(view.dtype.size_bytes for view in (first, *full)))
    while width > 1:
        follows = moves_vectors(first, width) or not (epilogue.stores or first.strides[-1])
        if epilogue.shape[-1] % width == 0 and follows:
            break
        width = width // 2 if may_narrow else 1
    return width


def _may_be_a_size(constant: Constant) -> bool:
    """Whether it is passed, not written out, so that a mean of a new shape costs no compile."""
    value = abs(constant.value)
    return constant.dtype.kind == "float" and value not in (0.5, 1, 2) and 1e-30 < value < 1e30


def describe(
    epilogue: Epilogue,
    sum_dtype: DType,
    width: int,
    *,
    stores_itself: bool = True,
    staged: Load | None = None,
    prefix: str = "",
) -> tuple[EpilogueSpec, list[Argument]]:
    """Separates an epilogue's structure from its arguments, whose names start with `prefix`."""
    arguments: list[Argument] = []

    def tensor(name: str, view: View, meaning: str, *, written: bool) -> None:
        arguments.append(params.pointer(name, view, meaning, written=written))
        arguments.append(params.long(f"{name}_strides", view.strides, "its strides, in elements"))

    lines, loads, scalars = [], 0, 0
    for step in epilogue.steps:
        kind = type(step).__name__.lower()
        detail: Access | Cast | Constant | str | None = None
        if isinstance(step, Load):
            # Points outside a triangle that is not mirrored are computed and dropped, and must not
            # read there.
            mirrored = epilogue.triangle is not None and (
                step.mirrored or not epilogue.triangle.mirror
            )
            detail = Access.of(f"{prefix}in{loads}", step.view, width, mirrored=mirrored)
            if step is staged:
                detail = replace(detail, is_staged=True)
            else:
                tensor(detail.name, step.view, "an input of the epilogue", written=False)
            loads += 1
        elif isinstance(step, Scalar) or (
            isinstance(step, Constant) and scalars < _MAX_SCALARS and _may_be_a_size(step)
        ):
            kind, detail = "scalar", f"{prefix}scalar{scalars}"
            arguments.append(params.scalar(detail, step, "a number in the epilogue"))
            scalars += 1
        elif isinstance(step, Apply):
            detail = step.function.cxx.format(*(f"v{value}" for value in step.arguments))
        elif isinstance(step, Total):
            detail = f"total{step.number}"
        elif isinstance(step, Cast | Constant):
            detail = step
        lines.append(Line(kind, step.dtype, detail))

    outputs = []
    for number, store in enumerate(epilogue.stores):
        name, view = f"{prefix}out{number}", store.view
        is_adjacent = moves_vectors(view, width)
        access = Access(name, view.dtype, True, "kAdjacent" if is_adjacent else "kStrided")
        outputs.append(Output(store.value, access, store.overflow))
        if stores_itself:
            tensor(name, view, "an output", written=True)
    totals = tuple(
        TotalSpec(f"total{number}", each.value, each.view.dtype, each.function.name.title())
        for number, each in enumerate(epilogue.reductions)
    )
    is_rough = any(isinstance(step, Apply) and step.function.tolerance for step in epilogue.steps)
    rank = len(epilogue.shape)
    spec = EpilogueSpec(
        sum_dtype,
        rank,
        tuple(lines),
        tuple(outputs),
        totals,
        epilogue.triangle,
        is_rough,
        stores_itself,
    )
    return spec, arguments
