import pytest

import ragjury
from ragjury import Aggregate, Metric
from ragjury._core import acceptance, leaderboard
from ragjury._core.settings import Settings
from ragjury._core.workspace import open_workspace
from ragjury._records.run import Result, RunMetric
from ragjury._statistics.intervals import estimate
from tests.support.samples import GOLDEN, OUTPUTS, numbered
from tests.test_evaluate import Length


def assess(errors=0, pending=0, **values):
    results = {
        name: Result(
            RunMetric(1, Metric(name, ""), ""),
            Aggregate(*estimate(scores, "mean", (0, 1)), len(scores), 0, errors, pending),
        )
        for name, scores in values.items()
    }
    return acceptance.assess(acceptance.load_criteria(Settings()), results)


@pytest.mark.parametrize(
    ("measured", "status"),
    [
        ({"token_f1": [0.6] * 10}, "met"),
        ({"token_f1": [0.59] * 10}, "missed"),
        ({"token_f1": [0.1], "exact_match": [1, 0]}, "met"),
        ({"faithfulness": [1], "errors": 9}, "incomplete"),
        ({"faithfulness": [1], "pending": 1}, "incomplete"),
        ({"error_rate": [0] * 99 + [1]}, "missed"),
    ],
)
def test_thresholds(measured, status):
    assert [finding.status for finding in assess(**measured).findings] == [status]


def test_what_was_skipped_everywhere_is_not_measured():
    assessment = assess(token_f1=[])
    assert (assessment.findings, len(assessment.not_measured)) == ([], 10)


def test_a_close_call_is_marked():
    assert assess(token_f1=[1, 1, 0]).findings[0].is_close
    assert not assess(token_f1=[1] * 99 + [0]).findings[0].is_close


def test_the_leaderboard_ranks_by_direction_and_knows_a_clear_lead():
    for name, answer, time in (("slow", "answer {n} of 40", 900), ("fast", "no", 100)):
        ragjury.evaluate([row | {"latency_ms": time} for row in numbered(40, answer)], name=name)
    board = leaderboard.board(open_workspace(), "run")
    assert [run.name for run, _ in board.ranked("token_f1")] == ["slow", "fast"]
    assert [run.name for run, _ in board.ranked("latency_p95_ms")] == ["fast", "slow"]
    assert board.lead_is_clear("token_f1")
    assert not board.lead_is_clear("error_rate")
    assert board.cautions() == []


def test_unlike_runs_are_not_compared_silently():
    ragjury.evaluate(OUTPUTS, GOLDEN, metrics=[Length(1)])
    ragjury.evaluate(OUTPUTS, GOLDEN[:3], metrics=[Length(2)])
    versions, settings = leaderboard.board(open_workspace(), "golden").cautions()
    assert "different versions" in versions
    assert "'short'" in settings
