"""A run as rows, one a case."""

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
    with workspace.read() as tx:
        metrics = run_metrics(tx, run)
        for batch in batches(runs.output_ids(tx, run)):
            found = scores.load_scores(tx, run.id, metrics, batch)
            for output_id, case in runs.load_cases(tx, batch).items():
                yield case, found[output_id]


def _fields(case: Case, taken: Container[str]) -> dict[str, Any]:
    """Without the file's own scores, and with a tag that is named like one of our keys renamed."""
    return {
        f"tags.{name}" if name in taken else name: value
        for name, value in file_form(case).items()
        if not name.startswith("scores.")
    }


def _values(case: Case, found: dict[str, Score]) -> dict[str, float]:
    scored = {name: score.value for name, score in found.items() if score.value is not None}
    return scored | {f"imported.{name}": value for name, value in case.scores.items()}


def nested_row(case: Case, found: dict[str, Score]) -> dict[str, Any]:
    claims = {name: [c._asdict() for c in score.claims] for name, score in found.items()}
    return _fields(case, ("evidence", "reasons", "verdicts")) | {
        "scores": _values(case, found),
        "evidence": {
            name: [span._asdict() for span in score.spans]
            for name, score in found.items()
            if score.spans
        },
        "reasons": {name: score.reason for name, score in found.items() if score.reason},
        "verdicts": {name: listed for name, listed in claims.items() if listed},
    }


def flat_row(case: Case, found: dict[str, Score], prefix: str) -> dict[str, Any]:
    """A column a metric, empty where the case has no value."""
    values = dict.fromkeys(found) | _values(case, found)
    scored = {prefix + name: value for name, value in values.items()}
    return _fields(case, scored) | scored
