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
from ragjury._features.results.data_shape import load_data_shape
from ragjury._features.results.export import ScoredCases, flat_row, nested_row, scored_cases
from ragjury._features.results.highlights import (
    UNSUPPORTED,
    Highlights,
    excerpt,
    highlights_of,
    mark_kind,
    marking_score,
)
from ragjury._features.results.primary import (
    PrimaryMetrics,
    PrimarySource,
    choose_primary,
    primary_metrics,
    speaks_for_the_run,
)
from ragjury._features.results.roles import is_flagged, metrics_with_role, value_passes
from ragjury._features.results.run_selection import default_run, selectable_run_names
from ragjury._features.results.score_vector import ScoreVector, load_score_vector
from ragjury._features.results.summary import (
    JudgeErrors,
    Slice,
    against_whole_run,
    judge_errors,
    judge_usage,
    load_results,
    load_slices,
    load_subgroups,
    metric_values,
    results_of,
    results_revision,
    run_metrics,
    slice_members,
    subgroup_tags,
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
    "PrimaryMetrics",
    "PrimarySource",
    "ScoreVector",
    "ScoredCases",
    "Slice",
    "against_whole_run",
    "case_detail",
    "choose_primary",
    "confusion_matrix",
    "cost_by_model",
    "default_run",
    "excerpt",
    "find_output",
    "flat_row",
    "highlights_of",
    "is_flagged",
    "judge_errors",
    "judge_usage",
    "load_cases",
    "load_data_shape",
    "load_results",
    "load_score_vector",
    "load_slices",
    "load_subgroups",
    "mark_kind",
    "marking_score",
    "metric_values",
    "metrics_with_role",
    "nested_row",
    "predicted_labels",
    "primary_metrics",
    "results_of",
    "results_revision",
    "run_metrics",
    "scored_cases",
    "selectable_run_names",
    "slice_members",
    "slice_sizes",
    "speaks_for_the_run",
    "subgroup_tags",
    "tag_named",
    "tag_value_counts",
    "value_passes",
]
