import json
import logging
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import ragjury
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._errors import InputError
from ragjury._features.monitoring.feedback import list_problem_reports, reopen_problem_report
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.online_scoring import score_new_records
from ragjury._features.monitoring.streams import configure_stream, create_stream
from ragjury._features.review import items
from ragjury._features.scoring.jobs import submit_scoring
from ragjury._readers.events import read_feedback, read_record
from ragjury._records.window import parse_window
from ragjury._store import queues
from ragjury._worker import loop
from tests.support.judged import towns
from tests.support.streams import catch_up, fill, record, stream_of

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


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=5,
)
FIELDS = "id question answer time user contexts cost history thumbs_up clicked report scores"


@given(st.dictionaries(st.sampled_from(FIELDS.split()), JSON, max_size=3))
def test_any_event_is_read_or_refused_in_words(fields):
    for read, usual in ((read_record, {"question": "Why?"}), (read_feedback, {"id": "a"})):
        try:
            found = read(usual | fields)
        except InputError as error:
            found = str(error)
        json.dumps(found, default=str, allow_nan=False, ensure_ascii=False).encode()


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
    for metric, found in plain.metrics.items():
        assert astuple(window.metrics[metric]) == pytest.approx(astuple(found))
    assert list(window.cases().index) == [row["id"] for row in rows]
    assert window.failures()["causes"] == plain.failures()["causes"]
    assert cli("gate", name, "--json")["passed"]
    cli("report", name, "--out", "report", "--baseline", "chat@2026-03-01")
    cli("review", "create", "check", "--run", name)
    with workspace.read() as tx:
        assert len(queues.queued_answers(tx, queues.find_queue(tx, "check"))) == 60

    window.score("readability")
    whole = ragjury.load_run("chat").metrics["readability"]
    assert (whole.scored + whole.skipped, whole.pending) == (60, 60)
    assert "only be deleted whole" in cli("delete", name, status=2).stderr
    assert "Nothing was logged" in cli("show", "chat@2020-01-01", status=2).stderr
    assert cli("dataset", "list", "--json")["versions"][0]["dataset"] == "run"


def test_windows_are_compared_as_two_samples(cli):
    fill(open_workspace())
    found = ragjury.compare("chat@2026-03-01..2026-03-02", "chat@2026-03-04", by="language")
    slower = found["metrics"]["latency_mean_ms"]
    assert (slower["verdict"], slower["pairs"], slower["unpaired"]) == ("worse", 0, (60, 30))
    assert found["metrics"]["error_rate"]["verdict"] == "inconclusive"
    assert found["slices"]["language"]["ko"]["metrics"]["latency_mean_ms"]["unpaired"] == (20, 10)
    assert "share 30 records" in cli("compare", "chat", "chat@2026-03-04", status=2).stderr
    cli("gate", "chat@2026-03-04", "--baseline", "chat@2026-03-01", status=1)


