"""Commands that make, show and remove runs."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from ragjury._cli.output import (
    json_option,
    map_option,
    print_json,
    print_notes,
    print_tables,
    progress_bar,
)
from ragjury._cli.scoring import order_options
from ragjury._formatting import pluralize

if TYPE_CHECKING:
    from ragjury import Run
    from ragjury._features.scoring import ScoringOptions

by_option = click.option("--by", metavar="TAG", multiple=True, help="Slice by a tag. May repeat.")
mask_option = click.option(
    "--mask-pii", is_flag=True, help="Mask personal data before it is stored or judged."
)


def report(run: "Run", by: tuple[str, ...], as_json: bool, others: Sequence["Run"] = ()) -> None:
    if as_json:
        more = {"other_runs": [other.to_dict(by) for other in others]} if others else {}
        print_json(run.to_dict(by) | more)
    else:
        print_tables(*(part for each in (run, *others) for part in each._tables(by)))
    print_notes(dict.fromkeys(note for each in (run, *others) for note in each.notes))


@click.command()
@click.argument("outputs")
@click.option(
    "--golden",
    metavar="FILE|DATASET",
    multiple=True,
    help="The golden set, if OUTPUTS lacks it. May repeat.",
)
@map_option
@click.option("--name", metavar="RUN", help="The run's name. Default: the file's.")
@order_options
@by_option
@click.option("--only-answered", is_flag=True, help="Leave out golden cases with no output.")
@mask_option
@json_option
def evaluate(
    outputs: str,
    golden: tuple[str, ...],
    mapping: tuple[str, ...],
    name: str | None,
    order: "ScoringOptions",
    by: tuple[str, ...],
    only_answered: bool,
    mask_pii: bool,
    as_json: bool,
) -> None:
    """Store a file of answers as a run, and score it."""
    from ragjury import Run
    from ragjury._core.workspace import open_workspace
    from ragjury._features.runs import read_drafts, store_all
    from ragjury._readers.column_mapping import pairs_from

    workspace = open_workspace()
    with progress_bar("Evaluating") as progress:
        drafts = read_drafts(
            workspace,
            outputs,
            golden or None,
            only_answered=only_answered,
            columns=pairs_from(mapping),
            mask_pii=mask_pii,
        )
        stored = store_all(workspace, drafts, name=name, order=order, by=by, progress=progress)
    first, *others = (Run(workspace, run.name, notes) for run, notes in stored)
    report(first, by, as_json, others)


@click.command()
@click.argument("run")
@order_options
@click.option(
    "--golden", metavar="DATASET", help="Score the same outputs against this version, as a new run."
)
@by_option
@json_option
def score(
    run: str, order: "ScoringOptions", golden: str | None, by: tuple[str, ...], as_json: bool
) -> None:
    """Add metrics to a run, finish an interrupted scoring, or try its errors again."""
    from ragjury import Run
    from ragjury._core.workspace import open_workspace
    from ragjury._features.runs import rescore_run
    from ragjury._features.scoring import score_run

    workspace = open_workspace()
    stored = workspace.run(run)
    with progress_bar("Scoring") as progress:
        if golden is None:
            notes = score_run(workspace, stored, order, progress)
        else:
            stored, notes = rescore_run(workspace, stored, golden, order=order, progress=progress)
    report(Run(workspace, stored.name, notes), by, as_json)


@click.command()
@click.argument("run")
@by_option
@json_option
def show(run: str, by: tuple[str, ...], as_json: bool) -> None:
    """Show a run's metrics, with their intervals and counts."""
    from ragjury import load_run

    report(load_run(run), by, as_json)


@click.command()
@click.argument("run")
@click.argument("file")
@json_option
def export(run: str, file: str, as_json: bool) -> None:
    """Write a run's cases and scores to .jsonl, .json, .csv, .xlsx or .parquet."""
    from ragjury import load_run

    loaded = load_run(run)
    loaded.export(file)
    if as_json:
        print_json({"run": loaded.name, "cases": len(loaded), "file": file})
    else:
        click.echo(f"Wrote {pluralize(len(loaded), 'case')} to {file}.")


@click.command("runs")
@json_option
def list_runs(as_json: bool) -> None:
    """List the stored runs."""
    from ragjury._core.workspace import open_workspace
    from ragjury._render.console import table

    rows = [
        {
            "run": run.name,
            "dataset": f"{run.dataset}@{run.dataset_version}",
            "created": run.created_at.isoformat(timespec="seconds"),
            "cases": run.cases,
        }
        for run in open_workspace().runs()
    ]
    if as_json:
        print_json({"runs": rows})
    elif rows:
        print_tables(
            table(["Run", "Dataset", "Created"], ["Cases"], (list(r.values()) for r in rows))
        )
    else:
        click.echo("No runs yet. Make one with: ragjury evaluate FILE")


@click.command()
@click.argument("run")
def delete(run: str) -> None:
    """Delete a run that nobody has judged."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.runs import delete_run

    delete_run(open_workspace(), run)
    click.echo(f"Deleted {run}.")


@click.command()
@json_option
def metrics(as_json: bool) -> None:
    """List the metrics, what each means and what it needs."""
    from ragjury._core.settings import load_settings
    from ragjury._features.scoring import list_all_metrics
    from ragjury._render.console import table

    offers = list_all_metrics(load_settings())
    if as_json:
        print_json(
            {"metrics": {o.metric.name: {"family": o.family, **asdict(o.metric)} for o in offers}}
        )
        return
    rows = (
        [o.metric.name, o.metric.stage, o.family, o.metric.meaning, ", ".join(o.metric.needs)]
        for o in offers
    )
    print_tables(table(["Metric", "Stage", "Family", "Meaning", "Needs"], [], rows))
