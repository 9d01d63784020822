"""The options that every command that scores has in common."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import Any

import click

from ragjury._cli.output import print_json, print_notes
from ragjury._cli.stopping import stops_gently

_OPTIONS = [
    click.option(
        "--metrics",
        "wanted",
        metavar="A,B",
        multiple=True,
        help="Metrics, families or 'all'. Default: the quick ones that the data allows.",
    ),
    click.option(
        "--rubric", metavar="NAME|FILE", help="The rubric whose criteria the judge answers."
    ),
    click.option(
        "--budget",
        type=click.FloatRange(min=0),
        metavar="USD",
        help="Stop judging at this cost.",
    ),
    click.option(
        "--estimate",
        is_flag=True,
        help="Make one trial call, say what judging would take, and stop.",
    ),
    click.option(
        "--grounding",
        type=click.Choice(["fast", "model"]),
        help="The tier of the grounding metrics. 'model' needs the local extra.",
    ),
    click.option("--yes", is_flag=True, help="Start judging without asking."),
]


def order_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command an `order` in place of these options."""

    @stops_gently
    @wraps(command)
    def ordered(
        wanted: tuple[str, ...],
        rubric: str | None,
        budget: float | None,
        estimate: bool,
        yes: bool,
        grounding: str | None,
        **others: Any,
    ) -> None:
        from ragjury._core.ordering import Order
        from ragjury._records.llm import Usage

        def review(usage: Usage, warnings: list[str]) -> None:
            print_notes(warnings)
            about = "about " * bool(usage.calls)
            if estimate:
                if others["as_json"]:
                    print_json({"estimate": asdict(usage)})
                else:
                    click.echo(f"The judge would take {about}{usage}.")
                raise click.exceptions.Exit
            if usage.calls:
                click.echo(f"The judge will take {about}{usage}.", err=True)
                may_ask = sys.stdin.isatty() and sys.stderr.isatty() and budget is None and not yes
                if may_ask and not click.confirm("Go on?", default=False, err=True):
                    click.echo("Nothing was scored.", err=True)
                    raise click.exceptions.Exit

        command(
            order=Order(",".join(wanted), rubric, budget, review=review, grounding=grounding),
            **others,
        )

    for option in reversed(_OPTIONS):
        ordered = option(ordered)
    return ordered
