"""The parts that make a matrix kernel convolve. Their templates list axes fastest first."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class PhaseScheduler:
    """Visits every tile of `rows` x `columns` once for each phase of a strided gradient."""

    template: ClassVar[str] = "schedule/phases.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    rows: int
    columns: int
    axes: int


@dataclass(frozen=True)
class TapWalk:
    """Steps through the channels of each tap in turn."""

    template: ClassVar[str] = "schedule/taps.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    axes: int
    phased: bool


@dataclass(frozen=True)
class WindowLoader:
    """Loads pixels through an im2col tensor map."""

    template: ClassVar[str] = "load/tma_windows.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ("arch/tma_im2col.cuh.j2",)

    axes: int
    groups_are_images: bool  # The map has the images on one more spatial axis, and groups for them.


@dataclass(frozen=True)
class DigitMap:
    """Takes rows and columns apart into digits, and adds each to an axis of the index space."""

    template: ClassVar[str] = "map/digits.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    rows: tuple[tuple[int, bool], ...]  # Each digit's axis, and whether its step is other than 1.
    columns: tuple[tuple[int, bool], ...]
    phased: tuple[int, ...]  # The axes to which a tile's phase adds.
    bounded: tuple[int, ...]  # The axes that have an origin, and holes outside their ends.
