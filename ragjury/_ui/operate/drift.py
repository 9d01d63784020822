"""What are users asking that they did not before? And bringing that into a dataset."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.monitoring import (
    Drift,
    DriftPoint,
    TimeSeries,
    detect_drift,
    sample_to_dataset,
    split_window,
)
from ragjury._records.run import RunInfo
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show


def section(workspace: Workspace, found: TimeSeries) -> None:
    earlier, later = split_window(found)
    others = [run.name for run in reversed(workspace.runs()) if run.id != found.run.id]
    if len(found.periods) < 2:
        bases, later = others, found.run.name
    else:
        bases = [earlier, *others]
    if bases := list(dict.fromkeys([*bases, *st.query_params.get_all("base")])):
        words, picker = st.columns([3, 1.4], vertical_alignment="bottom")
        with picker:
            described = {earlier: "The first half of the period"}
            base = routes.choice("Against", "base", bases, describe=lambda n: described.get(n, n))
        with forms.attempt():
            both = workspace.run(base), workspace.run(later)
            # Only those who manage may spend on embeddings, or store them.
            source = None if workspace.actor.may("manage") and not routes.in_demo() else "words"
            drift, dots = _cached(
                [workspace.db.display_name, *map(_extent, both)], source, workspace, both
            )
            with words:
                heading(drift.title, str(drift), 2)
            show("monitoring/drift", drift=drift, dots=dots)
    else:
        notice("Drift needs traffic from two periods, or a run to hold it against.")
    if workspace.actor.may("manage"):
        _sampling(workspace, found.run)


def _extent(run: RunInfo) -> str:
    """Scores do not bear on the questions, so this stands in for the revision."""
    return f"{run.name} {run.created_at} {run.cases}"


@st.cache_data(max_entries=10, show_spinner="Comparing the questions…")
def _cached(
    which: list[str], source: str | None, _workspace: Workspace, _both: tuple[RunInfo, RunInfo]
) -> tuple[Drift, list[DriftPoint]]:
    found = detect_drift(_workspace, *_both, source)
    return found, found.dots()


def _sampling(workspace: Workspace, run: RunInfo) -> None:
    lead = "A sample that is spread over topics and documents, for people to check and approve."
    heading("Turn this traffic into test cases", lead, 2)
    if not auth.has_name(workspace, "the dataset's version"):
        return
    with (
        st.form("sample", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        dataset = st.text_input("Dataset", f"{run.whole_name} questions", width=320)
        size = st.number_input("Cases", 1, 5_000, 30, width=140)
        is_sent = st.form_submit_button("Sample into silver cases", type="primary")
    if is_sent:
        with forms.attempt():
            found = sample_to_dataset(
                workspace, run, dataset, size, "words" * routes.in_demo() or None
            )
            forms.succeed(str(found), routes.link("datasets", dataset=found.version.dataset))
