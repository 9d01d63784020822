"""`ragjury.compare`: whether one run is better than another."""

from collections.abc import Iterable
from typing import Any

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
    """Test for each metric whether the candidate is significantly better or worse than the base.

    Args:
        by: Tags whose slices are compared too.
        metrics: Compare only these, which leaves fewer tests to correct for.

    Returns:
        The JSON document of `ragjury compare`, which prints as that command's tables.
    """
    workspace = workspace_of(database, base, candidate)
    metric_names = [name.strip() for names in _as_list(metrics) for name in names.split(",")]
    comparison = compare_runs(
        workspace,
        look_up(workspace, base),
        look_up(workspace, candidate),
        by=_as_list(by),
        metrics=[name for name in metric_names if name],
    )
    return Document(comparison_document(comparison), comparison_tables(comparison))


def _as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
