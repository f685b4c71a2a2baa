"""Commands that take an operation, and problems as that operation's own flags."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from gencore.catalogue import OPTIONS
from gencore.cli.terminal import reporting_errors
from gencore.profiler.problems import field_names, flag_of, read_workloads
from gencore.testbed.operations import OPERATIONS
from gencore.testbed.parameters import format_value

_VALUES = "Each problem flag takes a value, a list (64,128) or a range (512:8192:512)."
_VARIANT_HELP = {
    "dtype": "Of the operands, such as bfloat16 or bf16.",
    "dtype_b": "Of the second operand, if it is the other fp8 type.",
    "out_dtype": "Of the output.",
    "precision": "default, fast, tf32 or ieee.",
}
_Problems = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A CSV file with problem flags as its columns.")
]


def for_each_operation(command: Callable[..., None]) -> typer.Typer:
    """A group of subcommands. `command` takes the workloads, then its own options."""
    group = typer.Typer(help=command.__doc__, no_args_is_help=True, rich_markup_mode=None)
    for operation in OPERATIONS:
        subcommand = reporting_errors(_subcommand(command, operation))
        group.command(operation, help=f"{command.__doc__}\n\n{_VALUES}", short_help="")(subcommand)
    return group


def _subcommand(command: Callable[..., None], operation: str) -> Callable[..., None]:
    def run(problems: Path | None, **options: Any) -> None:
        values = {name: options.pop(name) for name in field_names(operation)}
        flags = {name: text for name, text in values.items() if text is not None}
        command(read_workloads(operation, flags, problems), **options)

    helps = _VARIANT_HELP | {
        key: f"{', '.join(known)}." for key, known in OPTIONS[operation].items()
    }
    for parameter in OPERATIONS[operation].parameters:
        default = parameter.default
        helps[parameter.name] = (
            "Needed." if default is None else f"By default {format_value(default) or 'unset'}."
        )
    types: dict[str, Any] = {
        name: Annotated[str | None, typer.Option(flag_of(name), metavar="VALUES", help=helps[name])]
        for name in field_names(operation)
    }
    parameters = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=t)
        for name, t in {**types, "problems": _Problems}.items()
    ]
    parameters += list(inspect.signature(command).parameters.values())[1:]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
