"""The command that tunes a system: `ragjury tune`."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

import click

from ragjury._cli.output import json_option, print_document
from ragjury._cli.stopping import stops_gently

if TYPE_CHECKING:
    from ragjury._features.tuning import StudyStatus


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
@json_option
@stops_gently
def tune(study: str, resume: bool, golden: str | None, roll_back: bool, as_json: bool) -> None:
    """Improve a system's parameters round by round, and apply only what proves better.

    STUDY.toml names the golden set, the target, the parameters, the objectives and the proposers.
    """
    from ragjury._api.tuning import roll_back_study_file, run_study_file

    # What the target prints must not get into the JSON.
    with redirect_stdout(sys.stderr):
        if roll_back:
            document = roll_back_study_file(study)
        else:
            document = run_study_file(
                study, resume=resume, golden=golden, on_decision=_print_decision
            )
    print_document(document, as_json)


def _print_decision(status: "StudyStatus") -> None:
    from ragjury._render.console import plain
    from ragjury._render.tuning import last_decision_line

    # The line may quote the target or a model, so its control characters are replaced.
    click.echo(plain(last_decision_line(status)).plain, err=True)
