"""What commands print: tables for people, or one JSON document."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ragjury._errors import InputError

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document and nothing else."
)


map_option = click.option(
    "--map",
    "mapping",
    metavar="COLUMN=FIELD",
    multiple=True,
    help="What a column, or a path into one such as input.query, holds: a field, perhaps with an "
    "option as in latency_ms:s, or 'tag' or 'ignore'. May repeat.",
)


def print_json(document: Any) -> None:
    """Print one JSON document to standard output."""
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def print_result(result: Any, as_json: bool) -> None:
    """Print a result of the Python API, as JSON or as its tables, and then its notes.

    The notes go to standard error, out of the JSON. If the result holds an error, that is raised.
    """
    from rich.console import Console

    document = result._document
    if as_json:
        print_json(document)
    else:
        # A pipe has no width to fit.
        console = Console(width=None if sys.stdout.isatty() else 160)
        for part in document.parts:
            # A plain text is printed past the layout, which would break its lines.
            (click.echo if isinstance(part, str) else console.print)(part)
    for message in document.messages:
        click.echo(message, err=True)
    if document.error:
        raise InputError(document.error)


def ask_to_continue() -> None:
    """At a terminal, ask whether to go on, and end the command if the answer is no."""
    is_interactive = sys.stdin.isatty() and sys.stderr.isatty()
    if is_interactive and not click.confirm("Continue?", default=False, err=True):
        click.echo("Nothing was done.", err=True)
        raise click.exceptions.Exit


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Give a progress callback that draws a bar, if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    task = bar.add_task(label, total=None)

    def update(done: int, total: int) -> None:
        bar.start()  # not before, or it would draw over a question to the user
        if done < bar.tasks[0].completed:
            bar.reset(task)
        bar.update(task, completed=done, total=total)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
