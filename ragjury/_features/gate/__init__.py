"""The gate: checking a run against thresholds and against a baseline."""

from ragjury._features.gate import checks
from ragjury._features.gate.criteria import CriteriaSource, GateCriteria, Threshold, load_criteria
from ragjury._features.gate.outcome import GateOutcome, check_gate

__all__ = [
    "CriteriaSource",
    "GateCriteria",
    "GateOutcome",
    "Threshold",
    "check_gate",
    "checks",
    "load_criteria",
]
