"""Tuning a system's parameters against a golden set, with verification and rollback.

`loop` runs a study. Each round, `proposers` suggests parameters, `trials` runs them on the
`splits`, and `decisions` accepts them or rolls them back. `params_file` applies what is accepted.
"""

from ragjury._features.tuning.config import read_study_config
from ragjury._features.tuning.estimate import ASSUMED_PASSAGES, StudyEstimate
from ragjury._features.tuning.loop import roll_back_study, run_study
from ragjury._features.tuning.losses import Loss, round_loss
from ragjury._features.tuning.status import StudyStatus, study_names, study_status

__all__ = [
    "ASSUMED_PASSAGES",
    "Loss",
    "StudyEstimate",
    "StudyStatus",
    "read_study_config",
    "roll_back_study",
    "round_loss",
    "run_study",
    "study_names",
    "study_status",
]
