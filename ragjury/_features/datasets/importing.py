"""Publishing a golden file as a dataset's next version."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ragjury._core.workspace import Workspace
from ragjury._features.datasets.versions import (
    Publication,
    checked_dataset_name,
    name_from_source,
    publish_cases,
    versions_of,
)
from ragjury._formatting import format_list, short_repr
from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of, read_golden
from ragjury._readers.joining import other_questions
from ragjury._readers.remedies import MappingError
from ragjury._records.case import GoldenRow
from ragjury._records.dataset import SILVER, with_status
from ragjury._store import datasets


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

    cases = list(golden.cases)
    # A file that is added may hold only the fields that the dataset lacks.
    warnings = [str(warning) for warning in golden.warnings if warning.remedies or not add]
    reader_notes = golden.notes
    if silver:
        cases = [with_status(case, SILVER) for case in cases]
    if mask_pii:
        # The libraries that find personal data are slow to load, and few imports need them.
        from ragjury._safety.masking import masked, masked_note, masked_row

        cases = [masked_row(case) for case in cases]
        note = masked(note)
        reader_notes = [masked_note(text) for text in reader_notes]
        warnings = [masked_note(text) for text in warnings]
    warnings += _check_ids(workspace, name, cases, golden, add=add)

    note = note or f"Imported from {Path(golden.sheets[0].name).name}."
    publication = publish_cases(workspace, name, cases, note, add=add)
    return replace(publication, reader_notes=reader_notes, warnings=warnings)


def _check_ids(
    workspace: Workspace, name: str, cases: Sequence[GoldenRow], golden: GoldenSet, *, add: bool
) -> list[str]:
    """Warn of ids that ask other questions than in the dataset. Refuse to add a file of those."""
    with workspace.read() as tx:
        versions = versions_of(tx, name)
        stored = datasets.members(tx, versions[-1].id) if versions else []
    by_id = {case["id"]: case for case in stored}
    pairs = ((by_id[case["id"]], case) for case in cases if case["id"] in by_id)
    others = other_questions(pairs, stored)
    if not others.pairs:
        return []
    if add and others.are_other_cases:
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
    ids = format_list(case["id"] for case, _ in others.pairs)
    return [f"These ids now ask other questions than in {versions[-1].reference}: {ids}."]
