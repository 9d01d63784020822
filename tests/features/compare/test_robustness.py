"""What a run loses under perturbed input."""

import pytest

import ragjury


def brittle(question):
    """Right on 20 of the 30 questions; on 17, and slower, once their letter case is changed."""
    number = int(question.split()[-1])
    is_perturbed = question.islower() or question.isupper()
    is_right = number < (17 if is_perturbed else 20)
    return {
        "answer": "Paris" if is_right else "Rome",
        "predicted_topic": ("abc" if is_right else "bca")[number % 3],
        "first_token_ms": 100 + 7 * number + (40 if is_perturbed else 0),
    }


@pytest.mark.parametrize(
    ("metric", "sign"), [("exact_match", -1), ("first_token_p95_ms", 1), ("topic.macro_f1", -1)]
)
def test_a_drop_has_the_interval_that_compare_gives(metric, sign):
    golden = [
        {"question": f"Capital No. {n}", "reference": "Paris", "expected_topic": "abc"[n % 3]}
        for n in range(30)
    ]
    run = ragjury.run(golden, brittle, name="clean", robustness=True)
    drop = run.robustness().loc["case", metric]
    difference = ragjury.compare("clean", "clean~case")["metrics"][metric]

    assert drop["pairs"] == difference["pairs"] == 30
    assert drop["drop"] == sign * difference["difference"] > 0
    interval = sorted([sign * difference["low"], sign * difference["high"]])
    assert [drop["low"], drop["high"]] == interval
    if metric == "exact_match":
        assert interval == pytest.approx([-0.029, 0.217], abs=5e-4)
