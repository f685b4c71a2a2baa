"""The choices that pin a matrix kernel."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, get_args

from gencore.core.errors import InvalidProblemError

KernelName = Literal["specialized", "split", "multistage", "halo", "direct"]
Schedule = Literal["cooperative", "pingpong"]
SplitK = int | Literal["stream"]


@dataclass(frozen=True, kw_only=True)
class Config:
    """Pins some or all of a kernel's parameters. The cost model chooses those left as None.

    Shapes are (m, n, k) in elements. For `specialized`, `warp` is one warpgroup's share of the
    threadblock. `cluster` counts threadblocks along (m, n) or (m, n, k). `split_k` counts slices
    of K, or is "stream", which shares the last tiles' steps evenly among the threadblocks.
    """

    kernel: KernelName | None = None
    threadblock: Sequence[int] | None = None
    warp: Sequence[int] | None = None
    stages: int | None = None
    cluster: Sequence[int] | None = None
    schedule: Schedule | None = None
    split_k: SplitK | None = None

    def __post_init__(self) -> None:
        for name, known in (("kernel", KernelName), ("schedule", Schedule)):
            if getattr(self, name) not in (None, *get_args(known)):
                choices = " or ".join(map(repr, get_args(known)))
                raise InvalidProblemError(f"{name} must be {choices}, not {getattr(self, name)!r}.")
        for name, lengths in (("threadblock", [3]), ("warp", [3]), ("cluster", [2, 3])):
            value = getattr(self, name)
            if value is None:
                continue
            if (
                not isinstance(value, Sequence)
                or len(value) not in lengths
                or not all(map(_is_count, value))
            ):
                raise InvalidProblemError(
                    f"{name} must be {' or '.join(map(str, lengths))} positive integers, "
                    f"not {value!r}."
                )
            sizes = tuple(map(operator.index, value))
            is_flat = name == "cluster" and sizes[-1] == 1
            object.__setattr__(self, name, sizes[:2] if is_flat else sizes)
        for name in ("stages", "split_k"):
            value = getattr(self, name)
            if value is None or (
                name == "split_k" and isinstance(value, str) and value == "stream"
            ):
                continue
            if not _is_count(value):
                allowed = "a positive integer" + ' or "stream"' * (name == "split_k")
                raise InvalidProblemError(f"{name} must be {allowed}, not {value!r}.")
            object.__setattr__(self, name, operator.index(value))

    def __repr__(self) -> str:
        return f"Config({', '.join(f'{name}={value!r}' for name, value in self.pinned.items())})"

    @property
    def pinned(self) -> dict[str, object]:
        """The fields that are set."""
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: value for name, value in values if value is not None}

    @property
    def slices(self) -> int:
        """The pinned slices of K, or else 1."""
        return self.split_k if isinstance(self.split_k, int) else 1

    @property
    def cluster_k(self) -> int:
        """The pinned blocks of a cluster that divide K, or else 1."""
        return math.prod((self.cluster or ())[2:])

    def transpose(self) -> Self:
        """With m and n exchanged."""
        shapes = (self.threadblock, self.warp, self.cluster)
        threadblock, warp, cluster = (x and (x[1], x[0], *x[2:]) for x in shapes)
        return replace(self, threadblock=threadblock, warp=warp, cluster=cluster)

    @property
    def words(self) -> list[str]:
        """The parts of an instance's or a kernel's name. A field's plainest choice has none."""
        warp = self.warp or ()
        if self.threadblock and warp and warp[2] == self.threadblock[2]:
            warp = warp[:2]
        words = [
            (self.threadblock, _shape(self.threadblock)),
            (warp, f"w{_shape(warp)}"),
            (self.stages, f"s{self.stages}"),
            (self.cluster not in (None, (1, 1)), f"c{_shape(self.cluster)}"),
            (self.schedule == "pingpong", "pingpong"),
            (self.slices > 1, f"k{self.slices}"),
            (self.split_k == "stream", "stream"),
            (self.kernel not in (None, "specialized"), str(self.kernel)),
        ]
        return [word for present, word in words if present]


def _shape(sizes: Sequence[int] | None) -> str:
    return "x".join(map(str, sizes or ()))


def _is_count(value: Any) -> bool:
    try:
        return not isinstance(value, bool) and operator.index(value) > 0
    except TypeError:
        return False
