"""The commands that make, score, show and export runs, and the list of metrics."""

from typing import Any

import click

import ragjury
from ragjury._cli.output import json_option, print_result, progress_bar
from ragjury._cli.reading import golden_option, only_answered_option, read_options
from ragjury._cli.scoring import scoring_options
from ragjury._records.named_values import parameters_from

by_option = click.option(
    "--by", metavar="TAG", multiple=True, help="A tag whose subgroups to show. May repeat."
)
mask_option = click.option(
    "--mask-pii", is_flag=True, help="Mask personal data before it is stored or judged."
)


note_option = click.option("--note", metavar="TEXT", help="A note on the run.")
replace_option = click.option(
    "--replace",
    is_flag=True,
    help="Take the place of any run of this name, once the new one is scored. A run that people "
    "have labelled is never replaced.",
)


@click.command()
@click.argument("outputs")
@golden_option
@read_options(has_outputs=True)
@click.option("--name", metavar="RUN", help="The run's name. Default: the file's.")
@click.option(
    "--param",
    metavar="NAME=VALUE",
    multiple=True,
    help="A setting that gave these outputs, to record with the run. May repeat.",
)
@note_option
@replace_option
@scoring_options
@by_option
@only_answered_option
@mask_option
@json_option
def evaluate(
    outputs: str, golden: tuple[str, ...], param: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Store a file of answers as a run, and score it.

    OUTPUTS is the file with a system's outputs, a row per case.
    """
    with progress_bar("Evaluating") as progress:
        run = ragjury.evaluate(
            outputs, golden or None, parameters=parameters_from(param), progress=progress, **options
        )
    print_result(run.show(options["by"]), as_json)


@click.command()
@click.argument("run")
@scoring_options
@click.option(
    "--golden",
    metavar="DATASET",
    help="A dataset, as NAME or NAME@VERSION, to score the same outputs against, as a new run.",
)
@click.option("--queue", help="Score only the cases that are labelled in this queue.")
@click.option(
    "--sample",
    type=int,
    metavar="N",
    help="Score only so many random cases, with all their repeats, or whole conversations.",
)
@by_option
@json_option
def score(
    run: str,
    golden: str | None,
    queue: str | None,
    sample: int | None,
    by: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Add metrics to a run, resume an interrupted scoring, or retry its errors.

    RUN is the name of a run, a stream, or a window such as chat@7d.
    """
    if golden is not None and (queue is not None or sample is not None):
        raise click.UsageError(
            "--golden makes a whole new run, so it takes no --queue or --sample."
        )
    loaded = ragjury.load_run(run)
    with progress_bar("Scoring") as progress:
        if golden is None:
            scored = loaded.score(queue=queue, sample=sample, progress=progress, **options)
        else:
            scored = loaded.rescore(golden, progress=progress, **options)
    print_result(scored.show(by), as_json)


@click.command()
@click.argument("run")
@click.option(
    "--metrics",
    metavar="A,B",
    multiple=True,
    help="The only metrics to print, also for the subgroups of --by. May repeat. "
    "--json always has them all. Default: the primary metrics, and the others below them.",
)
@by_option
@json_option
def show(run: str, metrics: tuple[str, ...], by: tuple[str, ...], as_json: bool) -> None:
    """Show a run's metrics, with their intervals and counts.

    RUN is the name of a run, a stream, or a window such as chat@7d.
    """
    print_result(ragjury.load_run(run).show(by, metrics), as_json)


@click.command()
@click.argument("run")
@click.argument("file")
@json_option
def export(run: str, file: str, as_json: bool) -> None:
    """Write a run's cases and scores to a file.

    RUN is the name of a run, a stream or a window. The ending of FILE picks the format: .jsonl,
    .json, .csv, .xlsx or .parquet.
    """
    print_result(ragjury.load_run(run).export(file), as_json)


@click.command()
@json_option
def metrics(as_json: bool) -> None:
    """List the metrics, what each measures and which columns it requires."""
    print_result(ragjury.metrics.list(), as_json)
