"""Meta-evaluation: checking metrics against people's labels, and extending labels with metrics."""

from ragjury._features.meta_eval.alignment import (
    MIN_ITEMS_TO_RECOMMEND,
    Alignment,
    CriterionAlignment,
    NoRecommendation,
    align_metrics,
)
from ragjury._features.meta_eval.asking import (
    Question,
    ask_people,
    default_criterion,
    plan_question,
    queue_more_pairs,
    queues_comparing,
    queues_to_reuse,
)
from ragjury._features.meta_eval.calibration import (
    CalibrationOutcome,
    DetectorAgreement,
    calibrate_grounding,
    reset_calibration,
)
from ragjury._features.meta_eval.difference import DifferenceEstimator, Look, PeoplesVerdict
from ragjury._features.meta_eval.estimator import (
    Estimator,
    default_estimates,
    default_estimator,
    queues_with_ratings,
)
from ragjury._features.meta_eval.metric_fit import MetricFit
from ragjury._features.meta_eval.ppi import (
    MIN_RELIABLE_LABELS,
    ChoiceReason,
    PpiEstimate,
    queue_more_cases,
)

__all__ = [
    "MIN_ITEMS_TO_RECOMMEND",
    "MIN_RELIABLE_LABELS",
    "Alignment",
    "CalibrationOutcome",
    "ChoiceReason",
    "CriterionAlignment",
    "DetectorAgreement",
    "DifferenceEstimator",
    "Estimator",
    "Look",
    "MetricFit",
    "NoRecommendation",
    "PeoplesVerdict",
    "PpiEstimate",
    "Question",
    "align_metrics",
    "ask_people",
    "calibrate_grounding",
    "default_criterion",
    "default_estimates",
    "default_estimator",
    "plan_question",
    "queue_more_cases",
    "queue_more_pairs",
    "queues_comparing",
    "queues_to_reuse",
    "queues_with_ratings",
    "reset_calibration",
]
