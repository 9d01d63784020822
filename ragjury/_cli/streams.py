"""The commands for an application in production: `ragjury stream ...` and `ragjury drift`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click

import ragjury
from ragjury._cli.output import ask_to_continue, json_option, print_json, print_result, progress_bar
from ragjury._cli.scoring import cost_confirmation, yes_option
from ragjury._cli.serving import serve_streams_command
from ragjury._errors import InputError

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


def _erasing_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--dry-run", is_flag=True, help="Only say what would go."),
        click.option(
            "--yes", is_flag=True, help="Erase without asking. Needed unless at a terminal."
        ),
        click.option(
            "--compact",
            is_flag=True,
            help="Write a SQLite file anew however large it is, so that no fragment remains in it. "
            "Nobody can save meanwhile.",
        ),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _erase_if_confirmed(
    erasing: Callable[..., Any], *, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Say what will go and ask, unless `yes`. Where nobody can be asked, nothing is erased."""
    if dry_run:
        print_result(erasing(dry_run=True), as_json)
        return
    if not yes and (preview := erasing(dry_run=True)).records:
        click.echo(preview, err=True)
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise InputError("Nothing was changed. Add --yes to erase that.")
        ask_to_continue()
    with progress_bar("Erasing") as progress:
        result = erasing(progress=progress)
    print_result(result, as_json)


@stream.command()
@click.argument("name", required=False)
@click.option("--record", metavar="ID", help="The id of the one record to erase.")
@click.option("--user", metavar="ID", help="The user whose records to erase, as they were logged.")
@_erasing_options
def erase(dry_run: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Erase a record of the stream NAME, or a user's records, wherever their text went.

    Without NAME, a user's records are erased in all streams. Labels keep their values. It says
    first what will go, and asks. It fails if some records could not be searched for the user.
    """
    erasing = partial(ragjury.streams.erase, **options)
    _erase_if_confirmed(erasing, dry_run=dry_run, yes=yes, as_json=as_json)


@stream.command()
@click.argument("name")
@click.option("--days", type=int, help="How long a record is kept.")
@click.option("--forever", is_flag=True, help="Remove the retention period.")
@_erasing_options
def retain(forever: bool, dry_run: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Set the retention period of the stream NAME, and erase the records that are older.

    From then on, records are erased as they expire. It says first what will go, and asks.
    """
    if forever == (options["days"] is not None):
        raise InputError("Give either --days or --forever.")
    erasing = partial(ragjury.streams.retain, **options)
    _erase_if_confirmed(erasing, dry_run=dry_run, yes=yes, as_json=as_json)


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
