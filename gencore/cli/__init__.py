"""The `gencore` command."""

import typer

from gencore.cli.generate import generate
from gencore.cli.info import info
from gencore.cli.listing import list_instances
from gencore.cli.operations import for_each_operation
from gencore.cli.profile import profile
from gencore.cli.terminal import reporting_errors
from gencore.cli.tune import tune
from gencore.cli.verify import verify

app = typer.Typer(
    help="Generate, verify, profile and tune GEMM, rank-k and convolution kernels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(reporting_errors(list_instances))
for command in (generate, verify, info):
    app.command()(reporting_errors(command))
app.add_typer(for_each_operation(profile), name="profile")
app.add_typer(for_each_operation(tune), name="tune")


def main() -> None:
    """Runs the command that the process's arguments name."""
    app(prog_name="gencore")
