"""A database's diagnosis, for the terminal."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from textwrap import indent, shorten

from rich.console import RenderableType

from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, Diagnosis, TableSize, amount
from ragjury._render.console import Document, line, number, plain, table

_MAX_FINDINGS_PER_CHECK = 5
_MAX_EXAMPLES = 3
_MAX_TABLES = 10
_STYLES = {"fail": "bold red", "warn": "bold yellow", "unavailable": "bold"}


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
        **asdict(diagnosis),
        "created_at": diagnosis.created_at.isoformat(),
    }
    return Document(content, diagnosis_tables(diagnosis))


def diagnosis_tables(diagnosis: Diagnosis) -> Iterator[RenderableType]:
    """The findings with their fixes, then the checks that passed, then the largest tables.

    A fix comes as a plain string, to be printed past the layout, which would break its lines.
    """
    yield plain(f"{diagnosis.verdict} ({diagnosis.database})", "bold")
    for (status, name), checks in diagnosis.grouped("fail", "warn", "unavailable").items():
        for check in checks[:_MAX_FINDINGS_PER_CHECK]:
            yield ""
            yield plain(f"{status.upper()} {name}: {check.subject}", _STYLES[status])
            yield from _finding(check)
        if more := len(checks[_MAX_FINDINGS_PER_CHECK:]):
            yield plain(f"\n… and {more:,} more of {name}; --json has them all.")

    passed = diagnosis.having("pass")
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
    for example in check.examples[:_MAX_EXAMPLES]:
        cells = (f"{column}: {_cell(value)}" for column, value in example.items())
        lines.append(f"- {', '.join(cells)}")
    for step in check.plan:
        examined = "" if step["examined"] is None else f"looks at {step['examined']:,}, "
        lines.append(f"{'  ' * step['depth']}-> {step['step']}: {examined}keeps {step['kept']:,}")
    yield plain(indent("\n".join(lines), "  "))
    if check.fix:
        yield plain(indent(check.fix, "    ")).plain


def _cell(value: object) -> str:
    if value is None:
        return "NULL"
    return shorten(json.dumps(value, ensure_ascii=False), 70, placeholder=" …")
