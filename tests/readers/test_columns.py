"""What becomes of each column: usual names, paths, units, wrapped texts, passages and histories."""

import json

import pandas as pd
import pytest

import ragjury
from ragjury import InputError

BASE = {"id": "1", "answer": "At six."}
PASSAGES = ["The pool opens at six.", "Lockers are free."]


def first(rows, *, as_csv=False, **options):
    """The first case as it is read, and all the warnings."""
    if as_csv:
        pd.DataFrame(rows).to_csv(source := "a.csv", index=False)
    preview = ragjury.preview(source if as_csv else rows, **options)
    assert preview["error"] is None
    return preview["first_cases"][0], " ".join(item["text"] for item in preview["warnings"])


@pytest.mark.parametrize(
    ("column", "cell", "field", "value"),
    [
        ("input_text", "Refund me", "question", "Refund me"),
        ("User Query", "When?", "question", "When?"),
        ("Prompt", "When does it open?", "question", "When does it open?"),
        ("inputs.query", "When?", "question", "When?"),
        ("input_question", "When?", "question", "When?"),
        ("data", {"question": "When?"}, "question", "When?"),
        ("truth", "Six", "reference", "Six"),
        ("reference_answer", "Six", "reference", "Six"),
        ("groundTruth", 6, "reference", "6"),
        ("Expected Answer", "Six", "reference", "Six"),
        ("expectations", {"expected_response": "Six"}, "reference", "Six"),
        ("answers", {"text": ["Six", "6"], "answer_start": [0, 4]}, "reference", ["Six", "6"]),
        ("정답", "여섯 시", "reference", "여섯 시"),
        ("retrieval_gt", [["a"], ["b", "c"]], "relevant_ids", ["a", "b", "c"]),
        ("retrieved_contents", PASSAGES, "contexts", PASSAGES),
        (
            "retrieved_docs",
            ["a.pdf", "Annual report.pdf"],
            "context_ids",
            ["a.pdf", "Annual report.pdf"],
        ),
        ("expected_document", "Travel Policy", "relevant_ids", ["Travel Policy"]),
        ("ranked_article_ids", ["a", "b"], "context_ids", ["a", "b"]),
        ("answer_orig", "Six", "reference", "Six"),
        ("hit@5", True, "scores.hit@5", 1),
        ("Time (ms)", 250, "latency_ms", 250),
        ("latency_seconds", 1.1, "latency_ms", 1100),
        ("latency", "2.5 s", "latency_ms", 2500),
        ("ttft_s", 0.25, "first_token_ms", 250),
        ("usage", {"prompt_tokens": 7}, "input_tokens", 7),
        ("gpt_groundedness", 5, "scores.gpt_groundedness", 5),
        ("Faithfulness", True, "scores.Faithfulness", 1),
        ("metrics", {"fluency": {"score": 0.5, "reason": "Fine."}}, "scores.fluency", 0.5),
    ],
)
def test_usual_names_are_recognised(column, cell, field, value):
    assert first([BASE | {column: cell}])[0][field] == value


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("prompt", ["v1", "v2"]),
        ("retrieved_docs", [5, 3]),
        ("time_ms", [1767225600000, 1767225600001]),
        ("score_threshold", [0.5, 0.5]),
        ("difficulty_score", [1, 2]),
        ("relevance", ["high", "low"]),
        ("chunks", ["small", "large"]),
        ("gold_source", ["wiki"] * 3),
        ("confidence_score", [0.5, 0.75]),
        ("scores", [[3.5, 2.5], [1.5]]),
        ("target", ["prod", "prod"]),
        ("gold", ["TRUE", "FALSE"]),
        ("chat_history", ["none so far", "a long talk"]),
    ],
)
def test_a_usual_name_with_other_content_stays_a_tag(column, cells):
    rows = [BASE | {"id": number, column: cell} for number, cell in enumerate(cells)]
    assert first(rows)[0].keys() == {"id", "answer", column}


