"""Meta-evaluation: checking metrics against people's labels, and extending labels with metrics."""

from ragjury._features.meta_eval.alignment import (
    FAIR_CORRELATION,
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
from ragjury._features.meta_eval.blending import (
    MIN_ANSWERS_TO_BLEND,
    MIN_QUESTIONS_TO_BLEND,
    BlendOffer,
    NoBlend,
    SavedBlend,
    offer_blend,
    save_blend,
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
    "FAIR_CORRELATION",
    "MIN_ANSWERS_TO_BLEND",
    "MIN_ITEMS_TO_RECOMMEND",
    "MIN_QUESTIONS_TO_BLEND",
    "MIN_RELIABLE_LABELS",
    "Alignment",
    "BlendOffer",
    "CalibrationOutcome",
    "ChoiceReason",
    "CriterionAlignment",
    "DetectorAgreement",
    "DifferenceEstimator",
    "Estimator",
    "Look",
    "MetricFit",
    "NoBlend",
    "NoRecommendation",
    "PeoplesVerdict",
    "PpiEstimate",
    "Question",
    "SavedBlend",
    "align_metrics",
    "ask_people",
    "calibrate_grounding",
    "default_criterion",
    "default_estimates",
    "default_estimator",
    "offer_blend",
    "plan_question",
    "queue_more_cases",
    "queue_more_pairs",
    "queues_comparing",
    "queues_to_reuse",
    "queues_with_ratings",
    "reset_calibration",
    "save_blend",
]
