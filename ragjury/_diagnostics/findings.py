"""Shapes that many checks share."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ragjury._diagnostics.catalog import Catalog, Table
from ragjury._diagnostics.session import Session, Unavailable
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, amount

T = TypeVar("T")

# Space, and the invisible characters that text from PDFs and web pages carries.
_INVISIBLE = r"\\s\\u00a0\\u200b\\u3000\\ufeff"
BLANK = f"E'^[{_INVISIBLE}]*$'"
VISIBLE = f"E'[^{_INVISIBLE}]'"
_QUERIES_PER_BATCH = 100
# Pages that one catalog check may read in all: about 120 MB.
_PAGE_BUDGET = 15_000
_MIN_PAGES = 20


def or_passed(findings: list[Check], name: str, detail: str, unit: str = "") -> list[Check]:
    """The findings; or, if there are none, one check to say that this was looked at."""
    return findings or [Check(name, "database", "pass", 0, detail, unit=unit, target="none")]


def unavailable(name: str, noun: str, causes: Iterable[tuple[str, Unavailable]]) -> list[Check]:
    """Report what could not be checked: one check per cause, however many subjects share it."""
    by_cause: dict[tuple[str, str | None], list[str]] = {}
    for subject, cause in causes:
        by_cause.setdefault((str(cause), cause.fix), []).append(subject)
    return [
        Check(
            name,
            subjects[0] if len(subjects) == 1 else pluralize(len(subjects), noun),
            "unavailable",
            None,
            detail,
            fix,
            examples=[{noun: subject} for subject in subjects[:10] if len(subjects) > 1],
        )
        for (detail, fix), subjects in by_cause.items()
    ]


def sample_share(catalog: Catalog, table: Table) -> float:
    """The share of a table's rows that a data check reads."""
    return min(1, catalog.thresholds.sample_rows / max(table.rows, 1))


def page_limit(pages: Sequence[int]) -> float:
    """The maximum number of pages to read of one table, so that small tables are read whole."""
    left = _PAGE_BUDGET
    for done, size in enumerate(sorted(pages)):
        if size * (len(pages) - done) > left:
            return max(left / (len(pages) - done), _MIN_PAGES)
        left -= size
    return _PAGE_BUDGET


def read_each(session: Session, selects: Sequence[str]) -> list[Any]:
    """One row, or an `Unavailable`, for each query. They go in batches, to save round trips."""
    if len(selects) > _QUERIES_PER_BATCH:
        return read_each(session, selects[:_QUERIES_PER_BATCH]) + read_each(
            session, selects[_QUERIES_PER_BATCH:]
        )
    parts = (f"SELECT {n} AS place, * FROM ({sql}) one" for n, sql in enumerate(selects))
    try:
        return sorted(session.read(" UNION ALL ".join(parts))) if selects else []
    except session.errors as error:
        if len(selects) == 1:
            return [session.explain(error)]
        return [read_each(session, [sql])[0] for sql in selects]


def timed(work: Callable[[], object], max_runs: int, budget_s: float) -> list[float]:
    """Run the work repeatedly, and return each run's milliseconds.

    Slow work is repeated less often, but at least three times.
    """
    times: list[float] = []
    while len(times) < max_runs and (len(times) < 3 or sum(times) < budget_s * 1000):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) * 1000)
    return times


def latency(
    name: str,
    subject: str,
    times: Sequence[float],
    threshold_ms: float,
    more: str = "",
    **rest: Any,
) -> Check:
    """A check that the 95th percentile of these times is within the threshold."""
    median, p95 = map(float, np.percentile(times, [50, 95]))
    detail = (
        f"Over {len(times):,} runs, p50 is {amount(median, 'ms')} "
        f"and p95 {amount(p95, 'ms', threshold_ms)}"
    )
    return Check(
        name,
        subject,
        "pass" if p95 <= threshold_ms else "fail",
        p95,
        f"{detail}{more}.",
        unit="ms",
        target=f"p95 at most {threshold_ms:g} ms",
        p50=median,
        limit=threshold_ms,
        **rest,
    )
