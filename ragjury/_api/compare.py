"""`ragjury.compare`: whether one run is better than another."""

from collections.abc import Iterable

from ragjury._api.arguments import as_list, metric_names
from ragjury._api.project import Database
from ragjury._api.results.verdicts import Comparison
from ragjury._api.run import Run, look_up, workspace_of
from ragjury._features.compare import compare_runs
from ragjury._features.experiments import required_baseline
from ragjury._features.judges import JudgeChecks
from ragjury._features.review import reworded_in_runs
from ragjury._render.compare import comparison_document, comparison_tables
from ragjury._render.console import Document, line
from ragjury._render.judge_documents import with_checks
from ragjury._render.judges import both_runs_check_notes
from ragjury._render.wordings import rewording_notes


def compare(
    base: Run | str,
    candidate: Run | str | None = None,
    *,
    by: str | Iterable[str] = (),
    metrics: str | Iterable[str] = (),
    database: Database = None,
) -> Comparison:
    """Test whether the candidate is better or worse than the base, overall and on each metric.

    A run that is named alone is the candidate, and its dataset's pinned baseline is the base.

    Args:
        by: Tags whose slices are compared too.
        metrics: Compare only these, and take the verdict from them instead of the primary ones.
    """
    workspace = workspace_of(database, base, candidate)
    first = look_up(workspace, base)
    if candidate is None:
        pair = required_baseline(workspace, first), first
    else:
        pair = first, look_up(workspace, candidate)
    comparison = compare_runs(workspace, *pair, by=as_list(by), metrics=metric_names(metrics))
    document = Document(comparison_document(comparison), comparison_tables(comparison))
    of_base, of_candidate = map(JudgeChecks(workspace).of, pair)
    document = with_checks(document, of_candidate)
    document.parts += map(line, both_runs_check_notes(of_base, of_candidate))
    document.parts += map(line, rewording_notes(reworded_in_runs(workspace, pair)))
    return Comparison(document)
