"""The `people` commands, which say who may sign in."""

import click

from ragjury._cli.output import json_option, print_json, print_tables


@click.group()
def people() -> None:
    """Manage who may sign in to a dashboard that is served with --sign-in."""


@people.command()
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["viewer", "reviewer", "admin"]),
    default="reviewer",
    show_default=True,
    help="Their role: a viewer reads results, a reviewer annotates, and an admin does everything.",
)
@click.option("--email", help="The address that signs them in through OIDC, with no invitation.")
@json_option
def invite(name: str, role: str, email: str | None, as_json: bool) -> None:
    """Let the person NAME sign in. Their earlier invitation or address stops working."""
    from ragjury._core import access
    from ragjury._core.workspace import open_workspace

    invitation = access.invite(open_workspace(), name, role, email)
    if as_json:
        print_json({"name": name, "role": role, "invitation": invitation})
    elif invitation:
        click.echo(
            f"Send {name} the dashboard's address with this at its end. It is shown only once."
        )
        click.echo(f"/#invitation={invitation}")
    else:
        click.echo(f"{name} can now sign in as {email}.")


@people.command()
@click.argument("name")
def revoke(name: str) -> None:
    """End the access of the person NAME. Their labels stay."""
    from ragjury._core import access
    from ragjury._core.workspace import open_workspace

    access.revoke(open_workspace(), name)
    click.echo(f"{name} can no longer sign in.")


@people.command("list")
@json_option
def list_people(as_json: bool) -> None:
    """List everyone who has labelled or may sign in."""
    from ragjury._core import access
    from ragjury._core.workspace import open_workspace
    from ragjury._render.people import people_table, people_to_dict

    everyone = access.list_people(open_workspace())
    if as_json:
        print_json(people_to_dict(everyone))
    else:
        print_tables(people_table(everyone))
