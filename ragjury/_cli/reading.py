"""The options that say how to read a file, and the commands `preview` and `mappings`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import ragjury
from ragjury._cli.arguments import columns_from
from ragjury._cli.output import json_option, map_option, print_result

Command = Callable[..., None]

_SHEET_HELP = "The sheet of {}, by its name or number; in JSON, the key of its rows."
_HEADER_HELP = "The row that names the columns of {}."
_MAPPING_OPTIONS = (
    map_option,
    click.option("--mapping", "saved_mapping", metavar="NAME", help="A saved mapping to read by."),
    click.option(
        "--save-mapping", metavar="NAME", help="Save the mapping, for files with the same columns."
    ),
)


def read_options(*, has_outputs: bool) -> Callable[[Command], Command]:
    """Add the options for reading files. The command gets them as the Python API's arguments.

    A command that reads only a golden set takes `--sheet` and `--header-row` for that.
    """
    layout_options = []
    if has_outputs:
        layout_options += _layout_options("the outputs", ["--sheet"], ["--header-row"])
    layout_options += _layout_options(
        "the golden set",
        ["--golden-sheet", *([] if has_outputs else ["--sheet"])],
        ["--golden-header-row", *([] if has_outputs else ["--header-row"])],
    )

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_reading(**arguments: Any) -> None:
            columns = columns_from(arguments.pop("mapping"))
            command(columns=columns, mapping=arguments.pop("saved_mapping"), **arguments)

        decorated: Command = with_reading
        for option in reversed([*_MAPPING_OPTIONS, *layout_options]):
            decorated = option(decorated)
        return decorated

    return decorate


def _layout_options(
    file: str, sheet_flags: list[str], header_flags: list[str]
) -> list[Callable[[Command], Command]]:
    return [
        click.option(*sheet_flags, metavar="SHEET", help=_SHEET_HELP.format(file)),
        click.option(
            *header_flags, type=click.IntRange(min=1), metavar="N", help=_HEADER_HELP.format(file)
        ),
    ]


def sheet_and_header_options(command: Command) -> Command:
    """Add `--sheet` and `--header-row` to a command that reads one file."""
    for option in reversed(_layout_options("the file", ["--sheet"], ["--header-row"])):
        command = option(command)
    return command


golden_option = click.option(
    "--golden",
    metavar="FILE|DATASET",
    multiple=True,
    help="The golden set, if the outputs lack it: a file or a stored dataset. May repeat, to join "
    "files on their ids or their questions.",
)
only_answered_option = click.option(
    "--only-answered",
    is_flag=True,
    help="Leave out golden cases with no output, instead of counting them as failed.",
)


@click.command()
@click.argument("file", required=False)
@golden_option
@read_options(has_outputs=True)
@click.option(
    "--metrics", metavar="A,B", multiple=True, help="The metrics to plan, as for evaluate."
)
@only_answered_option
@json_option
def preview(
    file: str | None,
    golden: tuple[str, ...],
    metrics: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Show how a file would be read, without storing a run.

    It shows what becomes of each column of FILE, the first cases, and the metrics that they would
    get. With --golden alone, it shows how `dataset import` would read that.
    """
    print_result(
        ragjury.preview(file, golden or None, metrics=list(metrics) or None, **options), as_json
    )


@click.command()
@click.option("--delete", metavar="NAME", help="Delete this mapping first.")
@json_option
def mappings(delete: str | None, as_json: bool) -> None:
    """List the saved column mappings."""
    print_result(
        ragjury.mappings.list() if delete is None else ragjury.mappings.delete(delete), as_json
    )
