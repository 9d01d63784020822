"""What a run's repeats and conversations mean for its counts, and how reliable it is."""

from collections.abc import Mapping
from typing import Any

from rich.console import RenderableType

from ragjury._features.results import Reliability
from ragjury._formatting import pluralize
from ragjury._records.metric import Aggregate
from ragjury._records.run import RunInfo
from ragjury._render.console import number, plain, table

MEANING = (
    "pass^k is the chance that all of k attempts at a case pass, and pass@k that at least one does."
)
_MAX_LISTED_CASES = 10
# Beyond ten, only these are shown.
_ROUND_KS = (20, 50)


def run_size(run: RunInfo) -> str:
    """Count a run's cases: "50 cases", or with repeats "200 attempts at 50 cases"."""
    cases = pluralize(run.distinct_cases, "case")
    return f"{run.cases:,} attempts at {cases}" if run.later_repeats else cases


def row_noun(run: RunInfo) -> str:
    """What one of a run's rows is called: "case", or with repeats "attempt"."""
    return "attempt" if run.later_repeats else "case"


def count_rows(number: int, run: RunInfo) -> str:
    """Count some of a run's rows: "3 cases", or with repeats "3 attempts"."""
    return pluralize(number, row_noun(run))


def basis(aggregate: Aggregate) -> str:
    """What an aggregate's scored rows come to, as " (50 cases)", unless each is independent."""
    if aggregate.units < aggregate.distinct_cases:
        return f" ({pluralize(aggregate.units, 'conversation')})"
    if aggregate.distinct_cases < aggregate.scored:
        return f" ({pluralize(aggregate.distinct_cases, 'case')})"
    return ""


def title(reliability: Reliability) -> str:
    """Say how many cases pass only sometimes."""
    cases = pluralize(len(reliability.attempts), "case")
    flaky = len(reliability.flaky)
    if not flaky:
        return f"Each of the {cases} has the same outcome in every attempt"
    return f"{flaky:,} of {cases} {'passes' if flaky == 1 else 'pass'} only sometimes"


def summary(reliability: Reliability) -> str:
    """Say how the cases divide on the metric, and what its mean is worth."""
    text = (
        f"On {reliability.metric.name}, {reliability.always:,} passed every time and "
        f"{reliability.never:,} never."
    )
    if (error := reliability.standard_error) is not None:
        rate = number(reliability.pass_all[0].value)
        text += f" One attempt passes at a rate of {rate}, with a standard error of {error:.3f}."
    return text


def why_no_reliability(run: RunInfo) -> tuple[str, str]:
    """A title and a sentence for a run that has no pass rates."""
    if 2 * run.distinct_cases > run.cases:
        title = "Few cases of {} were repeated" if run.later_repeats else "{} has no repeats"
        advice = "Give a file a repeat column, or give a live run a number of repeats."
        return title.format(run.name), advice
    return (
        f"{run.name} has no yes/no metric over its repeats",
        "Pass rates need a metric that is 0 or 1, such as an exact match or a reward.",
    )


def shown_ks(reliability: Reliability) -> list[int]:
    """The numbers of attempts to show figures for."""
    last = reliability.max_k
    return [k for k in range(1, last + 1) if k <= 10 or k in (*_ROUND_KS, last)]


def reliability_document(
    reliability: Reliability, flaky: Mapping[str, tuple[int, int]]
) -> dict[str, Any]:
    """One metric's entry under `repeats` in `ragjury show --json`."""
    return {
        "pass_at": [aggregate.value for aggregate in reliability.pass_at],
        "pass_all": [aggregate.value for aggregate in reliability.pass_all],
        "pass_at_intervals": [[each.low, each.high] for each in reliability.pass_at],
        "pass_all_intervals": [[each.low, each.high] for each in reliability.pass_all],
        "cases": [aggregate.scored for aggregate in reliability.pass_all],
        "standard_error": reliability.standard_error,
        "flaky": [
            {"id": case_id, "passed": passed, "attempts": attempts}
            for case_id, (passed, attempts) in flaky.items()
        ],
    }


def reliability_tables(
    reliability: Reliability, flaky: Mapping[str, tuple[int, int]]
) -> list[RenderableType]:
    """Draw one metric's pass^k and pass@k, and name its flaky cases."""
    rows = []
    for k in shown_ks(reliability):
        all_pass, any_passes = reliability.pass_all[k - 1], reliability.pass_at[k - 1]
        rows.append([k, *_cells(all_pass), *_cells(any_passes), f"{all_pass.scored:,}"])
    headers = ["pass^k", "95% interval", "pass@k", "95% interval", "Cases"]
    parts: list[RenderableType] = [
        plain(f"Repeats: {title(reliability)}", "bold"),
        plain(summary(reliability)),
        table(["Attempts, k"], headers, rows),
        plain(MEANING, "dim"),
    ]
    if flaky:
        cases = [f"{case_id} ({passed} of {tried})" for case_id, (passed, tried) in flaky.items()]
        listed = ", ".join(cases[:_MAX_LISTED_CASES])
        if unlisted := len(cases[_MAX_LISTED_CASES:]):
            listed += f" and {unlisted:,} more, which --json lists"
        parts.append(plain(f"Passed only sometimes: {listed}."))
    return parts


def _cells(aggregate: Aggregate) -> list[str]:
    return [number(aggregate.value), f"{number(aggregate.low)} to {number(aggregate.high)}"]
