"""Finding cases in a run, and everything about one of them."""

from collections.abc import Iterable
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.results.summary import run_metrics
from ragjury._formatting import short_repr
from ragjury._records.case import Case
from ragjury._records.metric import Metric, Score
from ragjury._records.review import StoredLabel
from ragjury._records.run import CaseFilter, RunInfo, RunMetric
from ragjury._store import judgments, listing, runs, scores
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class CaseListing:
    """A run's cases under a filter, ordered by a metric."""

    workspace: Workspace
    run: RunInfo
    metric: RunMetric | None
    wanted: CaseFilter

    @property
    def _query(self) -> tuple[RunInfo, RunMetric | None, CaseFilter]:
        return self.run, self.metric, self.wanted

    def count(self) -> int:
        with self.workspace.read() as tx:
            return listing.count_matching(tx, *self._query)

    def page(
        self, offset: int, limit: int, shown: list[RunMetric]
    ) -> list[tuple[Case, dict[str, Score]]]:
        with self.workspace.read() as tx:
            ids = listing.matching_outputs(tx, *self._query, offset=offset, limit=limit)
            cases = runs.load_cases(tx, ids)
            found = scores.load_scores(tx, self.run.id, shown, ids)
        return [(cases[output_id], found[output_id]) for output_id in ids]

    def around(self, output_id: int) -> tuple[int | None, str | None, str | None]:
        """A case's place in the list, from 1, and the ids of the cases before and after it."""
        with self.workspace.read() as tx:
            place, *beside = listing.around(tx, *self._query, output_id)
            before, after = (listing.keys_of(tx, [o])[0] if o else None for o in beside)
        return place, before, after


@dataclass(frozen=True)
class CaseDetail:
    output_id: int
    case: Case
    scores: list[tuple[Metric, Score]]
    judgments: list[StoredLabel]
    # The models that judged, by metric name.
    judges: dict[str, str]


def find_output(tx: Transaction, run: RunInfo, case_id: str) -> int:
    if (output_id := runs.find_output(tx, run, case_id)) is None:
        raise InputError(f"The run {short_repr(run.name)} has no case {short_repr(case_id)}.")
    return output_id


def case_detail(workspace: Workspace, run: RunInfo, case_id: str) -> CaseDetail:
    with workspace.read() as tx:
        output_id = find_output(tx, run, case_id)
        metrics = run_metrics(tx, run)
        found = scores.load_scores(tx, run.id, metrics, [output_id])[output_id]
        return CaseDetail(
            output_id,
            runs.load_cases(tx, [output_id])[output_id],
            [(metric.metric, found[metric.name]) for metric in metrics if metric.name in found],
            judgments.of_answer(tx, output_id),
            {metric.name: metric.judge for metric in metrics if metric.judge},
        )


def slice_sizes(workspace: Workspace, run: RunInfo, tag: str) -> dict[str, int]:
    with workspace.read() as tx:
        return runs.slice_sizes(tx, run, tag)


def load_cases(workspace: Workspace, output_ids: Iterable[int]) -> dict[int, Case]:
    with workspace.read() as tx:
        return runs.load_cases(tx, list(output_ids))