def test_one_cell_that_does_not_fit_keeps_a_column_a_tag():
    rows = [BASE | {"id": n, "rating": "n/a (timed out)" if n == 150 else 4} for n in range(200)]
    case, warnings = first(rows)
    assert case == {"id": "0", "answer": "At six.", "rating": "4"}
    assert "'rating' is not read as scores.rating because of row 151" in warnings


def test_a_column_that_became_a_field_still_slices_under_its_old_name(write, cli):
    rows = [
        {"qid": n, "query": f"Open on day {n}?", "truth": truth, "generated_texts": "yes"}
        | {"Faithfulness": n > 0, "expected_answer": truth}
        for n, truth in enumerate(["yes", "no", "no"])
    ]
    run = ragjury.evaluate(write("a.jsonl", rows))
    assert run.metrics["exact_match"].value == pytest.approx(1 / 3)
    by = ["truth", "generated_texts", "Faithfulness", "qid", "expected_answer"]
    slices = cli("show", "a", *(f"--by={tag}" for tag in by), "--json")["slices"]
    assert [sorted(slices[tag]) for tag in by] == [
        ["no", "yes"],
        ["yes"],
        ["false", "true"],
        ["0", "1", "2"],
        ["no", "yes"],
    ]
    write(
        "gate.toml", '[[criteria]]\nmetric = "exact_match"\nat_least = 1\nslice = { truth = "yes" }'
    )
    cli("gate", "a", "--criteria", "gate.toml")
    queue = cli("review", "create", "q", "--run=a", "--where=Faithfulness=true", "--json")
    assert queue["added"] == 2


def test_outputs_under_usual_names_do_not_change_the_dataset():
    golden = {"question": "When?", "reference": "Six"}
    for answer, score in (("Six", 5), ("Ten", 1)):
        ragjury.evaluate([golden | {"generated_texts": answer, "gpt_coherence": score}])
    assert ragjury.compare("run", "run-2")["warnings"] == []


NESTED = {"q": {"text": "When?"}, "turns": [{"say": "Hello"}, {"say": "At six."}], "a.b": {"c": 2}}


@pytest.mark.parametrize("cell", [NESTED, json.dumps(NESTED), repr(NESTED)], ids=type)
def test_a_path_reaches_inside_a_column(cell):
    columns = {"Log.q.text": "question", "log.turns[-1].say": "answer", "log.turns.say": "samples"}
    case, _ = first([{"log": cell}], columns=columns | {"log.a.b.c": "latency_ms:s"})
    assert (case["question"], case["answer"], case["latency_ms"]) == ("When?", "At six.", 2000)
    assert case["samples"] == ["Hello", "At six."]


@pytest.mark.parametrize(
    ("column", "destination", "milliseconds"),
    [
        ("took", "latency_ms", 1.5),
        ("took", "latency_ms:seconds", 1500),
        ("took", "latency_s", 1500),
        ("took", "latency_ms:min", 90_000),
        ("took", "latency_ms:us", 0.0015),
        ("took (s)", "latency_ms", 1500),
        ("took (s)", "latency_ms:ms", 1.5),
    ],
)
def test_a_time_has_a_unit(column, destination, milliseconds):
    case, _ = first([BASE | {column: 1.5}], columns={column: destination})
    assert case["latency_ms"] == milliseconds


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"log.q.txt": "question"}, "Did you mean 'log.q.text'?"),
        ({"log": "latency_ms:hours"}, "latency_ms has no option 'hours'. It has 's', 'ms'"),
        ({"log": "model:s"}, "model has no option 's'. It has none."),
    ],
)
def test_a_wrong_path_or_option_is_named(columns, message):
    with pytest.raises(InputError, match=message):
        ragjury.evaluate([BASE | {"log": NESTED}], columns=columns)


