"""A run as rows to export, one per case."""

from collections.abc import Container, Iterator
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features.results.summary import run_metrics
from ragjury._records.case import Case, file_form
from ragjury._records.metric import Score
from ragjury._records.run import RunInfo
from ragjury._store import runs, scores
from ragjury._store.bulk import batches

ScoredCases = Iterator[tuple[Case, dict[str, Score]]]


def scored_cases(workspace: Workspace, run: RunInfo) -> ScoredCases:
    """Go through a run's cases with their scores, loading a batch at a time."""
    with workspace.read() as tx:
        metrics = run_metrics(tx, run)
        for batch in batches(runs.output_ids(tx, run)):
            scores_by_output = scores.load_scores(tx, run.id, metrics, batch)
            for output_id, case in runs.load_cases(tx, batch).items():
                yield case, scores_by_output[output_id]


def _fields(case: Case, reserved: Container[str]) -> dict[str, Any]:
    """A case's own fields, without imported scores. A tag with a reserved name gets a prefix."""
    return {
        f"tags.{name}" if name in reserved else name: value
        for name, value in file_form(case).items()
        if not name.startswith("scores.")
    }


def _values(case: Case, case_scores: dict[str, Score]) -> dict[str, float]:
    scored = {name: score.value for name, score in case_scores.items() if score.value is not None}
    return scored | {f"imported.{name}": value for name, value in case.scores.items()}


def nested_row(case: Case, case_scores: dict[str, Score]) -> dict[str, Any]:
    """A case as a JSON object, with its scores and their evidence nested by metric."""
    return _fields(case, ("evidence", "reasons", "verdicts")) | {
        "scores": _values(case, case_scores),
        "evidence": {
            name: [span._asdict() for span in score.spans]
            for name, score in case_scores.items()
            if score.spans
        },
        "reasons": {name: score.reason for name, score in case_scores.items() if score.reason},
        "verdicts": {
            name: [claim._asdict() for claim in score.claims]
            for name, score in case_scores.items()
            if score.claims
        },
    }


def flat_row(case: Case, case_scores: dict[str, Score], prefix: str) -> dict[str, Any]:
    """A case as a table's row, with a column per metric that is empty where it has no value."""
    values = dict.fromkeys(case_scores) | _values(case, case_scores)
    scored = {prefix + name: value for name, value in values.items()}
    return _fields(case, scored) | scored
