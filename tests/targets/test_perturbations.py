"""The perturbations of a robustness test."""

import pytest

from ragjury._targets import perturbations


@pytest.mark.parametrize(
    "question", ["Where is the library?", "한국의 수도는 어디인가?", "Look", "北京在哪里"]
)
def test_typos_change_a_question_a_little_and_always_alike(question):
    mistyped = perturbations.typos(question)
    assert question != mistyped == perturbations.typos(question)
    assert abs(len(mistyped) - len(question)) <= 1
