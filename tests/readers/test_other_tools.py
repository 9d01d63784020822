"""Other tools' files: small fixtures in their formats, and real public files."""

import gzip
import json
import re
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError
from ragjury._readers.files import read_table
from tests.support.reading import has, read
from tests.support.samples import OTHER_TOOLS_FILES

CORE = {"question": "Q?", "answer": "A", "reference": ["R"], "contexts": ["c 1", "c 2"]}


@pytest.mark.parametrize("content", OTHER_TOOLS_FILES.values(), ids=OTHER_TOOLS_FILES)
def test_other_tools_column_names_are_mapped_to_fields(write, content):
    (case,), notes = read(write("file", content))
    assert has(case, **CORE)
    assert notes.startswith("file: Read as")


def test_ragas_results_become_imported_scores(write):
    text = "user_input,response,faithfulness,my_metric,level\nA?,a,1,0.5,1\nB?,b,,0.25,0"
    run = ragjury.evaluate(write("r.csv", text))
    metrics = run.metrics
    assert (metrics["imported.faithfulness"].scored, metrics["imported.my_metric"].value) == (
        1,
        0.375,
    )
    assert list(run.cases()["level"]) == ["1", "0"]
    assert "Took user_input as question, response as answer" in run.notes[0]


def test_deepeval_tools_and_metrics(write):
    text = "input,actual_output,tools_called,expected_tools,context\n"
    text += "Q?,A,\"a,b\",\"[{'name': 'a'}]\",x|y"
    (case,), _ = read(write("d.csv", text))
    assert has(
        case, predicted_tools=["a", "b"], expected_tools=["a"], reference_contexts=["x", "y"]
    )
    metric = {"name": "Answer Relevancy", "score": 0.5, "reason": "So-so."}
    run = {"testCases": [{"input": "Q?", "actualOutput": "A", "metricsData": [metric]}]}
    (case,), _ = read(write("d.json", json.dumps(run, indent=1)))
    assert has(case, scores__answer_relevancy=0.5, reason__answer_relevancy="So-so.")


def test_a_spreadsheet_golden_set(write):
    golden = write(
        "g.csv", 'query,ground_truth_answer,ground_truth_docs,difficulty\nQ?,R,"d1,d3",easy'
    )
    (case,), _ = read([{"query": "q?", "answer": "A"}], golden)
    assert has(case, reference=["R"], relevant_ids={"d1": 1, "d3": 1}, difficulty="easy")


def test_a_service_finder_set(write):
    asked = {"query": "Help!", "context": 7, "answer": "Call.", "is_emergency": True}
    golden = [
        asked | {"is_out_of_scope": False, "demographics": {"age": "senior"}},
        {"query": "Pizza?", "context": [], "answer": "No.", "is_out_of_scope": True},
    ]
    outputs = [{"query": "Help!", "answer": "A", "context": ["text"], "ground_truth": ["gold"]}]
    (first, second), notes = read(
        write("o.json", json.dumps(outputs)), write("g.json", json.dumps(golden))
    )
    assert has(
        first, reference=["Call."], relevant_ids={"7": 1}, expected_emergency=True, answer="A"
    )
    assert has(first, contexts=["text"], reference_contexts=["gold"], demographics__age="senior")
    assert (first["answerable"], second["answerable"], bool(second["error"])) == (True, False, True)
    assert "Counted as failed: 1 golden case" in notes
    assert ragjury.evaluate("o.json", "g.json").cases()["reference_contexts"].iloc[0] == ["gold"]


