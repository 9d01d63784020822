"""Joining outputs with a golden set, and golden files with each other."""

import pytest

import ragjury
from ragjury import InputError

QUESTIONS = ["When does it open?", "Is there a sauna?", "What does parking cost?"]
GOLDEN = [{"id": n, "question": text, "reference": f"r{n}"} for n, text in enumerate(QUESTIONS)]


def value(run, metric):
    return run.metrics[metric].value


def test_a_golden_file_with_no_id_joins_on_its_question(write):
    files = [
        write("docs.csv", "query,relevant_doc_ids\nREFUND please,kb1\nlogin broken,kb2\nodd,kb3"),
        write("labels.csv", "case_id,expected_intent\nT1,refund\nT2,account"),
        write("tickets.csv", "case_id,query\nT1,refund please\nT2,login broken"),
    ]
    write("out.csv", "case_id,predicted_intent,retrieved_doc_ids\nT1,refund,kb1\nT2,account,kb2")
    run = ragjury.evaluate("out.csv", files)
    assert (len(run), value(run, "recall@5"), value(run, "intent.accuracy")) == (2, 1, 1)
    assert "Left out 1 row whose question no other golden file has: 'odd'" in " ".join(run.notes)
    with pytest.raises(InputError, match=r"labels.csv cannot be joined .* 0 of its 2 ids"):
        ragjury.evaluate("out.csv", files, columns={"golden.query": "id"})


def test_golden_files_with_the_same_columns_are_parts_of_one_set(write, cli):
    parts = [write("a.jsonl", GOLDEN[:2]), write("b.jsonl", GOLDEN[2:])]
    assert cli("dataset", "import", *parts, "--json")["cases"] == 3


def test_a_clash_in_a_tag_keeps_both_values(write):
    files = [
        write("tickets.csv", "case_id,original_text,notes\nt1,Money back!,From March."),
        write("labels.csv", "case_id,expected_issue_type,notes\nt1,refund,Checked twice."),
    ]
    run = ragjury.evaluate([{"case_id": "t1", "predicted_issue_type": "refund"}], files)
    (case,) = run.cases().to_dict("records")
    assert (case["notes"], case["labels.notes"]) == ("From March.", "Checked twice.")
    assert "its tag 'notes' differs" in " ".join(run.notes)


def test_the_outputs_question_is_kept_and_the_dataset_is_not_changed(write, cli):
    cli("dataset", "import", write("gold.csv", "id,reference\n1,Six"))
    outputs = [{"id": 1, "question": "When?", "answer": "Six"}]
    for golden in ("gold", "gold.csv"):
        assert ragjury.evaluate(outputs, golden).cases()["question"].item() == "When?"
    cli("dataset", "import", write("gold.csv", "id,reference\n1,Ten"))
    rescored = ragjury.load_run(cli("score", "run", "--golden", "gold@2", "--json")["run"])
    assert (rescored.cases()["question"].item(), value(rescored, "exact_match")) == ("When?", 0)


def test_a_question_in_a_template_is_the_same_question():
    outputs = [
        {"id": n, "question": f"Be brief. {q}", "answer": "a"} for n, q in enumerate(QUESTIONS)
    ]
    case = ragjury.evaluate(outputs, GOLDEN).cases().iloc[0]
    assert (case["question"], case["output_question"]) == (QUESTIONS[0], outputs[0]["question"])


def test_ids_that_ask_other_questions_are_refused():
    shifted = [{"id": n, "question": QUESTIONS[n - 1], "answer": "a"} for n in range(3)]
    with pytest.raises(InputError, match=r"3 of the 3 ids .* '0' is 'When does it open\?' there"):
        ragjury.evaluate(shifted, GOLDEN)


def test_rows_numbered_anew_do_not_replace_a_datasets_cases(write, cli):
    cli("dataset", "import", write("a.jsonl", GOLDEN[:2]), "--name=pool")
    write("b.csv", "id,question,reference\n0,What does a towel cost?,two\n1,Is there a gym?,no")
    refused = cli("dataset", "import", "b.csv", "--name=pool", "--add", status=2).stderr
    assert "ask other questions, so its cases would replace those" in refused
    replaced = cli("dataset", "import", "b.csv", "--name=pool").stderr
    assert "These ids now ask other questions than in pool@1: '0', '1'." in replaced


def test_a_join_that_matches_almost_nothing_is_refused_unless_it_is_meant():
    golden = [{"id": f"g{n}", "reference": "r"} for n in range(20)]
    outputs = [{"id": f"x{n}" if n else "g0", "answer": "r"} for n in range(20)]
    with pytest.raises(InputError, match=r"Only 1 of the 20 ids .* 'x1', .* has 'g1'"):
        ragjury.evaluate(outputs, golden)
    assert len(ragjury.evaluate(outputs, golden, only_answered=True)) == 1
    assert len(ragjury.evaluate(outputs[:1], golden)) == 20


def test_an_inferred_id_gives_way_to_the_questions():
    outputs = [
        {"sample_id": n, "question": QUESTIONS[2 - n], "answer": f"r{2 - n}"} for n in range(3)
    ]
    assert value(ragjury.evaluate(outputs, GOLDEN), "exact_match") == 1


def test_runs_with_other_ids_are_compared_by_their_questions():
    with_ids = ragjury.evaluate([case | {"answer": "r0"} for case in GOLDEN])
    without = ragjury.evaluate([case | {"answer": "r0"} for case in GOLDEN], columns={"id": "tag"})
    comparison = ragjury.compare(with_ids, without)
    assert comparison["metrics"]["exact_match"]["pairs"] == 3
    assert "paired by their questions" in " ".join(comparison["warnings"])


