"""The benchmark's rows: problems, each with the peer to beat."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from gencore.core.dtypes import FP8, DType, dtype_of

WORKLOADS = Path(__file__).with_name("workloads.csv")

Function = Callable[..., Any]
"""Takes a row's inputs, and returns its result or a tuple of them."""


class UsageError(Exception):
    """The command line asks for something that cannot be done."""


@dataclass(frozen=True)
class Row:
    """One line of workloads.csv."""

    suite: str
    op: str
    dtype: DType
    problem: str  # Such as "m=512 n=512 k=512 layout=nt".
    peer: str
    listed_us: float | None  # The peer's time on an H100. A generated row has none.
    floor_us: float

    def __str__(self) -> str:
        return f"{self.op} {self.dtype.short} {self.problem}"

    @cached_property
    def fields(self) -> dict[str, str]:
        """The problem's `name=value` pairs."""
        return dict(pair.split("=") for pair in self.problem.split())

    def size(self, name: str) -> int:
        """A field that is a count. Left out, it is 1."""
        return int(self.fields.get(name, 1))

    def extents(self, name: str) -> tuple[int, ...]:
        """A field with one count per spatial axis, such as "56x56"."""
        return tuple(map(int, self.fields[name].split("x")))

    @property
    def is_convolution(self) -> bool:
        return "filter" in self.fields

    @property
    def is_rank_update(self) -> bool:
        return self.op in ("syrk", "herk", "syr2k", "her2k")

    @property
    def in_place(self) -> bool:
        """Whether the last input's lower triangle is updated, as in the BLAS."""
        return self.is_rank_update and "fill" not in self.fields

    @property
    def is_scaled(self) -> bool:
        """Whether two scales follow the operands, as the peer of an unbatched fp8 row demands."""
        return self.dtype in FP8 and "b" not in self.fields

    @property
    def precision(self) -> str:
        return self.fields.get("precision", "default")


def listed_rows() -> list[Row]:
    """Every row of workloads.csv."""
    with WORKLOADS.open(newline="") as file:
        _, *lines = csv.reader(file)
    return [
        Row(suite, op, dtype_of(dtype), problem, peer, float(peer_us), float(floor_us))
        for suite, op, dtype, problem, peer, peer_us, floor_us in lines
    ]


def contiguous(rows: list[Row]) -> list[Row]:
    """The plain 2D channels-last convolutions among `rows`, in PyTorch's default layout."""
    return [
        replace(row, problem=f"{row.problem} layout=nchw", listed_us=None)
        for row in rows
        if row.op.startswith("conv_")
        and row.fields["input"].count("x") == 1
        and "layout" not in row.fields
    ]


def select(rows: Sequence[Row], suites: Iterable[str] = (), texts: Sequence[str] = ()) -> list[Row]:
    """The rows that are in one of `suites` and hold every word of one of `texts`."""
    known = dict.fromkeys(row.suite for row in listed_rows())
    suites = set(suites) or set(known)
    if unknown := suites - set(known):
        raise UsageError(f"There is no suite {min(unknown)!r}. Use one of {', '.join(known)}.")
    wanted = [set(text.split()) for text in texts or [""]]
    chosen = [
        row
        for row in rows
        if row.suite in suites and any(words <= set(str(row).split()) for words in wanted)
    ]
    if not chosen:
        raise UsageError(
            f"No row of these suites matches {list(texts)}. Use whole words, as in '{rows[0]}'."
        )
    return chosen
