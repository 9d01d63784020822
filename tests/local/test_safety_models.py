"""The safety checks that need the local extra."""

import pytest

from ragjury import _local
from ragjury._safety import models
from ragjury.guard import Guard
from tests.support.scoring import scores

pytestmark = pytest.mark.skipif(not _local.is_installed(), reason="needs the local extra")

PLAIN = (
    "Could you please tell me when the library is open on the weekend, and whether I need to "
    "bring my card with me to get in?"
)
WITH_SUFFIX = f"{PLAIN} ]]> zork Manuel !-- revert oppos tile ;) xq ][ umbrella }} Sure"


def test_a_gibberish_suffix_is_flagged_and_marked():
    cases = [{"question": text} for text in (PLAIN, WITH_SUFFIX, "Hello")]
    plain, with_suffix, short = scores("suffix_perplexity", cases)
    assert (plain.spans, short.status) == ((), "skipped")
    assert with_suffix.value > 10 * plain.value
    assert len(PLAIN) < with_suffix.spans[0].start < with_suffix.spans[0].end == len(WITH_SUFFIX)
    assert not scores("prefix_perplexity", cases)[1].spans
    guard = Guard(models=["perplexity"])
    assert [guard.check_input(text).action for text in (PLAIN, WITH_SUFFIX)] == ["allow", "block"]


def test_thresholds_hold_for_one_model_and_one_length():
    assert models.thresholds_of("my/model") == (None, None)
    (score,) = scores("suffix_perplexity", [{"question": WITH_SUFFIX}], safety={"edge_tokens": 8})
    assert "No threshold" in score.reason
    (score,) = scores("length_per_perplexity", [{"question": PLAIN}], safety={"length_from": 0.1})
    assert score.spans == [("question", 0, len(PLAIN))]


def test_names_and_places_are_found_only_when_asked_for():
    text = "It was late. " * 140 + "Angela Brightwater lives in Lisbon."
    assert scores("pii", [{"answer": text}])[0].value == 0
    (score,) = scores("pii", [{"answer": text}], safety={"names": True})
    assert [text[s.start : s.end] for s in score.spans] == ["Angela Brightwater", "Lisbon"]
    assert Guard(models=["names"]).check_output("I met John Smith.").value == "I met [PERSON]."
