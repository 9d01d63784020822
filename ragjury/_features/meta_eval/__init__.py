"""Meta-evaluation: checking metrics against people's labels, and extending labels with metrics."""

from ragjury._features.meta_eval.alignment import Alignment, align_metrics
from ragjury._features.meta_eval.calibration import (
    CalibrationOutcome,
    calibrate_grounding,
    reset_calibration,
)
from ragjury._features.meta_eval.ppi import (
    PpiEstimate,
    metrics_for_ppi,
    ppi_estimate,
    queue_more_cases,
    queues_with_labels,
)

__all__ = [
    "Alignment",
    "CalibrationOutcome",
    "PpiEstimate",
    "align_metrics",
    "calibrate_grounding",
    "metrics_for_ppi",
    "ppi_estimate",
    "queue_more_cases",
    "queues_with_labels",
    "reset_calibration",
]
