"""The parts that both matrix kernels are assembled from."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from gencore.core.dtypes import DType
from gencore.core.errors import UnsupportedError
from gencore.kernel.params import Argument
from gencore.kernel.target import Target


class Part(Protocol):
    """A frozen set of constants and the template that renders them."""

    @property
    def template(self) -> str:
        """The path under templates/."""

    @property
    def headers(self) -> tuple[str, ...]:
        """The files of arch/ and include/ that it needs."""


class Bound(NamedTuple):
    """A part, and the arguments that it reads."""

    part: Part
    arguments: list[Argument]


@dataclass(frozen=True)
class PlainPart:
    """A part with no constants of its own."""

    template: str
    headers: tuple[str, ...] = ()


@dataclass(frozen=True)
class RasterScheduler:
    """Visits every tile of `rows` x `columns`."""

    template: ClassVar[str] = "schedule/raster.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    rows: int
    columns: int


@dataclass(frozen=True)
class TriangleScheduler:
    """Visits the tiles that touch a triangle. Down is along the rows, unless it is the upper."""

    template: ClassVar[str] = "schedule/triangle.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    down: int
    across: int
    upper: bool
    diagonal_last: bool


@dataclass(frozen=True)
class SegmentWalk:
    """Steps along the K of one or two pairs of matrices."""

    template: ClassVar[str] = "schedule/walk.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    segments: int
    alternates: bool  # Whether two segments take turns, step by step.


@dataclass(frozen=True)
class Guard:
    """Lets a launch run only if `pack` could split the operands or, if `rerouted`, could not."""

    template: ClassVar[str] = "schedule/guard.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ("include/findings.cuh",)

    rerouted: bool


def headers_of(own: Iterable[str], parts: Iterable[Part | None]) -> list[str]:
    """A kernel's own headers and those of the parts that it has, each once."""
    return list(dict.fromkeys([*own, *(name for part in parts if part for name in part.headers)]))


def check_stages(
    stages: int,
    most: int,
    threadblock: tuple[int, ...],
    dtype: DType,
    shared_bytes: int,
    target: Target,
) -> None:
    """Refuses too few stages, and more than the `most` that fit."""
    if stages < 2:
        raise UnsupportedError("A matrix kernel needs stages >= 2, not 1.")
    if stages > most:
        fix = f"stages <= {most} or a smaller threadblock" if most >= 2 else "a smaller threadblock"
        raise UnsupportedError(
            f"{stages} stages of {'x'.join(map(str, threadblock))} {dtype} need {shared_bytes:,} "
            f"bytes of shared memory; {target.arch} has {target.shared_bytes:,}. Use {fix}."
        )
