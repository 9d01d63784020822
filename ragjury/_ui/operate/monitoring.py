"""How is the application doing in production?"""

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, count, unknown
from ragjury._features.monitoring import streams as streaming
from ragjury._features.monitoring import timeseries as monitoring
from ragjury._features.monitoring.timeseries import Watch
from ragjury._features.results import summary as results
from ragjury._records.run import RunInfo
from ragjury._ui.operate import drift as drifting
from ragjury._ui.operate import problem_reports as reports
from ragjury._ui.widgets import charts
from ragjury._ui.widgets import routes as links
from ragjury._ui.widgets.markup import heading, notice, show

_PERIODS = {"24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", "..": "All time"}
_VIEWS = {"trends": "Trends", "drift": "Drift and sampling", "reports": "Problem reports"}


def page(workspace: Workspace) -> None:
    streams = {stream.name: stream for stream in streaming.list_streams(workspace)}
    if not (names := list(streams)):
        show("connect_stream", name=None)
        return
    whole, _, window = st.query_params.pop("run", "").partition("@")
    if whole:
        st.query_params.update(stream=whole, period=window or "..")
    if (name := st.query_params.get("stream", names[-1])) not in names:
        raise unknown("stream", name, names)
    if workspace.actor.may("manage"):
        jobs.ensure_worker(workspace, demo=links.in_demo())
    words, picker, periods = st.columns([3.4, 1, 1])
    cleared = ("page", "base")
    with picker:
        links.choice("Stream", "stream", names, name, resets=cleared)
    if not workspace.run(name, may_be_empty=True).cases:
        with words:
            show("connect_stream", name=name)
        return
    with periods:
        usual = "30d" if workspace.run(f"{name}@30d", may_be_empty=True).cases else ".."
        options = list(dict.fromkeys([*_PERIODS, st.query_params.get("period", usual)]))
        period = links.choice(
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
    found = _cached(results.revision(workspace, run), str(streams[name].settings), workspace, run)
    with words:
        heading(found.title, _lead(found))
    if streams[name].problem:
        notice(f"The worker is held up. {streams[name].problem}", "warn")
    elif streams[name].is_behind:
        notice("The newest records are still being scored.")
    view = st.query_params.get("view", "trends")
    show(
        "tabs", page="monitoring", tabs=_VIEWS, current=view, params=links.kept("stream", "period")
    )
    if view == "drift":
        drifting.section(workspace, found)
    elif view == "reports":
        reports.section(workspace, found)
    else:
        _trends(found)


@st.cache_data(max_entries=20, show_spinner=False)
def _cached(revision: str, settings: str, _workspace: Workspace, _run: RunInfo) -> Watch:
    return monitoring.watch(_workspace, _run)


def _lead(found: Watch) -> str:
    whole = found.whole
    users = f" from {count(whole.users, 'user')}" if whole.users else ""
    return (
        f"{count(whole.records, 'answer')}{users} since {whole.start:%d %B %Y}. Times are in UTC."
    )


def _trends(found: Watch) -> None:
    starts = [period.start for period in found.periods]
    if found.tracked:
        show("tracked", watch=found, window_name=monitoring.window_name)
        for column, one in zip(st.columns(len(found.tracked)), found.tracked, strict=True):
            with column:
                values = [period.metrics[one.metric.name] for period in found.periods]
                missed = [one.is_missed(value) for value in values]
                limit = one.threshold.limit if one.threshold else None
                charts.series(one.metric, starts, values, limit, missed)
    lead = f"For each {found.step}. A band is a 95% interval; only some users rate an answer."
    heading("Traffic and feedback", lead, 2)
    show("traffic", watch=found, whole=found.whole)
    volume, users, clicks, thumbs = st.columns(4)
    with volume:
        charts.volume("answers", starts, [period.records for period in found.periods])
    with users:
        charts.volume("active users", starts, [period.users for period in found.periods])
    with clicks:
        charts.series(monitoring.CLICK_THROUGH, starts, [p.click_through for p in found.periods])
    with thumbs:
        charts.series(monitoring.THUMBS_UP, starts, [p.thumbs_up for p in found.periods])
    before, after = monitoring.halves(found)
    onward = {"Browse these answers": links.link("cases", run=found.run.name)}
    if len(found.periods) > 1:
        onward["Compare the two halves"] = links.link("compare", base=before, run=after)
    if found.whole.thumbs_up.scored:
        queue = found.stream.feedback_queue
        onward["Which metrics follow the thumbs?"] = links.link("alignment", queue=queue)
    show("onward", targets=onward)
