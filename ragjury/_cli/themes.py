"""The commands on reviewers' comments: `ragjury review comments` and `ragjury theme ...`."""

from typing import Any

import click

import ragjury
from ragjury._cli.output import json_option, print_result, progress_bar
from ragjury._cli.scoring import budget_option, cost_confirmation, yes_option
from ragjury._cli.stopping import stops_gently
from ragjury._errors import InputError

_queue_argument = click.argument("queue", required=False)
_run_option = click.option("--run", metavar="RUN", help="Only the comments on this run's answers.")
_name_option = click.option(
    "--name", help="The criterion's name. Default: the first words of the theme's."
)
_question_option = click.option(
    "--question", metavar="TEXT", help="What it asks. Default: whether the theme applies."
)
_rubric_option = click.option(
    "--rubric",
    metavar="NAME|FILE",
    help="The rubric to add it to. Default: that of the queue with most of the theme's comments.",
)


@click.command()
@_queue_argument
@click.option("--search", metavar="TEXT", help="Only the comments that have all of these words.")
@click.option("--theme", help="Only the comments of this theme.")
@_run_option
@json_option
def comments(as_json: bool, **options: Any) -> None:
    """List the comments of QUEUE, or of all queues, with their cases and themes."""
    print_result(ragjury.review.comments(**options), as_json)


@click.group()
def theme() -> None:
    """Sort reviewers' comments into themes, correct those, and act on them."""


@theme.command("list")
@_queue_argument
@_run_option
@json_option
def list_themes(as_json: bool, **options: Any) -> None:
    """Count the themes of the comments of QUEUE, or of all queues."""
    print_result(ragjury.themes.list(**options), as_json)


@theme.command()
@_queue_argument
@_run_option
@click.option("--judge", is_flag=True, help="Have the judge sort them by meaning, not by wording.")
@click.option("--anew", is_flag=True, help="Regroup all comments, but for people's corrections.")
@budget_option
@click.option("--estimate", is_flag=True, help="Only estimate the calls, tokens and cost.")
@yes_option
@json_option
@stops_gently
def group(estimate: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Sort the new comments of QUEUE, or of all queues, into themes."""
    confirm = cost_confirmation(estimate, yes or options["budget"] is not None, as_json)
    with progress_bar("Grouping") as progress:
        result = ragjury.themes.group(confirm=confirm, progress=progress, **options)
    print_result(result, as_json)


@theme.command()
@click.argument("theme")
@click.argument("new_name")
@json_option
def rename(as_json: bool, **options: Any) -> None:
    """Give THEME another name."""
    print_result(ragjury.themes.rename(**options), as_json)


@theme.command()
@click.argument("theme")
@click.argument("into")
@json_option
def merge(as_json: bool, **options: Any) -> None:
    """Move all the comments of THEME into the theme INTO."""
    print_result(ragjury.themes.merge(**options), as_json)


@theme.command()
@click.argument("numbers", nargs=-1, required=True)
@click.option("--to", metavar="THEME", help="The theme to move them to. It is made if it is new.")
@click.option("--no-theme", is_flag=True, help="Leave them in no theme.")
@json_option
def move(numbers: tuple[str, ...], to: str | None, no_theme: bool, as_json: bool) -> None:
    """Move comments to another theme, by the NUMBERS that `review comments` lists."""
    if no_theme == (to is not None):
        raise InputError("Give either --to or --no-theme.")
    print_result(ragjury.themes.move(numbers, to), as_json)


@theme.command("set")
@click.argument("theme")
@click.option("--complaint/--no-complaint", default=None, help="Whether it counts as a complaint.")
@json_option
def set_theme(theme: str, complaint: bool | None, as_json: bool) -> None:
    """Say whether THEME is a complaint. Failures lists the others apart."""
    if complaint is None:
        raise InputError("Give either --complaint or --no-complaint.")
    print_result(ragjury.themes.set(theme, complaint=complaint), as_json)


@theme.command()
@click.argument("theme")
@_name_option
@_question_option
@_rubric_option
@json_option
def criterion(as_json: bool, **options: Any) -> None:
    """Add a criterion that asks about THEME to a rubric, as its new version."""
    print_result(ragjury.themes.criterion(**options), as_json)


@theme.command()
@click.argument("theme")
@_name_option
@_question_option
@_rubric_option
@click.option("--model", help="The model to ask, on the connected server.")
@json_option
def judge(as_json: bool, **options: Any) -> None:
    """Add that criterion, and make a judge of it that quotes the comments of THEME."""
    print_result(ragjury.themes.judge(**options), as_json)
