"""The Monitoring page's tab on drift: what users newly ask, and sampling that into a dataset."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.monitoring import (
    TimeSeries,
    detect_drift,
    sample_to_dataset,
    split_window,
)
from ragjury._records.run import RunInfo
from ragjury._render.monitoring import drift_notes, drift_summary, drift_title, sample_summary
from ragjury._ui.frame import auth
from ragjury._ui.results.drift_report import cached_drift, endpoint_cost, unpaid_embeddings
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show


def drift_test(workspace: Workspace, series: TimeSeries) -> None:
    """Draw the test of the period's later half against its earlier half, or against a run."""
    earlier_half, later_half = split_window(series)
    other_runs = [run.name for run in reversed(workspace.runs()) if run.id != series.run.id]
    if len(series.periods) > 1:
        current_name = later_half
        base_names = [earlier_half, *other_runs]
    else:
        current_name = series.run.name
        base_names = other_runs
    base_names = list(dict.fromkeys([*base_names, *st.query_params.get_all("base")]))
    if not base_names:
        notice("Drift needs traffic from two periods, or a run to compare the traffic with.")
        return

    def describe(name: str) -> str:
        return "The first half of the period" if name == earlier_half else name

    title_column, picker_column = st.columns([3, 1.4], vertical_alignment="bottom")
    with picker_column:
        base_name = routes.choice("Against", "base", base_names, describe=describe)
    with forms.attempt():
        base = workspace.run(base_name)
        current = workspace.run(current_name)
        drift, points = cached_drift(workspace, base, current)
        with title_column:
            heading(drift_title(drift), drift_summary(drift), 2)
        show("monitoring/drift", drift=drift, points=points, notes=drift_notes(drift))
        _offer_endpoint(workspace, base, current)


def _offer_endpoint(workspace: Workspace, base: RunInfo, current: RunInfo) -> None:
    """Offer the test by the embeddings endpoint, with its cost."""
    cost = endpoint_cost(workspace, base, current)
    if not (cost and cost.calls):
        return
    notice(f"Your embeddings endpoint was not called. It would take about {cost}.")
    if st.button("Test with the endpoint's embeddings"):
        with st.spinner("Embedding the questions…"):
            detect_drift(workspace, base, current, "endpoint")
        st.rerun()


def sampling_form(workspace: Workspace, run: RunInfo) -> None:
    """Draw the form that samples the traffic into silver cases."""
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
        is_submitted = st.form_submit_button("Sample into silver cases", type="primary")
    if is_submitted:
        with forms.attempt():
            embeddings = unpaid_embeddings(workspace)
            sample = sample_to_dataset(workspace, run, dataset, size, embeddings)
            dataset_link = routes.link("datasets", dataset=sample.version.dataset)
            forms.succeed(sample_summary(sample), dataset_link)
