"""Parts of the Monitoring page: its pickers, its cached numbers, and the Trends tab."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import not_found_error
from ragjury._features.monitoring import (
    CLICK_THROUGH,
    THUMBS_UP,
    TimeSeries,
    split_window,
    stream_timeseries,
    window_name,
)
from ragjury._features.results import results_revision
from ragjury._records.run import RunInfo
from ragjury._records.stream import StreamInfo
from ragjury._render.monitoring import tracked_value
from ragjury._ui.widgets import charts, routes
from ragjury._ui.widgets.markup import heading, show

_ALL_TIME = ".."
_PERIODS = {
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    _ALL_TIME: "All time",
}
# These query parameters lose their meaning when another stream or period is picked.
_RESET_BY_PICKERS = ("page", "base")


def requested_stream(streams: list[StreamInfo]) -> StreamInfo:
    """Return the stream that the URL names, or else the newest.

    Other pages link here with `?run=STREAM@WINDOW`, which becomes `stream` and `period`.
    """
    linked_stream, _, linked_window = st.query_params.get("run", "").partition("@")
    if linked_stream:
        routes.settle("run", "")
        routes.settle("stream", linked_stream)
        routes.settle("period", linked_window or _ALL_TIME)
    streams_by_name = {stream.name: stream for stream in streams}
    name = routes.value_of("stream") or streams[-1].name
    if name not in streams_by_name:
        raise not_found_error("stream", name, streams_by_name)
    return streams_by_name[name]


def stream_picker(streams: list[StreamInfo], current: StreamInfo) -> None:
    """Draw the drop-down of streams."""
    names = [stream.name for stream in streams]
    routes.choice("Stream", "stream", names, current.name, resets=_RESET_BY_PICKERS)


def period_picker(workspace: Workspace, stream: StreamInfo) -> str:
    """Draw the drop-down of periods, and return the name of the window that it selects."""
    has_recent_records = workspace.run(f"{stream.name}@30d", may_be_empty=True).cases > 0
    default = "30d" if has_recent_records else _ALL_TIME
    # The URL may name any window, which then joins the usual ones.
    options = list(dict.fromkeys([*_PERIODS, routes.value_of("period") or default]))
    period = routes.choice(
        "Period",
        "period",
        options,
        default,
        describe=lambda option: _PERIODS.get(option, option),
        resets=_RESET_BY_PICKERS,
    )
    return stream.name if period == _ALL_TIME else f"{stream.name}@{period}"


def load_timeseries(workspace: Workspace, stream: StreamInfo, run: RunInfo) -> TimeSeries:
    """Return the time series, which is cached until the scores or the settings change."""
    return _cached_timeseries(
        results_revision(workspace, run), str(stream.settings), workspace, run
    )


@st.cache_data(max_entries=20, show_spinner=False)
def _cached_timeseries(
    revision: str, settings: str, _workspace: Workspace, _run: RunInfo
) -> TimeSeries:
    """The first two arguments are the cache's key. Streamlit skips those with an underscore."""
    return stream_timeseries(_workspace, _run)


def trends(series: TimeSeries) -> None:
    """Draw the Trends tab: the tracked metrics, then the traffic and the feedback."""
    if series.tracked:
        _tracked_metrics(series)
    _traffic_and_feedback(series)
    _onward_links(series)


def _tracked_metrics(series: TimeSeries) -> None:
    show("monitoring/tracked", series=series, window_name=window_name, value=tracked_value)
    starts = [period.start for period in series.periods]
    for column, tracked in zip(st.columns(len(series.tracked)), series.tracked, strict=True):
        aggregates = [period.metrics[tracked.metric.name] for period in series.periods]
        missed = [tracked.is_missed(aggregate) for aggregate in aggregates]
        limit = tracked.threshold.limit if tracked.threshold else None
        with column:
            charts.series(tracked.metric, starts, aggregates, limit, missed)


def _traffic_and_feedback(series: TimeSeries) -> None:
    lead = f"Per {series.step}. A band is a 95% interval; only some users rate an answer."
    heading("Traffic and feedback", lead, 2)
    show("monitoring/traffic", whole=series.whole)
    periods = series.periods
    starts = [period.start for period in periods]
    answers_column, users_column, clicks_column, thumbs_column = st.columns(4)
    with answers_column:
        charts.volume("answers", starts, [period.records for period in periods])
    with users_column:
        charts.volume("active users", starts, [period.users for period in periods])
    with clicks_column:
        charts.series(CLICK_THROUGH, starts, [period.click_through for period in periods])
    with thumbs_column:
        charts.series(THUMBS_UP, starts, [period.thumbs_up for period in periods])


def _onward_links(series: TimeSeries) -> None:
    links = {"Browse these answers": routes.link("cases", run=series.run.name)}
    if len(series.periods) > 1:
        earlier, later = split_window(series)
        links["Compare the two halves"] = routes.link("compare", base=earlier, run=later)
    if series.whole.thumbs_up.scored:
        queue = series.stream.feedback_queue
        links["Which metrics follow the thumbs?"] = routes.link("alignment", queue=queue)
    show("widgets/onward", links=links)
