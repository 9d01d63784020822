"""How reliably a system passes a case that it is asked again: pass@k, pass^k and flaky cases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._features.results.grouping import Grouping
from ragjury._features.results.primary import PrimaryMetrics, PrimarySource
from ragjury._features.results.score_vector import ScoreVector, load_score_vector
from ragjury._records.case import Case
from ragjury._records.metric import Aggregate, Metric
from ragjury._records.run import Result, RunInfo
from ragjury._statistics import pass_rates
from ragjury._statistics.clusters import Clusters, clusters_if_any
from ragjury._statistics.intervals import Values, confidence_interval
from ragjury._store import runs
from ragjury._store.bulk import Ids

# The work grows with the square of k.
MAX_K = 100


@dataclass(frozen=True, eq=False)
class Reliability:
    """One yes/no metric over the repeats of a run's cases.

    Attributes:
        rows: The output ids of the attempts that have a value.
        passed: For each of them, whether it has the metric's better value.
        case_of_row: For each of them, the position of its case in the arrays below.
        successes: For each case, the attempts that passed.
        attempts: For each case, those that have a value.
        units: For each case, its conversation or itself.
    """

    metric: Metric
    rows: Ids
    passed: Values
    case_of_row: Ids
    successes: Values
    attempts: Values
    units: Ids

    @property
    def max_k(self) -> int:
        """The number of attempts that most cases have. A few cases with more would say little."""
        return min(int(np.quantile(self.attempts, 0.5, method="lower")), MAX_K)

    @cached_property
    def pass_at(self) -> list[Aggregate]:
        """pass@k, for k from 1: the share of the cases that pass at least once in k attempts."""
        return [self._mean(pass_rates.pass_at, k) for k in range(1, self.max_k + 1)]

    @cached_property
    def pass_all(self) -> list[Aggregate]:
        """pass^k, for k from 1: the share of the cases that pass in all of k attempts."""
        return [self._mean(pass_rates.pass_all, k) for k in range(1, self.max_k + 1)]

    def _mean(self, rate: Callable[[Values, Values, int], Values], k: int) -> Aggregate:
        has_enough = self.attempts >= k
        rates = rate(self.successes[has_enough], self.attempts[has_enough], k)
        clusters = clusters_if_any(self.units[has_enough].tolist())
        return Aggregate(
            *confidence_interval(rates, "mean", (0, 1), clusters),
            scored=len(rates),
            skipped=len(self.attempts) - len(rates),
            errors=0,
        )

    @property
    def standard_error(self) -> float | None:
        """The standard error of the metric's mean, by case or by conversation."""
        return Clusters.of(self.units).standard_error(self.successes / self.attempts)

    @property
    def always(self) -> int:
        """The number of cases that pass in every attempt."""
        return int(np.sum(self.successes == self.attempts))

    @property
    def never(self) -> int:
        """The number of cases that pass in no attempt."""
        return int(np.sum(self.successes == 0))

    @cached_property
    def flaky(self) -> Ids:
        """The positions of the cases that pass only sometimes, the most evenly split first."""
        shares = self.successes / self.attempts
        places = np.flatnonzero((shares > 0) & (shares < 1))
        return places[np.argsort(np.abs(shares[places] - 0.5), kind="stable")]


@dataclass(frozen=True)
class FlakyCase:
    """A case that passes only sometimes: each attempt, and whether it passed."""

    attempts: list[tuple[Case, bool]]

    @property
    def successes(self) -> int:
        return sum(passed for _, passed in self.attempts)

    @property
    def first_failure(self) -> Case:
        return next(case for case, passed in self.attempts if not passed)


def load_reliability(
    workspace: Workspace, run: RunInfo, results: Mapping[str, Result], primary: PrimaryMetrics
) -> dict[str, Reliability]:
    """By name, each yes/no metric that most cases have repeats of. The one to read first leads."""
    if not run.later_repeats:
        return {}
    found = []
    with workspace.read() as tx:
        failed = runs.output_array(tx, run, only_failed=True)
        for name in primary.lead(results):
            result = results[name]
            if result.metric.reducer == "mean" and result.aggregate.scored:
                vector = load_score_vector(tx, run, result.source)
                if vector.grouping and is_yes_or_no(vector):
                    found.append(_reliability(vector, vector.grouping, failed))
    repeated = (each for each in found if each.max_k > 1)
    return {each.metric.name: each for each in _in_reading_order(repeated, primary)}


def is_yes_or_no(vector: ScoreVector) -> bool:
    """Whether each value of a metric is 0 or 1."""
    return vector.bounds == (0, 1) and bool(np.isin(vector.numbers, (0, 1)).all())


def _reliability(vector: ScoreVector, grouping: Grouping, failed: Ids) -> Reliability:
    rows = vector.column.ids[vector.column.kinds >= 0]
    passed = vector.numbers if vector.metric.higher_is_better else 1 - vector.numbers
    cases, case_of_row = np.unique(grouping.cases_of(rows), return_inverse=True)
    attempts = np.bincount(case_of_row).astype(np.float64)
    # A case with no output has one failed row. Left at one attempt, it would drop out from k = 2.
    is_unanswered = (attempts == 1) & np.isin(cases, failed)
    times = np.where(is_unanswered, np.max(attempts), 1)
    return Reliability(
        vector.metric,
        rows,
        passed,
        case_of_row,
        successes=np.bincount(case_of_row, passed).astype(np.float64) * times,
        attempts=attempts * times,
        units=grouping.units_of(cases),
    )


def _in_reading_order(found: Iterable[Reliability], primary: PrimaryMetrics) -> list[Reliability]:
    """Metrics that the user named as primary lead, then their own scores, such as a reward."""
    named = [] if primary.source is PrimarySource.ROLES else primary.names
    return sorted(
        found,
        key=lambda each: (
            each.metric.name not in named,
            each.metric.stage not in ("imported", "people"),
            each.metric.name not in primary.names,
            each.metric.role in ("resource", "safety"),
        ),
    )


def flaky_cases(
    workspace: Workspace, reliability: Reliability, places: Sequence[int]
) -> list[FlakyCase]:
    """Load the attempts at some of the cases in `reliability.flaky`."""
    attempts = _attempts_at(reliability, places)
    with workspace.read() as tx:
        cases = runs.load_cases(tx, [row for of_case in attempts for row, _ in of_case])
    return [FlakyCase([(cases[row], passed) for row, passed in of_case]) for of_case in attempts]


def flaky_counts(
    workspace: Workspace, run: RunInfo, found: Iterable[Reliability]
) -> dict[str, dict[str, tuple[int, int]]]:
    """By metric and then by the id of each flaky case, its successes and its attempts."""
    with workspace.read() as tx:
        ids = {row: case_id for row, case_id, _ in runs.output_cases(tx, run)}
    counts = {}
    for each in found:
        first_rows = each.rows[np.unique(each.case_of_row, return_index=True)[1]]
        counts[each.metric.name] = {
            ids[first_rows[place]]: (int(each.successes[place]), int(each.attempts[place]))
            for place in each.flaky
        }
    return counts


def _attempts_at(reliability: Reliability, places: Sequence[int]) -> list[list[tuple[int, bool]]]:
    by_place: dict[int, list[tuple[int, bool]]] = {place: [] for place in places}
    for index in np.flatnonzero(np.isin(reliability.case_of_row, places)):
        attempt = int(reliability.rows[index]), bool(reliability.passed[index])
        by_place[reliability.case_of_row[index]].append(attempt)
    return list(by_place.values())
