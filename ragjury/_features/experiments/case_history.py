"""How one case has fared in each run on its dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.results import find_output, run_metrics
from ragjury._records.case import Case
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import runs, scores


@dataclass(frozen=True)
class Attempt:
    """A case as one run answered it, with its scores by metric name."""

    run: RunInfo
    case: Case
    scores: dict[str, Score]


@dataclass(frozen=True)
class CaseHistory:
    """A case's attempts, oldest first, and the number of earlier ones that are left out."""

    attempts: list[Attempt]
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
        find_output(tx, run, case_id)
        outputs = {
            run_id: output_id
            for run_id, output_id in runs.outputs_of_case(tx, case_id).items()
            if run_id in peers
        }
        newest = sorted(outputs)[-limit:] if limit else outputs
        shown = sorted({*newest, run.id})
        cases = runs.load_cases(tx, [outputs[run_id] for run_id in shown])
        attempts = []
        for run_id in shown:
            output_id = outputs[run_id]
            sources = [
                source for source in run_metrics(tx, peers[run_id]) if source.name in metrics
            ]
            scored = scores.load_scores(tx, run_id, sources, [output_id])[output_id]
            attempts.append(Attempt(peers[run_id], cases[output_id], scored))
    return CaseHistory(attempts, len(outputs) - len(attempts))