def test_a_run_without_its_golden_set_does_not_empty_that_set(write, cli):
    cli("dataset", "import", write("gold.jsonl", GOLDEN))
    outputs = [{"id": n, "question": text, "answer": f"r{n}"} for n, text in enumerate(QUESTIONS)]
    ragjury.evaluate(write("forgot.jsonl", outputs))
    assert value(ragjury.evaluate(outputs, "gold"), "exact_match") == 1


LABELS = "id,question,intent,severity,is_emergency,risk_flags,difficulty\n"
GOLDEN_LABELS = LABELS + "1,A?,refund,high,yes,legal;pii,easy\n2,B?,login,low,no,,hard\n"
OUTPUT_LABELS = LABELS + "1,A?,Refund,low,no,pii;legal,easy\n2,B?,login,low,no,,hard\n"


@pytest.mark.parametrize("golden", ["gold.csv", "gold"])
def test_plain_labels_in_both_halves_are_expected_and_predicted(write, cli, golden):
    cli("dataset", "import", write("gold.csv", GOLDEN_LABELS))
    run = ragjury.evaluate(write("out.csv", OUTPUT_LABELS), golden)
    accuracies = {name: m.value for name, m in run.metrics.items() if name.endswith(".accuracy")}
    assert accuracies == {
        "intent.accuracy": 1,
        "severity.accuracy": 0.5,
        "emergency.accuracy": 0.5,
        "risk_flags.accuracy": 1,
    }
    slices = cli("show", "out", "--by=severity", "--by=is_emergency", "--json")["slices"]
    assert sorted(slices["severity"]) == ["high", "low"]
    assert sorted(slices["is_emergency"]) == ["false", "true"]

    cli("dataset", "import", write("gold.csv", OUTPUT_LABELS))
    rescored = cli("score", "out", "--golden=gold@2", "--json")
    assert rescored["metrics"]["severity.accuracy"]["value"] == 1


def test_a_case_with_no_output_is_a_miss_on_a_plain_label(write):
    run = ragjury.evaluate([{"id": 1, "intent": "refund"}], write("gold.csv", GOLDEN_LABELS))
    assert value(run, "intent.accuracy") == 0.5


@pytest.mark.parametrize(
    ("expected", "predicted"),
    [
        ("intent", "predicted_intent"),
        ("expected_intent", "intent"),
        ("true_intent", "intent_pred"),
        ("expected_intent", "actual_intent"),
        ("actual_intent", "Detected Intent"),
    ],
)
def test_labels_pair_by_their_names_in_one_file_or_two(expected, predicted):
    golden = [{"id": 1, expected: "a"}, {"id": 2, expected: "b"}]
    outputs = [{"id": 1, predicted: "a"}, {"id": 2, predicted: "a"}]
    together = [case | output for case, output in zip(golden, outputs, strict=True)]
    for run in (ragjury.evaluate(outputs, golden), ragjury.evaluate(together)):
        assert value(run, "intent.accuracy") == 0.5


def test_a_replys_object_predicts_the_labels_that_its_keys_are_named_after():
    golden = [{"id": n, "expected_urgency": "low"} for n in range(2)]
    replies = [{"urgency": urgency, "team": "a"} for urgency in ("low", "high")]
    outputs = [{"id": n, "response": reply} for n, reply in enumerate(replies)]
    assert value(ragjury.evaluate(outputs, golden), "urgency.accuracy") == 0.5


def test_a_prompt_beside_the_outputs_is_refused_only_if_it_shows_the_ids_to_be_wrong():
    outputs = [{"id": n, "prompt": f"Be brief, in style {n}.", "answer": f"r{n}"} for n in range(3)]
    assert value(ragjury.evaluate(outputs, GOLDEN), "exact_match") == 1
    shuffled = [output | {"prompt": QUESTIONS[output["id"] - 1]} for output in outputs]
    with pytest.raises(InputError, match="ask other questions"):
        ragjury.evaluate(shuffled, GOLDEN)


def test_golden_files_that_number_their_questions_otherwise_are_refused(write):
    gold = [
        {"sample_id": n, "question": QUESTIONS[n - 1], "relevant_ids": [QUESTIONS[n - 1]]}
        for n in range(3)
    ]
    files = [write("a.jsonl", GOLDEN), write("b.jsonl", gold)]
    assert "--map b.jsonl:sample_id=ignore" in ragjury.preview(golden=files)["error"]
    cases = ragjury.preview(golden=files, columns={"b.jsonl:sample_id": "ignore"})["first_cases"]
    assert [case["relevant_ids"] for case in cases] == [[text] for text in QUESTIONS]


def test_a_golden_prompt_gives_way_to_the_outputs_question():
    golden = [{"id": 1, "prompt": "Be brief and kind.", "reference": "Six"}]
    run = ragjury.evaluate([{"id": 1, "question": "When?", "answer": "Six"}], golden)
    assert run.cases()["question"].item() == "When?"


def test_texts_under_one_name_in_both_halves_are_no_labels():
    golden = [{"id": 1, "text": "Paris"}, {"id": 2, "text": "Rome"}]
    with pytest.raises(InputError, match="needs something to evaluate"):
        ragjury.evaluate([golden[0], {"id": 2, "text": "Paris"}], golden)
