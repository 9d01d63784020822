"""Which metrics are primary: by role, or as a dataset or the settings name them."""

import pytest

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.review import import_ratings

LONG = " ".join(f"word{n}" for n in range(40))


def rag_rows(*, reference="Paris", answer="Paris", gold=1, passages=10, size=4):
    return [
        {
            "id": n,
            "question": f"Capital {n}?",
            "reference": reference,
            "answer": answer,
            "contexts": [f"The capital is Paris, says page {rank}." for rank in range(passages)],
            "context_ids": [f"p{rank}" for rank in range(passages)],
            "relevant_ids": [f"p{rank}" for rank in range(gold)],
            "latency_ms": 100,
            "level": "hard" if n % 2 else "easy",
        }
        for n in range(size)
    ]


@pytest.mark.parametrize(
    ("shape", "correctness", "retrieval"),
    [
        ({}, "answer_match", "mrr"),
        ({"answer": "Something else entirely"}, "answer_match", "mrr"),
        ({"reference": LONG}, "token_f1", "mrr"),
        ({"reference": "图书馆每天上午九点开门，凭读者证可以借书。" * 4}, "token_f1", "mrr"),
        ({"reference": "图书馆每天上午九点开门，凭读者证可以借书。" * 2}, "answer_match", "mrr"),
        ({"gold": 3}, "answer_match", "ndcg@10"),
        ({"gold": 3, "passages": 30}, "answer_match", "ndcg@10"),
        ({"gold": 3, "passages": 5}, "answer_match", "ndcg@5"),
        ({"gold": 2, "passages": 2}, "answer_match", "mrr"),
    ],
)
def test_each_role_gets_the_metric_that_suits_the_data(shape, correctness, retrieval):
    run = ragjury.evaluate(rag_rows(**shape))
    assert run.primary == [correctness, "groundedness", retrieval, "false_refusal_rate"]


def test_nothing_deeper_than_the_passages_is_preferred():
    run = ragjury.evaluate(rag_rows(gold=3), metrics="ndcg@20,recall@20,recall@10")
    assert run.primary == ["recall@10"]


def test_a_judge_comes_before_a_keyless_metric(judge):
    run = ragjury.evaluate(rag_rows(size=1), metrics="groundedness,faithfulness,mrr")
    assert run.primary == ["faithfulness", "mrr"]


def test_a_users_own_metric_leads_its_role_or_a_run_without_roles():
    @ragjury.metric(role="correctness")
    def names_the_city(answer):
        return "Paris" in answer

    @ragjury.metric
    def is_brief(answer):
        return len(answer) < 20

    assert ragjury.evaluate(rag_rows(), metrics=["token_f1", names_the_city]).primary == [
        "names_the_city"
    ]
    assert ragjury.evaluate(rag_rows(), metrics=["latency_mean_ms", is_brief]).primary == [
        "is_brief"
    ]


def test_six_roles_give_five_metrics():
    rows = [row | {"expected_tool": "search", "predicted_tool": "search"} for row in rag_rows()]
    run = ragjury.evaluate(rows).score("pii")
    assert run.primary == [
        "answer_match",
        "groundedness",
        "mrr",
        "tool.accuracy",
        "false_refusal_rate",
    ]


def test_peoples_rating_is_primary_once_it_covers_the_run():
    run = ragjury.evaluate(rag_rows(), name="run", metrics="groundedness")
    other = ragjury.evaluate(rag_rows(), name="other", metrics="groundedness")
    ratings = [
        {"run": "run", "id": n, "reviewer": "One", "criterion": "faithfulness", "value": 1 + n}
        for n in range(4)
    ]
    import_ratings(open_workspace(), ratings[:2], "q", scale="1-4")
    assert run.primary == ["groundedness"]
    import_ratings(open_workspace(), ratings, "q", scale="1-4")
    assert run.primary == ["human.faithfulness"]
    assert ragjury.compare(other, run)["primary"] == ["groundedness"]


def test_a_dataset_names_its_own_before_the_settings_do(database, cli, write):
    run = ragjury.evaluate(rag_rows(), name="run")
    dataset = run.provenance["dataset"].partition("@")[0]
    write("ragjury.toml", 'primary = ["rouge_l", "mrr"]\n')
    assert cli("show", "run", "--json")["primary"] == ["rouge_l", "mrr"]

    chosen = cli("dataset", "set", dataset, "--primary", "hit@1, token_f1,recall@7", "--json")
    assert chosen["unscored"] == ["recall@7"]
    assert run.primary == ["hit@1", "token_f1"]
    assert "no value of 'recall@7'" in cli("show", "run").output

    cli("dataset", "set", dataset, "--primary", "")
    assert cli("show", "run", "--json")["primary"] == ["rouge_l", "mrr"]


@pytest.mark.parametrize(
    ("dataset", "names", "cause"),
    [
        (None, "tokn_f1", "Did you mean 'token_f1'"),
        (None, "recal@5", "Did you mean 'recall@5'"),
        (None, "mrr,map,hit@1,hit@3,hit@5,hit@10", "at most 5"),
        ("absent", "mrr", "dataset"),
    ],
)
def test_a_bad_choice_is_refused_and_changes_nothing(dataset, names, cause):
    run = ragjury.evaluate(rag_rows(), metrics="mrr")
    with pytest.raises(InputError, match=cause):
        ragjury.datasets.set(dataset or run.provenance["dataset"].partition("@")[0], primary=names)
    assert run.primary == ["mrr"]


def test_the_settings_may_name_five_at_most(cli, write):
    write("ragjury.toml", 'primary = ["a", "b", "c", "d", "e", "f"]\n')
    assert "at most 5" in cli("runs", status=2).output


def test_show_prints_subgroups_against_the_primary_metrics_or_others(cli):
    ragjury.evaluate(rag_rows(), name="run")

    def subgroup_table(*options):
        return cli("show", "run", "--by", "level", *options).output.partition("By level")[2]

    table = subgroup_table()
    assert table.split("Subgroup")[1].split()[:4] == [
        "Cases",
        "answer_match",
        "groundedness",
        "mrr",
    ]
    assert "level = hard  2      1.000 (0.342 to 1.000)" in table
    assert "rouge_l" not in table
    assert "rouge_l" in subgroup_table("--metrics", "rouge_l")
    assert "answer_match" not in cli("show", "run", "--by=level", "--metrics=rouge_l").output

    document = cli("show", "run", "--by", "level", "--metrics", "rouge_l", "--json")
    assert document["slices"]["level"]["hard"]["metrics"].keys() == document["metrics"].keys()
    assert "answer_match" in document["metrics"]
    assert "Did you mean 'rouge_l'" in cli("show", "run", "--metrics", "roug_l", status=2).output


def test_a_stream_is_given_primary_metrics_by_its_own_name(cli):
    stream = ragjury.Stream("chat")
    stream.log("Which river?", "The Seine.", contexts=["Paris lies on the Seine."], latency_ms=90)
    assert stream.flush()
    cli("score", "chat")
    ragjury.datasets.set("chat", primary="latency_mean_ms")
    assert cli("show", "chat", "--json")["primary"] == ["latency_mean_ms"]
