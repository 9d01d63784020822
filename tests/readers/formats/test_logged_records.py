"""One record under RagJury's names is never taken for another tool's."""

from ragjury._readers.events import read_record


def test_keys_that_look_like_a_tools_stay_tags():
    record = read_record({"question": "When?", "answer": "Noon.", "tone/score": 1})
    assert record.output == {"answer": "Noon.", "tags": {"tone/score": "1"}}