def test_a_ticket_set_in_several_files(write, cli):
    files = [
        write("r.csv", "case_id,query,relevant_doc_ids\nT1,refund,D1;D2\nT2,login,"),
        write("t.csv", "case_id,original_text\nT2,Cannot log in\nT1,Money back!"),
        write(
            "l.csv",
            "case_id,expected_severity,expected_risk_flags,expected_no_auto_send\n"
            "T1,HIGH,Legal; PII,TRUE\nT2,low,,no",
        ),
    ]
    write(
        "o.csv", "case_id,answer,predicted_severity,predicted_risk_flags\nT1,A,High,pii\nT2,B,Low,"
    )
    second, first = read("o.csv", files)[0]
    assert has(first, question="Money back!", relevant_ids={"D1": 1, "D2": 1}, query="refund")
    assert has(first, expected_risk_flags=["legal", "pii"], expected_no_auto_send=True)
    assert has(
        first, expected_severity="high", predicted_severity="high", predicted_risk_flags=["pii"]
    )
    assert has(second, expected_risk_flags=[], predicted_risk_flags=[], expected_no_auto_send=False)
    assert cli("evaluate", "o.csv", *(f"--golden={name}" for name in files), "--json")["cases"] == 2
    with pytest.raises(InputError, match=r"x\.csv, row 2, column .expected_severity.: another"):
        read("o.csv", [*files, write("x.csv", "case_id,expected_severity\nT1,low")])


def test_promptfoo_has_a_run_for_each_provider_and_prompt(write, cli):
    def result(provider, template, question, **overrides):
        prompt = {"raw": template.replace("{{q}}", question), "label": template}
        base = {"provider": {"id": provider}, "prompt": prompt, "vars": {"q": question}}
        return base | {"response": {"output": "A"}, "latencyMs": 5, "score": 1} | overrides

    results = [
        result(
            "a", "Say {{q}}", "One?", error="Expected B", failureReason=1, namedScores={"n": 0.5}
        ),
        result("a", "Say {{q}}", "Two?", error="Timed out", failureReason=2, response=None),
        result("a", "Tell {{q}}", "One?"),
        result("b", "Say {{q}}", "One?", response={"error": "500"}),
    ]
    output = cli(
        "evaluate", write("p.json", json.dumps({"results": {"results": results}})), "--json"
    )
    assert {
        run["run"]: run["metrics"]["error_rate"]["value"] for run in [output, *output["other_runs"]]
    } == {
        "p a prompt 1": 0.5,
        "p a prompt 2": 0,
        "p b prompt 1": 1,
    }
    assert output["metrics"]["imported.n"]["value"] == 0.5
    assert list(ragjury.load_run(output["run"]).cases()["question"]) == ["One?", "Two?"]


def test_a_langfuse_export(write):
    turns = [{"role": "system", "content": "Be kind"}, {"role": "user", "content": "Q?"}]
    cells = ["t1", "2026-01-01", turns, 'A "b"', {"env": "prod"}, ["x"], 1.5, [0.5, 1]]
    row = ",".join('"' + json.dumps(cell).replace('"', '""') + '"' for cell in cells)
    (case,), _ = read(
        write("l.csv", f"id,timestamp,input,output,metadata,tags,latency,quality\n{row}")
    )
    assert has(case, id="t1", question="Q?", answer='A "b"', metadata__env="prod", tags=["x"])
    assert has(case, scores__quality=0.75, scores__latency=None)


def test_openinference_spans(write):
    def span(trace, number, parent, kind, **values):
        values["openinference.span.kind"] = kind
        attributes = [
            {"key": k.replace("__", "."), "value": {"stringValue": v}} for k, v in values.items()
        ]
        times = {"startTimeUnixNano": str(number), "endTimeUnixNano": str(number + 2_000_000)}
        return {
            "traceId": trace,
            "spanId": str(number),
            "parentSpanId": parent,
            "attributes": attributes,
        } | times

    documents = {
        f"retrieval.documents.{n}.document.{part}": f"{part}{n}"
        for n in range(11)
        for part in ("id", "content")
    }
    spans = [
        span("t", 2, "1", "RETRIEVER", input__value="rewritten", **documents),
        *(span("t", n, "1", "LLM", llm__token_count__prompt="10") for n in (3, 4)),
        span("t", 5, "1", "TOOL", tool__name="search"),
        span("t", 1, "", "CHAIN", input__value='{"question": "Q?"}', output__value="A"),
        span("u", 6, "", "CHAIN", input__value="Other?")
        | {"status": {"code": 2, "message": "Down"}},
    ]
    lines = [{"resourceSpans": [{"scopeSpans": [{"spans": [item]}]}]} for item in spans]
    (first, second), _ = read(write("spans.jsonl", lines))
    assert has(
        first, question="Q?", answer="A", input_tokens=20, latency_ms=2, predicted_tool="search"
    )
    assert first["context_ids"] == [f"id{n}" for n in range(11)]
    assert second["error"] == "Down"


