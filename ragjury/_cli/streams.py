"""The commands for an application in production: `ragjury stream ...` and `ragjury drift`."""

from collections.abc import Callable
from typing import Any

import click

from ragjury._cli.output import json_option, print_document, print_json


def _split_names(_context: click.Context, _option: click.Parameter, texts: list[str]) -> list[str]:
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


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
        callback=_split_names,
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


def _print_token(name: str, token: str, as_json: bool) -> None:
    if as_json:
        print_json({"stream": name, "token": token})
    else:
        click.echo(f"The token of {name}, which is shown only this once:", err=True)
        click.echo(token)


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
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import create_stream

    _print_token(name, create_stream(open_workspace(), name, **settings), as_json)


@stream.command("set")
@click.argument("name")
@_settings_options
def configure(name: str, **settings: Any) -> None:
    """Change settings of the stream NAME. Settings that are not given stay as they are."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import configure_stream

    configure_stream(open_workspace(), name, **settings)
    click.echo(f"Saved the settings of {name}.")


@stream.command()
@click.argument("name")
@json_option
def token(name: str, as_json: bool) -> None:
    """Print a new token for the stream NAME. Its previous token stops working."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import new_stream_token

    _print_token(name, new_stream_token(open_workspace(), name), as_json)


@stream.command("list")
@json_option
def list_streams_command(as_json: bool) -> None:
    """List the streams and their settings."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import list_streams
    from ragjury._render.monitoring import streams_document

    workspace = open_workspace()
    streams_with_sizes = [
        (info, workspace.run(info.name, may_be_empty=True).cases)
        for info in list_streams(workspace)
    ]
    print_document(streams_document(streams_with_sizes), as_json)


@stream.command()
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    default=4318,
    show_default=True,
    help="The port to listen on.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--rate",
    type=click.FloatRange(0.01, 1e6),
    default=100,
    show_default=True,
    help="The maximum number of requests per second, for each stream.",
)
@click.option(
    "--max-size",
    type=click.FloatRange(0.001, 1000),
    default=5,
    show_default=True,
    metavar="MB",
    help="The maximum size of a request, after decompression.",
)
@click.option("--no-worker", is_flag=True, help="Start no worker, because one is running already.")
def serve(port: int, host: str, rate: float, max_size: float, no_worker: bool) -> None:
    """Take records, feedback and OTLP traces over HTTP, for every stream."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import serve_streams

    def announce() -> None:
        click.echo(f"Taking records at http://{host}:{port}/v1/records (Ctrl+C stops it).")

    serve_streams(
        open_workspace(),
        host=host,
        port=port,
        rate=rate,
        max_bytes=round(max_size * 1e6),
        starts_worker=not no_worker,
        on_ready=announce,
    )


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show the tracked metrics, traffic and feedback of a stream or a window over time."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import stream_timeseries
    from ragjury._render.monitoring import timeseries_document

    workspace = open_workspace()
    series = stream_timeseries(workspace, workspace.run(name))
    print_document(timeseries_document(series), as_json)


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@json_option
def reports(name: str, as_json: bool) -> None:
    """List users' problem reports on a stream or a window, both open and resolved."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import list_problem_reports
    from ragjury._render.monitoring import problem_reports_document

    workspace = open_workspace()
    run = workspace.run(name)
    print_document(problem_reports_document(run, list_problem_reports(workspace, run)), as_json)


@stream.command()
@click.argument("name")
@click.argument("report", type=int)
@click.option("--dismiss", is_flag=True, help="Record that the reported problem is not real.")
@click.option("--comment", default="", help="A comment on the resolution, such as what was done.")
def resolve(name: str, report: int, dismiss: bool, comment: str) -> None:
    """Resolve a problem report on the stream NAME.

    REPORT is its number, as `ragjury stream reports` lists it.
    """
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import resolve_problem_report

    resolve_problem_report(open_workspace(), name, report, upheld=not dismiss, comment=comment)
    click.echo(f"Resolved report {report}.")


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@click.option(
    "--dataset", required=True, help="The dataset to add the cases to. It is created if it is new."
)
@click.option(
    "--size", type=int, default=50, show_default=True, help="The number of cases to sample."
)
@_embeddings_option
@json_option
def sample(name: str, dataset: str, size: int, embeddings: str | None, as_json: bool) -> None:
    """Add a sample of a stream or a window to a dataset, as silver cases for people to approve."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import sample_to_dataset
    from ragjury._render.monitoring import sample_json, sample_summary

    workspace = open_workspace()
    traffic_sample = sample_to_dataset(workspace, workspace.run(name), dataset, size, embeddings)
    if as_json:
        print_json(sample_json(traffic_sample))
    else:
        click.echo(sample_summary(traffic_sample))


@click.command()
@click.argument("base")
@click.argument("current")
@_embeddings_option
@click.option("--plot", metavar="FILE.html", help="A file to draw both sets of questions in.")
@click.option("--check", is_flag=True, help="Exit with status 1 if the questions have drifted.")
@json_option
def drift(
    base: str, current: str, embeddings: str | None, plot: str | None, check: bool, as_json: bool
) -> None:
    """Test whether the questions have drifted, and name the new topics.

    BASE is the earlier run or window, and CURRENT is the one to compare with it.
    """
    import ragjury

    result = ragjury.drift(base, current, embeddings=embeddings, plot=plot)
    print_document(result, as_json)
    if check and result["drifted"]:
        raise click.exceptions.Exit(1)
