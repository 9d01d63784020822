"""`ragjury.tune`: improving a system's parameters against a golden set."""

import os
from collections.abc import Callable
from pathlib import Path

from ragjury._api.arguments import Confirm, ask
from ragjury._api.progress import shown_progress
from ragjury._api.project import Database, with_judge, workspace_for
from ragjury._api.results.verdicts import Study
from ragjury._features.judges import study_checks
from ragjury._features.tuning import (
    StudyEstimate,
    StudyStatus,
    read_study_config,
    roll_back_study,
    run_study,
)
from ragjury._render.console import line
from ragjury._render.judge_documents import with_checks
from ragjury._render.tuning import estimate_notes, last_decision_line, study_document, study_json


def tune(
    study: str | os.PathLike[str],
    *,
    resume: bool = False,
    golden: str | os.PathLike[str] | None = None,
    roll_back: bool = False,
    judge: str | None = None,
    confirm: Confirm | None = None,
    on_decision: Callable[[str], object] | None = None,
    database: Database = None,
) -> Study:
    """Run a study: try other parameters for a system, and apply those that prove better.

    Args:
        study: The study's TOML file.
        resume: Continue the study after an interruption.
        golden: A file or a dataset to use in place of the study's own golden set.
        roll_back: Only restore the parameters that the study began with.
        judge: As in `evaluate`.
        confirm: As in `evaluate`. It is asked once, about the whole study.
        on_decision: Called with a line on each round, as it is decided.
    """
    workspace = with_judge(workspace_for(database), judge)
    path = Path(study).expanduser()
    if roll_back:
        status = roll_back_study(workspace, read_study_config(path).name, study_json)
        return Study(study_document(status))

    config = read_study_config(path, os.fspath(golden or ""))

    def confirm_cost(estimate: StudyEstimate) -> None:
        if confirm:
            ask(confirm, estimate.usage, estimate_notes(estimate))

    with shown_progress(None, f"Rounds of {config.name}") as progress:

        def report(status: StudyStatus) -> None:
            if progress:
                progress(status.decided_rounds, status.study.setup.rounds)
            if on_decision:
                on_decision(line(last_decision_line(status)))

        status = run_study(
            workspace, config, study_json, resume=resume, confirm=confirm_cost, on_decision=report
        )
    return Study(with_checks(study_document(status), study_checks(workspace, status.study)))
