"""The `review` commands: queues, ratings, agreement, and what metrics make of the labels."""

from typing import Any

import click

import ragjury
from ragjury._cli.arguments import columns_from
from ragjury._cli.output import json_option, print_result
from ragjury._cli.reading import sheet_and_header_options
from ragjury._cli.themes import comments
from ragjury._errors import InputError

rubric_option = click.option(
    "--rubric",
    metavar="NAME|FILE",
    help="The queue's rubric: a template's name, a stored rubric's name, or a TOML or JSON file.",
)


@click.group()
def review() -> None:
    """Manage queues of answers for people to annotate, and their labels."""


review.add_command(comments)


@review.command()
@click.argument("queue")
@click.option(
    "--run",
    "runs",
    metavar="RUN",
    multiple=True,
    help="A run whose cases go into the queue. May repeat; pairs need exactly two. "
    "Required, except to change only the --controls of a queue.",
)
@click.option(
    "--mode",
    type=click.Choice(["answers", "pairs", "passages"]),
    help="The task: label answers (the default), compare two runs blind, or grade passages.",
)
@rubric_option
@click.option(
    "--sample",
    type=int,
    metavar="N",
    help="The number of cases to draw at random, each with all its repeats. A conversation counts "
    "as one. Default: all cases.",
)
@click.option("--stratify", metavar="TAG", help="The tag whose values stratify the sample.")
@click.option(
    "--lowest",
    metavar="METRIC",
    help="The metric whose N worst cases are taken, instead of a random sample.",
)
@click.option("--where", metavar="TAG=VALUE", help="The slice to take the cases from.")
@click.option(
    "--seed", type=int, default=0, show_default=True, help="The seed of the sample and its order."
)
@click.option(
    "--depth",
    type=int,
    default=10,
    show_default=True,
    help="The number of top passages to pool per run and case, in a queue of passages.",
)
@click.option(
    "--overlap", type=int, default=1, show_default=True, help="The number of reviewers per item."
)
@click.option(
    "--overlap-share",
    type=float,
    default=1,
    help="The share of the items, from 0 to 1, that --overlap applies to. Default: all.",
)
@click.option("--show-scores", is_flag=True, help="Show reviewers the metrics and the run's name.")
@click.option(
    "--controls",
    type=int,
    metavar="N",
    help="How many adjudicated items to mix in, unmarked, to measure each reviewer's accuracy.",
)
@click.option(
    "--controls-from",
    metavar="QUEUE",
    help="The queue to take the controls from. Default: any with the same criteria.",
)
@json_option
def create(where: str | None, as_json: bool, **options: Any) -> None:
    """Create the queue named QUEUE, or add cases to it. No case is added twice."""
    tag, _, value = (where or "").partition("=")
    if where is not None and not (tag and value):
        raise InputError("--where is written TAG=VALUE.")
    print_result(ragjury.review.create(where={tag: value} if where else None, **options), as_json)


@review.command("list")
@click.option("--archived", is_flag=True, help="List the archived queues too.")
@json_option
def list_queues_command(archived: bool, as_json: bool) -> None:
    """List the queues and their progress."""
    print_result(ragjury.review.list(archived=archived), as_json)


@review.command()
@click.argument("queue")
@click.option(
    "--item",
    "items",
    type=int,
    metavar="N",
    multiple=True,
    help="Close only this item, so that the queue stops waiting for it. May repeat.",
)
@click.option("--undo", is_flag=True, help="Reopen the queue, or the items.")
@json_option
def close(queue: str, items: tuple[int, ...], undo: bool, as_json: bool) -> None:
    """Close QUEUE, so that it hands out no items. A label that arrives late is still stored."""
    print_result(ragjury.review.close(queue, items=items or None, undo=undo), as_json)


@review.command()
@click.argument("queue")
@click.option("--undo", is_flag=True, help="Bring the queue back.")
@json_option
def archive(queue: str, undo: bool, as_json: bool) -> None:
    """Put QUEUE away: it hands out no items, and lists leave it out. Nothing is deleted."""
    print_result(ragjury.review.archive(queue, undo=undo), as_json)


@review.command()
@click.argument("queue")
@json_option
def stuck(queue: str, as_json: bool) -> None:
    """List the items that hold QUEUE up, with who skipped each and their comments."""
    print_result(ragjury.review.stuck(queue), as_json)


@review.command()
@click.argument("queue")
@click.option(
    "--item",
    "items",
    type=int,
    metavar="N",
    multiple=True,
    help="An item that `review stuck` lists. May repeat. Default: all that are stuck.",
)
@click.option("--to", metavar="REVIEWER", help="The one reviewer who is offered the items.")
@json_option
def reassign(queue: str, items: tuple[int, ...], to: str | None, as_json: bool) -> None:
    """Offer skipped items of QUEUE again, also to those who skipped them."""
    print_result(ragjury.review.reassign(queue, items=items or None, to=to), as_json)


