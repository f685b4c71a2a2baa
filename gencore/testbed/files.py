"""Writing results without harming a user's files or spreadsheets."""

import contextlib
import csv
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from gencore.core.errors import InvalidProblemError

Row = Mapping[str, object]


def require_new(*paths: Path | None, advice: str = "Remove it, or choose another name.") -> None:
    """Refuses, before any work, files that exist or that could not be created."""
    given = [path for path in paths if path is not None]
    if len({path.resolve() for path in given}) < len(given):
        raise InvalidProblemError(f"{given[-1]} is named twice. Give each output its own file.")
    for path in given:
        if os.path.lexists(path):
            raise InvalidProblemError(f"{path} exists, and will not be overwritten. {advice}")
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InvalidProblemError(
                f"Cannot create {path}: {path.parent} is not a folder that you may write to."
            )


@contextlib.contextmanager
def appending(path: Path | None, columns: Sequence[str]) -> Iterator[Callable[[Row], None]]:
    """Gives a function that adds a row to a CSV file, which outlives a kill from then on."""
    if path is None:
        yield lambda row: None
        return
    with path.open("a", encoding="utf-8", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        if not file.tell():
            writer.writeheader()

        def append(row: Row) -> None:
            writer.writerow({name: _cell(value) for name, value in row.items()})

        yield append


def _cell(value: object) -> object:
    """Text takes one line, and a spreadsheet never reads it as a formula."""
    if not isinstance(value, str):
        return f"{value:.6g}" if isinstance(value, float) else value
    line = " ".join(value.split())
    return f"'{line}" if line.startswith(("=", "+", "-", "@")) else line