def test_senders_at_once_store_each_record_once(workspace):
    create_stream(workspace, "chat")
    stream, rows = stream_of(workspace), [record(n) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        parts = (rows[start : start + 20] for start in (0, 10, 20, 5))
        receipts = list(pool.map(lambda p: add_records(workspace, stream, p), parts))
    assert sorted(key for r in receipts for key in r.stored) == sorted(row["id"] for row in rows)
    assert sum(len(receipt.ignored) for receipt in receipts) == 40
    catch_up(workspace)
    sliced = ragjury.load_run("chat").to_dict("language")["slices"]["language"]
    assert {value: part["cases"] for value, part in sliced.items()} == {"en": 26, "ko": 14}


def test_feedback_is_a_label_whether_it_comes_first_or_last(workspace, cli):
    create_stream(workspace, "chat")
    stream = stream_of(workspace)
    thumbs = [{"id": f"r{n}", "thumbs_up": n % 2 == 0} for n in range(20)]
    add_feedback(workspace, stream, thumbs[:10])
    add_records(workspace, stream, [record(n) for n in range(20)])
    assert len(add_feedback(workspace, stream, thumbs).ignored) == 10
    catch_up(workspace)
    aligned = cli("review", "align", "chat feedback", "--json")["criteria"]["thumbs_up"]
    assert aligned["context_adherence"]["spearman"] > 0.8
    for is_up in (True, False, True):
        add_feedback(workspace, stream, [{"id": "r1", "thumbs_up": is_up}])
    named = [{"id": "r3", "thumbs_up": n < 2, "event_id": n} for n in range(3)]
    for _ in range(2):
        add_feedback(workspace, stream, named)
    assert ragjury.load_run("chat").metrics["human.thumbs_up"].value == 11 / 20
    assert "judgments" in cli("delete", "chat", status=2).stderr
    with pytest.raises(InputError, match="not at random"):
        ragjury.estimate("chat feedback", "chat", "thumbs_up", "context_adherence")


def test_a_report_is_open_until_it_is_judged(workspace, cli):
    fill(workspace)
    said = [{"id": "r100", "report": text} for text in ("Wrong <b>river</b>", "Rude", "Rude")]
    assert add_feedback(workspace, stream_of(workspace), said).ignored == ["r100"]

    def states():
        return {
            r["text"]: r["state"] for r in cli("stream", "reports", "chat", "--json")["reports"]
        }

    with workspace.read() as tx:
        queue = queues.find_queue(tx, "chat reports")
        shown = items.shown_to_reviewers(
            tx, queue, [p.item_id for p in queues.queued_answers(tx, queue)]
        )
    assert {item["report"] for item in shown.values()} == set(states())
    number = next(r.number for r in list_problem_reports(workspace, workspace.run("chat")))
    cli("stream", "resolve", "chat", number, "--comment", "Changed the prompt.")
    assert states() == {"Wrong <b>river</b>": "open", "Rude": "resolved"}
    reopen_problem_report(workspace, "chat", number)
    assert set(states().values()) == {"open"}
    assert "no report 99" in cli("stream", "resolve", "chat", 99, status=2).stderr


def test_monitoring_holds_each_day_against_its_threshold(cli):
    fill(workspace := open_workspace())
    said = [{"id": f"r{400 + n}", "clicked": "river", "thumbs_up": n > 0} for n in range(6)]
    add_feedback(workspace, stream_of(workspace), said)
    cli("score", "chat@2026-03-04", "--metrics", "readability")
    cli("stream", "set", "chat", "--track", "latency_p95_ms<=500", "--track", "readability")
    catch_up(workspace)
    found = cli("stream", "show", "chat", "--json")
    assert (found["step"], found["missed"]) == ("day", ["latency_p95_ms"])
    last = found["periods"][-1]
    assert (last["records"], last["users"], last["click_through"]["value"]) == (30, 7, 0.2)
    assert last["thumbs_up"]["value"] == 5 / 6
    assert "Nothing has been logged to chat for" in found["summary"]
    assert "should be at most 500" in cli("gate", "chat@2026-03-04", status=1).stdout
    assert found["whole"]["metrics"]["readability"]["pending"] == 0
    for wrong, cause in (("latency_p95_ms>=5", "<="), ("latncy", "No metric"), ("a=1", "METRIC")):
        assert cause in cli("stream", "set", "chat", "--track", wrong, status=2).stderr


def test_the_worker_judges_only_what_is_new_and_keeps_to_the_budget(judge, cli, monkeypatch):
    cli("stream", "create", "chat", "--metrics", "quick,faithfulness")
    workspace, rows = open_workspace(), towns(12)
    add_records(workspace, stream_of(workspace), rows[:4])
    loop.work(open_workspace, print, idle_s=0.1)
    add_records(workspace, stream_of(workspace), rows[4:8])
    assert catch_up(workspace) == ""
    assert (len(judge.calls), ragjury.load_run("chat").metrics["faithfulness"].scored) == (16, 8)

    cli("stream", "set", "chat", "--budget", ragjury.load_run("chat").usage.cost)
    add_records(workspace, stream_of(workspace), rows[8:])
    assert "budget" in catch_up(workspace)
    metrics, rows_before = ragjury.load_run("chat").metrics, len(jobs.list_jobs(workspace))
    assert ("budget" in catch_up(workspace), len(jobs.list_jobs(workspace))) == (True, rows_before)
    assert (metrics["faithfulness"].pending, metrics["token_f1"].pending) == (4, 0)
    cli("stream", "set", "chat", "--budget", 5)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    assert "not those that the stream was judged with" in catch_up(workspace)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o-mini")
    assert score_new_records(workspace, stream_of(workspace)) == ""
    assert (len(judge.calls), stream_of(workspace).is_behind) == (24, False)


def test_the_logger_stores_what_it_can_and_never_raises(caplog):
    class Hostile:
        def __str__(self):
            raise RuntimeError("no text")

    stream, passages = ragjury.Stream("chat"), ["The Seine."]
    key = stream.log("Which river?", "The Seine.", contexts=passages, user=7)
    passages.clear()
    stream.feedback(key, thumbs_up=True, clicked="seine")
    assert stream.flush()
    stream.log("Why?", Hostile())
    stream.log("When?", "Later", time=datetime.now(UTC) + timedelta(days=9))
    stream.feedback(key, thumbs_up="yes")
    assert (stream.flush(), stream.dropped) == (False, 3)
    assert len([r for r in caplog.records if r.levelno == logging.WARNING]) == 3
    assert stream.flush()
    run = ragjury.load_run("chat")
    assert (run.cases()["contexts"][key], run.metrics["human.thumbs_up"].value) == (
        ["The Seine."],
        1,
    )

    nowhere = ragjury.Stream(url="not a url")
    nowhere.log("Why?", "So.")
    assert (nowhere.flush(), nowhere.dropped) == (False, 1)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_logs_too(endpoint):
    stream = ragjury.Stream(url=endpoint.url, token=endpoint.token)
    stream.log("Before?", "Yes.")
    assert stream.flush()
    if not (child := os.fork()):
        stream.log("After?", "Yes.")
        os._exit(not stream.flush(20))
    assert os.waitpid(child, 0)[1] == 0
    assert list(ragjury.load_run("chat").cases()["question"]) == ["Before?", "After?"]


def test_judging_a_window_leaves_the_rest_alone(judge, monkeypatch):
    fill(workspace := open_workspace())
    submit_scoring(workspace, workspace.run("chat@2026-03-04"), ["faithfulness"])
    ready = loop.work_once(workspace)
    configure_stream(workspace, "chat", metrics=["faithfulness"])
    assert "waits for a job" in catch_up(workspace)
    jobs.accept(workspace, ready)
    loop.work_once(workspace)
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "gpt-4o")
    with pytest.raises(InputError, match="outside this window"):
        ragjury.load_run("chat@2026-03-01").score("faithfulness")
    found = ragjury.load_run("chat").metrics["faithfulness"]
    assert (found.scored, found.pending) == (30, 90)


def test_odd_records_are_kept_for_what_they_are(workspace, cli):
    for _ in range(2):  # its name is free again once it is deleted
        create_stream(workspace, "chat")
        rows = [{"id": 7, "question": "Hi?", "user_id": "kim\ud83d", "time": "1772366400"}]
        assert add_records(workspace, stream_of(workspace), rows).stored == ["7"]
        add_feedback(workspace, stream_of(workspace), [{"id": "7", "report": "a\0\ud83d"}])
        catch_up(workspace)
        run = ragjury.load_run("chat@2026-03-01")
        assert (run.metrics["error_rate"].value, "user_id" in run.cases()) == (1, False)
        assert cli("stream", "reports", "chat", "--json")["reports"][0]["text"] == "a\ufffd"
        cli("delete", "chat")