def test_trec_ranks_by_score_then_id_descending(write):
    run = write("run.gz", gzip.compress(b"1 Q0 a 1 1.0 x\n1 Q0 b 2 1.0 x\n1\tQ0\tc\t3\t  2e0\tx\n"))
    (case,), _ = read(run, write("qrels", "# A comment\n1 0 a 2\n1 0 z 0\n"))
    assert has(case, id="1", context_ids=["c", "b", "a"], relevant_ids={"a": 2, "z": 0})
    for bad, cause in [("1 Q0 a 2 0.5 x", "has 'a' twice"), ("1 Q0 b 2 x", "expected 6 fields")]:
        with pytest.raises(InputError, match=f"row 2: .*{cause}"):
            read(write("bad", f"1 Q0 a 1 1.0 x\n{bad}"))


def test_beir(write):
    write("set/queries.jsonl", [{"_id": "q1", "text": "Q?"}, {"_id": "q2", "text": "Unjudged?"}])
    write("set/corpus.jsonl", [{"_id": "d1", "title": "T", "text": "Text"}])
    write("set/qrels/test.tsv", "query-id\tcorpus-id\tscore\nq1\td1\t2\n")
    for golden in ("set", "set/qrels/test.tsv"):
        (case,), _ = read([{"id": "q1", "context_ids": ["d1"]}], golden)
        assert has(case, question="Q?", relevant_ids={"d1": 2})
    assert (
        ragjury.run("set", lambda question, corpus: corpus["d1"]).cases()["answer"].item()
        == "T\nText"
    )


def test_squad_hotpotqa_and_halueval(write):
    qas = [
        {"id": "1", "question": "Q?", "answers": [{"text": "R"}, {"text": "R"}, {"text": "S"}]},
        {"id": "2", "question": "No?", "answers": [], "is_impossible": True},
    ]
    write(
        "s.json",
        json.dumps({"data": [{"title": "T", "paragraphs": [{"context": "C", "qas": qas}]}]}),
    )
    first, second = read([{"id": 1, "answer": "A"}], "s.json")[0]
    assert has(first, reference=["R", "S"], relevant_ids={"T#1": 1}, reference_contexts=["C"])
    assert has(second, answerable=False, relevant_ids=None)
    assert ragjury.read_corpus("s.json") == {"T#1": "C"}

    facts = {
        "supporting_facts": [["A", 0], ["A", 1]],
        "context": [["A", ["x.", " y."]], ["B", ["z"]]],
    }
    write("h.json", json.dumps([{"_id": "1", "question": "Q?", "answer": "R", **facts}]))
    assert has(
        read([{"id": 1, "answer": "A"}], "h.json")[0][0], reference=["R"], relevant_ids={"A": 1}
    )
    assert ragjury.read_corpus("h.json") == {"A": "x. y.", "B": "z"}

    row = {"knowledge": "K", "question": "Q?", "right_answer": "R", "hallucinated_answer": "H"}
    cases, _ = read(write("qa.json", [row, row | {"question": "P?"}]))
    assert [(case["answer"], case["hallucinated"]) for case in cases] == [
        ("R", "false"),
        ("H", "true"),
    ] * 2

    with pytest.raises(InputError, match="looks like SQuAD, but the key 'qas' is missing"):
        read(write("bad.json", '{"data": [{"paragraphs": [{"context": "C"}]}]}'))


