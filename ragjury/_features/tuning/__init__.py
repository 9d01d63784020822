"""Tuning a system's parameters against a golden set, with verification and rollback."""

from ragjury._features.tuning.config import read_study_config
from ragjury._features.tuning.loop import roll_back_study, run_study
from ragjury._features.tuning.status import (
    StudyStatus,
    short_value,
    study_named,
    study_names,
    study_status,
)

__all__ = [
    "StudyStatus",
    "read_study_config",
    "roll_back_study",
    "run_study",
    "short_value",
    "study_named",
    "study_names",
    "study_status",
]
