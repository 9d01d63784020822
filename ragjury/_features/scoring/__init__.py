"""Scoring a run: which metrics exist, which of them a run gets, and computing them.

`plan_scoring` chooses the metrics, and `score_run` also computes them. `submit_scoring` leaves the
computing to a worker.
"""

from ragjury._features.scoring.availability import (
    Absence,
    MetricAvailability,
    Skips,
    commonest_skip,
    metric_availability,
)
from ragjury._features.scoring.composite import HOW_TO_WEIGH, weighted_terms
from ragjury._features.scoring.jobs import submit_plan, submit_scoring
from ragjury._features.scoring.named_judge import VersionedJudge
from ragjury._features.scoring.options import (
    ConfirmCost,
    ReplacesScores,
    ScoringOptions,
    ScoringWarning,
)
from ragjury._features.scoring.plan import (
    Fallback,
    PlanRequest,
    ScoringPlan,
    connected_judge,
    plan_scoring,
)
from ragjury._features.scoring.registry import BoundMetric, MetricSelector, list_all_metrics
from ragjury._features.scoring.rubric_judge import shown_answer, shown_question
from ragjury._features.scoring.runner import (
    ScoringFailed,
    ScoringOutcome,
    ScoringRunner,
    carry_out_plan,
    checked_budget,
    estimate_on_stand_ins,
    estimate_scoring,
    score_run,
)
from ragjury._features.scoring.skipped import explain_skipped
from ragjury._features.scoring.unfinished import (
    UnfinishedCause,
    UnfinishedScoring,
    unfinished_scoring,
    unfinished_variations,
)

__all__ = [
    "HOW_TO_WEIGH",
    "Absence",
    "BoundMetric",
    "ConfirmCost",
    "Fallback",
    "MetricAvailability",
    "MetricSelector",
    "PlanRequest",
    "ReplacesScores",
    "ScoringFailed",
    "ScoringOptions",
    "ScoringOutcome",
    "ScoringPlan",
    "ScoringRunner",
    "ScoringWarning",
    "Skips",
    "UnfinishedCause",
    "UnfinishedScoring",
    "VersionedJudge",
    "carry_out_plan",
    "checked_budget",
    "commonest_skip",
    "connected_judge",
    "estimate_on_stand_ins",
    "estimate_scoring",
    "explain_skipped",
    "list_all_metrics",
    "metric_availability",
    "plan_scoring",
    "score_run",
    "shown_answer",
    "shown_question",
    "submit_plan",
    "submit_scoring",
    "unfinished_scoring",
    "unfinished_variations",
    "weighted_terms",
]
