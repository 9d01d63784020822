"""A test of drift, cached for the Monitoring page and for the lists of cases that it links to."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.monitoring import Drift, DriftPoint, allowed_embeddings, detect_drift
from ragjury._records.run import RunInfo
from ragjury._ui.widgets import routes


def cached_drift(
    workspace: Workspace, base: RunInfo, current: RunInfo
) -> tuple[Drift, list[DriftPoint]]:
    """Test two runs for drift and map their questions, or reuse that while they are unchanged."""
    cache_key = [workspace.db.display_name, _questions_key(base), _questions_key(current)]
    embeddings = allowed_embeddings(workspace, is_demo=routes.in_demo())
    return _drift(cache_key, embeddings, workspace, base, current)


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
