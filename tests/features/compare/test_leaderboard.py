"""The leaderboard."""

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.compare.leaderboard import build_leaderboard
from ragjury._features.review.ratings_io import import_ratings
from ragjury._render.compare import leaderboard_warnings
from tests.support.samples import GOLDEN, OUTPUTS, numbered
from tests.support.scoring import Length


def test_the_leaderboard_ranks_by_direction():
    for name, answer, time in (("slow", "answer {n} of 40", 900), ("fast", "no", 100)):
        ragjury.evaluate([row | {"latency_ms": time} for row in numbered(40, answer)], name=name)
    board = build_leaderboard(open_workspace(), open_workspace().runs()[0])
    assert [run.name for run, _ in board.ranked("token_f1")] == ["slow", "fast"]
    assert [run.name for run, _ in board.ranked("latency_p95_ms")] == ["fast", "slow"]
    assert board.warnings() == []


def test_unlike_runs_are_not_compared_silently():
    ragjury.evaluate(OUTPUTS, GOLDEN, metrics=[Length(1)])
    ragjury.evaluate(OUTPUTS, GOLDEN[:3], metrics=[Length(2)])
    board = build_leaderboard(open_workspace(), open_workspace().runs()[-1])
    versions, settings = leaderboard_warnings(board)
    assert "different versions" in versions
    assert "'short'" in settings


def test_people_rank_the_runs_and_a_copy_of_the_references_is_named():
    golden = [{"id": n, "question": f"Why {n}?", "reference": "So."} for n in range(20)]
    for name, answer in (("copy", "So."), ("own", "Thus.")):
        ragjury.evaluate([{"id": n, "answer": answer} for n in range(20)], golden, name=name)
    rows = [
        {"run": run, "id": n, "reviewer": "One", "criterion": "correctness", "value": value}
        for run, value in (("copy", 2), ("own", 4))
        for n in range(20)
    ]
    workspace = open_workspace()
    import_ratings(workspace, rows, "q", scale="1-4")
    run = workspace.run("own")
    board = build_leaderboard(workspace, run)
    assert board.ranked(board.default_metric)[0][0] == run
    assert "'copy' equal the references" in leaderboard_warnings(board)[0]
    with pytest.raises(ragjury.InputError, match="holds ratings"):
        ragjury.evaluate(rows)
