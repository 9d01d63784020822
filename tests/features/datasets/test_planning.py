"""A preview says what an import will do to a dataset, and the import then does that."""

import pytest

import ragjury

CASES = [{"id": n, "question": f"Where is gate {n}?", "reference": "Upstairs"} for n in range(6)]
OTHER_QUESTION = "These ids now ask other questions than in gold@1: '0'."


@pytest.fixture(autouse=True)
def gold(database, cli, write):
    cli("dataset", "import", write("gold.jsonl", CASES))


def answered(cases):
    return [case | {"answer": "Upstairs"} for case in cases]


def test_a_golden_file_is_compared_with_the_dataset_of_its_name(cli, write):
    same = ragjury.preview(golden="gold.jsonl")
    assert "These are the cases of gold@1, so nothing would change." in same["notes"]
    assert ragjury.preview(golden="gold")["version"] is None

    write("gold.jsonl", [CASES[0] | {"question": "Who are you?"}])
    preview = cli("preview", "--golden", "gold.jsonl", "--json")
    sentence = f"This becomes gold@2: 0 added, 1 changed, 5 removed. {OTHER_QUESTION}"
    assert sentence in preview["notes"]
    assert preview["version"]["other_questions"] == ["0"]
    notes = cli("dataset", "import", "gold.jsonl", "--json")["notes"]
    assert notes == [OTHER_QUESTION, "Against version 1: 0 added, 1 changed, 5 removed."]

    cli("dataset", "withdraw", "gold@2")
    assert sentence.replace("@2", "@3") in ragjury.preview(golden="gold.jsonl")["notes"]


def test_a_run_says_that_it_makes_a_version_of_another_dataset(write):
    path = write("may.jsonl", answered([CASES[0] | {"reference": "Outside"}, *CASES[1:]]))
    change = "gold@2, a new version of that dataset: 0 added, 1 changed, 0 removed."
    assert f"Its golden set becomes {change}" in ragjury.preview(path)["notes"]
    assert f"Its golden set became {change}" in ragjury.evaluate(path, metrics="exact_match").notes

    assert ragjury.preview(path)["version"] is None
    assert "became" not in " ".join(ragjury.evaluate(path, metrics="exact_match").notes)


def test_a_run_with_other_questions_starts_a_dataset(write):
    path = write("gold.jsonl", answered([{"id": 0, "question": "Who are you?"}]))
    version = ragjury.preview(path)["version"]
    assert (version["previous"], version["added"]) == (None, 1)
    assert version["dataset"] != "gold"
