"""Meta-evaluation: checking metrics against people's labels, and extending labels with metrics."""

from ragjury._features.meta_eval.alignment import (
    Alignment,
    MetricFit,
    Recommendation,
    align_metrics,
)
from ragjury._features.meta_eval.calibration import (
    CalibrationOutcome,
    DetectorAgreement,
    calibrate_grounding,
    reset_calibration,
)
from ragjury._features.meta_eval.ppi import (
    MIN_RELIABLE_LABELS,
    PpiEstimate,
    default_estimates,
    metrics_for_ppi,
    ppi_estimate,
    queue_more_cases,
    queues_with_labels,
)

__all__ = [
    "MIN_RELIABLE_LABELS",
    "Alignment",
    "CalibrationOutcome",
    "DetectorAgreement",
    "MetricFit",
    "PpiEstimate",
    "Recommendation",
    "align_metrics",
    "calibrate_grounding",
    "default_estimates",
    "metrics_for_ppi",
    "ppi_estimate",
    "queue_more_cases",
    "queues_with_labels",
    "reset_calibration",
]
