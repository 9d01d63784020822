"""The Python API's entry points. Each imports what only it needs, to keep the others quick."""

import os
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Address, open_workspace


def tune(
    study: str | os.PathLike[str],
    *,
    resume: bool = False,
    golden: str | os.PathLike[str] | None = None,
    database: Address = None,
) -> dict[str, Any]:
    """Run a study, and return its rounds and its outcome, as `--json` has them.

    Args:
        study: The study's TOML file.
        resume: Go on with it after an interruption.
        golden: A file or a dataset in place of the study's own.
    """
    from ragjury._features.tuning import read_study_config, run_study, study_status
    from ragjury._render.console import Document
    from ragjury._render.tuning_tables import StudyLogWording, study_tables

    workspace = open_workspace(database)
    read = read_study_config(Path(study).expanduser(), os.fspath(golden or ""))
    found = study_status(workspace, run_study(workspace, read, StudyLogWording(), resume=resume))
    return Document(found.to_dict(), study_tables(found))
