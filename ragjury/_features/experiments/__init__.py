"""Runs as experiments: their table, the baseline, a parameter's effect, and the Pareto front."""

from ragjury._features.experiments.baseline import (
    baseline_of,
    check_baseline,
    pin_baseline,
    pinned_baseline,
    required_baseline,
)
from ragjury._features.experiments.case_history import CaseHistory, case_history
from ragjury._features.experiments.effect import Effect, parameter_effect
from ragjury._features.experiments.listing import Experiment, list_experiments, verdict_against
from ragjury._features.experiments.parameters import (
    distinct_labels,
    is_number,
    parameter_names,
    parameter_text,
    varying_parameters,
)
from ragjury._features.experiments.pareto import (
    Pareto,
    Point,
    cost_metrics,
    leading_prices,
    pareto_front,
    quality_metrics,
    small_runs,
)
from ragjury._features.experiments.side_by_side import (
    MAX_SIDE_BY_SIDE,
    CaseRow,
    Differing,
    SideBySide,
    shared_metrics,
    side_by_side,
)
from ragjury._features.experiments.table import Column, ColumnKind, ExperimentTable

__all__ = [
    "MAX_SIDE_BY_SIDE",
    "CaseHistory",
    "CaseRow",
    "Column",
    "ColumnKind",
    "Differing",
    "Effect",
    "Experiment",
    "ExperimentTable",
    "Pareto",
    "Point",
    "SideBySide",
    "baseline_of",
    "case_history",
    "check_baseline",
    "cost_metrics",
    "distinct_labels",
    "is_number",
    "leading_prices",
    "list_experiments",
    "parameter_effect",
    "parameter_names",
    "parameter_text",
    "pareto_front",
    "pin_baseline",
    "pinned_baseline",
    "quality_metrics",
    "required_baseline",
    "shared_metrics",
    "side_by_side",
    "small_runs",
    "varying_parameters",
    "verdict_against",
]
