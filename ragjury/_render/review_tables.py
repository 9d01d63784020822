"""Agreement and differences, as text tables."""

import json
from collections.abc import Iterator, Sequence
from textwrap import shorten

from rich.console import RenderableType

from ragjury._features.datasets import CaseDifference
from ragjury._features.review import QueueLabels, measure_agreement
from ragjury._formatting import short_repr
from ragjury._render.console import number, plain, table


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
