"""Commands for queues and ratings."""

from dataclasses import asdict
from typing import Any

import click

from ragjury._cli.output import json_option, print_document, print_json, print_notes, print_tables
from ragjury._errors import InputError
from ragjury._formatting import pluralize

rubric_option = click.option(
    "--rubric", metavar="NAME|FILE", help="A template, a stored rubric or a file."
)


@click.group()
def review() -> None:
    """Queues of answers for people to judge, and their ratings."""


@review.command()
@click.argument("queue")
@click.option("--run", "runs", metavar="RUN", multiple=True, required=True, help="May repeat.")
@click.option(
    "--mode",
    type=click.Choice(["answers", "pairs", "passages"]),
    help="Judge answers (the default), compare two runs blind, or grade pooled passages.",
)
@rubric_option
@click.option("--sample", "size", type=int, metavar="N", help="A random N cases. Default: all.")
@click.option("--stratify", metavar="TAG", help="Spread the sample over this tag's values.")
@click.option("--lowest", metavar="METRIC", help="Take the N worst by this metric instead.")
@click.option("--where", metavar="TAG=VALUE", help="Only cases of this slice.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option(
    "--depth", type=int, default=10, show_default=True, help="Passages pooled from each run."
)
@click.option("--overlap", type=int, default=1, show_default=True, help="Reviewers for each item.")
@click.option(
    "--overlap-share", type=float, default=1, help="The share of the items that overlap, 0 to 1."
)
@click.option("--show-scores", is_flag=True, help="Show reviewers the metrics and the run's name.")
@json_option
def create(
    queue: str,
    runs: tuple[str, ...],
    mode: str | None,
    rubric: str | None,
    size: int | None,
    stratify: str | None,
    lowest: str | None,
    where: str | None,
    seed: int,
    depth: int,
    overlap: int,
    overlap_share: float,
    show_scores: bool,
    as_json: bool,
) -> None:
    """Make a queue, or add to one. A case that is in it already is not added again."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.review import Selection, add_to_queue, find_rubric
    from ragjury._records.run import CaseFilter

    tag, _, value = (where or "").partition("=")
    if where is not None and not (tag and value):
        raise InputError("--where is written TAG=VALUE.")
    wanted = CaseFilter(tag=tag or None, value=value or None)
    workspace = open_workspace()
    added = add_to_queue(
        workspace,
        queue,
        Selection(runs, size, stratify, lowest, wanted, seed=seed, depth=depth),
        mode=mode,
        rubric=find_rubric(workspace, rubric) if rubric else None,
        overlap=overlap,
        overlap_share=overlap_share,
        show_scores=show_scores,
    )
    if as_json:
        print_json(
            {
                "queue": added.queue.name,
                "added": added.new,
                "present": added.present,
                "notes": added.notes,
            }
        )
    else:
        click.echo(added)
    print_notes(added.notes)


@review.command("list")
@json_option
def list_queues_command(as_json: bool) -> None:
    """List the queues and their progress."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.review import list_queues
    from ragjury._render.console import table

    rows = [
        {
            "queue": q.name,
            "mode": q.mode,
            "rubric": f"{q.rubric.name}@{q.rubric_version}",
            **asdict(progress),
        }
        for q, progress in list_queues(open_workspace())
    ]
    if as_json:
        print_json({"queues": rows})
    else:
        numbers = ["Items", "Labels wanted", "Given", "Held"]
        print_tables(table(["Queue", "Mode", "Rubric"], numbers, (list(r.values()) for r in rows)))


@review.command("import")
@click.argument("file")
@click.option("--queue", required=True, help="Made if it is new.")
@click.option("--scale", metavar="1-4", help="The ends of the numeric criteria.")
@rubric_option
@click.option("--run", help="Take only this run's ratings; also for a file with no run column.")
@json_option
def import_ratings_command(
    file: str, queue: str, scale: str | None, rubric: str | None, run: str | None, as_json: bool
) -> None:
    """Store ratings from a table of run, id, reviewer, criterion, value."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.review import find_rubric, import_ratings

    workspace = open_workspace()
    found = find_rubric(workspace, rubric) if rubric else None
    imported = import_ratings(workspace, file, queue, scale=scale, rubric=found, run=run)
    if as_json:
        print_json(asdict(imported))
    else:
        click.echo(imported)
    print_notes(imported.notes)


@review.command()
@click.argument("queue")
@click.argument("file")
@json_option
def export(queue: str, file: str, as_json: bool) -> None:
    """Write a queue's labels and rulings, a row a rating."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.review import export_ratings, load_queue_labels

    rows = export_ratings(load_queue_labels(open_workspace(), queue), file)
    if as_json:
        print_json({"queue": queue, "ratings": rows, "file": file})
    else:
        click.echo(f"Wrote {pluralize(rows, 'rating')} to {file}.")


@review.command()
@click.argument("queue")
@json_option
def agreement(queue: str, as_json: bool) -> None:
    """How far the reviewers agree; for pairs, also the win rate."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.review import agreement_to_dict, load_queue_labels
    from ragjury._render.review_tables import agreement_tables

    ledger = load_queue_labels(open_workspace(), queue)
    if as_json:
        print_json(agreement_to_dict(ledger))
    else:
        print_tables(*agreement_tables(ledger))


@review.command()
@click.argument("queue")
@json_option
def align(queue: str, as_json: bool) -> None:
    """How well each metric follows the queue's ratings, and which to track."""
    import ragjury

    print_document(ragjury.align(queue), as_json)


@review.command()
@click.argument("queue")
@click.option("--run", required=True, help="The run to estimate.")
@click.option("--criterion", required=True, help="A criterion of the queue; or CATEGORY.OPTION.")
@click.option("--metric", required=True, help="A metric that the run has on all its cases.")
@click.option(
    "--precision",
    type=float,
    metavar="HALF-WIDTH",
    help="The wanted ± on the criterion's scale. Default: 5% of it, or 10% in a small run.",
)
@click.option("--add-cases", is_flag=True, help="Queue the random cases that this precision needs.")
@json_option
def estimate(queue: str, run: str, as_json: bool, **options: Any) -> None:
    """What people would say of a whole run, from a random sample of labels and a metric."""
    import ragjury

    print_document(ragjury.estimate(queue, run, **options), as_json)
