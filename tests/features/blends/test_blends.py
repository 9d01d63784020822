"""A blend of metrics: when it is offered, which runs it scores, and that it is cross-fitted."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import stats

import ragjury
from ragjury import InputError
from ragjury._core.workspace import open_workspace
from ragjury._demo import BLEND_QUEUE, add_blend_labels
from ragjury._features.blends import Definition, add_version, list_versions
from ragjury._features.meta_eval import Estimator
from ragjury._features.review import load_queue_labels
from tests.support.blending import LABELLED, RATINGS, SCORES, SIZE, rate, rated_run, rows
from tests.support.page_text import page_text

pytestmark = pytest.mark.slow
NAME = "blend.overall"


def blend_of(run):
    return ragjury.load_run(run).cases()[NAME].to_numpy()


def as_estimated(run):
    workspace = open_workspace()
    return Estimator(load_queue_labels(workspace, "q"), workspace.run(run)).vector(NAME).numbers


def test_a_blend_is_saved_scores_old_and_new_runs_and_can_be_primary(workspace, cli, write):
    ragjury.evaluate(rows(), name="old", metrics="error_rate")
    run = rated_run()
    tried = cli("review", "blend", "q", "--dry-run", "--json")
    assert (tried["offered"], tried["metric"]) == (True, None)
    assert {weight["metric"] for weight in tried["weights"][:2]} == {
        "imported.facts",
        "imported.style",
    }
    assert cli("review", "blends", "--json") == {"blends": []}

    saved = ragjury.review.blend("q")
    assert (saved.metric, saved.version, sorted(saved.scored_runs)) == (NAME, 1, ["old", "run"])
    for notes in (tried["notes"], saved.notes, ragjury.review.blends().blends[0]["notes"]):
        assert any("only runs that bring those scores" in note for note in notes)
    assert "picked" not in cli("review", "blends").stdout
    assert "already saved" in cli("review", "blend", "q").stdout
    unseen = stats.spearmanr(blend_of("run")[LABELLED:], RATINGS[LABELLED:])[0]
    assert unseen > 0.8 > stats.spearmanr(SCORES["facts"], RATINGS)[0]

    ragjury.datasets.set(run.dataset, primary=[NAME])
    ragjury.evaluate(rows(), name="new")
    assert np.array_equal(blend_of("new"), blend_of("run"))
    assert ragjury.compare("old", "new")["primary"] == [NAME]

    with pytest.raises(InputError, match=f"primary metric of '{run.dataset}'.*dataset set"):
        ragjury.review.blends("overall", delete=True)
    ragjury.datasets.set(run.dataset, primary=[])
    write("ragjury.toml", f"primary = ['{NAME}']")
    with pytest.raises(InputError, match="the setting `primary`"):
        ragjury.review.blends("overall", delete=True)
    write("ragjury.toml", "")
    assert "on 3 runs" in cli("review", "blends", "overall", "--delete").stdout
    assert NAME not in ragjury.load_run("new").metrics
    with pytest.raises(InputError, match="No blend"):
        run.score(NAME)


@pytest.mark.parametrize(
    ("ratings", "labelled", "reason"),
    [
        (RATINGS, 29, "too_few_labels"),
        (np.full(SIZE, 3), LABELLED, "equal_labels"),
        (RATINGS[::-1], LABELLED, "too_weak"),
        ((1 + 4 * SCORES["facts"]).round().astype(int), LABELLED, "no_gain"),
    ],
)
def test_a_blend_is_declined_with_the_reason(ratings, labelled, reason):
    ragjury.evaluate(rows(), name="run", metrics="imported")
    rate(ratings, range(labelled))
    result = ragjury.review.blend("q")
    assert (result.offered, result.declined, result.metric) == (False, reason, None)
    assert ragjury.review.blends().blends == []


def test_versions_are_kept_and_never_compared_silently(cli):
    run = rated_run()
    ragjury.review.blend("q")
    first = blend_of("run")
    ragjury.evaluate(rows(), name="kept")
    ragjury.runs.archive(["kept"])
    rate(cases=range(LABELLED, 90))
    assert ragjury.review.blend("q").version == 2
    assert not np.array_equal(blend_of("run"), first)
    compared = cli("compare", "kept", "run", "--metrics", NAME)
    assert f"{NAME}.version" in compared.output
    assert any(NAME in warning for warning in ragjury.compare("kept", "run")["warnings"])
    run.score(f"{NAME}@1")
    assert np.array_equal(blend_of("run"), first)
    assert not any(NAME in warning for warning in ragjury.compare("kept", "run")["warnings"])
    for name, message in ((f"{NAME}@3", "newest is 2"), (f"{NAME}@x", "is a number")):
        with pytest.raises(InputError, match=message):
            run.score(name)


def test_a_version_on_another_scale_or_in_another_direction_needs_another_name():
    rated_run()
    ragjury.review.blend("q")
    labels = [
        {"run": "run", "id": n, "reviewer": "One", "criterion": "overall", "value": 2 * RATINGS[n]}
        for n in range(LABELLED)
    ]
    ragjury.import_ratings(labels, queue="tens", scale="1-10")
    with pytest.raises(InputError, match=r"from 1 to 5.*from 1 to 10.*Choose another name"):
        ragjury.review.blend("tens")
    workspace = open_workspace()
    saved = list_versions(workspace)[0].definition
    turned = replace(saved, higher_is_better=False, fold_by_id={})
    with pytest.raises(InputError, match=r"lower is better\. Choose another name"):
        add_version(workspace, "overall", turned)
    assert ragjury.review.blend("tens", name="tens").version == 1


def test_a_saved_blend_keeps_its_notes_and_a_negative_slope_is_explained(cli, write):
    write("ragjury.toml", "evaluators.imported.lower_is_better = ['style']")
    ragjury.evaluate(rows(), name="run", metrics="imported")
    worst_first = ("--sample", 60, "--lowest", "imported.noise")
    cli("review", "create", "q", "--run", "run", "--rubric", "quick_rating", *worst_first)
    ratings = (3 + 2 * SCORES["facts"] - 2 * SCORES["style"]).round().astype(int)
    labels = [
        {"run": "run", "id": n, "reviewer": "One", "criterion": "rating", "value": ratings[n]}
        for n in np.argsort(SCORES["noise"])[:60]
    ]
    ragjury.import_ratings(labels, queue="q")
    saved = ragjury.review.blend("q")
    assert {each.metric: each.slope for each in saved.weights}["imported.style"] < 0

    page = page_text("alignment", queue="q")
    assert "counts against and has a negative slope" in page
    (listed,) = cli("review", "blends", "--json")["blends"]
    for text in (page, " ".join(listed["notes"]), " ".join(cli("review", "blends").stdout.split())):
        assert "fitted on were picked, not drawn at random" in text
        assert "only runs that bring those scores" in text

    stored = asdict(list_versions(open_workspace())[0].definition)
    del stored["has_picked_cases"]
    assert not Definition.from_json(stored).has_picked_cases


def test_a_run_that_cannot_have_the_inputs_is_told_why(write):
    rated_run()
    ragjury.review.blend("q")
    lacking = ragjury.evaluate(rows(without=["style"]), name="lacking")
    assert NAME not in lacking.metrics
    with pytest.raises(InputError, match=r"cannot be scored.*imported\.style"):
        lacking.score(NAME)
    write("ragjury.toml", "evaluators.imported.lower_is_better = ['facts']")
    turned = ragjury.evaluate(rows(), name="turned")
    with pytest.raises(InputError, match=r"other settings of .*imported\.facts"):
        turned.score(NAME)
    assert ragjury.review.blend("q", metrics="imported.facts").declined == "too_few_metrics"
    for options, message in (
        ({"name": "a b"}, "letters"),
        ({"metrics": "none"}, "metric to blend"),
    ):
        with pytest.raises(InputError, match=message):
            ragjury.review.blend("q", **options)
    assert NAME not in ragjury.load_run("run").score("imported").metrics


def test_alignment_and_estimates_see_only_cross_fitted_scores_in_any_run():
    rated_run()
    saved = ragjury.review.blend("q")
    stored, cross_fitted = blend_of("run"), as_estimated("run")
    assert np.array_equal(stored[LABELLED:], cross_fitted[LABELLED:])
    held_out = stats.spearmanr(cross_fitted[:LABELLED], RATINGS[:LABELLED])[0]
    aligned = ragjury.align("q").criteria["overall"][NAME]["spearman"]
    assert aligned == pytest.approx(held_out) == pytest.approx(saved.spearman.value)
    assert held_out < stats.spearmanr(stored[:LABELLED], RATINGS[:LABELLED])[0]
    assert ragjury.estimate("q", "run").metric == NAME

    # The same questions under other ids, in another dataset, were fitted on too.
    ragjury.evaluate(rows(prefix="other-"), name="other")
    assert np.array_equal(as_estimated("other"), cross_fitted)


def test_a_judged_input_is_paid_for_only_when_asked(judge):
    claims = [{"contexts": ["Cats purr."], "answer": "Cats purr."}, {"contexts": ["Dogs bark."]}]
    cases = [row | claims[n % 2] for n, row in enumerate(rows()[:40])]
    ragjury.evaluate(cases, name="unjudged", metrics="imported")
    judged = ragjury.evaluate(cases, name="run", metrics="imported,faithfulness").cases()
    rate(
        (1 + 2 * judged["faithfulness"] + 2 * judged["imported.facts"]).round().tolist(), range(40)
    )
    saved = ragjury.review.blend("q")
    assert saved.scored_runs == ["run"]
    assert any("must first score an input on 'unjudged'" in note for note in saved.notes)
    ragjury.load_run("unjudged").score(NAME)
    assert np.array_equal(blend_of("unjudged"), blend_of("run"))


def test_the_demo_offers_a_blend(filled_demo):
    add_blend_labels()
    text = page_text("alignment", demo="1", queue=BLEND_QUEUE)
    assert "A blend follows the labelling model better than the best single metric" in text
