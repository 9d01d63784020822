"""Finding a user under any key, and erasing what is past a retention period."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

import ragjury
from ragjury._core.user_keys import KEY_FILE_VARIABLE, KEY_VARIABLE
from ragjury._core.workspace import open_workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.monitoring import add_feedback, add_records, create_stream
from ragjury._features.monitoring.trace_intake import add_spans
from ragjury._store import schema
from ragjury._store.bulk import digest
from ragjury._worker.loop import work
from tests.support.erasing import files_with, span, tables_with
from tests.support.streams import stream_of
from tests.support.waiting import wait_for

OLD_KEY = "old-key-0123456789abcdef"
NEW_KEY = "new-key-0123456789abcdef"


@pytest.fixture
def store():
    workspace = open_workspace()
    create_stream(workspace, "chat")
    return workspace


def log(workspace, key, user=7, days_ago=0):
    time = (datetime.now(UTC) - timedelta(days=days_ago)).isoformat()
    row = {"id": key, "question": f"About {key}?", "answer": "So.", "user": user, "time": time}
    assert add_records(workspace, stream_of(workspace), [row]).stored


def test_a_user_is_found_under_every_key_and_a_missing_key_is_no_all_clear(
    store, monkeypatch, write, cli
):
    for number, key in enumerate(["", OLD_KEY, NEW_KEY]):
        monkeypatch.setenv(KEY_VARIABLE, key)
        log(store, f"r{number}")
        add_spans(store, stream_of(store), [span(f"a{number}", 7), span(f"b{number}", "7")])
    log(store, "kept", user="another")
    with store.read() as tx:
        hashes = dict(tx.execute(select(*schema.stream_records.c["key", "user_hash"])).all())
    assert hashes["r0"] == digest(f"{stream_of(store).run_id} 7")
    assert len(set(hashes.values())) == 10

    preview = ragjury.streams.erase(user=7, dry_run=True)
    assert (preview.records, preview.unsearchable, preview.complete) == (6, 3, False)
    assert "This erases 6 records" in cli("stream", "erase", "--user=7", status=2).output
    with pytest.raises(ServiceError, match=r"Erased 6 records.* among 3 records"):
        ragjury.streams.erase(user=7)
    monkeypatch.delenv(KEY_VARIABLE)
    assert "could not be searched" in cli("stream", "erase", "--user=7", status=3).output

    monkeypatch.setenv(KEY_FILE_VARIABLE, write("keys", f"{NEW_KEY}\n{OLD_KEY}\n"))
    assert ragjury.streams.erase("chat", user="7").records == 3
    assert ragjury.streams.erase(user=7).complete
    assert ragjury.load_run("chat").case("kept").question
    assert files_with(".ragjury/*", "key-0123") == []


@pytest.mark.parametrize(
    ("variable", "value"), [(KEY_VARIABLE, "short"), (KEY_FILE_VARIABLE, "no-such-file")]
)
def test_an_unusable_key_stores_nothing_under_the_plain_hash(store, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ServiceError, match=variable) as raised:
        log(store, "r1")
    assert value not in str(raised.value)
    assert store.runs() == []


def test_bad_requests_and_other_roles_are_refused(store):
    log(store, "r1")
    for request in [{}, {"record": "r1"}, {"record": "r1", "user": 7}, {"user": ""}]:
        with pytest.raises(InputError):
            ragjury.streams.erase(**request)
    with pytest.raises(InputError, match="has no record 'r2'"):
        ragjury.streams.erase("chat", record="r2")
    for days in (0, 1.5, True, 10**9):
        with pytest.raises(InputError, match="whole days"):
            ragjury.streams.retain("chat", days)
    project = ragjury.Project()
    project._workspace = store.acting_as("editor", "One")
    with pytest.raises(InputError, match="admin"):
        project.streams.erase(user=7)


@pytest.mark.slow
def test_a_retention_period_says_what_will_go_and_then_needs_nobody(workspace, cli):
    create_stream(workspace, "chat")
    log(workspace, "xqzvk1", days_ago=40)
    log(workspace, "young", days_ago=29)
    early = {"id": "xqzvk2", "report": "xqzvk", "time": "2020-01-01"}
    add_feedback(workspace, stream_of(workspace), [early])
    assert "This erases 2 records" in cli("stream", "retain", "chat", "--days=30", status=2).output
    assert stream_of(workspace).settings.retention_days is None
    assert cli("stream", "retain", "chat", "--days=30", "--yes", "--json")["records"] == 2
    assert tables_with(workspace) == set()

    def an_hour_later_with(key):
        log(workspace, key, days_ago=31)
        earlier = datetime.now(UTC) - timedelta(hours=1)
        with workspace.write() as tx:
            tx.execute(update(schema.streams).values(retention_applied_at=earlier))

    an_hour_later_with("xqzvk3")
    work(open_workspace, lambda _: None, idle_s=0.01)
    assert tables_with(workspace) == set()

    an_hour_later_with("xqzvk4")
    ragjury.Stream("chat").log("A new question?", "So.")
    wait_for(lambda: not tables_with(workspace, "xqzvk") and not unswept(workspace))
    assert ragjury.load_run("chat").case("young").question

    cli("stream", "retain", "chat", "--forever")
    assert ragjury.streams.list().streams[0]["retention_days"] is None


def unswept(workspace):
    with workspace.read() as tx:
        return any(tx.scalars(select(schema.erasures.c.leftovers)))
