"""`ragjury.tune`: improving a system's parameters against a golden set."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Address, open_workspace
from ragjury._features.tuning import StudyStatus, read_study_config, roll_back_study, run_study
from ragjury._render.console import Document
from ragjury._render.tuning import study_document, study_json


def tune(
    study: str | os.PathLike[str],
    *,
    resume: bool = False,
    golden: str | os.PathLike[str] | None = None,
    database: Address = None,
) -> dict[str, Any]:
    """Run a study: try other parameters for a system, and apply those that prove better.

    Args:
        study: The study's TOML file.
        resume: Whether to continue the study after an interruption.
        golden: A file or a dataset to use in place of the study's own golden set.
        database: As in `evaluate`.

    Returns:
        Its rounds and its outcome, as `ragjury tune --json` prints them.
    """
    return run_study_file(study, resume=resume, golden=golden, database=database)


def run_study_file(
    study: str | os.PathLike[str],
    *,
    resume: bool,
    golden: str | os.PathLike[str] | None,
    database: Address = None,
    on_decision: Callable[[StudyStatus], None] | None = None,
) -> Document:
    """Do the work of `tune` and of its command, which reports each decision as it is made."""
    workspace = open_workspace(database)
    config = read_study_config(Path(study).expanduser(), os.fspath(golden or ""))
    status = run_study(workspace, config, study_json, resume=resume, on_decision=on_decision)
    return study_document(status)


def roll_back_study_file(study: str | os.PathLike[str]) -> Document:
    """Do the work of `ragjury tune --roll-back`."""
    workspace = open_workspace()
    config = read_study_config(Path(study).expanduser())
    return study_document(roll_back_study(workspace, config.name, study_json))
