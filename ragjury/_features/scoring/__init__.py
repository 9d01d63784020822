"""Scoring a run: which metrics exist, which of them a run gets, and computing them."""

from ragjury._features.scoring.availability import (
    MetricAvailability,
    metric_availability,
    why_skipped,
)
from ragjury._features.scoring.jobs import submit_plan, submit_scoring
from ragjury._features.scoring.judge_runner import JudgeRunner
from ragjury._features.scoring.plan import (
    ScoringOptions,
    ScoringPlan,
    among,
    connected_judge,
    for_columns,
    for_grounding,
    for_run,
)
from ragjury._features.scoring.registry import MetricSelector, choose, list_all_metrics
from ragjury._features.scoring.runner import ScoringRunner, score_chosen, score_run

__all__ = [
    "JudgeRunner",
    "MetricAvailability",
    "MetricSelector",
    "ScoringOptions",
    "ScoringPlan",
    "ScoringRunner",
    "among",
    "choose",
    "connected_judge",
    "for_columns",
    "for_grounding",
    "for_run",
    "list_all_metrics",
    "metric_availability",
    "score_chosen",
    "score_run",
    "submit_plan",
    "submit_scoring",
    "why_skipped",
]
