"""Work grows no faster than the input, within one case: its texts, its passages and its steps."""

import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evaluators._matching.stated import best_match
from ragjury import Case, grounding
from ragjury._grounding.passage_index import PassageIndex
from ragjury._grounding.segmentation import Sentence
from ragjury.tool_calls import match_calls
from tests.support.work import assert_linear

pytestmark = pytest.mark.slow
WORDS = [f"{first}{second}tol" for first in "bdfgk" for second in "aeiou"]
METRICS = ["groundedness", "completeness"]


def sentences(count):
    """Sentences from few words, so that each has something in common with most of the others."""
    rng = random.Random(0)
    return [f"{' '.join(rng.sample(WORDS, 6)).capitalize()} {n % 9}" for n in range(count)]


def test_grounding_a_long_answer_in_a_long_passage():
    def prepare(size):
        text = ". ".join(sentences(size))
        case = Case(id="1", question=" ".join(WORDS), answer=text, contexts=[text])
        return lambda: grounding.fast_scorer().score([case], METRICS)

    assert_linear(prepare, 100)


def test_grounding_a_long_answer_in_many_flags():
    def prepare(size):
        records = json.dumps([{"parking": n % 2 == 0} for n in range(size)])
        case = Case(id="1", question="Where?", answer="It has parking. " * size, contexts=[records])
        return lambda: grounding.fast_scorer().score([case], METRICS)

    assert_linear(prepare, 30)


def test_checking_many_citations_of_a_long_passage():
    def prepare(size):
        answer = " [1]. ".join(sentences(size))
        case = Case(id="1", question="Why?", answer=answer, contexts=[". ".join(sentences(size))])
        return lambda: grounding.citation_validity(case)

    assert_linear(prepare, 20)


def test_matching_a_long_answer_with_a_long_reference():
    def prepare(size):
        text = " kg, not ".join(sentences(size))
        return lambda: best_match("Why?", text, [f"{text} and more north"])

    assert_linear(prepare, 30)


def test_matching_many_calls_in_order():
    def prepare(size):
        calls = [{"name": "get", "arguments": {"item": n}} for n in range(size)]
        return lambda: match_calls(calls, calls[1:], "in_order")

    assert_linear(prepare, 50)


def index_of(root_sets):
    return PassageIndex([[Sentence(0, 0, "", list(roots)) for roots in root_sets]], set("abcdefgh"))


def test_a_words_sentences_are_not_gone_through_for_each_claim():
    passes = []

    class Positions(list):
        def __iter__(self):
            passes.append(len(self))
            return super().__iter__()

    index = index_of([{"a", "b"}, {"b", "c"}] * 10)
    index.positions = {root: Positions(found) for root, found in index.positions.items()}
    for _ in range(5):
        assert index.cover({"a", "b", "c"}) == [(0, {"a", "b"}), (1, {"c"})]

    assert sorted(passes) == [10, 10, 20]


@settings(max_examples=25)
@given(st.lists(st.sets(st.sampled_from("abcdefgh")), max_size=30), st.integers(1, 5), st.data())
def test_a_claims_first_source_is_the_first_sentence_with_most_of_its_words(
    root_sets, copies, data
):
    words = data.draw(st.sets(st.sampled_from("abcdefgh")))
    counts = Counter({at: len(words & roots) for at, roots in enumerate(root_sets * copies)})

    cover = index_of(root_sets * copies).cover(words)

    assert [(at, len(added)) for at, added in cover[:1]] == (+counts).most_common(1)
