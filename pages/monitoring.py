"""Monitoring: how an application is doing in production, and what its users ask and report."""

import streamlit as st

from ragjury._core import jobs
from ragjury._errors import InputError
from ragjury._features.monitoring import list_streams
from ragjury._render.monitoring import (
    scoring_problem,
    timeseries_notes,
    timeseries_title,
    traffic_summary,
)
from ragjury._ui.frame import shell
from ragjury._ui.operate import drift, monitoring, personal_data, problem_reports
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, notice, show

TABS = {
    "trends": "Trends",
    "drift": "Drift and sampling",
    "reports": "Problem reports",
    "data": "Personal data",
}

with shell.open_page("monitoring") as workspace:
    streams = list_streams(workspace)
    if not streams:
        show("monitoring/connect_stream", name=None)
        st.stop()
    stream = monitoring.requested_stream(streams)
    if workspace.actor.may("manage"):
        jobs.ensure_worker(workspace, demo=routes.in_demo())

    title_column, stream_column, period_column = st.columns([3.4, 1, 1])
    with stream_column:
        monitoring.stream_picker(streams, stream)
    if not workspace.run(stream.name, may_be_empty=True).cases:
        with title_column:
            show("monitoring/connect_stream", name=stream.name)
        st.stop()
    with period_column:
        window = monitoring.period_picker(workspace, stream)
    try:
        run = workspace.run(window)
    except InputError as error:
        with title_column:
            heading("Nothing to show for this period", str(error))
        st.stop()

    series = monitoring.load_timeseries(workspace, stream, run)
    with title_column:
        heading(timeseries_title(series), traffic_summary(series))
    if stream.problem:
        notice(scoring_problem(stream), "warn")
    elif stream.is_behind:
        notice("The newest records are still being scored.")
    if notes := timeseries_notes(series):
        notice(" ".join(notes), "warn")

    view = routes.one_of("Tab", "view", list(TABS), describe=TABS.__getitem__)
    kept_params = routes.kept("stream", "period")
    show("widgets/tabs", page="monitoring", tabs=TABS, current=view, params=kept_params)
    if view == "drift":
        drift.drift_test(workspace, series)
        if workspace.actor.may("manage"):
            drift.sampling_form(workspace, run)
    elif view == "reports":
        problem_reports.report_list(workspace, stream, run)
    elif view == "data":
        personal_data.tab(workspace, stream)
    else:
        monitoring.trends(series)
