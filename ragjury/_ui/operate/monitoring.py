"""How is the application doing in production?"""

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.monitoring import (
    CLICK_THROUGH,
    THUMBS_UP,
    TimeSeries,
    list_streams,
    split_window,
    stream_timeseries,
    window_name,
)
from ragjury._features.results import results_revision
from ragjury._formatting import pluralize
from ragjury._records.run import RunInfo
from ragjury._ui.operate import drift, problem_reports
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import heading, notice, show

_PERIODS = {"24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", "..": "All time"}
_VIEWS = {"trends": "Trends", "drift": "Drift and sampling", "reports": "Problem reports"}


def page(workspace: Workspace) -> None:
    streams = {stream.name: stream for stream in list_streams(workspace)}
    if not (names := list(streams)):
        show("monitoring/connect_stream", name=None)
        return
    whole, _, window = st.query_params.pop("run", "").partition("@")
    if whole:
        st.query_params.update(stream=whole, period=window or "..")
    if (name := st.query_params.get("stream", names[-1])) not in names:
        raise not_found_error("stream", name, names)
    if workspace.actor.may("manage"):
        jobs.ensure_worker(workspace, demo=routes.in_demo())
    words, picker, periods = st.columns([3.4, 1, 1])
    cleared = ("page", "base")
    with picker:
        routes.choice("Stream", "stream", names, name, resets=cleared)
    if not workspace.run(name, may_be_empty=True).cases:
        with words:
            show("monitoring/connect_stream", name=name)
        return
    with periods:
        usual = "30d" if workspace.run(f"{name}@30d", may_be_empty=True).cases else ".."
        options = list(dict.fromkeys([*_PERIODS, st.query_params.get("period", usual)]))
        period = routes.choice(
            "Period",
            "period",
            options,
            usual,
            describe=lambda p: _PERIODS.get(p, p),
            resets=cleared,
        )
    try:
        run = workspace.run(name if period == ".." else f"{name}@{period}")
    except InputError as error:
        with words:
            heading("Nothing to show for this period", str(error))
        return
    found = _cached(results_revision(workspace, run), str(streams[name].settings), workspace, run)
    with words:
        heading(found.title, _lead(found))
    if streams[name].problem:
        notice(f"The worker is held up. {streams[name].problem}", "warn")
    elif streams[name].is_behind:
        notice("The newest records are still being scored.")
    view = st.query_params.get("view", "trends")
    show(
        "widgets/tabs",
        page="monitoring",
        tabs=_VIEWS,
        current=view,
        params=routes.kept("stream", "period"),
    )
    if view == "drift":
        drift.section(workspace, found)
    elif view == "reports":
        problem_reports.section(workspace, found)
    else:
        _trends(found)


@st.cache_data(max_entries=20, show_spinner=False)
def _cached(revision: str, settings: str, _workspace: Workspace, _run: RunInfo) -> TimeSeries:
    return stream_timeseries(_workspace, _run)


def _lead(found: TimeSeries) -> str:
    whole = found.whole
    users = f" from {pluralize(whole.users, 'user')}" if whole.users else ""
    return (
        f"{pluralize(whole.records, 'answer')}{users} since {whole.start:%d %B %Y}. "
        "Times are in UTC."
    )


def _trends(found: TimeSeries) -> None:
    starts = [period.start for period in found.periods]
    if found.tracked:
        show("monitoring/tracked", watch=found, window_name=window_name)
        for column, one in zip(st.columns(len(found.tracked)), found.tracked, strict=True):
            with column:
                values = [period.metrics[one.metric.name] for period in found.periods]
                missed = [one.is_missed(value) for value in values]
                limit = one.threshold.limit if one.threshold else None
                charts.series(one.metric, starts, values, limit, missed)
    lead = f"For each {found.step}. A band is a 95% interval; only some users rate an answer."
    heading("Traffic and feedback", lead, 2)
    show("monitoring/traffic", watch=found, whole=found.whole)
    volume, users, clicks, thumbs = st.columns(4)
    with volume:
        charts.volume("answers", starts, [period.records for period in found.periods])
    with users:
        charts.volume("active users", starts, [period.users for period in found.periods])
    with clicks:
        charts.series(CLICK_THROUGH, starts, [p.click_through for p in found.periods])
    with thumbs:
        charts.series(THUMBS_UP, starts, [p.thumbs_up for p in found.periods])
    before, after = split_window(found)
    onward = {"Browse these answers": routes.link("cases", run=found.run.name)}
    if len(found.periods) > 1:
        onward["Compare the two halves"] = routes.link("compare", base=before, run=after)
    if found.whole.thumbs_up.scored:
        queue = found.stream.feedback_queue
        onward["Which metrics follow the thumbs?"] = routes.link("alignment", queue=queue)
    show("widgets/onward", targets=onward)
