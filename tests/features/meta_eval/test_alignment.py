"""Metrics against people's ratings, and people's ratings stretched by a metric."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sklearn

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._features.review import ratings_io
from ragjury._statistics import ranks
from ragjury._statistics.ppi import correct
from tests.support.reviewing import Reviewer, make_queue

SIZE = 400
RNG = np.random.default_rng(4)
QUALITY = RNG.normal(size=SIZE)
RATINGS = np.clip((3 + QUALITY).round(), 1, 5).astype(int)
SCORES = {"good": QUALITY + RNG.normal(0, 0.4, SIZE), "noise": RNG.normal(size=SIZE)}
SCORES["copy"] = SCORES["good"] * 2


def make_run():
    rows = [
        {"id": n, "question": str(n), "answer": "x" * (1 + n % 9), "rare": QUALITY[n] < -1.8}
        | {"scores": {name: values[n] for name, values in SCORES.items()}}
        for n in range(SIZE)
    ]
    return ragjury.evaluate(rows, name="run", metrics="imported")


def label(workspace, reviewer="One"):
    Reviewer(workspace, reviewer).finish(
        lambda item: {"rating": int(RATINGS[int(item["question"])])}
    )


def import_ratings(workspace, size):
    rows = [
        {"run": "run", "id": n, "reviewer": who, "criterion": "overall", "value": RATINGS[n]}
        for n in range(size)
        for who in ("One", "Two")
    ]
    ratings_io.import_ratings(workspace, rows, "q", scale="1-5")


def estimate(criterion="rating", **options):
    return ragjury.estimate("q", "run", criterion, "imported.good", **options)


def test_alignment_equals_scipy_and_recommends_what_adds_something(workspace, cli):
    make_run()
    import_ratings(workspace, 80)
    result = cli("review", "align", "q", "--json")
    fit = result["criteria"]["overall"]["imported.good"]
    x = SCORES["good"][:80]
    y = RATINGS[:80]
    assert (fit["spearman"], fit["items"]) == (pytest.approx(stats.spearmanr(x, y)[0]), 80)
    assert fit["auroc"] == pytest.approx(sklearn.roc_auc_score(y[y != 3] > 3, x[y != 3]))
    assert fit["spearman_low"] < fit["spearman"] < fit["spearman_high"]
    yardsticks = result["yardsticks"]["overall"]
    assert yardsticks["people"]["spearman"] == pytest.approx(1)
    assert (
        yardsticks["answer_length"]["spearman_low"]
        < 0
        < yardsticks["answer_length"]["spearman_high"]
    )
    (only,) = result["recommended"]
    assert only["metric"] in ("imported.good", "imported.copy")
    assert "Yardstick: answer length" in cli("review", "align", "q").output


def test_the_best_threshold_has_the_highest_kappa_and_noise_gets_no_credit_for_it():
    x, good = SCORES["good"][:60], RATINGS[:60] > 3
    best = max(sklearn.cohen_kappa_score(good, x > cut) for cut in x)
    assert sklearn.cohen_kappa_score(good, x > ranks.best_threshold(x, good)) == pytest.approx(best)
    noise = np.random.default_rng(0).normal(size=(40, 60))
    assert abs(np.mean([ranks.kappa(row, good, np.arange(60))[0] for row in noise])) < 0.05


def test_a_metric_narrows_the_estimate_and_more_labels_can_be_queued(workspace, cli):
    make_run()
    make_queue(workspace, selection={"size": 40})
    label(workspace)
    command = "review estimate q --run=run --criterion=rating --metric=imported.good"
    result = cli(*command.split(), "--precision=0.13", "--add-cases", "--json")
    alone = result["human_only"]
    assert result["low"] < RATINGS.mean() < result["high"]
    assert result["high"] - result["low"] < 0.7 * (alone["high"] - alone["low"])
    assert result["labelled"] == 40
    assert 0 < result["more_labels"] <= result["queued"] < result["more_labels_human_only"]
    assert estimate(precision=0.13, add_cases=True)["queued"] == 0
    label(workspace)
    after = estimate()
    assert after["labelled"] == 40 + result["queued"]
    assert (after["high"] - after["low"]) / 2 == pytest.approx(0.13, abs=0.02)


def test_a_stratified_sample_is_weighed_by_its_chances():
    make_run()
    workspace = open_workspace()
    make_queue(workspace, selection={"size": 12, "stratify_by": "rare"})
    label(workspace)
    rated = ragjury.load_run("run").cases().dropna(subset="human.rating")
    rare = (QUALITY < -1.8).mean()
    expected = rated.groupby("rare")["human.rating"].mean() @ np.array([1 - rare, rare])
    assert expected != pytest.approx(rated["human.rating"].mean(), abs=0.01)
    assert estimate()["human_only"]["value"] == pytest.approx(expected)


def test_a_worst_first_queue_is_refused_until_a_whole_random_sample_joins_it():
    make_run()
    workspace = open_workspace()
    make_queue(workspace, selection={"size": 15, "lowest": "imported.good"})
    label(workspace)
    with pytest.raises(InputError, match="picked worst first, not at random"):
        estimate()
    make_queue(workspace, selection={"size": 60})
    with pytest.raises(InputError, match="not a random sample until"):
        estimate()
    label(workspace)
    result = estimate()
    assert result["labelled"] == 60
    assert "that a random sample did not draw" in " ".join(result["notes"])


def test_imported_ratings_count_as_a_random_sample_and_it_says_so():
    make_run()
    import_ratings(open_workspace(), 50)
    result = estimate("human.overall")
    assert result["human_only"]["value"] == pytest.approx(RATINGS[:50].mean())
    assert "treated as a random sample" in result["notes"][0]


def test_a_constant_metric_or_unanimous_labels_give_the_labels_own_interval():
    labels, scores = np.repeat([1.0, 0.0], [30, 20]), SCORES["good"]
    flat = correct(labels, np.ones(50), np.ones(50), np.ones(SIZE), (0, 1))
    assert flat.corrected == pytest.approx((0.6, 0.462, 0.724), abs=1e-3)
    _, low, high = correct(np.ones(30), scores[:30], np.ones(30), scores, (0, 1)).corrected
    assert (low, high) == (pytest.approx(0.886, abs=1e-3), 1)


@pytest.mark.slow
def test_known_values_on_public_mtrag(cli, public_data):
    folder = public_data / "mtrag"
    for name in ("reference", "gpt-4o", "llama-3.1-405b"):
        ragjury.evaluate(folder / f"{name}.jsonl", folder / "golden.jsonl", metrics="imported")
    cli("review", "import", folder / "ratings.csv", "--queue", "q", "--scale", "1-4")
    pooled = ragjury.align("q", runs=["reference", "gpt-4o", "llama-3.1-405b"])
    fits = pooled["criteria"]["faithfulness"]
    assert [round(fit["spearman"], 4) for fit in fits.values()] == [0.5815, 0.3262]
    systems = ragjury.align("q", criterion="faithfulness")
    assert systems["runs"] == ["gpt-4o", "llama-3.1-405b"]
    assert round(systems["recommended"][0]["spearman"], 2) == 0.63
    llama, reference = (
        ragjury.compare("gpt-4o", name)["metrics"]["human.faithfulness"]
        for name in ("llama-3.1-405b", "reference")
    )
    assert (round(llama["difference"], 3), round(llama["p"], 2)) == (0.004, 0.94)
    assert (round(reference["difference"], 3), f"{reference['p']:.0e}") == (0.369, "3e-08")
    assert llama["verdict"] == "inconclusive" != reference["verdict"]


def test_imported_ratings_of_the_worst_cases_are_refused():
    make_run()
    rows = [
        {"run": "run", "id": n, "reviewer": "One", "criterion": "rating", "value": RATINGS[n]}
        for n in np.argsort(SCORES["good"])[:30]
    ]
    ratings_io.import_ratings(open_workspace(), rows, "q", scale="1-5")
    with pytest.raises(InputError, match="are not a random sample"):
        estimate()


def test_an_outlier_among_the_unlabelled_cases_does_not_move_the_estimate():
    labels = (QUALITY > 0).astype(float)
    scores = SCORES["good"]
    wild = np.where(scores == scores[50:].max(), 1e6, scores)
    tame, result = (correct(labels[:50], s[:50], np.ones(50), s, (0, 1)) for s in (scores, wild))
    assert result.corrected == pytest.approx(tame.corrected, abs=0.005)
