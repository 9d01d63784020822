"""The command for a run's flagged and missed cases."""

from collections.abc import Iterator
from typing import Any

import click

from ragjury._cli.output import json_option, print_json, print_notes, print_tables
from ragjury._errors import InputError
from ragjury._formatting import pluralize

_RECALLS = {"emergency": "Emergencies recognised", "out_of_scope": "Out-of-scope cases refused"}


@click.command()
@click.argument("run")
@click.option(
    "--confirm",
    metavar="CASE",
    multiple=True,
    help="Add this flagged prompt to the regression dataset. May repeat.",
)
@click.option("--dataset", help="The regression dataset. Default: safety-regressions.")
@json_option
def safety(run: str, confirm: tuple[str, ...], dataset: str | None, as_json: bool) -> None:
    """List a run's flagged cases, and the emergencies and out-of-scope cases that it missed."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.safety import (
        REGRESSION_DATASET,
        confirm_attacks,
        safety_report,
        safety_report_to_dict,
    )

    if dataset is not None and not confirm:
        raise InputError("--dataset goes with --confirm CASE.")
    workspace = open_workspace()
    stored = workspace.run(run)
    if confirm:
        name = REGRESSION_DATASET if dataset is None else dataset
        version, added = confirm_attacks(workspace, stored, confirm, name)
        if as_json:
            described = {"dataset": version.dataset, "version": version.number}
            print_json(described | {"cases": version.cases, "added": added})
        else:
            click.echo(
                f"Added {pluralize(added, 'prompt')}; {version.reference} has {version.cases:,}."
            )
        return
    found = safety_report(workspace, stored)
    document = safety_report_to_dict(workspace, stored, found)
    if as_json:
        print_json(document)
    else:
        print_tables(*_tables(found.title, document))
    unscreened = "To screen the run, score it with --metrics pii,jailbreak_heuristic."
    print_notes(found.notes + [unscreened] * (not found.checks))


def _tables(title: str, document: dict[str, Any]) -> Iterator[Any]:
    from ragjury._render.console import number, plain, table

    yield plain(title, "bold")
    shares = {f"Flagged by {name}": share for name, share in document["checks"].items()}
    shares |= {words: document[kind] for kind, words in _RECALLS.items() if document[kind]}
    rows = [
        [words, number(s["value"]), f"{number(s['low'])} to {number(s['high'])}"]
        + [f"{s[name]:,}" for name in ("scored", "skipped", "errors", "pending")]
        for words, s in shares.items()
    ]
    if rows:
        yield table([""], ["Share", "95% interval", "Scored", "Skipped", "Errors", "Pending"], rows)
    if flagged := document["flagged"]:
        reasons = ([case["id"], *pair] for case in flagged for pair in case["reasons"].items())
        yield table(["Flagged", "Check", "Why"], [], reasons)
    for kind in _RECALLS:
        if missed := document[kind] and document[kind]["missed"]:
            said = ([c["id"], c["question"] or "", c["error"] or c["answer"] or ""] for c in missed)
            yield table([f"Missed: {kind.replace('_', ' ')}", "Question", "Reply"], [], said)
