"""The gate: checking a run against thresholds and against a baseline."""

from ragjury._features.gate.check import check_gate
from ragjury._features.gate.ci_output import gate_junit, gate_markdown
from ragjury._features.gate.criteria import CriteriaSource, GateCriteria, Threshold, load_criteria
from ragjury._features.gate.result import GateOutcome

__all__ = [
    "CriteriaSource",
    "GateCriteria",
    "GateOutcome",
    "Threshold",
    "check_gate",
    "gate_junit",
    "gate_markdown",
    "load_criteria",
]
