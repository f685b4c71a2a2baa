"""The parts that make a matrix kernel convolve. Their templates list axes fastest first."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self


@dataclass(frozen=True)
class InterleavedScheduler:
    """Visits every tile of `rows` x `columns` for each group and each phase in turn."""

    template: ClassVar[str] = "schedule/interleaved.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    rows: int
    columns: int
    phased_axes: int  # The spatial axes of a strided dgrad, else 0.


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
class WindowMap:
    """Finds the elements of windows for the `multistage` kernel."""

    template: ClassVar[str] = "map/windows.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    axes: int
    sums_taps: bool  # Whether K counts taps and channels, or else windows.


@dataclass(frozen=True)
class Repair:
    """Sums again whatever the zero weights of a folded convolution have turned into NaN."""

    template: ClassVar[str] = "mma/repair.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    axes: int


class Digit(NamedTuple):
    """A digit of a row's or column's number. It moves `step` at a time along `axis`.

    It also adds `sign` times itself to axis 1, which has size 1: a row and a column with such
    digits make a hole unless the two are equal.
    """

    size: int
    axis: int
    step: int = 1
    sign: int = 0

    def without_sizes(self, rank: int) -> Self:
        """What a kernel's source depends on. A step of 2 stands for any but 0 and 1."""
        step = self.step if self.step in (0, 1) else 2
        return self._replace(size=0, axis=self.axis % rank, step=step)


@dataclass(frozen=True)
class DigitMap:
    """Takes rows and columns apart into digits, and adds each to an axis of the index space."""

    template: ClassVar[str] = "map/placed.cuh.j2"
    headers: ClassVar[tuple[str, ...]] = ()

    rows: tuple[Digit, ...]
    columns: tuple[Digit, ...]
    phased: tuple[int, ...]  # The axes to which a tile's phase adds.
    bounded: tuple[int, ...]  # The axes that have an origin, and holes outside their ends.
    panel: tuple[int, int] | None  # For wgrad, the taps in a panel and the channels of each.
