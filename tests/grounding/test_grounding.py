"""The fast grounding tier, citations, and meaning by an endpoint."""

import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury import Case, Metric
from ragjury._features.results.highlights import highlights_of
from ragjury._features.review import items
from ragjury._features.review.queues import queue_named
from ragjury._grounding import scoring
from ragjury._records.case import quoted
from tests.support.reviewing import make_queue
from tests.support.scoring import score

TOWER = (
    "The Eiffel Tower is 330 metres tall and was completed in 1889. "
    "It stands in Paris, on the Champ de Mars."
)
KOREAN = "에펠탑은 1889년에 완공되었으며 높이는 330미터이다. 에펠탑은 파리에 있다."
SHOP = json.dumps(
    {"name": "Café Süd", "hours": {"Monday": "9:0-17:0"}, "hasWifi": False, "parking": None}
    | {"terrace": True, "reviews": ['The soup is hot.\nThe cake is "famous". ' + "Nice. " * 30]}
)
FILLER = " ".join(f"Shelf {n} holds boxes of nails." for n in range(3_000))


def marked(name, **fields):
    return [quoted(Case(id="", **fields), span) for span in score(name, **fields).spans]


@pytest.mark.parametrize(
    ("context", "supported", "unsupported"),
    [
        (TOWER, "The Eiffel Tower is 330 metres tall.", "The Eiffel Tower is 500 metres tall."),
        (TOWER, "The tower was completed in 1889.", "The Eiffel Tower is not 330 metres tall."),
        (TOWER, "Paris", "It stands in Rome."),
        (TOWER, "It stands on the Champ de Mars [1].", "Bananas are rich in potassium."),
        (f"{FILLER} {TOWER}", "It was completed in 1889.", "It was completed in 3500."),
        (KOREAN, "에펠탑의 높이는 330미터입니다.", "에펠탑의 높이는 500미터입니다."),
        (KOREAN, "에펠탑은 파리에 있습니다.", "에펠탑은 파리에 있지 않습니다."),
        ("埃菲尔铁塔高330米。", "埃菲尔铁塔高330米。", "香蕉富含钾。"),
        (SHOP, "Café Süd has a terrace, but no wifi.", "Café Süd offers wifi."),
        (SHOP, "Its hours on Monday are 9 am to 5.", "Café Süd has parking."),
        (SHOP, "The cake is famous.", "Café Süd has no terrace."),
        (
            TOWER,
            "### Key Facts\n| Part | Size |\n|---|---|\n| Tower | 330 metres |",
            "The Eiffel Tower is 330 feet tall.",
        ),
        (
            TOWER,
            "Great question! It stands in [Paris](https://a.example/77).",
            "The tower is 1889 metres tall.",
        ),
        (
            "It opened on 1989-03-31 at 5 degrees.",
            "It opened on 31 March 1989.",
            "It opened at -5 degrees.",
        ),
        ("The port is 443.", "The port is 443【1】.", "The port is [8080]."),
    ],
    ids=range(15),
)
def test_an_unsupported_answer_is_marked_and_a_supported_one_is_not(
    context, supported, unsupported
):
    good, bad = (
        score("context_adherence", answer=a, contexts=[context]) for a in (supported, unsupported)
    )
    assert (good.value > 0.7, list(good.spans)) == (True, [])
    assert bad.value < 0.5
    assert bad.spans


UNSUPPORTED_MARKS = Metric("groundedness", "", marks="unsupported")


def test_the_spans_and_sources_are_the_evidence():
    answer = "Sure! 😀 It stands in Paris.[2] The Eiffel Tower is 500 metres tall. Hope this helps!"
    case = {"answer": answer, "contexts": ["Cats purr.", TOWER]}
    groundedness = score("groundedness", **case)
    assert groundedness.value == pytest.approx(0.5, abs=0.1)
    assert [claim.verdict for claim in groundedness.claims] == ["passage 2", "unsupported"]
    assert marked("groundedness", **case) == marked("fact_overlap", **case) == ["500"]
    assert score("fact_overlap", **case).value == 3 / 4
    pieces = highlights_of(Case(id="", **case), [(UNSUPPORTED_MARKS, groundedness)]).answer
    assert [(p.text[-6:], p.kinds, p.source) for p in pieces if p.kinds or p.source] == [
        ("Paris.", [], 2),
        ("500", ["unsupported"], None),
    ]


def test_no_context_supports_nothing_and_a_refusal_claims_nothing():
    for name in ("groundedness", "context_adherence"):
        assert score(name, answer="Cats purr.", contexts=[]).value == 0
        for answer in (
            "I don't know.",
            "근거가 없습니다",
            "抱歉，我无法回答这个问题。",
            "I couldn't find anything about that.",
            "You're welcome! Anything else?",
            "",
        ):
            assert score(name, answer=answer, contexts=[TOWER]).status == "skipped"


