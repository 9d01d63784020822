"""Golden sets: their versions, and the draft in which people edit them."""

from ragjury._features.datasets.draft import DatasetDraft
from ragjury._features.datasets.versions import (
    CaseDifference,
    checked_dataset_name,
    default_dataset,
    diff_versions,
    export_dataset,
    golden_as_row,
    import_dataset,
    is_golden_file,
    list_datasets,
    load_golden,
    name_from_source,
    publish_cases,
    summarise_differences,
    version_named,
)

__all__ = [
    "CaseDifference",
    "DatasetDraft",
    "checked_dataset_name",
    "default_dataset",
    "diff_versions",
    "export_dataset",
    "golden_as_row",
    "import_dataset",
    "is_golden_file",
    "list_datasets",
    "load_golden",
    "name_from_source",
    "publish_cases",
    "summarise_differences",
    "version_named",
]
