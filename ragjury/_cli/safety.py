"""The `safety` command: a run's flagged and missed cases, and confirming attacks."""

import click

from ragjury._cli.output import json_option, print_json, print_notes, print_tables
from ragjury._errors import InputError
from ragjury._formatting import pluralize


@click.command()
@click.argument("run")
@click.option(
    "--confirm",
    metavar="CASE",
    multiple=True,
    help="The id of a flagged case whose prompt to add to the regression dataset. May repeat.",
)
@click.option(
    "--dataset", help="The regression dataset that --confirm adds to. Default: safety-regressions."
)
@json_option
def safety(run: str, confirm: tuple[str, ...], dataset: str | None, as_json: bool) -> None:
    """List a run's flagged cases, and the emergencies and out-of-scope cases that it missed.

    RUN is the name of a stored run.
    """
    if confirm:
        _confirm(run, confirm, dataset, as_json)
    elif dataset is not None:
        raise InputError("--dataset goes with --confirm CASE.")
    else:
        _report(run, as_json)


def _confirm(run_name: str, case_ids: tuple[str, ...], dataset: str | None, as_json: bool) -> None:
    from ragjury._core.workspace import open_workspace
    from ragjury._features.safety import REGRESSION_DATASET, confirm_attacks

    workspace = open_workspace()
    if dataset is None:
        dataset = REGRESSION_DATASET
    version, added = confirm_attacks(workspace, workspace.run(run_name), case_ids, dataset)
    if as_json:
        print_json(
            {
                "dataset": version.dataset,
                "version": version.number,
                "cases": version.cases,
                "added": added,
            }
        )
    else:
        click.echo(
            f"Added {pluralize(added, 'prompt')}; {version.reference} has {version.cases:,}."
        )


def _report(run_name: str, as_json: bool) -> None:
    from ragjury._core.workspace import open_workspace
    from ragjury._features.results import load_cases
    from ragjury._features.safety import safety_report
    from ragjury._render import safety as wording

    workspace = open_workspace()
    run = workspace.run(run_name)
    report = safety_report(workspace, run)
    cases = load_cases(workspace, report.output_ids)
    if as_json:
        print_json(wording.safety_document(report, cases))
    else:
        print_tables(*wording.safety_tables(report, cases))
    print_notes(wording.command_notes(report))
