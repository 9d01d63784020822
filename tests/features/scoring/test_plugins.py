"""Users' own metrics, passed in or loaded from a folder."""

import pytest

import ragjury
from ragjury import InputError
from tests.support.samples import TWO_ROWS
from tests.support.scoring import values

OWN = '''
from ragjury import metric

@metric(bounds=(0, None), higher_is_better=False)
def length(answer, limit=None):
    """The answer's characters."""
    return len(answer) * 1

@metric
def bleu(case):
    return 0.25
'''


def test_a_decorated_function_in_a_file_is_a_metric_like_any(cli, write):
    write("own/mine.py", OWN)
    write("ragjury.toml", 'evaluator_folders = ["own"]')
    listed = cli("metrics", "--json")["metrics"]["length"]
    assert (listed["meaning"], listed["needs"]) == ("The answer's characters.", ["answer"])
    reported = cli("evaluate", write("r.jsonl", [*TWO_ROWS, {"id": 3}]), "--json")["metrics"]
    # Their own keeps its name, though a built-in has it too.
    assert (reported["length"]["value"], reported["bleu"]["value"]) == (2 / 3, 0.25)
    write("own/mine.py", OWN.replace("* 1", "* 30"))
    assert cli("score", "r", "--metrics", "mine", "--json")["metrics"]["length"]["value"] == 20


def test_a_decorated_function_can_be_passed_and_still_called():
    @ragjury.metric
    def is_a(answer):
        return None if answer == "b" else answer == "a"

    reported = ragjury.evaluate(TWO_ROWS, metrics=[is_a, "mrr"]).metrics["is_a"]
    assert (reported.value, reported.skipped, is_a("c")) == (1, 1, False)
    with pytest.raises(InputError, match=r"Put @ragjury\.metric"):
        ragjury.evaluate(TWO_ROWS, metrics=[lambda case: 1])


def test_what_users_had_before_a_built_in_took_its_name_still_works(write):
    write("own/code.py", OWN_CLASS)
    write("ragjury.toml", 'evaluator_folders = ["own"]\nevaluators.code = {k = 3, _half = 0.5}')
    rows = [TWO_ROWS[0] | {"expected_human": "a", "predicted_human": "a"}]
    reported = values(ragjury.evaluate(rows))
    assert (reported["composite"], reported["exact_match"]) == (0.5, 1)


OWN_CLASS = """
from dataclasses import dataclass
from ragjury import Evaluator, Metric

@dataclass(frozen=True)
class Mine(Evaluator):
    k: int = 1
    _half: float = 0
    parts: tuple = ("a",)
    def metrics(self, columns): return [Metric("composite", "Mine.")]
    def score(self, case): return {"composite": self._half * (self.k == 3)}
"""


def test_a_function_is_scored_again_when_what_it_reads_changes():
    def make(words):
        @ragjury.metric
        def overlap(answer):
            return answer in words

        return overlap

    run = ragjury.evaluate(TWO_ROWS, metrics=[make(["z"]), "rouge_l"])
    assert values(run.score(make(["a"]))) == {"overlap": 0.5, "rouge_l": 1}
