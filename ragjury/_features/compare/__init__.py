"""Comparing runs: paired and unpaired tests, the leaderboard and robustness."""

from ragjury._features.compare.case_diff import CaseDiff, changed_cases
from ragjury._features.compare.comparability import (
    ComparisonWarning,
    ComparisonWarningKind,
    SettingChange,
)
from ragjury._features.compare.comparison import (
    NothingToPair,
    compare_runs,
    paired_cases,
)
from ragjury._features.compare.leaderboard import (
    Leaderboard,
    LeaderboardWarning,
    LeaderboardWarningKind,
    build_leaderboard,
)
from ragjury._features.compare.paired_scores import PairedScores
from ragjury._features.compare.pairing import with_repeats
from ragjury._features.compare.result import Comparison, Family, MetricDifference, Pairing
from ragjury._features.compare.robustness import RobustnessDrop, robustness_drops

__all__ = [
    "CaseDiff",
    "Comparison",
    "ComparisonWarning",
    "ComparisonWarningKind",
    "Family",
    "Leaderboard",
    "LeaderboardWarning",
    "LeaderboardWarningKind",
    "MetricDifference",
    "NothingToPair",
    "PairedScores",
    "Pairing",
    "RobustnessDrop",
    "SettingChange",
    "build_leaderboard",
    "changed_cases",
    "compare_runs",
    "paired_cases",
    "robustness_drops",
    "with_repeats",
]
