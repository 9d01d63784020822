"""Agreement, differences and diagnoses, as text tables."""

import json
from collections.abc import Iterator, Sequence
from textwrap import indent, shorten

from rich.console import RenderableType

from ragjury._features.datasets import CaseDifference
from ragjury._features.review import QueueLabels, measure_agreement
from ragjury._formatting import pluralize, short_repr
from ragjury._records.diagnosis import Check, Diagnosis, amount
from ragjury._render.console import number, plain, table

_MOST_OF_A_KIND = 5
_MOST_TABLES = 10
_STYLES = {"fail": "bold red", "warn": "bold yellow", "unavailable": "bold"}


def agreement_tables(ledger: QueueLabels) -> Iterator[RenderableType]:
    found = measure_agreement(ledger)
    yield plain(f"Queue {ledger.queue.name}", "bold")
    for name, rate in ledger.win_rates().items():
        yield plain(f"{name}: {rate}")
    yield table(
        ["Criterion", "Level"],
        ["Alpha", "95% interval", "Same answer", "Items", "Reviewers"],
        (
            [
                *(name, a.level, number(a.alpha)),
                "–" if a.low is None else f"{number(a.low)} to {number(a.high)}",
                *(number(a.raw, ".0%"), a.items, a.reviewers),
            ]
            for name, a in found.criteria.items()
        ),
    )
    yield from (plain(f"{name}: {agreement}") for name, agreement in found.criteria.items())
    if found.kappas:
        rows = (
            [
                names,
                *(
                    f"{number(own[c].kappa)} ({own[c].items})" if c in own else "–"
                    for c in found.criteria
                ),
            ]
            for names, own in found.kappas.items()
        )
        yield table(["Cohen's kappa (items)"], list(found.criteria), rows)
    yield from (plain(f"{name}: {habits.summary}") for name, habits in found.reviewers.items())


def _value(value: object) -> str:
    return (
        "nothing"
        if value is None
        else shorten(json.dumps(value, ensure_ascii=False), 70, placeholder=" …")
    )


def difference_table(differences: Sequence[CaseDifference]) -> RenderableType:
    def what(difference: CaseDifference) -> str:
        if difference.kind != "changed":
            return short_repr(difference.question or "")
        fields = difference.fields.items()
        return "\n".join(f"{name}: {_value(was)} -> {_value(now)}" for name, (was, now) in fields)

    rows = (
        [
            d.id,
            d.kind,
            what(d),
            "\n".join(f"{change.author} {change.action}" for change in d.changes),
        ]
        for d in differences
    )
    return table(["Case", "Change", "What", "Who"], [], rows)


def diagnosis_tables(found: Diagnosis) -> Iterator[RenderableType]:
    yield plain(f"{found.verdict} ({found.database})", "bold")
    for (status, name), checks in found.grouped("fail", "warn", "unavailable").items():
        for check in checks[:_MOST_OF_A_KIND]:
            yield ""
            yield plain(f"{status.upper()} {name}: {check.subject}", _STYLES[status])
            yield from _finding(check)
        if more := len(checks[_MOST_OF_A_KIND:]):
            yield plain(f"\n… and {more:,} more of {name}; --json has them all.")
    rows = (
        [c.name, c.subject, amount(c.value, c.unit), c.target, c.detail]
        for c in found.having("pass")
    )
    yield plain(f"\n{pluralize(len(found.having('pass')), 'check')} passed", "bold")
    yield table(["Check", "Of", "Value", "Target", "Detail"], [], rows)
    sizes = (
        [
            t.name,
            "about " * t.is_estimate + number(t.rows, ","),
            *(number(t.recent, ","), amount(t.bytes, "bytes"), amount(t.index_bytes, "bytes")),
        ]
        for t in found.tables[:_MOST_TABLES]
    )
    if found.tables:
        yield table(["Largest tables"], ["Rows", "Last 7 days", "Size", "Indexes"], sizes)


def _finding(check: Check) -> Iterator[RenderableType]:
    measured = f"{amount(check.value, check.unit)} (target: {check.target}). "
    lines = [measured * bool(check.value is not None and check.target) + check.detail]
    lines += [
        "- " + ", ".join(f"{k}: {'NULL' if v is None else _value(v)}" for k, v in row.items())
        for row in check.examples[:3]
    ]
    for step in check.plan:
        looked = "" if step["examined"] is None else f"looks at {step['examined']:,}, "
        lines.append(f"{'  ' * step['depth']}-> {step['step']}: {looked}keeps {step['kept']:,}")
    yield plain(indent("\n".join(lines), "  "))
    if check.fix:
        yield plain(indent(check.fix, "    ")).plain
