"""The commands that make, score, show, export and delete runs, and the list of metrics."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from ragjury._cli.output import (
    json_option,
    print_json,
    print_notes,
    print_tables,
    progress_bar,
)
from ragjury._cli.reading import golden_option, only_answered_option, read_options
from ragjury._cli.scoring import scoring_options
from ragjury._formatting import pluralize

if TYPE_CHECKING:
    from ragjury import Run
    from ragjury._features.mappings import ReadOptions
    from ragjury._features.scoring import ScoringOptions

by_option = click.option(
    "--by", metavar="TAG", multiple=True, help="A tag whose subgroups to show. May repeat."
)
mask_option = click.option(
    "--mask-pii", is_flag=True, help="Mask personal data before it is stored or judged."
)


def print_run(run: "Run", by: Sequence[str], as_json: bool, metrics: Sequence[str] = ()) -> None:
    """Print a run and any that came from the same file, and then their notes on stderr."""
    from ragjury._api.run import import_warnings, run_tables

    all_runs = [run, *run.other_runs]
    if as_json:
        print_json(run.to_dict(by))
    else:
        print_tables(*(part for each in all_runs for part in run_tables(each, by, metrics)))
    notes = dict.fromkeys(note for each in all_runs for note in each.notes)
    print_notes(notes, import_warnings(run))


@click.command()
@click.argument("outputs")
@golden_option
@read_options(has_outputs=True)
@click.option("--name", metavar="RUN", help="The run's name. Default: the file's.")
@scoring_options
@by_option
@only_answered_option
@mask_option
@json_option
def evaluate(
    outputs: str,
    golden: tuple[str, ...],
    reading: "ReadOptions",
    name: str | None,
    options: "ScoringOptions",
    by: tuple[str, ...],
    only_answered: bool,
    mask_pii: bool,
    as_json: bool,
) -> None:
    """Store a file of answers as a run, and score it.

    OUTPUTS is the file with a system's outputs, a row per case.
    """
    from ragjury._api.runs import evaluate_with_options

    with progress_bar("Evaluating") as progress:
        new_run = evaluate_with_options(
            outputs,
            golden or None,
            options,
            name=name,
            read_options=reading,
            only_answered=only_answered,
            mask_pii=mask_pii,
            slice_tags=by,
            progress=progress,
        )
    print_run(new_run, by, as_json)


@click.command()
@click.argument("run")
@scoring_options
@click.option(
    "--golden",
    metavar="DATASET",
    help="A dataset, as NAME or NAME@VERSION, to score the same outputs against, as a new run.",
)
@by_option
@json_option
def score(
    run: str, options: "ScoringOptions", golden: str | None, by: tuple[str, ...], as_json: bool
) -> None:
    """Add metrics to a run, resume an interrupted scoring, or retry its errors.

    RUN is the name of a run, a stream, or a window such as chat@7d.
    """
    from ragjury import load_run
    from ragjury._api.run import rescore_with_options, score_with_options

    scored_run = load_run(run)
    with progress_bar("Scoring") as progress:
        if golden is None:
            score_with_options(scored_run, options, progress)
        else:
            scored_run = rescore_with_options(scored_run, golden, options, progress)
    print_run(scored_run, by, as_json)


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
    from ragjury import load_run
    from ragjury._api.names import metric_names
    from ragjury._api.run import require_metrics

    loaded_run = load_run(run)
    chosen = list(dict.fromkeys(metric_names(metrics)))
    if chosen:
        require_metrics(loaded_run, chosen)
    print_run(loaded_run, by, as_json, chosen)


@click.command()
@click.argument("run")
@click.argument("file")
@json_option
def export(run: str, file: str, as_json: bool) -> None:
    """Write a run's cases and scores to a file.

    RUN is the name of a run, a stream or a window. The ending of FILE picks the format: .jsonl,
    .json, .csv, .xlsx or .parquet.
    """
    from ragjury import load_run

    loaded_run = load_run(run)
    loaded_run.export(file)
    if as_json:
        print_json({"run": loaded_run.name, "cases": len(loaded_run), "file": file})
    else:
        click.echo(f"Wrote {pluralize(len(loaded_run), 'case')} to {file}.")


@click.command("runs")
@json_option
def list_runs(as_json: bool) -> None:
    """List the stored runs."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.scoring import unfinished_scoring
    from ragjury._render.console import table
    from ragjury._render.datasets import marked
    from ragjury._render.scoring import UNFINISHED_CAUSES, unfinished_json

    workspace = open_workspace()
    stored = [(run, unfinished_scoring(workspace, run)) for run in workspace.runs()]
    rows = [
        {
            "run": run.name,
            "dataset": f"{run.dataset}@{run.dataset_version}",
            "dataset_withdrawn": run.is_version_withdrawn,
            "created": run.created_at.isoformat(timespec="seconds"),
            "cases": run.cases,
            "unfinished": unfinished_json(unfinished),
        }
        for run, unfinished in stored
    ]
    if as_json:
        print_json({"runs": rows})
    elif rows:
        states = [UNFINISHED_CAUSES[left.cause] if left else "Finished" for _, left in stored]
        cells = [
            [
                run.name,
                marked(str(row["dataset"]), run.is_version_withdrawn),
                row["created"],
                state,
                run.cases,
            ]
            for (run, _), row, state in zip(stored, rows, states, strict=True)
        ]
        print_tables(table(["Run", "Dataset", "Created", "Scoring"], ["Cases"], cells))
    else:
        click.echo("No runs yet. Make one with: ragjury evaluate FILE")


@click.command()
@click.argument("run")
def delete(run: str) -> None:
    """Delete a run that no reviewer has labelled.

    RUN is the name of a run or of a whole stream.
    """
    from ragjury._core.workspace import open_workspace
    from ragjury._features.runs import delete_run

    delete_run(open_workspace(), run)
    click.echo(f"Deleted {run}.")


@click.command()
@json_option
def metrics(as_json: bool) -> None:
    """List the metrics, what each measures and which columns it requires."""
    from ragjury._core.settings import load_settings
    from ragjury._features.scoring import list_all_metrics
    from ragjury._render.console import table

    all_metrics = list_all_metrics(load_settings())
    if as_json:
        by_name = {
            bound.name: {"family": bound.family, **asdict(bound.metric)} for bound in all_metrics
        }
        print_json({"metrics": by_name})
        return
    rows = []
    for bound in all_metrics:
        metric = bound.metric
        required = ", ".join(metric.requires)
        rows.append([metric.name, metric.stage, bound.family, metric.description, required])
    print_tables(table(["Metric", "Stage", "Family", "Meaning", "Needs"], [], rows))
