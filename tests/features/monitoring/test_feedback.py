"""Users' thumbs become labels, and their problem reports become items of a queue."""

import pytest

import ragjury
from ragjury._errors import InputError
from ragjury._features.monitoring.feedback import list_problem_reports, reopen_problem_report
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.streams import create_stream
from ragjury._features.review import items
from ragjury._store.review import queues
from tests.support.streams import catch_up, fill, record, stream_of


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
    assert "labels from reviewers" in cli("delete", "chat", status=2).stderr
    with pytest.raises(InputError, match="not at random"):
        ragjury.estimate("chat feedback", "chat", "thumbs_up", "context_adherence")


def test_a_report_is_open_until_it_is_labelled(workspace, cli):
    fill(workspace)
    events = [{"id": "r100", "report": text} for text in ("Wrong <b>river</b>", "Rude", "Rude")]
    assert add_feedback(workspace, stream_of(workspace), events).ignored == ["r100"]

    def states():
        return {
            r["text"]: r["state"] for r in cli("stream", "reports", "chat", "--json")["reports"]
        }

    with workspace.read() as tx:
        queue = queues.find_queue(tx, "chat reports")
        shown = items.shown_to_reviewers(
            tx, queue, [p.item_id for p in queues.queued_answers(tx, queue)]
        )
    assert {item["report"] for item in shown.items.values()} == set(states())
    number = next(r.number for r in list_problem_reports(workspace, workspace.run("chat")))
    cli("stream", "resolve", "chat", number, "--comment", "Changed the prompt.")
    assert states() == {"Wrong <b>river</b>": "open", "Rude": "resolved"}
    reopen_problem_report(workspace, "chat", number)
    assert set(states().values()) == {"open"}
    assert "no report 99" in cli("stream", "resolve", "chat", 99, status=2).stderr
