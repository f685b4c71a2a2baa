"""`gencore list`."""

import typer

from gencore.catalogue import read_instances, select
from gencore.cli import options


def list_instances(pattern: options.Pattern = "*", instances: options.Instances = None) -> None:
    """Print the names of instances, one a line."""
    typer.echo("\n".join(instance.name for instance in select(read_instances(instances), pattern)))
