"""The commands for an application in production: `ragjury stream ...` and `ragjury drift`."""

from collections.abc import Callable
from typing import Any

import click

import ragjury
from ragjury._cli.output import json_option, print_json, print_result
from ragjury._cli.scoring import cost_confirmation, yes_option
from ragjury._cli.serving import serve_streams_command

_embeddings_option = click.option(
    "--embeddings",
    type=click.Choice(["endpoint", "local", "words"]),
    help="The source of the questions' embeddings: the configured endpoint, a local model, or "
    "TF-IDF. Default: the first of these that is set up.",
)
_SETTINGS_OPTIONS = [
    click.option(
        "--metrics",
        metavar="A,B",
        multiple=True,
        help="The metrics that the worker scores. 'quick' stands for the default metrics, which "
        "need no judge. Default: quick. May repeat.",
    ),
    click.option(
        "--track",
        metavar="'METRIC>=X'",
        multiple=True,
        help="A metric to monitor, with or without a threshold. May repeat.",
    ),
    click.option(
        "--budget",
        type=click.FloatRange(0, 1e6),
        metavar="USD",
        help="The maximum that the judge may spend over the stream's whole life.",
    ),
    click.option(
        "--mask-pii/--no-mask-pii", default=None, help="Mask personal data before it is stored."
    ),
]


def _settings_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SETTINGS_OPTIONS):
        command = option(command)
    return command


def _print_token(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        click.echo(f"The token of {result['stream']}, which is shown only this once:", err=True)
        click.echo(result["token"])


@click.group()
def stream() -> None:
    """Log and monitor an application's answers.

    A window of a stream is written NAME@7d or NAME@2026-03-01..2026-03-08.
    """


@stream.command()
@click.argument("name")
@_settings_options
@json_option
def create(name: str, as_json: bool, **settings: Any) -> None:
    """Create the stream NAME, and print the token that logs to it over HTTP."""
    _print_token(ragjury.streams.create(name, **settings), as_json)


@stream.command("set")
@click.argument("name")
@_settings_options
def configure(name: str, **settings: Any) -> None:
    """Change settings of the stream NAME. Settings that are not given stay as they are."""
    print_result(ragjury.streams.set(name, **settings), as_json=False)


@stream.command()
@click.argument("name")
@json_option
def token(name: str, as_json: bool) -> None:
    """Print a new token for the stream NAME. Its previous token stops working."""
    _print_token(ragjury.streams.token(name), as_json)


@stream.command("list")
@json_option
def list_streams_command(as_json: bool) -> None:
    """List the streams and their settings."""
    print_result(ragjury.streams.list(), as_json)


stream.add_command(serve_streams_command)


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show the tracked metrics, traffic and feedback of a stream or a window over time."""
    print_result(ragjury.streams.show(name), as_json)


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@json_option
def reports(name: str, as_json: bool) -> None:
    """List users' problem reports on a stream or a window, both open and resolved."""
    print_result(ragjury.streams.reports(name), as_json)


@stream.command()
@click.argument("name")
@click.argument("report", type=int)
@click.option("--dismiss", is_flag=True, help="Record that the reported problem is not real.")
@click.option("--comment", default="", help="A comment on the resolution, such as what was done.")
def resolve(**options: Any) -> None:
    """Resolve a problem report on the stream NAME.

    REPORT is its number, as `ragjury stream reports` lists it.
    """
    print_result(ragjury.streams.resolve(**options), as_json=False)


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@click.option(
    "--dataset", required=True, help="The dataset to add the cases to. It is created if it is new."
)
@click.option(
    "--size", type=int, default=50, show_default=True, help="The number of cases to sample."
)
@_embeddings_option
@yes_option
@json_option
def sample(yes: bool, as_json: bool, **options: Any) -> None:
    """Add a sample of a stream or a window to a dataset, as silver cases for people to approve."""
    confirm = cost_confirmation(False, yes, as_json)
    print_result(ragjury.streams.sample(confirm=confirm, **options), as_json)


@click.command()
@click.argument("base")
@click.argument("current")
@_embeddings_option
@yes_option
@click.option("--plot", metavar="FILE.html", help="A file to draw both sets of questions in.")
@click.option("--check", is_flag=True, help="Exit with status 1 if the questions have drifted.")
@json_option
def drift(
    base: str,
    current: str,
    embeddings: str | None,
    plot: str | None,
    check: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Test whether the questions have drifted, and name the new topics.

    BASE is the earlier run or window, and CURRENT is the one to compare with it.
    """
    confirm = cost_confirmation(False, yes, as_json)
    result = ragjury.drift(base, current, embeddings=embeddings, plot=plot, confirm=confirm)
    print_result(result, as_json)
    if check and result["drifted"]:
        raise click.exceptions.Exit(1)
