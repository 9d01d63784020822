"""The findings of a diagnosis, drawn one by one so that each can have controls."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.db_health import DatabaseToDiagnose
from ragjury._records.diagnosis import Check, Diagnosis
from ragjury._render.database import verdicts
from ragjury._ui.operate.database import recall_curve, trials
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import show

# Of each check. The others are on pages of their own, so that hundreds cost no more than a few.
_SHOWN_AT_FIRST = 3
_PER_PAGE = 20
# A fix with more lines than this is clipped, until the reader asks for all of it.
_MAX_UNCLIPPED_LINES = 7


@dataclass(frozen=True)
class Finding:
    """A check on the page, with what its controls need.

    Attributes:
        database: `None` if it cannot be connected to, as when only its history is known.
        key: Tells its widgets from those of other findings. It is the same in the next diagnosis.
    """

    workspace: Workspace
    database: DatabaseToDiagnose | None
    diagnosis: Diagnosis
    check: Check
    key: str


def draw_all(
    workspace: Workspace, database: DatabaseToDiagnose | None, diagnosis: Diagnosis
) -> None:
    """Draw the first few failures and warnings of each check, worst first."""
    tried = trials.load(workspace, database, diagnosis.database, diagnosis.checks)
    for checks in verdicts.finding_groups(diagnosis):
        for check, key in _with_keys(checks[:_SHOWN_AT_FIRST]):
            _draw(Finding(workspace, database, diagnosis, check, key), tried)
        if more := len(checks[_SHOWN_AT_FIRST:]):
            show("db_health/more_findings", check=checks[0], more=more)


def draw_unchecked(
    workspace: Workspace, database: DatabaseToDiagnose | None, diagnosis: Diagnosis
) -> None:
    """List what was not checked, each with the grant or the control that would let it be."""
    if groups := diagnosis.grouped("unavailable"):
        has_controls = _has_controls(workspace, database)
        show("db_health/unchecked", groups=groups, shown=_SHOWN_AT_FIRST, has_controls=has_controls)


def _has_controls(workspace: Workspace, database: DatabaseToDiagnose | None) -> bool:
    return database is not None and workspace.actor.may("manage")


def draw_check(
    workspace: Workspace, database: DatabaseToDiagnose | None, diagnosis: Diagnosis, name: str
) -> None:
    """Draw all that one check found, whatever the status, a page at a time."""
    checks = [check for check in diagnosis.checks if check.name == name]
    shown, page, pages = routes.paged(list(_with_keys(checks)), _PER_PAGE)
    show("db_health/one_check", checks=checks)
    tried = trials.load(workspace, database, diagnosis.database, diagnosis.checks)
    for check, key in shown:
        _draw(Finding(workspace, database, diagnosis, check, key), tried)
    if pages > 1:
        show("widgets/pager", path="database", page=page, pages=pages)


def _with_keys(checks: Sequence[Check]) -> Iterator[tuple[Check, str]]:
    seen: Counter[str] = Counter()
    for check in checks:
        identity = f"{check.status} {check.name} {check.subject}"
        seen[identity] += 1
        yield check, hashlib.sha256(f"{identity} {seen[identity]}".encode()).hexdigest()[:16]


def _draw(finding: Finding, tried: trials.Trials) -> None:
    check = finding.check
    with st.container(border=True, key=f"finding-{check.status}-{finding.key}"):
        found, fix = st.columns([2, 3], gap="medium") if check.fix else (st.container(), None)
        with found:
            show(
                "db_health/finding",
                check=check,
                change=verdicts.change_of(finding.diagnosis, check),
                has_controls=_has_controls(finding.workspace, finding.database),
            )
            _chart(finding)
        if fix:
            with fix:
                _fix(finding)
            trials.draw(tried, check, finding.key)


def _chart(finding: Finding) -> None:
    """Draw the finding's measurements, if it has some to plot."""
    if finding.check.curve:
        recall_curve.draw(finding.check, finding.key)


def _fix(finding: Finding) -> None:
    """Show the fix as code to copy, with a block for each step."""
    check = finding.check
    steps = check.steps or [check.fix or ""]
    lines = sum(len(step.splitlines()) + 1 for step in steps) - 1
    is_long = lines > _MAX_UNCLIPPED_LINES
    with st.container(key=f"fix-{finding.key}", gap="xsmall"):
        show("db_health/fix_heading", check=check, is_long=is_long)
        with st.container(key=f"sql-{'long' if is_long else 'short'}-{finding.key}", gap="xsmall"):
            for step in steps:
                st.code(step, language="sql", wrap_lines=True)
