"""What the commands print. Results go to standard output; progress and errors do not."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ParamSpec

import typer
from rich import box, progress
from rich.console import Console
from rich.table import Table

from gencore.core.errors import Error

Arguments = ParamSpec("Arguments")

INTERRUPTED = 130
_WIDE = 1000  # Columns. A table is as wide as it needs to be, so that no name is cut short.


def say(text: str, style: str | None = None) -> None:
    """Prints text as it is, on one line however long."""
    _console().print(text, style=style, soft_wrap=True)


def show_table(columns: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are aligned left, and the others right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(columns):
        table.add_column(name, justify="left" if index < left else "right")
    for row in rows:
        table.add_row(*map(str, row))
    _console(width=_WIDE).print(table)


@contextlib.contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives the function that moves the bar on by one."""
    bar = progress.Progress(
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=_console().is_terminal,
    )
    with bar:
        yield functools.partial(bar.advance, bar.add_task(title, total=total))


def counted(count: int, noun: str) -> str:
    """Such as "1 case" and "1,200 cases"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def reporting_errors(command: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """The command, ending with a message and status 1 where a library would raise."""

    @functools.wraps(command)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        try:
            command(*args, **kwargs)
        except BrokenPipeError:
            raise  # typer ends quietly.
        except (Error, OSError) as error:
            typer.echo(f"gencore: {error}", err=True)
            raise typer.Exit(1) from None

    return run


def _console(width: int | None = None) -> Console:
    return Console(markup=False, highlight=False, emoji=False, width=width)
