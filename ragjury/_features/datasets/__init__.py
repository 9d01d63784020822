"""Golden sets: their versions, and the draft in which people edit them."""

from ragjury._features.datasets.differences import (
    CaseDifference,
    DifferenceCounts,
    count_differences,
    golden_as_row,
)
from ragjury._features.datasets.draft import DatasetDraft
from ragjury._features.datasets.importing import import_dataset, plan_dataset
from ragjury._features.datasets.planning import VersionPlan, plan_version
from ragjury._features.datasets.versions import (
    Publication,
    checked_dataset_name,
    default_dataset,
    diff_versions,
    export_dataset,
    is_golden_file,
    list_datasets,
    load_golden,
    name_from_source,
    publish_cases,
    usable_name,
    version_named,
    version_rows,
)
from ragjury._features.datasets.withdrawal import Withdrawal, withdraw_version

__all__ = [
    "CaseDifference",
    "DatasetDraft",
    "DifferenceCounts",
    "Publication",
    "VersionPlan",
    "Withdrawal",
    "checked_dataset_name",
    "count_differences",
    "default_dataset",
    "diff_versions",
    "export_dataset",
    "golden_as_row",
    "import_dataset",
    "is_golden_file",
    "list_datasets",
    "load_golden",
    "name_from_source",
    "plan_dataset",
    "plan_version",
    "publish_cases",
    "usable_name",
    "version_named",
    "version_rows",
    "withdraw_version",
]
