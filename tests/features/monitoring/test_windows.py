"""A window of a stream is read from its name, and works wherever a run does."""

from dataclasses import astuple
from datetime import UTC, datetime

import pytest
from pandas.testing import assert_frame_equal

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._errors import InputError
from ragjury._records.window import parse_window
from ragjury._store.review import queues
from tests.support.streams import fill, record

NOON = datetime(2026, 3, 10, 12, 0, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "since", "until"),
    [
        ("7d", "03-03 12:00", None),
        ("2w..90m", "02-24 12:00", "03-10 10:30"),
        ("2026-03-01", "03-01 00:00", "03-02 00:00"),
        ("2026-03-01..2026-03-07", "03-01 00:00", "03-08 00:00"),
        ("..2026-03-01T09:00+09:00", None, "03-01 00:00"),
    ],
)
def test_a_window_is_read(text, since, until):
    window = parse_window(text, NOON)
    ends = [end and f"{end:%m-%d %H:%M}" for end in (window.since, window.until)]
    assert ends == [since, until]


@pytest.mark.parametrize("text", ["", "last week", "7", "7d..14d", "9" * 30 + "d", "2026-13-01"])
def test_a_bad_window_is_named(text):
    with pytest.raises(InputError, match="window"):
        parse_window(text, NOON)


def test_a_window_is_the_run_of_its_records(workspace, cli):
    fill(workspace)
    rows = [record(n, day) for day in (3, 2) for n in range(day * 100, day * 100 + 30)]
    plain = ragjury.evaluate(
        [{k: v for k, v in r.items() if k not in ("time", "user")} for r in rows]
    )
    name = "chat@2026-03-02..2026-03-03"
    window = ragjury.load_run(name)
    assert_frame_equal(window.summary("language"), plain.summary("language"))
    assert len(window) == 60
    for metric, aggregate in plain.metrics.items():
        assert astuple(window.metrics[metric]) == pytest.approx(astuple(aggregate))
    assert list(window.cases().index) == [row["id"] for row in rows]
    assert window.failures()["causes"] == plain.failures()["causes"]
    checks = [
        [(check["title"], check["status"], check["value"]) for check in ragjury.gate(run)["checks"]]
        for run in (name, plain.name)
    ]
    assert checks[0] == checks[1]
    cli("report", name, "--out", "report", "--baseline", "chat@2026-03-01")
    cli("review", "create", "check", "--run", name)
    with workspace.read() as tx:
        assert len(queues.queued_answers(tx, queues.find_queue(tx, "check"))) == 60

    window.score("readability")
    whole = ragjury.load_run("chat").metrics["readability"]
    assert (whole.scored + whole.skipped, whole.pending) == (60, 60)
    assert "Name the whole stream" in cli("delete", name, status=2).stderr
    assert "Nothing was logged" in cli("show", "chat@2020-01-01", status=2).stderr
    assert cli("dataset", "list", "--json")["versions"][0]["dataset"] == "run"


def test_windows_are_compared_as_two_samples(cli):
    fill(open_workspace())
    comparison = ragjury.compare("chat@2026-03-01..2026-03-02", "chat@2026-03-04", by="language")
    slower = comparison["metrics"]["latency_mean_ms"]
    assert (slower["verdict"], slower["pairs"], slower["unpaired"]) == ("worse", 0, (60, 30))
    assert comparison["metrics"]["error_rate"]["verdict"] == "inconclusive"
    korean = comparison["slices"]["language"]["ko"]
    assert korean["metrics"]["latency_mean_ms"]["unpaired"] == (20, 10)
    assert "share 30 records" in cli("compare", "chat", "chat@2026-03-04", status=2).stderr
    cli("gate", "chat@2026-03-04", "--baseline", "chat@2026-03-01", status=1)
