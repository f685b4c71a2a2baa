"""Arguments that several commands take."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from gencore.core.errors import InvalidProblemError

T = TypeVar("T")

TIMEOUT_SECONDS = 300
FAILURES = Path("gencore-failures")

Pattern = Annotated[str, typer.Argument(help="A glob over instance names, such as 'gemm_bf16_*'.")]
Instances = Annotated[
    Path | None, typer.Option(metavar="FILE", help="An instance file to use as the catalogue.")
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Cores to use. By default, all.")
]
Device = Annotated[
    str | None, typer.Option(help="cuda (every GPU), cuda:N or emulator.", show_default=False)
]
Timeout = Annotated[
    int, typer.Option(min=1, max=10**6, metavar="SECONDS", help="When a case counts as hung.")
]
Failures = Annotated[Path, typer.Option(metavar="DIR", help="Where a failed case's data goes.")]
Shard = Annotated[str, typer.Option(metavar="I/N", help="Do the Ith of N shares, from 1.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster's workers.")
]
Csv = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write each result here as it arrives.")
]


def share(items: Sequence[T], shard: str) -> Sequence[T]:
    """The items that `--shard` selects."""
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InvalidProblemError(f"--shard must be I/N with I from 1 to N, not {shard!r}.")
    if int(match[1]) > len(items):
        raise InvalidProblemError(
            f"--shard {shard} has nothing to do: there are only {len(items)} shares. Lower N."
        )
    return items[int(match[1]) - 1 :: int(match[2])]