WRAPPED = [
    {"response": "At six."},
    {"query": "When?", "result": "At six.", "took": 2},
    {"choices": [{"message": {"role": "assistant", "content": "At six."}}]},
    [{"role": "user", "content": "When?"}, {"role": "assistant", "content": "At six."}],
    {"content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "At six."}]},
    {"output": json.dumps({"answer": "At six."})},
]


@pytest.mark.parametrize("wrapped", WRAPPED)
@pytest.mark.parametrize(
    "spelt", [lambda value: value, json.dumps, repr], ids=["object", "json", "repr"]
)
def test_a_wrapped_answer_is_unwrapped(wrapped, spelt):
    assert first([{"id": 1, "answer": spelt(wrapped)}])[0]["answer"] == "At six."


def test_an_answer_that_is_json_by_right_stays_whole():
    answers = ['{"response": "At six."}', "At six.", "At nine."]
    assert first([{"id": a, "answer": a} for a in answers])[0]["answer"] == answers[0]
    extracted = '{"name": "Ada", "born": 1815}'
    assert first([{"id": 1, "answer": extracted}])[0]["answer"] == extracted
    case, _ = first([{"id": 1, "answer": answers[0]}], columns={"answer": "answer:as_is"})
    assert case["answer"] == answers[0]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (r"\uc5ec\uc12f \uc2dc", "여섯 시"),
        (r'"\uc5ec\uc12f\n\uc2dc"', "여섯\n시"),
        (r'It\u2019s "six" \ud83d\ude00', 'It’s "six" 😀'),
        (r"Write \u00e9 for that letter.", r"Write \u00e9 for that letter."),
        (r"`caf\u00e9` is an escape.", r"`caf\u00e9` is an escape."),
        (r"café is caf\u00e9", r"café is caf\u00e9"),
        (r"C:\users\uber", r"C:\users\uber"),
    ],
)
def test_escaped_unicode_is_read_where_it_is_no_subject_of_the_text(cell, text):
    assert first([{"id": 1, "answer": cell}], as_csv=True)[0]["answer"] == text


ONE, TWO = PASSAGES


@pytest.mark.parametrize(
    "cell",
    [
        f"[Document(metadata={{'at': datetime.datetime(2026, 1, 1)}}, page_content={ONE!r}), "
        f"Document(id=UUID('7'), metadata={{}}, page_content={TWO!r})]",
        f"[(Document(page_content={ONE!r}), np.float32(0.9)), "
        f"(Document(page_content={TWO!r}), 0.8)]",
        f"[NodeWithScore(node=TextNode(text={ONE!r}, kind=<ObjectType.TEXT: '1'>), score=0.9), "
        f"NodeWithScore(node=TextNode(text={TWO!r}), score=None)]",
        repr([f"page_content={ONE!r} metadata={{'page': 1}}", f"page_content={TWO!r}"]),
        f"[array([{ONE!r}], dtype=object)\n array([{TWO!r}], dtype=object)]",
        f"[{{'text': {ONE!r}}}\n {{'text': {TWO!r}}}]",
        json.dumps([[ONE], [TWO]]),
        json.dumps([[ONE, 0.9], [TWO, 0.8]]),
        f"{ONE};{TWO}",
        f"{ONE} | {TWO}",
    ],
    ids=lambda cell: cell[:16],
)
def test_passages_are_read_from_a_cell(cell):
    assert first([BASE | {"contexts": cell}], as_csv=True)[0]["contexts"] == PASSAGES


def test_passages_give_their_own_ids_but_not_those_that_a_vector_store_made_up():
    own = [{"id": "a", "content": ONE}, {"id": "b", "content": TWO}]
    assert first([BASE | {"contexts": own}])[0]["context_ids"] == ["a", "b"]
    documents = [{"id": "9f3", "page_content": ONE, "metadata": {"source": "a"}}]
    assert "context_ids" not in first([BASE | {"contexts": documents}])[0]
    columns = {"contexts.metadata.source": "context_ids"}
    assert first([BASE | {"contexts": documents}], columns=columns)[0]["context_ids"] == ["a"]


