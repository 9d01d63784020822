"""The options that every command that scores has in common."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from ragjury._cli.output import print_json, print_notes
from ragjury._cli.stopping import stops_gently

if TYPE_CHECKING:
    from ragjury._records.llm import Usage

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
    click.option("--workers", type=int, metavar="N", help="Score in so many processes, with Dask."),
    click.option("--scheduler", metavar="ADDRESS", help="Score on this Dask scheduler's workers."),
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
        workers: int | None,
        scheduler: str | None,
        **others: Any,
    ) -> None:
        from ragjury._features.scoring import ScoringOptions

        review = reviewer(estimate, yes or budget is not None, others["as_json"])
        command(
            order=ScoringOptions(
                ",".join(wanted),
                rubric,
                budget,
                review=review,
                grounding=grounding,
                workers=workers,
                scheduler=scheduler,
            ),
            **others,
        )

    for option in reversed(_OPTIONS):
        ordered = option(ordered)
    return ordered


def reviewer(
    estimate: bool, is_agreed: bool, as_json: bool
) -> Callable[["Usage", list[str]], None]:
    """Shows what the judge will take, and asks first. With `estimate` it stops there."""

    def review(usage: "Usage", warnings: list[str]) -> None:
        print_notes(warnings)
        about = "about " * bool(usage.calls)
        if estimate:
            if as_json:
                print_json({"estimate": asdict(usage)})
            else:
                click.echo(f"The judge would take {about}{usage}.")
            raise click.exceptions.Exit
        if usage.calls:
            click.echo(f"The judge will take {about}{usage}.", err=True)
            may_ask = sys.stdin.isatty() and sys.stderr.isatty() and not is_agreed
            if may_ask and not click.confirm("Go on?", default=False, err=True):
                click.echo("Nothing was done.", err=True)
                raise click.exceptions.Exit

    return review
