"""Commands that start the dashboard."""

import os

import click

port_option = click.option(
    "--port", type=click.IntRange(1, 65535), help="Default: the first free one from 8501."
)
browser_option = click.option("--no-browser", is_flag=True, help="Do not open a browser.")


@click.command()
@port_option
@browser_option
def dashboard(port: int | None, no_browser: bool) -> None:
    """Open the dashboard."""
    from ragjury._core.workspace import open_workspace
    from ragjury._ui.server import serve

    open_workspace()  # a database that cannot be used is reported here, not in the browser
    serve(port, no_browser)


@click.command()
@port_option
@browser_option
def demo(port: int | None, no_browser: bool) -> None:
    """Open the dashboard on a demo, which has a database of its own."""
    from ragjury._demo import open_demo
    from ragjury._ui.server import serve

    database = open_demo().db.label
    click.echo(f"The demo is in {database}.")
    os.environ["RAGJURY_DEMO"] = "1"
    serve(port, no_browser)