@pytest.mark.parametrize("sentence_length", [10, 100])
def test_30_of_100_words_quoted(sentence_length):
    rng = random.Random(0)
    words = ["".join(rng.choices("bcdfgkmprtvz", k=5)) for _ in range(100)]
    for start in range(0, len(words), sentence_length):
        words[start] = words[start].title()
        words[start + sentence_length - 1] += "."
    case = {"answer": " ".join(words[20:50]), "contexts": [" ".join(words), ""]}
    assert score("chunk_attribution", **case).value == 1
    assert score("chunk_utilization", **case).value == pytest.approx(0.3, abs=0.02)


def test_chunks_that_were_relevant_and_used():
    case = {
        "question": "How tall is the Eiffel Tower?",
        "answer": "The Eiffel Tower is 330 metres tall.",
        "contexts": ["The cat is in the garden.", f"{TOWER} Lifts run daily. Tickets are cheap."],
    }
    assert score("chunk_attribution", **case).value == 0.5
    first = [TOWER.partition(" It")[0]]
    assert marked("chunk_utilization", **case) == marked("chunk_relevance", **case) == first
    assert score("completeness", **case).value == 1
    assert score("completeness", **case | {"answer": "It stands in Paris."}).value == 0
    assert score("chunk_attribution", answer="The dog is in.", contexts=case["contexts"]).value == 0


TEXTS = st.lists(st.sampled_from([*'{}[]":,.\n\\ 😀', "Cat", "not", "12", "서울", "null"])).map(
    "".join
)
JSON = st.recursive(
    st.none() | st.booleans() | TEXTS | st.just('é"\\\n ' * 200),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


@given(TEXTS, st.lists(TEXTS | JSON.map(json.dumps), max_size=3))
def test_any_text_gives_spans_within_it(answer, contexts):
    case = Case(id="", question="Cat?", answer=answer, contexts=contexts)
    (scores,) = scoring.fast().score([case], ["groundedness", "completeness"])
    for span in (span for result in scores.values() for span in result.spans):
        assert len(quoted(case, span)) == span.end - span.start > 0
    used = Metric("chunk_utilization", "", marks="used")
    scored = [(UNSUPPORTED_MARKS, scores["groundedness"]), (used, scores[used.name])]
    marks = highlights_of(case, scored)
    assert ["".join(p.text for p in pieces) for pieces in (marks.answer, *marks.passages)] == [
        answer,
        *contexts,
    ]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("It stands in Paris [2]. Cats purr. [1]", 1),
        ("It stands in Paris [1]. Cats purr [cats].", 0.5),
        ("It stands in Paris [2, 7][doc-9].", 1 / 3),
        ("The Eiffel Tower is 500 metres tall [tower].", 0),
        ("Cats purr, and it stands in Paris [1-2].", 1),
        ("It stands in Paris [sic] [2020], `a[0]`.", None),
        ("It stands in Paris.[2](https://a.example/7)\nSources:\n[1] A guide", 1),
        ("It stands in Paris【2】. I don't know its age [1].", 1),
    ],
)
def test_a_citation_must_exist_and_support_its_sentence(answer, expected):
    case = {"contexts": ["Cats purr.", TOWER], "context_ids": ["cats", "tower"]}
    assert score("citation_validity", answer=answer, **case).value == expected


def test_what_needs_the_local_extra_says_so(cli, write):
    file = write("r.jsonl", [{"id": 1, "answer": "a", "reference": "a", "contexts": ["a"]}])
    for options in (["--grounding", "model"], ["--metrics", "bertscore"]):
        assert "needs the local extra" in cli("evaluate", file, *options, status=2).output
    assert "bertscore" not in cli("evaluate", file, "--metrics", "all", "--json")["metrics"]


def test_semantic_similarity_by_an_endpoint_needs_no_judges_model(judge, monkeypatch):
    monkeypatch.delenv("RAGJURY_JUDGE_MODEL")
    rows = [
        {"id": n, "answer": a, "reference": ["x", "Cats purr"]}
        for n, a in enumerate(["Cats purr", "Rain"])
    ]
    same, other = ragjury.evaluate(rows, metrics="meaning").cases()["semantic_similarity"]
    assert other < same == pytest.approx(1)


def test_only_a_queue_that_shows_scores_suggests_marks(workspace):
    ragjury.evaluate([{"id": 1, "answer": "It stands in Rome.", "contexts": [TOWER]}])
    for name, expected in (("open", [(13, 18)]), ("blind", None)):
        make_queue(workspace, name, show_scores=name == "open")
        with workspace.read() as tx:
            queue = queue_named(tx, name)
            (shown,) = items.shown_to_reviewers(tx, queue, range(9)).items.values()
        assert shown["sides"][0].get("suggested") == expected
