"""Ragas's results and test sets."""

import pandas as pd
import pytest

import ragjury
from ragjury import InputError
from tests.support.reading import has, read, scores_of

TEST_SET = """question,contexts,ground_truth,evolution_type,episode_done
When?,['It leaves at noon.'],At noon.,simple,True
Is there a lift?,['Fares.'],The answer to given question is not present in context,simple,True
Is there a bar?,['Seats.'],nan,simple,True
"""


def test_results_with_no_contexts(write):
    text = "question,answer,ground_truth,answer_similarity,mine\nWhen?,Noon.,At noon.,0.9,0.25"
    (case, _), notes = read(write("r.csv", text + "\nWhere?,Two.,Two.,1.0,0.5"))
    assert scores_of(case) == {"answer_similarity": 0.9, "mine": 0.25}
    assert "Read as Ragas." in notes


def test_less_noise_sensitivity_and_harm_are_better(write):
    text = "user_input,response,noise_sensitivity(mode=relevant),harmfulness,faithfulness\n"
    run = ragjury.evaluate(write("r.csv", text + "When?,Noon.,0.5,0,1"))
    assert run.provenance["lower_is_better"] == ["harmfulness", "noise_sensitivity(mode=relevant)"]


def test_a_test_sets_contexts_are_the_gold_passages(write):
    path = write("testset.csv", TEST_SET)
    (first, _, last), notes = read([{"question": "When?", "answer": "Noon."}], path)
    assert has(first, reference_contexts=["It leaves at noon."], contexts=None)
    assert has(last, reference=None)
    assert "not present in context" in notes
    with pytest.raises(InputError, match="something to evaluate"):
        ragjury.evaluate(path)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_multi_turn_sample_is_its_last_turn(suffix):
    said = [("human", "Hello"), ("ai", "Hi"), ("human", "When?"), ("ai", ""), ("tool", "12:00")]
    messages = [{"content": text, "type": kind} for kind, text in [*said, ("ai", "Noon.")]]
    frame = pd.DataFrame([{"user_input": messages, "agent_goal_accuracy": 1.0}])
    frame.to_json("r.jsonl", orient="records", lines=True)
    frame.to_csv("r.csv", index=False)
    (case,), _ = read(f"r.{suffix}")
    assert has(case, question="When?", answer="Noon.", scores__agent_goal_accuracy=1)
    assert [turn["role"] for turn in case["history"]] == ["user", "assistant"]
