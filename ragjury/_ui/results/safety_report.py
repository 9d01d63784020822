"""A run's safety report, cached for the Safety page and for the lists of cases that it links to."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.results import results_revision
from ragjury._features.safety import SafetyReport, safety_report
from ragjury._records.run import RunInfo


def cached_report(workspace: Workspace, run: RunInfo) -> SafetyReport:
    """Build the run's safety report, or reuse it while the run's scores are unchanged."""
    return _report(results_revision(workspace, run), workspace, run)


@st.cache_data(max_entries=20, show_spinner=False)
def _report(revision: str, _workspace: Workspace, _run: RunInfo) -> SafetyReport:
    return safety_report(_workspace, _run)