def test_one_cell_decides_a_separator_for_its_whole_column():
    def passages(*cells, column="contexts"):
        rows = [{"input": f"Q{n}?", "actual_output": "A", column: c} for n, c in enumerate(cells)]
        case, warnings = first(rows, as_csv=True)
        return len(case["contexts"]), warnings

    count, warnings = passages(f"{ONE};{TWO}", json.dumps(PASSAGES))
    assert (count, "are split into passages at ;" in warnings) == (2, True)
    count, warnings = passages(f"{ONE};{TWO}", "It is warm; bring a towel.")
    assert (count, "is read as one passage" in warnings) == (1, True)
    assert passages("Ames et al.; Bell et al.; Cole wrote on pools.", ONE)[0] == 1
    assert passages("It is sold in the U.S.; Canada has none.", ONE)[0] == 1
    assert passages("one|two", "three", column="retrieval_context")[0] == 2
    assert passages("one|two", "| Day | 5 |\n| --- | --- |", column="retrieval_context")[0] == 1


@pytest.mark.parametrize(
    "cell",
    [
        "User: When?\nAssistant: At six.\nA: or so.",
        "Human: When?\r\nAI: At six.\nA: or so.",
        "User: When? Assistant: At six.\nA: or so.",
        ["user: When?", "bot: At six.\nA: or so."],
        [["When?", "At six.\nA: or so."]],
        [["human", "When?"], ["ai", "At six.\nA: or so."]],
        [{"speaker": "user", "text": "When?"}, {"speaker": "agent", "text": "At six.\nA: or so."}],
        [{"question": "When?", "answer": "At six.\nA: or so."}],
        "[HumanMessage(content='When?'), AIMessage(content='At six.\\nA: or so.')]",
    ],
    ids=lambda cell: str(cell)[:20],
)
def test_a_history_is_read_in_the_ways_that_it_is_written(cell):
    assert first([BASE | {"history": cell}], as_csv=True)[0]["history"] == [
        {"role": "user", "content": "When?"},
        {"role": "assistant", "content": "At six.\nA: or so."},
    ]


def test_a_test_set_has_gold_passages_and_its_placeholders_are_flagged():
    stock = "The answer to given question is not present in context"
    rows = [
        {"question": f"Q{n}?", "contexts": PASSAGES, "ground_truth": reference}
        for n, reference in enumerate(["nan", stock, "Six"])
    ]
    preview = ragjury.preview(golden=rows)
    assert [case.get("reference") for case in preview["first_cases"]] == [None, stock, "Six"]
    assert preview["first_cases"][0]["reference_contexts"] == PASSAGES
    assert [("nan" in w["text"], stock in w["text"]) for w in preview["warnings"]] == [
        (True, False),
        (False, True),
    ]


def test_every_column_is_accounted_for(write, cli):
    write("a.csv", ",Question,Answer,Bot answer,rouge,topic,secret\n0,When?,Six,Ten,0.5,pool,x\n")
    arguments = ["a.csv", "--map", "Bot answer=answer", "--map", "secret=ignore"]
    (file,) = cli("preview", *arguments, "--json")["files"]
    assert {column["column"]: (column["use"], column["read_as"]) for column in file["columns"]} == {
        "Question": ("field", "question"),
        "Answer": ("tag", "tag"),
        "Bot answer": ("field", "answer"),
        "rouge": ("score", "scores.rouge"),
        "topic": ("tag", "tag"),
        "secret": ("left_out", "ignore"),
        "Unnamed: 0": ("left_out", "ignore"),
    }
    assert "A tag, since 'Bot answer' is the answer" in cli("preview", *arguments).stdout
    notes = cli("evaluate", *arguments).stderr
    assert all(column["column"] in notes for column in file["columns"][1:])


