"""Logged events are stored once each, or rejected with a reason."""

import json
from concurrent.futures import ThreadPoolExecutor

from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury._errors import InputError
from ragjury._features.monitoring.ingest import add_feedback, add_records
from ragjury._features.monitoring.streams import create_stream
from ragjury._readers.events import read_feedback, read_record
from tests.support.streams import catch_up, record, stream_of

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner),
    max_leaves=5,
)


FIELDS = "id question answer time user contexts cost history thumbs_up clicked report scores"


@given(st.dictionaries(st.sampled_from(FIELDS.split()), JSON, max_size=3))
def test_any_event_is_read_or_refused_in_words(fields):
    for read, required in ((read_record, {"question": "Why?"}), (read_feedback, {"id": "a"})):
        try:
            outcome = read(required | fields)
        except InputError as error:
            outcome = str(error)
        json.dumps(outcome, default=str, allow_nan=False, ensure_ascii=False).encode()


def test_senders_at_once_store_each_record_once(workspace):
    create_stream(workspace, "chat")
    stream = stream_of(workspace)
    rows = [record(n) for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        parts = (rows[start : start + 20] for start in (0, 10, 20, 5))
        receipts = list(pool.map(lambda p: add_records(workspace, stream, p), parts))
    assert sorted(key for r in receipts for key in r.stored) == sorted(row["id"] for row in rows)
    assert sum(len(receipt.ignored) for receipt in receipts) == 40
    catch_up(workspace)
    sliced = ragjury.load_run("chat").to_dict("language")["slices"]["language"]
    assert {value: part["cases"] for value, part in sliced.items()} == {"en": 26, "ko": 14}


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
