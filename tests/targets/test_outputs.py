"""The shapes in which a target may give its reply."""

import pytest

from tests.support.live import only_case


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        (
            {"answer": "A", "sources": [{"text": "t"}, {"id": "d1", "text": "u"}]},
            ["(no id 1)", "d1"],
        ),
        ({"answer": "A", "sources": ["d1"]}, ["d1"]),
        ({"response": "A", "context": [1, 2], "doc_ids": [7]}, ["7"]),
        (
            {
                "messages": [{"role": "assistant", "content": "A"}],
                "documents": [({"id": "d1"}, 0.5)],
            },
            ["d1"],
        ),
    ],
)
def test_the_shapes_of_replies(reply, ids):
    case = only_case(lambda question: reply)
    assert (case["answer"], case["context_ids"]) == ("A", ids)
    assert "1" not in case.get("contexts", [])
