"""Parts of the Monitoring page: its pickers, its cached numbers, and the Trends tab."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import not_found_error
from ragjury._features.monitoring import (
    CLICK_THROUGH,
    THUMBS_UP,
    Period,
    TimeSeries,
    has_records_in,
    split_window,
    stream_timeseries,
    window_name,
)
from ragjury._features.results import results_revision
from ragjury._records.run import RunInfo
from ragjury._records.stream import StreamInfo
from ragjury._records.window import Window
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
    default = "30d" if has_records_in(workspace, stream, "30d") else _ALL_TIME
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


def _window_of(series: TimeSeries, period: Period) -> str:
    """The name of a period's records as a run. The first and the last period may be cut short."""
    chosen = series.run.window or Window()
    start, end = period.start, period.start + series.period_length
    since, until = max(start, chosen.since or start), min(end, chosen.until or end)
    return window_name(series.stream.name, since, until)


def _links_by_period(series: TimeSeries, **params: str) -> list[str]:
    return [
        routes.link("cases", run=_window_of(series, period), **params) for period in series.periods
    ]


def _tracked_metrics(series: TimeSeries) -> None:
    show("monitoring/tracked", series=series, window_of=_window_of, value=tracked_value)
    starts = [period.start for period in series.periods]
    for column, tracked in zip(st.columns(len(series.tracked)), series.tracked, strict=True):
        aggregates = [period.metrics[tracked.metric.name] for period in series.periods]
        missed = [tracked.is_missed(aggregate) for aggregate in aggregates]
        limit = tracked.threshold.limit if tracked.threshold else None
        links = _links_by_period(series, metric=tracked.metric.name)
        with column:
            charts.series(tracked.metric, starts, aggregates, links, limit, missed)


def _thumbs_filter(series: TimeSeries) -> dict[str, str]:
    """The parameters of the Cases page that list the answers with a thumb, thumbs down first."""
    if series.thumbs_metric:
        return {"metric": series.thumbs_metric, "only": "scored"}
    return {"only": "rated"}


def _traffic_and_feedback(series: TimeSeries) -> None:
    lead = f"Per {series.step}. A band is a 95% interval; only some users rate an answer."
    heading("Traffic and feedback", lead, 2)
    with_thumb = _thumbs_filter(series)
    show("monitoring/traffic", run=series.run, whole=series.whole, with_thumb=with_thumb)
    periods = series.periods
    starts = [period.start for period in periods]
    links = _links_by_period(series)
    answers_column, users_column, clicks_column, thumbs_column = st.columns(4)
    with answers_column:
        charts.volume("answers", starts, [period.records for period in periods], links)
    with users_column:
        charts.volume("active users", starts, [period.users for period in periods], links)
    with clicks_column:
        charts.series(CLICK_THROUGH, starts, [period.click_through for period in periods], links)
    with thumbs_column:
        shares = [period.thumbs_up for period in periods]
        charts.series(THUMBS_UP, starts, shares, _links_by_period(series, **with_thumb))


def _onward_links(series: TimeSeries) -> None:
    links = {"Browse these answers": routes.link("cases", run=series.run.name)}
    if len(series.periods) > 1:
        earlier, later = split_window(series)
        links["Compare the two halves"] = routes.link("compare", base=earlier, run=later)
    if series.whole.thumbs_up.scored:
        queue = series.stream.feedback_queue
        links["Which metrics follow the thumbs?"] = routes.link("alignment", queue=queue)
    show("widgets/onward", links=links)
