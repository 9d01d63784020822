"""`ragjury.gate` and `ragjury.assert_passes`: whether a run is good enough."""

import os
import sys
from pathlib import Path
from typing import Any

from ragjury._api.run import Run
from ragjury._api.run_lookup import look_up, workspace_of
from ragjury._core.workspace import Address
from ragjury._features.gate import CriteriaSource, GateOutcome, check_gate
from ragjury._render.console import Document
from ragjury._render.gate import (
    gate_document,
    gate_failure_message,
    gate_junit,
    gate_markdown,
    gate_tables,
)
from ragjury._writers import write_text

# These test a dict's truth to learn whether it is empty, and offer no hook to tell them otherwise.
_MODULES_THAT_TEST_FOR_EMPTY = ("json.encoder", "simplejson.encoder", "pandas.core.series")


class GateDocument(Document):
    """The gate's result: a dict that is true exactly when the run passed."""

    def __bool__(self) -> bool:
        # Without this exception, `json.dump` would write the result of a failed gate as `{}`.
        caller = sys._getframe(1).f_globals.get("__name__")
        if caller in _MODULES_THAT_TEST_FOR_EMPTY:
            return len(self) > 0
        return bool(self.get("passed"))


def gate(
    run: Run | str,
    criteria: CriteriaSource = None,
    *,
    baseline: Run | str | None = None,
    junit: str | os.PathLike[str] | None = None,
    markdown: str | os.PathLike[str] | None = None,
    database: Address = None,
) -> dict[str, Any]:
    """Check a run against acceptance criteria.

    Args:
        criteria: A TOML or JSON file, a dict of the same shape, or a list of criteria. The default
            is the file that the settings name, or else the built-in criteria.
        baseline: A run against which no metric of quality may be significantly worse. By
            default, time, tokens and cost may rise by 20%.
        junit: A file to write the outcome to, as JUnit XML.
        markdown: A file to write the outcome to, as Markdown.

    Returns:
        The JSON document of `ragjury gate`, which prints as that command's table. It is true
        exactly when the run passed, so `assert ragjury.gate(run)` works.
    """
    outcome = _check(run, criteria, baseline, database)
    if junit is not None:
        write_text(gate_junit(outcome), Path(junit).expanduser())
    if markdown is not None:
        write_text(gate_markdown(outcome), Path(markdown).expanduser())
    return GateDocument(gate_document(outcome), gate_tables(outcome))


def assert_passes(
    run: Run | str,
    criteria: CriteriaSource = None,
    *,
    baseline: Run | str | None = None,
    database: Address = None,
) -> None:
    """Check a run as `gate` does, and raise an `AssertionError` that lists what fails."""
    __tracebackhide__ = True  # pytest then shows the caller's line, and not this function
    outcome = _check(run, criteria, baseline, database)
    if not outcome.passed:
        raise AssertionError(gate_failure_message(outcome))


def _check(
    run: Run | str, criteria: CriteriaSource, baseline: Run | str | None, database: Address
) -> GateOutcome:
    workspace = workspace_of(database, run, baseline)
    stored_run = look_up(workspace, run)
    stored_baseline = None if baseline is None else look_up(workspace, baseline)
    return check_gate(workspace, stored_run, criteria, stored_baseline)
