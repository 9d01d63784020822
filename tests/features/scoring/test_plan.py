"""Choosing the metrics for a request, and the reasons for those that are left out."""

import pytest
from streamlit.testing.v1 import AppTest

import ragjury
from ragjury import InputError
from ragjury._core import jobs
from ragjury._core.workspace import open_workspace
from ragjury._features.scoring import (
    Fallback,
    PlanRequest,
    ScoringOptions,
    connected_judge,
    plan_scoring,
)
from ragjury._features.scoring.rubric_judge import CriterionJudge
from ragjury._features.scoring.skipped import SkipReason
from ragjury._paths import bundled
from ragjury._records.rubric import Criterion
from ragjury._ui.frame import shell
from tests.support.judged import set_judge, towns
from tests.support.scoring import Length

COLUMNS = ("question", "answer", "reference", "contexts")
# A default evaluator that, like grounding's model tier, needs a package that a machine may lack.
HEAVY = """
import os
from dataclasses import dataclass
from ragjury import Evaluator, InputError, Metric

@dataclass(frozen=True)
class Heavy(Evaluator):
    def metrics(self, columns): return [Metric("weight", "A heavy metric.")]
    def score(self, case): return {"weight": 1.0}
    def for_metrics(self, names):
        if os.environ.get("LACKS_PACKAGE"):
            raise InputError("It needs a package.")
        return self
"""


def plan_for(metrics=None, **request):
    return plan_scoring(open_workspace(), PlanRequest(COLUMNS, ScoringOptions(metrics), **request))


def reasons(plan):
    return {metric.name: metric.reason for metric in plan.skipped}


def test_with_nothing_named_the_defaults_are_planned():
    plan = plan_for()
    assert "token_f1" in plan.names
    assert plan.judged == []
    assert plan.skipped == []


def test_the_defaults_can_be_added_to_named_metrics():
    assert plan_for("bleu").names == ["bleu"]
    assert set(plan_for("bleu", with_defaults=True).names) >= {"bleu", *plan_for().names}


def test_a_judged_metric_that_merely_came_along_is_skipped_without_a_judge():
    assert connected_judge() is None
    assert reasons(plan_for("all"))["faithfulness"] is SkipReason.JUDGE_NOT_CONFIGURED


def test_a_malformed_judge_differs_from_none(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "no address")
    assert reasons(plan_for("all"))["faithfulness"] is SkipReason.JUDGE_MISCONFIGURED
    with pytest.raises(InputError, match="must look like"):
        connected_judge()


def test_a_named_metric_that_cannot_be_scored_is_an_error():
    with pytest.raises(InputError, match=r"faithfulness cannot be scored\. No judge is connected"):
        plan_for("token_f1, faithfulness")


def test_a_request_may_skip_named_metrics_instead():
    plan = plan_for("token_f1, faithfulness, nonsense, composite", skip_unavailable=True)
    assert plan.names == ["token_f1"]
    assert reasons(plan) == {
        "faithfulness": SkipReason.JUDGE_NOT_CONFIGURED,
        "nonsense": SkipReason.UNAVAILABLE,
        "composite": SkipReason.UNAVAILABLE,
    }
    assert plan.explain()[0].startswith("Left out 'faithfulness'. No judge is connected.")


def test_rescoring_keeps_the_runs_metrics_but_for_those_from_python():
    ragjury.evaluate(towns(2), name="old", metrics=["bleu", Length()])
    plan = plan_for(run=open_workspace().run("old"), fallback=Fallback.SAME_AS_RUN)
    assert set(plan.names) >= {"bleu", *plan_for().names}
    assert reasons(plan) == {"short": SkipReason.NO_EVALUATOR}


def test_a_judged_metric_is_not_resumed_with_other_settings(judge):
    def interrupt(done, total):
        raise KeyboardInterrupt

    # The run is stored with both metrics pending, and stops after the first batch of token_f1.
    with pytest.raises(KeyboardInterrupt):
        ragjury.evaluate(towns(2), name="cut", metrics="token_f1,judge", progress=interrupt)
    set_judge(temperature=0.5)
    workspace = open_workspace()

    plan = plan_scoring(workspace, PlanRequest.for_run(workspace.run("cut"), ScoringOptions()))

    assert plan.names == ["token_f1"]
    assert set(reasons(plan).values()) == {SkipReason.JUDGE_CHANGED}
    assert not plan.retry_errors


def test_with_every_named_metric_skipped_the_defaults_are_planned():
    plan = plan_for("nonsense", skip_unavailable=True)
    assert plan.names == plan_for().names
    assert reasons(plan) == {"nonsense": SkipReason.UNAVAILABLE}


@pytest.mark.parametrize(
    "request_fields",
    [{"fallback": Fallback.SAME_AS_RUN}, {"with_defaults": True, "skip_unavailable": True}],
    ids=["rescoring", "stream"],
)
def test_an_unavailable_default_metric_does_not_stop_the_others(write, monkeypatch, request_fields):
    write("own/heavy.py", HEAVY)
    write("ragjury.toml", 'evaluator_folders = ["own"]')
    ragjury.evaluate(towns(2), name="old", metrics="weight")
    monkeypatch.setenv("LACKS_PACKAGE", "1")

    plan = plan_for(run=open_workspace().run("old"), **request_fields)

    assert "token_f1" in plan.names
    assert reasons(plan) == {"weight": SkipReason.UNAVAILABLE}


def test_the_scoring_page_offers_the_others_beside_an_unavailable_default(write, monkeypatch):
    write("own/heavy.py", HEAVY)
    write("ragjury.toml", 'evaluator_folders = ["own"]')
    ragjury.evaluate(towns(2), name="old", metrics="bleu")
    monkeypatch.setenv("LACKS_PACKAGE", "1")
    # The frame needs a browser, and a server that knows the other pages.
    monkeypatch.setattr(shell, "_listen_to_browser", lambda path: None)
    monkeypatch.setattr(shell, "_enter", lambda path: open_workspace())
    monkeypatch.setattr(jobs, "ensure_worker", lambda workspace, demo: None)

    app = AppTest.from_file(str(bundled("pages", "scoring.py")), default_timeout=60).run()

    (metrics_to_add,) = app.multiselect
    assert "token_f1" in metrics_to_add.options
    assert "weight" not in metrics_to_add.options


def test_a_rubric_metrics_description_quotes_the_question_whole():
    criterion = Criterion(
        name="vote", type="category", question="Was it won by majority?", options=["won", "lost"]
    )
    won, _ = CriterionJudge(criterion).metrics(())
    assert won.description == "The judge's answer to “Was it won by majority?”, won."
