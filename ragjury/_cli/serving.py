"""Commands that start a server: the dashboard, the worker and the endpoint of the streams."""

import os
from contextlib import suppress

import click

from ragjury._cli.stopping import stops_gently
from ragjury._errors import InputError

_WORKER_IDLE_S = 20
# OpenTelemetry sends 512 spans at once, each maybe with all the passages, and does not retry.
_MAX_TRACE_MB = 100

port_option = click.option(
    "--port",
    type=click.IntRange(1, 65535),
    help="The port to listen on. Default: the first free port from 8501.",
)
host_option = click.option(
    "--host",
    default="127.0.0.1",
    help="The address to listen on. Default: 127.0.0.1. An address that other machines can reach "
    "needs sign-in or --read-only.",
)
read_only_option = click.option(
    "--read-only", is_flag=True, help="Let anyone view the dashboard, and nobody change anything."
)
browser_option = click.option("--no-browser", is_flag=True, help="Do not open a browser.")


@click.command()
@port_option
@host_option
@click.option(
    "--sign-in", is_flag=True, help="Require sign-in. Invite people with `ragjury people invite`."
)
@read_only_option
@browser_option
@click.option(
    "--base-path",
    default="",
    metavar="PATH",
    help="The path under which a proxy serves the dashboard, such as /ragjury.",
)
def dashboard(
    port: int | None, host: str, sign_in: bool, read_only: bool, no_browser: bool, base_path: str
) -> None:
    """Open the dashboard."""
    from ragjury._core import access
    from ragjury._core.workspace import open_workspace
    from ragjury._ui.frame.auth import Mode
    from ragjury._ui.frame.server import serve

    # Opening it here reports an unusable database in the terminal, rather than in the browser.
    workspace = open_workspace()
    if not (sign_in or workspace.settings.sign_in):
        mode: Mode = "read-only" if read_only else "alone"
        serve(host, port, mode, browser=not no_browser, base_path=base_path)
        return
    if read_only:
        raise InputError(
            "--read-only lets anyone in, but sign-in was asked for. Invite viewers instead."
        )
    if not any(person.role for person in access.list_people(workspace)):
        click.echo("Nobody can sign in yet. Run: ragjury people invite NAME --role admin", err=True)
    serve(host, port, "team", browser=not no_browser, base_path=base_path)


@click.command()
@port_option
@host_option
@read_only_option
@browser_option
@click.option(
    "--postgres",
    is_flag=True,
    help="Start the demo's PostgreSQL at once, and fail if that cannot be done. Otherwise it "
    "starts when the Database page is opened, or a recording is shown.",
)
@stops_gently
def demo(port: int | None, host: str, read_only: bool, no_browser: bool, postgres: bool) -> None:
    """Open the dashboard on a demo, which has a database of its own."""
    from ragjury._demo import open_demo, running_study
    from ragjury._demo.papers import offering_papers
    from ragjury._ui.frame.server import serve

    click.echo(f"The demo is in {open_demo().db.display_name}.")
    os.environ["RAGJURY_DEMO"] = "1"
    with running_study(), offering_papers(at_once=postgres):
        serve(host, port, "read-only" if read_only else "alone", browser=not no_browser)


@click.command()
@click.option(
    "--until-idle", is_flag=True, help=f"Exit after {_WORKER_IDLE_S} seconds with nothing to do."
)
@click.option("--demo", "in_demo", is_flag=True, hidden=True, help="Work on the demo's database.")
@stops_gently
def worker(until_idle: bool, in_demo: bool) -> None:
    """Carry out queued jobs, and score streams. The dashboard starts a worker when it needs one."""
    from ragjury._core.workspace import open_workspace
    from ragjury._demo import demo_workspace
    from ragjury._worker.loop import work

    open_current = demo_workspace if in_demo else open_workspace
    click.echo(f"Waiting for jobs in {open_current().db.display_name} (Ctrl+C stops).")
    with suppress(KeyboardInterrupt):
        work(open_current, click.echo, idle_s=_WORKER_IDLE_S if until_idle else None)


@click.command("serve")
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
    help="The maximum size of a request, after decompression. Traces have their own.",
)
@click.option(
    "--max-trace-size",
    type=click.FloatRange(0.001, 1000),
    metavar="MB",
    help=f"The same for a batch of spans. Default: {_MAX_TRACE_MB}, or --max-size if that is more.",
)
@click.option("--no-worker", is_flag=True, help="Start no worker, because one is running already.")
def serve_streams_command(
    port: int,
    host: str,
    rate: float,
    max_size: float,
    max_trace_size: float | None,
    no_worker: bool,
) -> None:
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
        max_trace_bytes=round((max_trace_size or max(max_size, _MAX_TRACE_MB)) * 1e6),
        starts_worker=not no_worker,
        on_ready=announce,
    )
