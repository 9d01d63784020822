"""How one case has fared in each run on its dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from ragjury._core.workspace import Workspace
from ragjury._features.results import find_output, run_metrics
from ragjury._records.case import Case
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import listing, repeats, runs, scores
from ragjury._store.database import Transaction


@dataclass(frozen=True)
class Attempt:
    """A case as it was answered once, with its scores by metric name."""

    case: Case
    scores: dict[str, Score]


@dataclass(frozen=True)
class RunAttempts:
    """One run's attempts at a case: its repeats in order, or its only row."""

    run: RunInfo
    attempts: list[Attempt]

    def like(self, case: Case) -> Attempt:
        """The attempt with the id and the repeat of another run's row, or else the first."""
        for attempt in self.attempts:
            if (attempt.case.id, attempt.case.repeat) == (case.id, case.repeat):
                return attempt
        return self.attempts[0]

    def mean(self, metric: str) -> float | None:
        """A metric's mean over the attempts that have a value."""
        scored = (attempt.scores[metric] for attempt in self.attempts if metric in attempt.scores)
        values = [score.value for score in scored if score.value is not None]
        return fmean(values) if values else None


@dataclass(frozen=True)
class CaseHistory:
    """A case in each run, oldest first, and the number of earlier runs that are left out."""

    runs: list[RunAttempts]
    earlier: int


def case_history(
    workspace: Workspace,
    run: RunInfo,
    case_id: str,
    metrics: Sequence[str],
    limit: int | None = None,
) -> CaseHistory:
    """Find a run's case in the other runs on its dataset: in all, or in the newest `limit`."""
    peers = {other.id: other for other in workspace.runs() if other.dataset == run.dataset}
    peers[run.id] = run
    with workspace.read() as tx:
        # The repeats in a file without ids have ids of their own, which another run may lack.
        first_id = repeats.of_case(tx, run.id, find_output(tx, run, case_id))[0]
        [first_case_id] = listing.case_ids_of(tx, [first_id])
        outputs = {
            run_id: output_id
            for run_id, output_id in runs.outputs_of_case(tx, first_case_id).items()
            if run_id in peers
        }
        newest = sorted(outputs)[-limit:] if limit else outputs
        shown = [
            _attempts(tx, peers[run_id], outputs[run_id], metrics)
            for run_id in sorted({*newest, run.id})
        ]
    return CaseHistory(shown, len(outputs) - len(shown))


def _attempts(tx: Transaction, run: RunInfo, output_id: int, metrics: Sequence[str]) -> RunAttempts:
    ids = repeats.of_case(tx, run.id, output_id)
    sources = [source for source in run_metrics(tx, run) if source.name in metrics]
    scored = scores.load_scores(tx, run.id, sources, ids)
    cases = runs.load_cases(tx, ids)
    return RunAttempts(run, [Attempt(cases[each], scored[each]) for each in ids])
