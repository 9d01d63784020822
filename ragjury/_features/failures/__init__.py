"""Failure analysis: why a run's cases fail, where, and what to fix first."""

from ragjury._features.failures.analysis import DEFAULT_TOP, FailureAnalysis, analyse_failures
from ragjury._features.failures.causes import FAILURE_CAUSES

__all__ = ["DEFAULT_TOP", "FAILURE_CAUSES", "FailureAnalysis", "analyse_failures"]
