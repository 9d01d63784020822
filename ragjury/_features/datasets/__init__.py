"""Golden sets: their versions, and the draft in which people edit them."""

from ragjury._features.datasets.attention import Attention, Check, Concern, Finding, find_attention
from ragjury._features.datasets.call_lines import expected_call_lines, read_calls, write_call
from ragjury._features.datasets.case_edits import (
    CHANGED_MEANWHILE,
    TAGS_OF_A_GOLDEN_CASE,
    edited_case,
    existing_case,
    new_case,
    with_lapsed_approval,
)
from ragjury._features.datasets.citations import (
    Citation,
    citation_columns,
    citations_of,
    cited_in_corpus,
    regraded,
)
from ragjury._features.datasets.corpus_link import (
    corpus_of,
    datasets_written_from,
    set_corpus,
    start_dataset,
)
from ragjury._features.datasets.differences import (
    CaseDifference,
    DifferenceCounts,
    count_differences,
    golden_as_row,
)
from ragjury._features.datasets.draft import DatasetDraft, Discarded, RemovedCase
from ragjury._features.datasets.gold_id_lines import write_gold_ids
from ragjury._features.datasets.importing import import_dataset, plan_dataset
from ragjury._features.datasets.planning import VersionPlan, plan_version
from ragjury._features.datasets.staging import (
    ABANDONED_AFTER,
    WAS_ABANDONED,
    VersionStage,
    staging_version,
)
from ragjury._features.datasets.versions import (
    Publication,
    checked_dataset_name,
    default_dataset,
    diff_versions,
    draft_base,
    export_dataset,
    is_golden_file,
    list_datasets,
    load_golden,
    name_from_source,
    publish_cases,
    unpublished_datasets,
    usable_name,
    version_named,
    version_rows,
)
from ragjury._features.datasets.withdrawal import Withdrawal, withdraw_version

__all__ = [
    "ABANDONED_AFTER",
    "CHANGED_MEANWHILE",
    "TAGS_OF_A_GOLDEN_CASE",
    "WAS_ABANDONED",
    "Attention",
    "CaseDifference",
    "Check",
    "Citation",
    "Concern",
    "DatasetDraft",
    "DifferenceCounts",
    "Discarded",
    "Finding",
    "Publication",
    "RemovedCase",
    "VersionPlan",
    "VersionStage",
    "Withdrawal",
    "checked_dataset_name",
    "citation_columns",
    "citations_of",
    "cited_in_corpus",
    "corpus_of",
    "count_differences",
    "datasets_written_from",
    "default_dataset",
    "diff_versions",
    "draft_base",
    "edited_case",
    "existing_case",
    "expected_call_lines",
    "export_dataset",
    "find_attention",
    "golden_as_row",
    "import_dataset",
    "is_golden_file",
    "list_datasets",
    "load_golden",
    "name_from_source",
    "new_case",
    "plan_dataset",
    "plan_version",
    "publish_cases",
    "read_calls",
    "regraded",
    "set_corpus",
    "staging_version",
    "start_dataset",
    "unpublished_datasets",
    "usable_name",
    "version_named",
    "version_rows",
    "with_lapsed_approval",
    "withdraw_version",
    "write_call",
    "write_gold_ids",
]
