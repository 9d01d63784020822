"""`ragjury.compare`: whether one run is better than another."""

from collections.abc import Iterable
from typing import Any

from ragjury._api.names import as_list, metric_names
from ragjury._api.run import Run
from ragjury._api.run_lookup import look_up, workspace_of
from ragjury._core.workspace import Address
from ragjury._features.compare import compare_runs
from ragjury._render.compare import comparison_document, comparison_tables
from ragjury._render.console import Document


def compare(
    base: Run | str,
    candidate: Run | str,
    *,
    by: str | Iterable[str] = (),
    metrics: str | Iterable[str] = (),
    database: Address = None,
) -> dict[str, Any]:
    """Test whether the candidate is better or worse than the base, overall and on each metric.

    Args:
        by: Tags whose slices are compared too.
        metrics: Compare only these, and take the verdict from them instead of the primary ones.

    Returns:
        The JSON document of `ragjury compare`, which prints as that command's tables.
    """
    workspace = workspace_of(database, base, candidate)
    comparison = compare_runs(
        workspace,
        look_up(workspace, base),
        look_up(workspace, candidate),
        by=as_list(by),
        metrics=metric_names(metrics),
    )
    return Document(comparison_document(comparison), comparison_tables(comparison))
