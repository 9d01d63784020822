"""The options that every command that scores has in common, and confirming the judge's cost."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from ragjury._cli.output import ask_to_continue, print_json
from ragjury._cli.stopping import stops_gently

if TYPE_CHECKING:
    from ragjury._records.llm import Usage

judge_option = click.option(
    "--judge", metavar="MODEL", help="The judge's model. Default: RAGJURY_JUDGE_MODEL."
)
yes_option = click.option("--yes", is_flag=True, help="Start without asking to confirm the cost.")
budget_option = click.option(
    "--budget",
    type=click.FloatRange(min=0),
    metavar="USD",
    help="The maximum cost of the judge, in US dollars. Judging stops there.",
)
_OPTIONS = [
    click.option(
        "--metrics",
        metavar="A,B",
        multiple=True,
        help="Metrics or families to score, or 'all'. Default: the default metrics that the data "
        "allows. May repeat.",
    ),
    judge_option,
    click.option(
        "--rubric", metavar="NAME|FILE", help="The rubric whose criteria the judge answers."
    ),
    budget_option,
    click.option(
        "--estimate",
        is_flag=True,
        help="Only estimate the judge's calls, tokens and cost. This makes one trial call.",
    ),
    click.option(
        "--grounding",
        type=click.Choice(["fast", "model"]),
        help="The tier of the grounding metrics. 'model' needs the local extra.",
    ),
    click.option(
        "--workers",
        type=int,
        metavar="N",
        help="The number of processes to score in. By default, a large run uses all cores.",
    ),
    click.option(
        "--scheduler", metavar="ADDRESS", help="A Dask scheduler whose workers do the scoring."
    ),
    yes_option,
]


def scoring_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the scoring options to a command, which gets them as the Python API's arguments."""

    @stops_gently
    @wraps(command)
    def with_options(metrics: tuple[str, ...], estimate: bool, yes: bool, **arguments: Any) -> None:
        is_agreed = yes or arguments["budget"] is not None
        confirm = cost_confirmation(estimate, is_agreed, arguments["as_json"])
        command(metrics=",".join(metrics), confirm=confirm, **arguments)

    for option in reversed(_OPTIONS):
        with_options = option(with_options)
    return with_options


def cost_confirmation(
    estimate_only: bool, is_agreed: bool, as_json: bool
) -> Callable[["Usage", Sequence[str]], None]:
    """Make the callback that shows the judge's estimated usage and any warnings, and asks.

    It asks only at a terminal, and not if the cost `is_agreed`. With `estimate_only`, it ends the
    command.
    """
    # `ragjury run` diverts what its target prints, but the estimate belongs on the real stdout.
    stdout = sys.stdout

    def confirm(usage: "Usage", warnings: Sequence[str]) -> None:
        with redirect_stdout(stdout):
            for warning in warnings:
                click.echo(f"Note: {warning}", err=True)
            if estimate_only:
                _print_estimate(usage, as_json)
                raise click.exceptions.Exit
            if usage.calls:
                _announce_cost(usage, is_agreed)

    return confirm


def _print_estimate(usage: "Usage", as_json: bool) -> None:
    if as_json:
        print_json({"estimate": asdict(usage)})
    elif usage.calls:
        click.echo(f"The judge would take about {usage}.")
    else:
        click.echo(f"The judge would take {usage}.")


def _announce_cost(usage: "Usage", is_agreed: bool) -> None:
    click.echo(f"The judge will take about {usage}.", err=True)
    if not is_agreed:
        ask_to_continue()
