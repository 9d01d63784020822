"""Comparing runs: paired and unpaired tests, the leaderboard and robustness."""

from ragjury._features.compare.case_diff import changed_cases
from ragjury._features.compare.leaderboard import Leaderboard, build_leaderboard
from ragjury._features.compare.paired import compare_runs
from ragjury._features.compare.result import Comparison, MetricDifference
from ragjury._features.compare.robustness import RobustnessDrop, robustness_drops

__all__ = [
    "Comparison",
    "Leaderboard",
    "MetricDifference",
    "RobustnessDrop",
    "build_leaderboard",
    "changed_cases",
    "compare_runs",
    "robustness_drops",
]
