"""Cases are generated in the requested mix, filtered, and paid for only once."""

import json
import zlib
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ragjury
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets.draft import DatasetDraft
from ragjury._features.generation.config import GenerationConfig
from ragjury._features.generation.jobs import submit_generation
from ragjury._features.generation.passages import split_into_passages
from ragjury._worker import loop
from tests.support.judge_server import failure

CORPUS = {
    f"town{n:02}.md": f"Town {n} lies on river {n}. Its clinic number {n} opens at nine "
    "on weekdays, and it treats burns at once."
    for n in range(30)
}


def out_of_scope_reply(call):
    """The scripted model knows nothing that its passage does not say."""
    if call.kind == "Written" and "by mistake" in call.body["messages"][0]["content"]:
        mark = zlib.crc32(json.dumps(call.given).encode())
        return {"question": f"Who won cup {mark}?", "reference": ""}
    return None


@pytest.fixture
def writer(judge):
    judge.script = out_of_scope_reply
    return judge


def cases_of(dataset):
    return DatasetDraft(open_workspace(), dataset).page(0, 1_000)


def test_the_default_mix_is_spread_tagged_and_silver(writer, cli, write):
    for name, text in CORPUS.items():
        write(f"docs/{name}", text)
    command = "dataset", "generate", "docs", "--size", 30, "--persona", "age=teen,adult,senior"
    assert (cli(*command, "--estimate", "--json")["estimate"]["calls"], writer.calls) == (60, [])
    result = cli(*command, "--json")
    assert result["mix"] == {
        "low detail": 8,
        "medium detail": 8,
        "high detail": 8,
        "emergency": 3,
        "out_of_scope": 3,
    }
    assert (result["documents_covered"], result["judge"]["calls"]) == (27, 60)
    cases = cases_of("docs")
    assert set(Counter(case["tags"]["age"] for case in cases).values()) == {10}
    for case in cases:
        tags = case["tags"]
        assert (tags["written_by"], tags["review_status"]) == ("model", "silver")
        assert case["expected"] == {"emergency": tags["kind"] == "emergency"}
        assert case["answerable"] == ("reference" in case) == (tags["kind"] != "out_of_scope")
        assert all(case["reference"][0] in CORPUS[doc] for doc in case.get("relevant_ids", ()))
    run = ragjury.run("docs", "demo", corpus="docs")
    assert (run.metrics["recall@1"].value, run.metrics["refusal_recall"].value) == (1, 1)

    (draft := DatasetDraft(open_workspace(), "docs")).remove(cases[0]["id"])
    draft.publish()
    again = cli(*command, "--json")
    assert (again["added"], again["judge"]["calls"], len(cases_of("docs"))) == (0, 0, 29)
    assert "Left out 30 cases" in again["notes"][0]


def test_what_is_dropped_is_reported_and_written_anew(writer):
    bad = {
        "Town 1 ": {"question": "Who built town 1?", "reference": "Dragons built everything."},
        "Town 2 ": {
            "question": "이 마을은 어느 강에 있나요?",
            "reference": "Town 2 lies on river 2.",
        },
        "Town 3 ": {"question": "When does the clinic open?", "reference": "At nine."},
        "Town 4 ": {"question": "when does a clinic open", "reference": "At nine."},
        "Town 5 ": "No JSON at all",
    }
    writer.script = lambda call: next(
        (
            reply
            for start, reply in bad.items()
            if call.kind == "Written" and call.given["passage"].startswith(start)
            if "already_asked" not in call.given
        ),
        None,
    )
    result = ragjury.generate(CORPUS, "towns", size=30, emergency_share=0, out_of_scope_share=0)
    reasons = {dropped["reason"] for dropped in result["dropped"]}
    assert reasons == {"unsupported", "language", "near_duplicate", "unusable"}
    assert result["cases"] == 30
    details = {dropped["reason"]: dropped["detail"] for dropped in result["dropped"]}
    assert "clinic open" in details["near_duplicate"]
    assert not any("expected" in case or "Dragons" in str(case) for case in cases_of("towns"))

    writer.script = lambda call: None
    inside = ragjury.generate(CORPUS, "none", size=2, emergency_share=0, out_of_scope_share=100)
    assert {dropped["reason"] for dropped in inside["dropped"]} == {"in_scope"}
    assert inside["version"] is None
    assert "missing: 2 out_of_scope" in inside["notes"][0]


