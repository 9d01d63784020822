"""The `people` commands, which say who may sign in."""

from typing import Literal

import click

import ragjury
from ragjury._cli.output import json_option, print_result
from ragjury._records.people import RIGHTS


@click.group()
def people() -> None:
    """Manage who may sign in to a dashboard that is served with --sign-in."""


@people.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(list(RIGHTS)),
    default="reviewer",
    show_default=True,
    help="Their role: a viewer reads results, a reviewer annotates, an editor does both and "
    "edits golden cases, and an admin does everything.",
)
@click.option("--email", help="The address that signs them in through OIDC, with no invitation.")
@json_option
def invite(
    name: str, role: Literal["viewer", "reviewer", "admin"], email: str | None, as_json: bool
) -> None:
    """Let the person NAME sign in. Their earlier invitation or address stops working."""
    result = ragjury.people.invite(name, role, email=email)
    if as_json or not result.invitation:
        print_result(result, as_json)
    else:
        click.echo(
            f"Send {name} the dashboard's address with this at its end. It is shown only once."
        )
        click.echo(f"/#invitation={result.invitation}")


@people.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End the access of the person NAME. Their labels stay."""
    print_result(ragjury.people.revoke(name), as_json=False)


@people.command("list")
@json_option
def list_people(as_json: bool) -> None:
    """List everyone who has labelled or may sign in."""
    print_result(ragjury.people.list(), as_json)
