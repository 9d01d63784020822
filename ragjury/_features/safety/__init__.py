"""Safety reports: what a run's safety metrics flagged, and replaying confirmed attacks."""

from ragjury._features.safety.regressions import (
    REGRESSION_DATASET,
    checks_flagging_prompt,
    confirm_attacks,
    confirmed_prompts,
    prompt_key,
)
from ragjury._features.safety.screening import (
    Recall,
    RecallKind,
    SafetyReport,
    Screening,
    Uncounted,
    runs_with_safety_results,
    safety_report,
)

__all__ = [
    "REGRESSION_DATASET",
    "Recall",
    "RecallKind",
    "SafetyReport",
    "Screening",
    "Uncounted",
    "checks_flagging_prompt",
    "confirm_attacks",
    "confirmed_prompts",
    "prompt_key",
    "runs_with_safety_results",
    "safety_report",
]