def test_a_preview_stores_nothing_and_plans_what_evaluate_then_scores(write, cli):
    write("a.jsonl", [BASE | {"question": "When?", "truth": "Six", "contexts": PASSAGES}])
    planned = cli("preview", "a.jsonl", "--json")["metrics"]
    assert (cli("runs", "--json")["runs"], cli("dataset", "list", "--json")["versions"]) == ([], [])
    assert sorted(planned) == sorted(ragjury.evaluate("a.jsonl").metrics)


def test_a_preview_of_a_file_that_would_be_refused_shows_its_columns(write, cli):
    result = cli("preview", write("a.csv", "Nr,Maschine\n1,Um sechs.\n"), status=2)
    assert "Maschine" in result.stdout
    assert "needs something to evaluate" in result.stderr
    assert "Error: a.csv needs" in repr(ragjury.preview("a.csv"))


def test_a_file_with_no_outputs_is_previewed_as_a_golden_set():
    preview = ragjury.preview([{"question": "When?", "truth": "Six"}])
    assert (preview["files"][0]["role"], preview["metrics"]) == ("golden", [])
    assert "read as a golden set" in preview["warnings"][0]["text"]


@pytest.mark.parametrize(
    "leftover",
    [
        {"Tags / Topics": "opening hours"},
        {"verdict of the judge": "Clear and correct, as far as one can tell."},
        {"total_correct": 4},
        {"retrieved_titles": ["Opening hours", "Price list"], "context_ids": ["a", "b"]},
    ],
    ids=str,
)
def test_a_leftover_column_is_not_offered_as_a_field(leftover):
    assert first([BASE | {"question": "When?"} | leftover])[1] == ""


def test_a_path_leads_into_a_column_whose_name_has_brackets():
    rows = [{"id": 1, "choices[0]": {"text": "At six."}}]
    assert first(rows, columns={"choices[0].text": "answer"})[0]["answer"] == "At six."
    assert first([BASE | rows[0]])[0]["choices[0].text"] == "At six."


@pytest.mark.parametrize(("answer", "reference"), [("It opens at six.", None), ("True", "true")])
def test_true_and_false_are_references_only_for_answers_of_that_kind(answer, reference):
    case, _ = first([{"id": 1, "answer": answer, "correct_answer": True}])
    assert case.get("reference") == reference


def test_structured_output_is_compared_whole():
    answer, reference = (json.dumps({"name": name, "message": "Hi"}) for name in ("Ada", "Bob"))
    run = ragjury.evaluate([{"id": 1, "answer": answer, "reference": reference}])
    assert run.metrics["exact_match"].value == 0
    assert "--map answer.message=answer" in " ".join(run.notes)


def test_a_masked_run_keeps_no_remedy_that_names_a_person(write, cli):
    write("a.jsonl", [BASE | {"votes": {"ada@example.org": 0.5}, "reference": "TODO"}])
    cli("evaluate", "a.jsonl", "--mask-pii", "--name", "masked")
    notes = " ".join(ragjury.load_run("masked").notes)
    assert "look like scores" in notes
    assert "--map reference=reference:no_placeholders" in notes
    assert "example.org" not in notes


def test_an_object_under_an_empty_key_is_left_out():
    assert first([BASE | {"": {"notes": "Fine."}}])[0] == BASE


@pytest.mark.parametrize(
    "extra", [{"response": {"status": 200}}, {"wait": "2.5 s"}, {".": 0.5}], ids=str
)
def test_no_remedy_is_offered_for_a_column_that_could_not_be_read_so(extra):
    assert first([BASE | {"question": "When?", "reference": "Six"} | extra])[1] == ""


def test_the_remedy_for_a_file_that_is_previewed_as_a_golden_set_works(write):
    write("a.csv", "question,reference\nWhen?,Six\n,Ten")
    assert "add --map question=question:skip_empty" in ragjury.preview("a.csv")["error"]
    assert ragjury.preview("a.csv", columns={"question": "question:skip_empty"})["cases"] == 1