@review.command("import")
@click.argument("file")
@click.option(
    "--queue", required=True, help="The queue to store the ratings in. It is created if it is new."
)
@click.option(
    "--scale",
    metavar="1-4",
    help="The lowest and highest point of the numeric criteria. Default: from the values.",
)
@rubric_option
@click.option(
    "--run",
    help="The only run to import ratings of. Default: the one that the file names, or else the "
    "one that has its cases.",
)
@click.option(
    "--map",
    "mapping",
    metavar="COLUMN=FIELD",
    multiple=True,
    help="What a column, or a path into one, holds: id, question, answer, run, reviewer, "
    "criterion, value, comment or ignore; or the ratings of reviewers.NAME, criteria.NAME or "
    "reviewers.NAME.criteria.NAME. May repeat.",
)
@sheet_and_header_options
@click.option(
    "--reviewer", metavar="NAME", help="Whose ratings they are, if the file does not say."
)
@click.option("--criterion", metavar="NAME", help="What they rate, if the file does not say.")
@click.option(
    "--keep-last", is_flag=True, help="Where a reviewer rated an answer twice, keep the later."
)
@click.option(
    "--only-matched", is_flag=True, help="Leave out the ratings of answers that are not stored."
)
@click.option("--dry-run", is_flag=True, help="Show how the file is read, and store nothing.")
@json_option
def import_ratings_command(
    file: str, mapping: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Store the ratings in FILE, which are about the answers of a stored run.

    It may have a row for each rating, a column for each reviewer or criterion, or be an export of
    Label Studio.
    """
    print_result(ragjury.import_ratings(file, columns=columns_from(mapping), **options), as_json)


@review.command()
@click.argument("queue")
@click.argument("file")
@json_option
def export(queue: str, file: str, as_json: bool) -> None:
    """Write the labels and adjudications of QUEUE to FILE, one row per rating."""
    print_result(ragjury.review.export(queue, file), as_json)


@review.command()
@click.argument("queue")
@json_option
def agreement(queue: str, as_json: bool) -> None:
    """Show how far the reviewers of QUEUE agree, their accuracy on controls, and any win rate."""
    print_result(ragjury.agreement(queue), as_json)


@review.command()
@click.argument("queue")
@click.option(
    "--run",
    "runs",
    metavar="RUN",
    multiple=True,
    help="A run whose answers count. May repeat. "
    "Default: every rated run, except one whose answers are the references.",
)
@click.option("--criterion", help="The only criterion to show. Default: all.")
@json_option
def align(queue: str, as_json: bool, **options: Any) -> None:
    """Show how well each metric follows the labels of QUEUE, and which metric to track."""
    print_result(ragjury.align(queue, **options), as_json)


@review.command()
@click.argument("queue")
@click.option(
    "--criterion", help="The criterion to fit. Default: the one that a metric follows best."
)
@click.option("--name", help="The metric is called blend.NAME. Default: the criterion's name.")
@click.option(
    "--run",
    "runs",
    metavar="RUN",
    multiple=True,
    help="A run whose answers count. May repeat. Default: as for `review align`.",
)
@click.option(
    "--metrics",
    metavar="a,b",
    help="The only metrics to choose from. Default: all that the runs share.",
)
@click.option("--dry-run", is_flag=True, help="Show the blend, and save nothing.")
@json_option
def blend(queue: str, as_json: bool, **options: Any) -> None:
    """Fit a blend of metrics to the labels of QUEUE, and save it if it beats any one of them."""
    print_result(ragjury.review.blend(queue, **options), as_json)


@review.command()
@click.argument("name", required=False)
@click.option("--delete", is_flag=True, help="Delete the blend NAME and its scores.")
@json_option
def blends(name: str | None, delete: bool, as_json: bool) -> None:
    """List every version of the saved blends, or of one, with its weights and its agreement."""
    print_result(ragjury.review.blends(name, delete=delete), as_json)


@review.command()
@click.argument("queue")
@click.option("--run", required=True, help="The run to estimate.")
@click.option(
    "--baseline",
    metavar="RUN",
    help="A run with labels on the same cases. Estimates the difference, and gives a verdict.",
)
@click.option(
    "--criterion",
    help="The criterion of the queue's rubric to estimate; for a category, CRITERION.OPTION. "
    "Default: the one that a metric follows best.",
)
@click.option(
    "--metric",
    help="The metric that predicts the labels. The run should have it on all its cases. "
    "Default: the best aligned one.",
)
@click.option(
    "--precision",
    type=float,
    metavar="HALF-WIDTH",
    help="The half-width of the interval to aim for, on the criterion's scale. "
    "Default: 5% of the scale, or 10% in a small run.",
)
@click.option("--add-cases", is_flag=True, help="Queue the random cases that this precision needs.")
@json_option
def estimate(queue: str, run: str, as_json: bool, **options: Any) -> None:
    """Estimate what people would say of a whole run, by prediction-powered inference.

    It combines the labels of a random sample in QUEUE with a metric's scores on every case.
    """
    print_result(ragjury.estimate(queue, run, **options), as_json)


@review.command()
@click.argument("queue")
@click.option("--run", required=True, help="The run with the change.")
@click.option("--baseline", metavar="RUN", required=True, help="The run to compare it with.")
@rubric_option
@click.option("--criterion", help="The criterion that decides. Default: overall, or the first.")
@click.option(
    "--sample",
    type=int,
    metavar="N",
    help="The number of cases to draw. Default: as many as a verdict is likely to need.",
)
@click.option(
    "--seed", type=int, default=0, show_default=True, help="The seed of the sample and its order."
)
@click.option("--dry-run", is_flag=True, help="Only say how many labels are likely to be needed.")
@json_option
def ask(queue: str, as_json: bool, **options: Any) -> None:
    """Ask people whether a change helped, in a new blind QUEUE of the same cases from two runs.

    `review estimate --baseline` gives their verdict as the labels come in.
    """
    print_result(ragjury.review.ask(queue, **options), as_json)


@review.command()
@click.argument("queue")
@click.option("--run", required=True, help="The run that gets the labels.")
@click.option(
    "--ignore",
    metavar="A,B",
    multiple=True,
    help="What no criterion depends on, and so may differ: passages, reference or steps.",
)
@click.option("--dry-run", is_flag=True, help="Only count what would carry over.")
@click.option("--undo", is_flag=True, help="Take the run out of the queue again.")
@json_option
def reuse(queue: str, as_json: bool, **options: Any) -> None:
    """Carry the labels of QUEUE over to a run's unchanged answers, and queue the changed ones."""
    print_result(ragjury.review.reuse(queue, **options), as_json)
