"""A run's safety report, cached for the Safety page and for the lists of cases that it links to."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import results_revision
from ragjury._features.safety import SafetyReport, safety_report
from ragjury._records.run import RunInfo


def cached_report(workspace: Workspace, run: RunInfo) -> SafetyReport:
    """Build the run's safety report, or reuse it while the run's scores are unchanged."""
    # A stream's windows share its revision, so the name and the size are part of the key.
    return _report(results_revision(workspace, run), run.name, run.cases, workspace, run)


@st.cache_data(max_entries=20, show_spinner=False)
def _report(
    revision: str, name: str, cases: int, _workspace: Workspace, _run: RunInfo
) -> SafetyReport:
    return safety_report(_workspace, _run)
