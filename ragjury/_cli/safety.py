"""The `safety` command: a run's flagged and missed cases, and confirming attacks."""

import click

import ragjury
from ragjury._cli.output import json_option, print_result
from ragjury._errors import InputError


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
        options = {} if dataset is None else {"dataset": dataset}
        print_result(ragjury.load_run(run).confirm_attacks(confirm, **options), as_json)
    elif dataset is not None:
        raise InputError("--dataset goes with --confirm CASE.")
    else:
        print_result(ragjury.load_run(run).safety(), as_json)
