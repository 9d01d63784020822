"""A stream's periods are checked against its thresholds."""

import pytest

from ragjury._core.workspace import open_workspace
from ragjury._features.gate import Threshold
from ragjury._features.monitoring import StreamHealth, stream_timeseries
from ragjury._features.monitoring.ingest import add_feedback
from ragjury._features.monitoring.streams import configure_stream
from ragjury._features.monitoring.timeseries import ThresholdStatus, TrackedMetric
from ragjury._records.metric import Aggregate, Metric
from tests.support.streams import catch_up, fill, stream_of


def test_monitoring_holds_each_day_against_its_threshold(cli):
    fill(workspace := open_workspace())
    events = [{"id": f"r{400 + n}", "clicked": "river", "thumbs_up": n > 0} for n in range(6)]
    add_feedback(workspace, stream_of(workspace), events)
    cli("score", "chat@2026-03-04", "--metrics", "readability")
    cli("stream", "set", "chat", "--track", "latency_p95_ms<=500", "--track", "readability")
    catch_up(workspace)
    series = cli("stream", "show", "chat", "--json")
    assert (series["step"], series["missed"]) == ("day", ["latency_p95_ms"])
    last = series["periods"][-1]
    assert (last["records"], last["users"], last["click_through"]["value"]) == (30, 7, 0.2)
    assert last["thumbs_up"]["value"] == 5 / 6
    assert "Nothing has been logged to chat for" in series["summary"]
    assert "should be at most 500" in cli("gate", "chat@2026-03-04", status=1).stdout
    assert series["whole"]["metrics"]["readability"]["pending"] == 0
    for wrong, cause in (("latency_p95_ms>=5", "<="), ("latncy", "No metric"), ("a=1", "METRIC")):
        assert cause in cli("stream", "set", "chat", "--track", wrong, status=2).stderr


@pytest.mark.parametrize(
    ("track", "health"),
    [
        ("latency_mean_ms<=500", StreamHealth.CLEARLY_MISSES),
        ("latency_mean_ms<=904", StreamHealth.NARROWLY_MISSES),
        ("latency_mean_ms<=1000", StreamHealth.MEETS),
        ("latency_p50_ms", StreamHealth.UNCHECKED),
    ],
)
def test_the_health_follows_the_latest_period(track, health):
    fill(workspace := open_workspace())
    configure_stream(workspace, "chat", track=[track])
    closed_window = workspace.run("chat@2026-03-01..2026-03-04")
    assert stream_timeseries(workspace, closed_window).health == health
    assert stream_timeseries(workspace, workspace.run("chat")).health == StreamHealth.SILENT


@pytest.mark.parametrize(
    ("interval", "status"),
    [
        ((None, None, None), ThresholdStatus.NO_VALUE),
        ((0.5, 0.4, 0.6), ThresholdStatus.MET),
        ((0.45, 0.35, 0.55), ThresholdStatus.NARROWLY_MISSED),
        ((0.3, 0.2, 0.4), ThresholdStatus.CLEARLY_MISSED),
    ],
)
def test_a_miss_is_clear_only_if_the_whole_interval_misses(interval, status):
    metric = Metric("quality", "A share.")
    tracked = TrackedMetric(metric, Threshold.on(metric, 0.5))
    assert tracked.status(Aggregate(*interval, scored=20, skipped=0, errors=0)) == status
