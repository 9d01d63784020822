"""The commands of the judge workbench: `ragjury judge ...`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import ragjury
from ragjury._cli.output import json_option, print_result, progress_bar
from ragjury._cli.scoring import budget_option, cost_confirmation, yes_option
from ragjury._cli.stopping import stops_gently

_version_option = click.option(
    "--version", type=int, metavar="N", help="A version's number. Default: the one in force."
)
_instructions_option = click.option(
    "--instructions", metavar="TEXT", help="What the judge is told about how to decide."
)
_model_option = click.option("--model", help="The model to ask, on the connected server.")


def _calls_the_judge(call: Callable[..., Any]) -> Callable[..., None]:
    """Make a command of a call that spends money: it shows the cost, a bar and the result."""

    @budget_option
    @click.option("--estimate", is_flag=True, help="Only estimate the calls, tokens and cost.")
    @yes_option
    @json_option
    @stops_gently
    @wraps(call)
    def command(estimate: bool, yes: bool, as_json: bool, **options: Any) -> None:
        confirm = cost_confirmation(estimate, yes or options["budget"] is not None, as_json)
        with progress_bar("Judging") as progress:
            result = call(confirm=confirm, progress=progress, **options)
        print_result(result, as_json)

    return command


@click.group()
def judge() -> None:
    """Make named judges, measure them against your labels, and improve them."""


@judge.command()
@click.argument("name")
@click.option("--queue", help="The queue whose labels measure the judge.")
@click.option("--rubric", metavar="NAME|FILE", help="A rubric, in place of a queue.")
@click.option(
    "--criterion",
    help="The criterion that it answers. Default: the only one, or the one named NAME.",
)
@_instructions_option
@_model_option
@json_option
def create(as_json: bool, **options: Any) -> None:
    """Make a judge, which scores runs as the metric judge.NAME."""
    print_result(ragjury.judges.create(**options), as_json)


@judge.command("list")
@json_option
def list_judges(as_json: bool) -> None:
    """List the named judges."""
    print_result(ragjury.judges.list(), as_json)


@judge.command()
@click.argument("name")
@_version_option
@json_option
def show(as_json: bool, **options: Any) -> None:
    """Show a judge's versions, and how well one agrees with the labels."""
    print_result(ragjury.judges.show(**options), as_json)


@judge.command()
@click.argument("name")
@_version_option
@click.option("--question", metavar="TEXT", help="The criterion's question, as the judge gets it.")
@_instructions_option
@_model_option
@click.option(
    "--without-example",
    "without_examples",
    type=int,
    metavar="ITEM",
    multiple=True,
    help="An item that is to be an example no longer. May repeat.",
)
@click.option("--queue", help="Another queue with the same criterion, to measure it from now on.")
@json_option
def edit(as_json: bool, **options: Any) -> None:
    """Put a changed copy of a version in force."""
    print_result(ragjury.judges.edit(**options), as_json)


@judge.command()
@click.argument("name")
@click.argument("version", type=int)
@json_option
def restore(as_json: bool, **options: Any) -> None:
    """Put a version in force: an earlier one, or a proposed one."""
    print_result(ragjury.judges.restore(**options), as_json)


@judge.command()
@click.argument("name")
@click.argument("base", type=int)
@click.argument("candidate", type=int)
@json_option
def diff(as_json: bool, **options: Any) -> None:
    """Compare two versions: their texts, and their agreement on the test part."""
    print_result(ragjury.judges.diff(**options), as_json)


@judge.command()
@click.argument("name")
@json_option
def delete(name: str, as_json: bool) -> None:
    """Delete a judge that has scored no run."""
    print_result(ragjury.judges.delete(name), as_json)


@judge.command()
@click.argument("name")
@_version_option
@click.option("--test", is_flag=True, help="Use the test part. This is counted as a look at it.")
@_calls_the_judge
def measure(**options: Any) -> Any:
    """Have a version judge the development part of the labels, and show its agreement."""
    return ragjury.judges.measure(**options)


@judge.command()
@click.argument("name")
@_version_option
@json_option
def disagreements(as_json: bool, **options: Any) -> None:
    """List where a version differs from the development part, with both sides' reasons."""
    print_result(ragjury.judges.disagreements(**options), as_json)


@judge.command("add-example")
@click.argument("name")
@click.argument("item", type=int)
@_version_option
@json_option
def add_example(as_json: bool, **options: Any) -> None:
    """Put a copy of a version in force, with an item of the development part as an example."""
    print_result(ragjury.judges.add_example(**options), as_json)


@judge.command()
@click.argument("name")
@click.argument("item", type=int)
@click.option("--undo", is_flag=True, help="Take the request back.")
@json_option
def dispute(as_json: bool, **options: Any) -> None:
    """Send the label of an item of the development part for adjudication."""
    print_result(ragjury.judges.dispute(**options), as_json)


@judge.command()
@click.argument("name")
@_version_option
@click.option(
    "--rounds", type=int, default=3, show_default=True, help="How often to rewrite, at most."
)
@_calls_the_judge
def learn(**options: Any) -> Any:
    """Propose a better version from the development part, and test it on the test part."""
    return ragjury.judges.learn(**options)


@judge.command()
@click.argument("name")
@_version_option
@_calls_the_judge
def bias(**options: Any) -> Any:
    """Check a version for a bias towards length or position, and for consistency."""
    return ragjury.judges.bias(**options)


@judge.command()
@click.argument("base")
@click.argument("candidate")
@click.option(
    "--name", help="A judge of pairs. Default: the only one, which is made if there is none."
)
@_version_option
@click.option("--sample", type=int, metavar="N", help="Compare only so many random cases.")
@_calls_the_judge
def pairwise(**options: Any) -> Any:
    """Have a judge compare two runs' answers in both orders, for the candidate's win rate."""
    return ragjury.judges.pairwise(**options)
