"""Failure analysis: why a run's cases fail, where, and what to fix first."""

from ragjury._features.failures.analysis import (
    DEFAULT_TOP,
    FailureAnalysis,
    analyse_failures,
    failing_case_ids,
)
from ragjury._features.failures.causes import FailureCause

__all__ = ["DEFAULT_TOP", "FailureAnalysis", "FailureCause", "analyse_failures", "failing_case_ids"]
