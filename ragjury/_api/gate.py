"""`ragjury.gate` and `ragjury.assert_passes`: whether a run is good enough."""

import os
from pathlib import Path
from typing import Literal

from ragjury._api.project import Database
from ragjury._api.results.replacing import Overwriting
from ragjury._api.results.verdicts import GateResult
from ragjury._api.run import Run, baseline_for, look_up, workspace_of
from ragjury._features.gate import CriteriaSource, GateOutcome, check_gate
from ragjury._features.judges import judge_checks
from ragjury._render.console import Document
from ragjury._render.gate import (
    gate_document,
    gate_failure_message,
    gate_junit,
    gate_markdown,
    gate_tables,
)
from ragjury._render.judge_documents import with_checks
from ragjury._render.judges import check_notes
from ragjury._writers import write_texts


def gate(
    run: Run | str,
    criteria: CriteriaSource = None,
    *,
    baseline: Run | str | Literal[False] | None = None,
    junit: str | os.PathLike[str] | None = None,
    markdown: str | os.PathLike[str] | None = None,
    database: Database = None,
) -> GateResult:
    """Check a run against acceptance criteria.

    Args:
        criteria: A TOML or JSON file, a dict of the same shape, or a list of criteria. The default
            is the file that the settings name, or else the built-in criteria.
        baseline: A run against which no metric of quality may be significantly worse. By
            default, time, tokens and cost may rise by 20%. The default is the dataset's pinned
            baseline, and `False` does without one.
        junit: A file to write the outcome to, as JUnit XML.
        markdown: A file to write the outcome to, as Markdown.

    Returns:
        A result that is true exactly when the run passed, so `assert ragjury.gate(run)` works.
    """
    outcome = _check(run, criteria, baseline, database)
    checks = judge_checks(workspace_of(database, run, baseline or None), outcome.run)
    texts = {}
    if junit is not None:
        texts[Path(junit).expanduser()] = gate_junit(outcome)
    if markdown is not None:
        texts[Path(markdown).expanduser()] = gate_markdown(outcome, check_notes(checks))
    overwriting = Overwriting(junit, markdown)
    write_texts(texts)
    document = with_checks(Document(gate_document(outcome), gate_tables(outcome)), checks)
    return GateResult(overwriting.told_in(document))


def assert_passes(
    run: Run | str,
    criteria: CriteriaSource = None,
    *,
    baseline: Run | str | Literal[False] | None = None,
    database: Database = None,
) -> None:
    """Check a run as `gate` does, and raise an `AssertionError` that lists what fails."""
    __tracebackhide__ = True  # pytest then shows the caller's line, and not this function
    outcome = _check(run, criteria, baseline, database)
    if not outcome.passed:
        raise AssertionError(gate_failure_message(outcome))


def _check(
    run: Run | str,
    criteria: CriteriaSource,
    baseline: Run | str | Literal[False] | None,
    database: Database,
) -> GateOutcome:
    workspace = workspace_of(database, run, baseline or None)
    stored_run = look_up(workspace, run)
    return check_gate(
        workspace, stored_run, criteria, baseline_for(workspace, stored_run, baseline)
    )