@pytest.mark.parametrize(
    "more",
    [
        {"supporting_facts": ["x"]},
        {"timestamp": "now", "input": "i", "output": "o"},
        {"query": "q", "context": "c", "detail_level": "low", "is_emergency": "maybe"},
        {"input": "i", "actual_output": "o"},
    ],
)
def test_our_own_names_win_whatever_stands_beside_them(more):
    assert has(read([{"id": 1, **CORE, **more}])[0][0], **CORE)


def test_look_alikes_are_not_taken_for_another_source(write):
    (case,), _ = read(write("a.csv", "Evaluation 1 March 2024\nquestion,answer\nQ?,A"))
    assert has(case, answer="A")
    golden = write("g.csv", 'query,context,answer\nQ?,"Paris is the capital, and big",R')
    (case,), _ = read([{"query": "Q?", "answer": "A"}], golden)
    assert has(case, reference=["R"], relevant_ids=None)
    (case,), _ = read([{"query": "Q?", "answer": "A", "context": "c", "ground_truth": "R"}])
    assert has(case, reference=["R"], contexts=["c"])
    (case,), _ = read(write("a.tsv", 'id\tanswer\n1\t"Hamlet" is it'))
    assert has(case, answer='"Hamlet" is it')
    (case,), _ = read(write("l.csv", "id,timestamp,input,output\n1.10,now,Q?,1.50"))
    assert has(case, id="1.10", answer="1.50")


def test_the_users_mapping_overrides_what_was_recognised(write, cli):
    write("a.csv", "Frage,answer,Antwort,Note,query\nQ?,old,A,0.5,x")
    (case,), _ = read(
        "a.csv", Frage="question", Antwort="answer", Note="scores.Note", query="ignore"
    )
    assert has(case, question="Q?", answer="A", scores__Note=0.5, query=None)
    assert (
        cli("evaluate", "a.csv", "--map", "question=Frage,answer=Antwort", "--json")["cases"] == 1
    )
    for wrong, message in [
        ("Fraeg=question", "'Frage'"),
        ("Frage=questoin", "'question'"),
        ("x", "COLUMN="),
    ]:
        assert message in cli("evaluate", "a.csv", "--map", wrong, status=2).stderr


@pytest.mark.parametrize("size", ["small", "large"])
@pytest.mark.slow
def test_real_ragas_results_open_with_no_flags(public_data, size):
    import pandas as pd

    path = public_data / "files" / f"ragas_results_{size}.csv"
    run, theirs = ragjury.evaluate(path), pd.read_csv(path)
    for name in ("faithfulness", "answer_relevancy", "context_precision"):
        assert run.metrics[f"imported.{name}"].value == pytest.approx(theirs[name].mean())
    assert all(run.cases()["contexts"].map(len) > 0)


def test_trec_evals_own_files(public_data):
    folder = public_data / "trec"
    expected = (folder / "out.test.aq").read_text()
    run = ragjury.evaluate(folder / "results.test", folder / "qrels.test")
    for ours, theirs in {"map": "map", "mrr": "recip_rank", "ndcg@10": "ndcg_cut_10"}.items():
        value = float(re.search(rf"^{theirs}\s+all\s+(\S+)", expected, re.MULTILINE)[1])
        assert run.metrics[ours].value == pytest.approx(value, abs=5e-5)
    assert len(ragjury.evaluate(folder / "input.humR03dc.gz", folder / "robust03_qrels.txt")) == 100


def test_csv_spectrum(public_data):
    for path in (public_data / "files" / "csv-spectrum").glob("*.csv"):
        rows = [dict(row) for _, row in read_table(path, lambda name: False).rows]
        assert rows == json.loads(Path(path).with_suffix(".json").read_text()), path
