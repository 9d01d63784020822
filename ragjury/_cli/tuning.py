"""The command that tunes a system."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ragjury._cli.output import json_option, print_document
from ragjury._cli.stopping import stops_gently

if TYPE_CHECKING:
    from ragjury._records.study import Round


@click.command()
@click.argument("study", metavar="STUDY.toml")
@click.option("--resume", is_flag=True, help="Go on after an interruption.")
@click.option("--golden", metavar="FILE|DATASET", help="In place of the study's own.")
@click.option("--roll-back", is_flag=True, help="Put the starting parameters back, and stop.")
@json_option
@stops_gently
def tune(study: str, resume: bool, golden: str | None, roll_back: bool, as_json: bool) -> None:
    """Improve a system's parameters round by round, and apply only what proves better."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.tuning import read_study_config, roll_back_study, run_study, study_status
    from ragjury._render.console import Document, plain
    from ragjury._render.tuning_tables import StudyLogWording, study_tables

    workspace, plan = open_workspace(), read_study_config(Path(study), golden)

    def tell(one: "Round") -> None:
        line = f"Round {one.number} of {len(plan.schedule)}, {one.decision}. {one.reason}"
        click.echo(plain(line).plain, err=True)

    # What the target prints must not get into --json.
    with redirect_stdout(sys.stderr):
        if roll_back:
            ended = roll_back_study(workspace, plan.name)
        else:
            ended = run_study(workspace, plan, StudyLogWording(), resume=resume, on_round=tell)
    found = study_status(workspace, ended)
    print_document(Document(found.to_dict(), study_tables(found)), as_json)
