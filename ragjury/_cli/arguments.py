"""The checks that every argument of every command passes, and the form of `--map`."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import click

from ragjury._records.storable import MAX_INTEGER, storable

# The parameters that may name a file. A file's name is any bytes, so it need not be valid text.
PATH_PARAMETERS = frozenset(
    {
        "checks",
        "corpus",
        "criteria",
        "file",
        "golden",
        "junit",
        "markdown",
        "migration",
        "out",
        "outputs",
        "plot",
        "rubric",
        "study",
        "target",
    }
)


def check_arguments_of(command: click.Command) -> None:
    """Make a command, and all those under it, refuse text and numbers that cannot be stored."""
    for parameter in command.params:
        parameter.callback = partial(_checked, parameter.callback)
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            check_arguments_of(subcommand)


def _checked(callback: Any, ctx: click.Context, parameter: click.Parameter, value: Any) -> Any:
    """Check a parameter's values, and then call the callback that it has of its own."""
    for item in value if isinstance(value, tuple) else (value,):
        # The value is not repeated, as it may be a password.
        is_text = isinstance(item, str) and parameter.name not in PATH_PARAMETERS
        if is_text and storable(item) != item:
            raise click.BadParameter("it is not valid text. Give it in UTF-8.")
        if isinstance(item, float) and not math.isfinite(item):
            raise click.BadParameter(f"{item} is not a finite number.")
        # A seed is no column of the database, and one of 128 bits is usual.
        is_bounded = isinstance(item, int | float) and parameter.name != "seed"
        if is_bounded and abs(item) > MAX_INTEGER:
            raise click.BadParameter("the number is too large.")
    return callback(ctx, parameter, value) if callback else value


def columns_from(texts: Iterable[str]) -> dict[str, str]:
    """Parse `--map`."""
    from ragjury._readers.columns.user_map import pairs_from

    columns: dict[str, str] = {}
    for column, use in pairs_from(texts):
        # A later pair wins, so it must also come last.
        columns.pop(column, None)
        columns[column] = use
    return columns
