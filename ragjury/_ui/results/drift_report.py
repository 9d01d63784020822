"""A test of drift, cached for the Monitoring page and for the lists of cases that it links to."""

from contextlib import suppress

import streamlit as st

from ragjury._core.embeddings import free_source
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.monitoring import Drift, DriftPoint, detect_drift, estimate_drift
from ragjury._records.llm import Usage
from ragjury._records.run import RunInfo
from ragjury._ui.widgets import routes


def cached_drift(
    workspace: Workspace, base: RunInfo, current: RunInfo
) -> tuple[Drift, list[DriftPoint]]:
    """Test two runs for drift and map their questions, or reuse that while they are unchanged.

    Opening a page must cost nothing, so the endpoint's vectors are used only if they are cached.
    """
    cache_key = [workspace.db.display_name, _questions_key(base), _questions_key(current)]
    cost = endpoint_cost(workspace, base, current)
    embeddings = "endpoint" if cost and not cost.calls else unpaid_embeddings(workspace)
    return _drift(cache_key, embeddings, workspace, base, current)


def endpoint_cost(workspace: Workspace, base: RunInfo, current: RunInfo) -> Usage | None:
    """Estimate a test by the embeddings endpoint, if one is set up and this visitor may use it."""
    # An endpoint that is set up wrongly must not keep the free test from being shown.
    with suppress(InputError):
        return estimate_drift(workspace, base, current) if _may_use_models(workspace) else None
    return None


def unpaid_embeddings(workspace: Workspace) -> str:
    """The source of embeddings that a page may use without asking."""
    return free_source() if _may_use_models(workspace) else "words"


def _may_use_models(workspace: Workspace) -> bool:
    return workspace.actor.may("manage") and not routes.in_demo()


def _questions_key(run: RunInfo) -> str:
    """Identify a run's questions. The revision would also change with scores, which is needless."""
    return f"{run.name} {run.created_at} {run.cases}"


@st.cache_data(max_entries=10, show_spinner="Comparing the questions…")
def _drift(
    cache_key: list[str],
    embeddings: str | None,
    _workspace: Workspace,
    _base: RunInfo,
    _current: RunInfo,
) -> tuple[Drift, list[DriftPoint]]:
    drift = detect_drift(_workspace, _base, _current, embeddings)
    return drift, drift.map_points()
