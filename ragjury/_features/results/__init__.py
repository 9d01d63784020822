"""Reading a run's results: aggregates, slices, cases, highlights and exports."""

from ragjury._features.results.cases import (
    CaseDetail,
    CaseListing,
    case_detail,
    find_output,
    load_cases,
    slice_sizes,
)
from ragjury._features.results.confusion import (
    FAILED_CLASS,
    Confusion,
    confusion_matrix,
    predicted_labels,
)
from ragjury._features.results.cost import cost_by_model
from ragjury._features.results.export import ScoredCases, flat_row, nested_row, scored_cases
from ragjury._features.results.highlights import (
    UNSUPPORTED,
    Highlights,
    excerpt,
    highlights_of,
    mark_kind,
    marking_score,
)
from ragjury._features.results.roles import is_flagged, metrics_with_role, value_passes
from ragjury._features.results.run_selection import default_run, selectable_run_names
from ragjury._features.results.score_vector import ScoreVector, load_score_vector
from ragjury._features.results.summary import (
    JudgeErrors,
    Slice,
    default_sort_metric,
    headline_metrics,
    judge_errors,
    judge_usage,
    leading_results,
    load_results,
    load_slices,
    metric_values,
    results_revision,
    run_metrics,
    slice_members,
    tag_named,
    tag_value_counts,
)

__all__ = [
    "FAILED_CLASS",
    "UNSUPPORTED",
    "CaseDetail",
    "CaseListing",
    "Confusion",
    "Highlights",
    "JudgeErrors",
    "ScoreVector",
    "ScoredCases",
    "Slice",
    "case_detail",
    "confusion_matrix",
    "cost_by_model",
    "default_run",
    "default_sort_metric",
    "excerpt",
    "find_output",
    "flat_row",
    "headline_metrics",
    "highlights_of",
    "is_flagged",
    "judge_errors",
    "judge_usage",
    "leading_results",
    "load_cases",
    "load_results",
    "load_score_vector",
    "load_slices",
    "mark_kind",
    "marking_score",
    "metric_values",
    "metrics_with_role",
    "nested_row",
    "predicted_labels",
    "results_revision",
    "run_metrics",
    "scored_cases",
    "selectable_run_names",
    "slice_members",
    "slice_sizes",
    "tag_named",
    "tag_value_counts",
    "value_passes",
]
