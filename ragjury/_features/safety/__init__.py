"""Safety reports: what a run's safety checks flagged, and replaying confirmed attacks."""

from ragjury._features.safety.regressions import (
    REGRESSION_DATASET,
    checks_flagging_prompt,
    confirm_attacks,
    confirmed_prompts,
    prompt_key,
)
from ragjury._features.safety.screening import (
    EMERGENCY,
    OUT_OF_SCOPE,
    SafetyReport,
    runs_with_safety_results,
    safety_report,
    safety_report_to_dict,
)

__all__ = [
    "EMERGENCY",
    "OUT_OF_SCOPE",
    "REGRESSION_DATASET",
    "SafetyReport",
    "checks_flagging_prompt",
    "confirm_attacks",
    "confirmed_prompts",
    "prompt_key",
    "runs_with_safety_results",
    "safety_report",
    "safety_report_to_dict",
]