def test_korean_stays_korean_and_the_category_can_be_renamed(writer):
    corpus = {"화상": "화상을 입으면 흐르는 찬물에 20분 동안 식힙니다. 물집은 터뜨리지 않습니다."}
    ragjury.generate(corpus, "ko", size=1, emergency="Legal risk", emergency_share=90)
    (case,) = cases_of("ko")
    assert (case["expected"], case["question"][:3]) == ({"legal_risk": True}, "화상을")
    assert writer.calls[0].given["category"] == "Legal risk"


def test_it_resumes_after_a_budget_or_an_outage_without_paying_twice(writer, cli, write):
    write("docs.jsonl", [{"id": name, "text": text} for name, text in CORPUS.items()])
    command = "dataset", "generate", "docs.jsonl", "--size", 20, "--json"
    first = cli(*command, "--budget", 0.001)
    assert 0 < first["added"] < 20
    assert first["judge"]["cost"] <= 0.001
    assert "budget" in first["notes"][-1]
    writer.script = lambda call: failure(401)
    assert "rejected the key" in cli(*command, status=3).stderr
    writer.script = out_of_scope_reply
    second = cli(*command)
    assert (first["judge"]["calls"] + second["judge"]["calls"], len(cases_of("docs"))) == (40, 20)


def test_the_page_s_job_waits_for_consent(writer, workspace):
    submit_generation(workspace, CORPUS, "towns", GenerationConfig(10), None)
    ready = loop.work_once(workspace)
    assert (ready.state, ready.estimate.calls, writer.calls) == ("ready", 20, [])
    jobs.accept(workspace, ready)
    done = loop.work_once(workspace)
    assert (done.state, done.usage.calls, done.result.document["added"]) == ("done", 20, 10)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--size", 0), "from 1 to"),
        (("--emergency-share", 95), "at most 100"),
        (("--persona", "age="), "needs values"),
        (("--persona", "answer=a,b"), "taken"),
        (("--name", "x@1"), "like a version"),
        ((), "No judge is connected"),
    ],
)
def test_bad_requests_are_named(cli, options, cause):
    Path("a.md").write_text("Some text.")
    assert cause in cli("dataset", "generate", "a.md", *options, status=2).stderr


@given(st.lists(st.sampled_from(["A cat sat. ", "x" * 900, "고양이。", "\n\n"]), max_size=30))
def test_passages_hold_the_text_in_order(pieces):
    text = "".join(pieces)
    parts = [passage.text for passage in split_into_passages({"a": text})]
    assert all(part in text and len(part) <= 3_000 for part in parts)
    assert sum(map(len, parts)) >= len("".join(text.split())) - 80 * len(pieces)


@pytest.mark.parametrize("by_worker", [False, True])
def test_cases_from_a_stored_corpus_cite_its_passages(writer, write, by_worker):
    for name, text in list(CORPUS.items())[:4]:
        write(f"docs/{name}", text)
    ragjury.corpus.add("docs", "towns")
    if by_worker:
        workspace = open_workspace()
        submit_generation(workspace, "towns", "towns", GenerationConfig(size=4), None)
        jobs.accept(workspace, loop.work_once(workspace))
        loop.work_once(workspace)
    else:
        ragjury.generate("towns", size=4)
    texts = ragjury.corpus.load("towns").text
    cited = [case for case in cases_of("towns") if case["answerable"]]
    assert [[texts[key] for key in case["relevant_ids"]] for case in cited] == [
        case["reference_contexts"] for case in cited
    ]
    assert ragjury.datasets.attention("towns").checked["passage_gone"] == len(cited) > 0
