"""Finding cases in a run, and everything about one of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results.summary import run_metrics
from ragjury._features.results.timeline import Timeline, matching_of, timeline_of
from ragjury._formatting import short_repr
from ragjury._records.case import Case, erased_id
from ragjury._records.metric import Metric, Score
from ragjury._records.review import StoredLabel
from ragjury._records.run import CaseFilter, RunInfo, RunMetric
from ragjury._store import listing, runs, scores
from ragjury._store.database import Transaction
from ragjury._store.review import judgments


@dataclass(frozen=True)
class CaseListing:
    """A run's cases under a filter, sorted by a metric."""

    workspace: Workspace
    run: RunInfo
    metric: RunMetric | None
    case_filter: CaseFilter

    @property
    def _query(self) -> tuple[RunInfo, RunMetric | None, CaseFilter]:
        return self.run, self.metric, self.case_filter

    def count(self) -> int:
        """The number of cases that match the filter."""
        with self.workspace.read() as tx:
            return listing.count_matching(tx, *self._query)

    def output_ids(self) -> list[int]:
        """The output ids of all the cases that match the filter."""
        with self.workspace.read() as tx:
            return listing.matching_outputs(tx, *self._query)

    def page(
        self, offset: int, limit: int, metrics: list[RunMetric]
    ) -> list[tuple[Case, dict[str, Score]]]:
        """One page of the cases, each with its scores on those metrics."""
        with self.workspace.read() as tx:
            ids = listing.matching_outputs(tx, *self._query, offset=offset, limit=limit)
            cases = runs.load_cases(tx, ids)
            scores_by_output = scores.load_scores(tx, self.run.id, metrics, ids)
        return [(cases[output_id], scores_by_output[output_id]) for output_id in ids]

    def around(
        self, output_id: int, order: Sequence[int] = ()
    ) -> tuple[int | None, Case | None, Case | None]:
        """A case's position in the list, from 1, and the cases before and after it.

        An `order` of output ids replaces the list's own.
        """
        with self.workspace.read() as tx:
            if order:
                matching = set(listing.matching_outputs(tx, *self._query))
                ordered = [other for other in order if other in matching]
                position, before, after = listing.neighbours_in(ordered, output_id)
            else:
                position, before, after = listing.position_and_neighbours(
                    tx, *self._query, output_id
                )
            return position, _case(tx, before), _case(tx, after)


def _case(tx: Transaction, output_id: int | None) -> Case | None:
    return runs.load_cases(tx, [output_id])[output_id] if output_id else None


@dataclass(frozen=True)
class CaseDetail:
    """One case of a run, with all its scores and the reviewers' labels."""

    output_id: int
    case: Case
    scores: list[tuple[Metric, Score]]
    labels: list[StoredLabel]
    # The models that judged, by metric name.
    judges: dict[str, str]
    timeline: Timeline | None


def find_output(tx: Transaction, run: RunInfo, case_id: str, repeat: int | None = None) -> int:
    """The output id of a case of the run, or of one repeat. Raise an `InputError` for neither."""
    output_id = runs.find_output(tx, run, case_id, repeat)
    # A link from before an erasure then leads to the page that says so.
    output_id = output_id or runs.find_output(tx, run, erased_id(case_id), repeat)
    if output_id is None:
        case = f"case {short_repr(case_id)}"
        if repeat is not None and runs.find_output(tx, run, case_id):
            case = f"repeat {repeat} of the {case}"
        raise InputError(f"The run {short_repr(run.name)} has no {case}.")
    return output_id


def case_detail(
    workspace: Workspace, run: RunInfo, case_id: str, repeat: int | None = None
) -> CaseDetail:
    """Load everything that the case page shows."""
    with workspace.read() as tx:
        output_id = find_output(tx, run, case_id, repeat)
        metrics = run_metrics(tx, run)
        by_name = scores.load_scores(tx, run.id, metrics, [output_id])[output_id]
        case = runs.load_cases(tx, [output_id])[output_id]
        return CaseDetail(
            output_id,
            case,
            [(metric.metric, by_name[metric.name]) for metric in metrics if metric.name in by_name],
            judgments.of_answer(tx, output_id),
            {metric.name: metric.judge for metric in metrics if metric.judge},
            timeline_of(case, matching_of(tx, run.id)),
        )


def slice_sizes(workspace: Workspace, run: RunInfo, tag: str) -> dict[str, int]:
    """By each value of the tag, the number of the run's cases that have it."""
    with workspace.read() as tx:
        return runs.slice_sizes(tx, run, tag)


def load_cases(workspace: Workspace, output_ids: Iterable[int]) -> dict[int, Case]:
    """Load cases by output id, in the order of the ids."""
    ordered = list(output_ids)
    with workspace.read() as tx:
        cases = runs.load_cases(tx, ordered)
    return {output_id: cases[output_id] for output_id in ordered if output_id in cases}
