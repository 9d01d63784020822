"""Commands for an application in production."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from ragjury._cli.output import json_option, print_document, print_json, print_tables

embeddings_option = click.option(
    "--embeddings",
    type=click.Choice(["endpoint", "local", "words"]),
    help="Default: the first of these that is set up.",
)
_SETTINGS = [
    click.option(
        "--metrics",
        metavar="A,B",
        multiple=True,
        callback=lambda _, __, texts: [n.strip() for t in texts for n in t.split(",") if n.strip()],
        help="What the worker scores. 'quick', the default, is the quick ones.",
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
        help="What the judge may spend on the stream in all.",
    ),
    click.option(
        "--mask-pii/--no-mask-pii", default=None, help="Mask personal data before it is stored."
    ),
]


def _settings_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SETTINGS):
        command = option(command)
    return command


def _show_token(name: str, token: str, as_json: bool) -> None:
    if as_json:
        print_json({"stream": name, "token": token})
    else:
        click.echo(f"The token of {name}, which is shown only this once:", err=True)
        click.echo(token)


@click.group()
def stream() -> None:
    """An application's logged answers. NAME@7d or NAME@2026-03-01..2026-03-08 is a window."""


@stream.command()
@click.argument("name")
@_settings_options
@json_option
def create(name: str, as_json: bool, **settings: Any) -> None:
    """Make a stream, and print the token that logs to it over HTTP."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import create_stream

    _show_token(name, create_stream(open_workspace(), name, **settings), as_json)


@stream.command("set")
@click.argument("name")
@_settings_options
def configure(name: str, **settings: Any) -> None:
    """Change a stream's settings. Those that are not given stay."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import configure_stream

    configure_stream(open_workspace(), name, **settings)
    click.echo(f"Saved the settings of {name}.")


@stream.command()
@click.argument("name")
@json_option
def token(name: str, as_json: bool) -> None:
    """Print a new token. The one before it stops working."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import new_stream_token

    _show_token(name, new_stream_token(open_workspace(), name), as_json)


@stream.command("list")
@json_option
def list_streams_command(as_json: bool) -> None:
    """List the streams and their settings."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import list_streams
    from ragjury._render.console import table

    workspace = open_workspace()
    found: list[dict[str, Any]] = [
        {"stream": one.name, "records": workspace.run(one.name, may_be_empty=True).cases}
        | asdict(one.settings)
        for one in list_streams(workspace)
    ]
    if as_json:
        print_json({"streams": found})
    elif found:
        rows = (
            [
                s["stream"],
                ", ".join(s["metrics"]) or "quick",
                ", ".join(s["tracked"]),
                "yes" if s["mask_pii"] else "no",
                f"{s['records']:,}",
            ]
            for s in found
        )
        print_tables(table(["Stream", "Metrics", "Tracked", "Masked"], ["Records"], rows))
    else:
        click.echo("No streams yet. Make one with: ragjury stream create NAME")


@stream.command()
@click.option("--port", type=click.IntRange(1, 65535), default=4318, show_default=True)
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option(
    "--rate",
    type=click.FloatRange(0.01, 1e6),
    default=100,
    show_default=True,
    help="Requests a second, for each stream.",
)
@click.option(
    "--max-size",
    type=click.FloatRange(0.001, 1000),
    default=5,
    show_default=True,
    metavar="MB",
    help="Of one request, unpacked.",
)
@click.option("--no-worker", is_flag=True, help="Leave the scoring to a worker that runs already.")
def serve(port: int, host: str, rate: float, max_size: float, no_worker: bool) -> None:
    """Take records, feedback and OTLP traces over HTTP, for every stream."""
    from ragjury._core import jobs
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import ingest_application, serve_ingest

    workspace = open_workspace()
    app = ingest_application(
        workspace,
        rate=rate,
        most_bytes=round(max_size * 1e6),
        upkeep=lambda: None if no_worker else jobs.ensure_worker(workspace),
    )
    ready = f"Taking records at http://{host}:{port}/v1/records (Ctrl+C stops it)."
    serve_ingest(app, host, port, lambda: click.echo(ready))


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show the tracked metrics, the traffic and the feedback over time."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import stream_timeseries
    from ragjury._render import monitoring_tables
    from ragjury._render.console import Document

    workspace = open_workspace()
    found = stream_timeseries(workspace, workspace.run(name))
    print_document(Document(found.to_dict(), monitoring_tables.of_watch(found)), as_json)


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@json_option
def reports(name: str, as_json: bool) -> None:
    """List users' problem reports, open and resolved."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import list_problem_reports
    from ragjury._render.console import table

    workspace = open_workspace()
    found = [report.to_dict() for report in list_problem_reports(workspace, workspace.run(name))]
    if as_json:
        print_json({"reports": found})
    elif found:
        rows = ([r[key] for key in ("report", "state", "time", "id", "text")] for r in found)
        print_tables(table(["Report", "State", "Time", "Record", "Text"], [], rows))
    else:
        click.echo("Nobody has reported a problem.")


@stream.command()
@click.argument("name")
@click.argument("report", type=int)
@click.option("--dismiss", is_flag=True, help="The reported problem is not real.")
@click.option("--comment", default="", help="What was done.")
def resolve(name: str, report: int, dismiss: bool, comment: str) -> None:
    """Resolve a problem report, by its number."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import resolve_problem_report

    resolve_problem_report(open_workspace(), name, report, not dismiss, comment)
    click.echo(f"Resolved report {report}.")


@stream.command()
@click.argument("name", metavar="NAME[@WINDOW]")
@click.option("--dataset", required=True, help="The dataset to add to, or to make.")
@click.option("--size", type=int, default=50, show_default=True)
@embeddings_option
@json_option
def sample(name: str, dataset: str, size: int, embeddings: str | None, as_json: bool) -> None:
    """Add a sample of the traffic to a dataset as silver cases, for people to make golden."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.monitoring import sample_to_dataset

    workspace = open_workspace()
    found = sample_to_dataset(workspace, workspace.run(name), dataset, size, embeddings)
    if as_json:
        version = found.version
        print_json(asdict(found) | {"dataset": version.dataset, "version": version.number})
    else:
        click.echo(found)


@click.command()
@click.argument("base")
@click.argument("current")
@embeddings_option
@click.option("--plot", metavar="FILE.html", help="Draw both sets of questions.")
@click.option("--check", is_flag=True, help="Exit with 1 if they have drifted.")
@json_option
def drift(
    base: str, current: str, embeddings: str | None, plot: str | None, check: bool, as_json: bool
) -> None:
    """Test whether two runs' or windows' questions differ, and name the new topics."""
    import ragjury

    found = ragjury.drift(base, current, embeddings=embeddings, plot=plot)
    print_document(found, as_json)
    if check and found["drifted"]:
        raise click.exceptions.Exit(1)
