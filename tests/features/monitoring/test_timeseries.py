"""A stream's periods are checked against its thresholds."""

import pytest

from ragjury._core.workspace import open_workspace
from ragjury._features.gate import GateCriteria, Threshold
from ragjury._features.monitoring import StreamHealth, stream_timeseries
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.streams import configure_stream, create_stream
from ragjury._features.monitoring.tracking import ThresholdStatus, TrackedMetric
from ragjury._records.metric import Aggregate, Metric
from tests.support.page_text import page_text
from tests.support.streams import catch_up, fill, record, stream_of

pytestmark = pytest.mark.slow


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
    tracked = TrackedMetric(metric, Threshold.on(metric, 0.5), GateCriteria(baseline={}))
    assert tracked.status(Aggregate(*interval, scored=20, skipped=0, errors=0)) == status


# It crashes on the answers that `record` makes up.
FRAGILE = """
from ragjury import metric

@metric
def fragile(answer):
    "Whether the answer is sound."
    if "Dragons" in answer:
        raise ValueError("The scorer is down.")
    return 1.0
"""
WINDOW = "chat@2026-03-01..2026-03-02"
GOOD = [record(2 * n) for n in range(40)]


def log(rows, *track):
    workspace = open_workspace()
    if track:
        create_stream(workspace, "chat", track=track)
    assert not add_records(workspace, stream_of(workspace), rows).rejected
    return workspace


def failures(count, **fields):
    return [
        {"id": f"f{n}", "time": "2026-03-01T00:00:00Z", "question": "Where?", "error": "timeout"}
        | fields
        for n in range(count)
    ]


@pytest.mark.parametrize("fields", [{}, {"latency_ms": 5}])
@pytest.mark.parametrize("hour", [0, 5])
def test_one_quick_answer_does_not_hide_39_failures(cli, fields, hour):
    catch_up(log([record(hour), *failures(39, **fields)], "latency_p95_ms<=500"))
    document = cli("stream", "show", "chat@2026-03-01", "--json")
    assert (document["health"], document["whole"]["failed"]) == ("failing", 39)
    title = "chat failed on 39 of its latest 40 records"
    assert title in document["summary"]
    assert title in page_text("monitoring", stream="chat", period="2026-03-01")


def test_a_threshold_on_the_error_rate_says_how_many_may_fail(cli):
    rows = [row | {"time": "2026-03-01T00:00:00Z"} for row in GOOD[:36]] + failures(4)
    catch_up(log(rows, "error_rate<=0.2"))
    document = cli("stream", "show", WINDOW, "--json")
    assert document["summary"] == "chat meets its threshold on its latest 40 records"
    assert document["notes"] == ["The system failed on 4 of the latest 40 records."]


@pytest.mark.parametrize(
    ("day", "are_scored", "note"),
    [
        (1, True, "fragile scored 1 of the latest 40 records: 39 errors."),
        (1, False, "fragile scored 1 of the latest 40 records: 39 pending."),
        # The first day's value met the threshold, but says nothing of the second.
        (2, True, "fragile scored 0 of the latest 39 records: 39 errors."),
    ],
)
def test_one_score_does_not_stand_for_39_without(cli, write, day, are_scored, note):
    write("own/fragile.py", FRAGILE)
    write("ragjury.toml", 'evaluator_folders = ["own"]')
    catch_up(workspace := log([record(0)], "fragile>=0.9"))
    log([record(2 * n + 1) | {"time": f"2026-03-0{day}T00:00:00Z"} for n in range(39)])
    if are_scored:
        catch_up(workspace)
    document = cli("stream", "show", WINDOW, "--json")
    assert (document["health"], document["unverified"]) == ("too_few_scores", ["fragile"])
    assert document["notes"] == [note]
    assert note in cli("stream", "show", WINDOW).stdout
    # With records pending, the page would start a worker.
    if are_scored:
        text = page_text("monitoring", run=WINDOW)
        assert all(part in text for part in (document["summary"], note, "Too few scores"))
        assert "✓ Met" not in text


def test_one_quick_answer_does_not_hide_39_slow_ones_before_it(cli):
    slow = [row | {"time": "2026-03-01T00:00:00Z", "latency_ms": 900} for row in GOOD[1:]]
    catch_up(log([record(5), *slow], "latency_p50_ms<=500"))
    document = cli("stream", "show", WINDOW, "--json")
    assert document["health"] == "too_few_scores"
    assert document["notes"][0].startswith("Over the latest 40 records, latency_p50_ms is 900 ms")


def test_a_threshold_that_was_never_scored_is_not_met(cli):
    catch_up(log(GOOD, "latency_p95_ms<=500", "human.thumbs_up>=0.8"))
    document = cli("stream", "show", WINDOW, "--json")
    assert (document["health"], document["unverified"]) == ("too_few_scores", ["human.thumbs_up"])


def test_a_near_miss_has_the_digits_that_show_it(cli):
    catch_up(log([record(0) | {"latency_ms": 500.04}], "latency_mean_ms<=500"))
    assert "✕ 500.04 ms" in cli("stream", "show", WINDOW).stdout
    assert "500.04 ms threshold: at most 500" in page_text("monitoring", run=WINDOW)
