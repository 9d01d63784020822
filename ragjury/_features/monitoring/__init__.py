"""Production monitoring: streams of an application's answers, feedback and drift."""

from ragjury._features.monitoring.drift import (
    Drift,
    DriftPoint,
    detect_drift,
    estimate_drift,
)
from ragjury._features.monitoring.feedback import (
    ProblemReport,
    list_problem_reports,
    reopen_problem_report,
    resolve_problem_report,
)
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.online_scoring import pack_next_block, score_new_records
from ragjury._features.monitoring.server import serve_streams
from ragjury._features.monitoring.streams import (
    configure_stream,
    create_stream,
    has_records_in,
    list_streams,
    new_stream_token,
    open_stream,
    stream_named,
)
from ragjury._features.monitoring.timeseries import (
    CLICK_THROUGH,
    THUMBS_UP,
    Period,
    StreamHealth,
    TimeSeries,
    split_window,
    stream_timeseries,
    window_name,
)
from ragjury._features.monitoring.to_dataset import TrafficSample, sample_to_dataset
from ragjury._features.monitoring.tracking import TrackedMetric

__all__ = [
    "CLICK_THROUGH",
    "THUMBS_UP",
    "Drift",
    "DriftPoint",
    "Period",
    "ProblemReport",
    "StreamHealth",
    "TimeSeries",
    "TrackedMetric",
    "TrafficSample",
    "add_feedback",
    "add_records",
    "configure_stream",
    "create_stream",
    "detect_drift",
    "estimate_drift",
    "has_records_in",
    "list_problem_reports",
    "list_streams",
    "new_stream_token",
    "open_stream",
    "pack_next_block",
    "reopen_problem_report",
    "resolve_problem_report",
    "sample_to_dataset",
    "score_new_records",
    "serve_streams",
    "split_window",
    "stream_named",
    "stream_timeseries",
    "window_name",
]
