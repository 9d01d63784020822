"""Publishing a golden file as a dataset's next version."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ragjury._core.workspace import Workspace
from ragjury._features.datasets.planning import VersionPlan, plan_version
from ragjury._features.datasets.versions import (
    Publication,
    checked_dataset_name,
    name_from_source,
    publish_cases,
)
from ragjury._formatting import short_repr
from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of, read_golden
from ragjury._readers.remedies import MappingError
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import SILVER, with_status
from ragjury._spool import Spool


def import_dataset(
    workspace: Workspace,
    source: GoldenSource,
    name: str | None = None,
    *,
    add: bool = False,
    silver: bool = False,
    note: str = "",
    column_map: ColumnMap | None = None,
    mask_pii: bool = False,
) -> Publication:
    """Publish a golden file as a dataset's next version. `add` is as for `publish_cases`."""
    column_map = column_map or ColumnMap()
    golden = read_golden(source, column_map)
    column_map.require_all_used()
    if name is None:
        name = name_from_source(parts_of(source)[0], "golden")
    name = checked_dataset_name(name)

    cases = golden.cases
    # A file that is added may hold only the fields that the dataset lacks.
    warnings = [str(warning) for warning in golden.warnings if warning.remedies or not add]
    reader_notes = golden.notes
    if silver:
        cases = Spool(with_status(case, SILVER) for case in cases)
    if mask_pii:
        # The libraries that find personal data are slow to load, and few imports need them.
        from ragjury._safety.masking import masked, masked_note, masked_row

        cases = Spool(map(masked_row, cases))
        note = masked(note)
        reader_notes = [masked_note(text) for text in reader_notes]
        warnings = [masked_note(text) for text in warnings]
    if add:
        _require_same_questions(workspace, name, cases, golden)

    note = note or f"Imported from {Path(golden.sheets[0].name).name}."
    publication = publish_cases(workspace, name, cases, note, add=add)
    warnings += publication.warnings
    return replace(publication, reader_notes=reader_notes, warnings=warnings)


def plan_dataset(
    workspace: Workspace, golden: GoldenSet, name: str, *, mask_pii: bool = False
) -> VersionPlan:
    """What `import_dataset` would make of a golden set under this name. Nothing is stored."""
    cases = golden.cases
    if mask_pii:
        from ragjury._safety.masking import masked_row

        cases = Spool(map(masked_row, cases))
    with workspace.read() as tx:
        return plan_version(tx, checked_dataset_name(name), cases)


def _require_same_questions(
    workspace: Workspace, name: str, cases: Sequence[GoldenRow], golden: GoldenSet
) -> None:
    """Refuse to add a file whose ids mostly ask other questions than in the dataset."""
    with workspace.read() as tx:
        others = plan_version(tx, name, cases).other_questions
    if not others.are_other_cases:
        return
    remedies = [
        sheet.table.remedy("To add them as new cases", {sheet.header_of("id"): IGNORE})
        for sheet in golden.sheets
        if len(golden.sheets) == 1
    ]
    raise MappingError(
        f"{len(others.pairs):,} of the {others.compared:,} ids that {golden.name} shares with "
        f"{short_repr(name)} ask other questions, so its cases would replace those: "
        f"{others.example}.",
        remedies,
        "To publish the file in place of the dataset's cases, leave out --add.",
    )
