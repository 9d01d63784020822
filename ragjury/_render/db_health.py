"""A database's diagnosis, for the terminal."""

import json
from collections.abc import Iterator, Mapping
from textwrap import indent, shorten
from typing import Any

from rich.console import RenderableType

from ragjury._features.db_health import Outcome
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import (
    Check,
    Diagnosis,
    TableSize,
    amount,
    as_plain,
)
from ragjury._render.console import Document, line, number, plain, table
from ragjury._render.database.plans import plan_lines
from ragjury._render.database.verdicts import CHANGE_WORDS, change_values, changes_sentence, moment

_MAX_FINDINGS_PER_CHECK = 5
_MAX_EXAMPLES = 3
_MAX_TABLES = 10
_STYLES = {"fail": "bold red", "warn": "bold yellow", "unavailable": "bold"}
_MAX_CHANGES = 20
_STATUS_WORDS = {"fail": "FAIL", "warn": "WARN", "unavailable": "NOT CHECKED"}


def row_counts_document(deed: str, counts: Mapping[str, int]) -> Document:
    """The result of a backup or a restore. `deed` begins its sentence."""
    highlights = ", ".join(
        f"{name}: {counts[name]:,}" for name in ("runs", "judgments", "diagnoses")
    )
    rows = pluralize(sum(counts.values()), "row")
    text = f"{deed} ({highlights}). All {rows} were checked against their source."
    return Document(counts, [line(text)])


def diagnosis_document(diagnosis: Diagnosis) -> Document:
    """The result of `ragjury diagnose`."""
    content = {
        "status": diagnosis.status,
        "healthy": diagnosis.is_healthy,
        "verdict": diagnosis.verdict,
        **as_plain(diagnosis),
    }
    return Document(content, diagnosis_tables(diagnosis))


def diagnosis_tables(diagnosis: Diagnosis) -> Iterator[RenderableType]:
    """The findings with their fixes, then the checks that passed, then the largest tables.

    A fix comes as a plain string, to be printed past the layout, which would break its lines.
    """
    where = ", ".join(filter(None, [diagnosis.database, diagnosis.server]))
    yield plain(f"{diagnosis.verdict} ({where})", "bold")
    if diagnosis.previous_at:
        yield plain(changes_sentence(diagnosis, since=moment(diagnosis.previous_at)))
    for change in diagnosis.changes[:_MAX_CHANGES]:
        what = f"{CHANGE_WORDS[change.kind]}: {change.name}: {change.subject}"
        yield plain(f"  {what} ({values})" if (values := change_values(change)) else f"  {what}")
    if more := len(diagnosis.changes[_MAX_CHANGES:]):
        yield plain(f"  … and {more:,} more; --json has them all.")
    for (status, name), checks in diagnosis.grouped("fail", "warn", "unavailable").items():
        for check in checks[:_MAX_FINDINGS_PER_CHECK]:
            yield ""
            yield plain(f"{_STATUS_WORDS[status]} {name}: {check.subject}", _STYLES[status])
            yield from _finding(check)
        if more := len(checks[_MAX_FINDINGS_PER_CHECK:]):
            yield plain(f"\n… and {more:,} more of {name}; --json has them all.")

    if any(check.trial_tables for check in diagnosis.checks):
        yield plain("\n`ragjury try-fix CHECK` tries a fix on a copy, before you apply it.")

    passed = diagnosis.having("pass")
    for check in (check for check in passed if check.curve):
        yield plain(f"\nPASS {check.name}: {check.subject}", "bold")
        yield _curve_table(check)
    rows = (
        [
            check.name,
            check.subject,
            amount(check.value, check.unit, check.limit),
            check.threshold,
            check.detail,
        ]
        for check in passed
    )
    yield plain(f"\n{len(passed):,} of {pluralize(len(diagnosis.checks), 'check')} passed", "bold")
    yield table(["Check", "Subject", "Value", "Threshold", "Detail"], [], rows)

    if diagnosis.tables:
        sizes = map(_size_row, diagnosis.tables[:_MAX_TABLES])
        yield table(["Largest tables"], ["Rows", "Last 7 days", "Size", "Indexes"], sizes)


def curve_marks(point: Mapping[str, Any]) -> str:
    """What is special about a point of a recall curve, if anything."""
    return ", ".join(mark for mark in ("current", "recommended") if point[f"is_{mark}"])


def curve_interval(point: Mapping[str, Any]) -> str:
    """The 95% interval of a point's recall."""
    return f"{amount(point['low'], 'share')} to {amount(point['high'], 'share')}"


def _curve_table(check: Check) -> RenderableType:
    rows = (
        [
            str(point["value"]),
            curve_marks(point),
            amount(point["recall"], "share", check.limit),
            curve_interval(point),
            amount(point["p50"], "ms"),
            amount(point["p95"], "ms"),
        ]
        for point in check.curve
    )
    return table([check.curve[0]["setting"], ""], ["Recall", "95% interval", "p50", "p95"], rows)


def _size_row(size: TableSize) -> list[str]:
    rows = number(size.rows, ",")
    return [
        size.name,
        f"about {rows}" if size.is_estimate else rows,
        number(size.recent, ","),
        amount(size.bytes, "bytes"),
        amount(size.index_bytes, "bytes"),
    ]


def _finding(check: Check) -> Iterator[RenderableType]:
    headline = check.detail
    if check.value is not None and check.threshold:
        value = amount(check.value, check.unit, check.limit)
        headline = f"{value} (threshold: {check.threshold}). {headline}"
    lines = [headline]
    if check.setup:
        lines.append("Set this up on the Database page, or with `ragjury setup-checks --replace`.")
    elif check.name == "backup_drill_age":
        lines.append("`ragjury diagnose --drill backup` runs a drill.")
    for example in check.examples[:_MAX_EXAMPLES]:
        cells = (f"{column}: {_cell(value)}" for column, value in example.items())
        lines.append(f"- {', '.join(cells)}")
    yield plain(indent("\n".join([*lines, *plan_lines(check.plan)]), "  "))
    if check.curve:
        yield _curve_table(check)
    if check.trial_outcome == Outcome.PROVEN:
        yield plain("  This fix has been proven on a copy.", "green")
    elif check.trial_outcome:
        yield plain(
            f"  This fix was tried on a copy, and not proven: {check.trial_outcome}.", "red"
        )
    if check.fix:
        # Not indented, since a line of it may be inside a quoted text.
        yield line(check.fix)


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    return shorten(json.dumps(value, ensure_ascii=False), 70, placeholder=" …")
