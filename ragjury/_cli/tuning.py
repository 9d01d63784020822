"""The command that tunes a system: `ragjury tune`."""

import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import click

import ragjury
from ragjury._cli.output import json_option, print_result
from ragjury._cli.scoring import cost_confirmation, judge_option, yes_option
from ragjury._cli.stopping import stops_gently


@click.command()
@click.argument("study", metavar="STUDY.toml")
@click.option("--resume", is_flag=True, help="Continue the study after an interruption.")
@click.option(
    "--golden",
    metavar="FILE|DATASET",
    help="The golden set to use in place of the one that the study's file names.",
)
@click.option(
    "--roll-back", is_flag=True, help="Restore the parameters that the study began with, and exit."
)
@judge_option
@click.option("--estimate", is_flag=True, help="Only estimate the judge's calls, tokens and cost.")
@yes_option
@json_option
@stops_gently
def tune(estimate: bool, yes: bool, as_json: bool, **options: Any) -> None:
    """Improve a system's parameters round by round, and apply only what proves better.

    STUDY.toml names the golden set, the target, the parameters, the objectives and the proposers.
    """
    if estimate and options["roll_back"]:
        raise click.UsageError("--roll-back calls no judge, so there is nothing to --estimate.")
    confirm = cost_confirmation(estimate, yes, as_json)
    # What the target prints must not get into the JSON.
    with redirect_stdout(sys.stderr):
        result = ragjury.tune(confirm=confirm, on_decision=partial(click.echo, err=True), **options)
    print_result(result, as_json)
