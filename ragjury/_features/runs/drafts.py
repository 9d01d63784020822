"""Reading a file of outputs into drafts: runs that have been checked, but not stored."""

import os
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ragjury._core.workspace import Workspace, checked_name
from ragjury._features.datasets import load_golden, name_from_source, usable_name
from ragjury._readers import joining
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.files import Source, is_file, is_path
from ragjury._readers.golden_files import GoldenSource, parts_of
from ragjury._readers.remedies import ReadWarning
from ragjury._readers.rows import Rows
from ragjury._readers.sheet import read_sheet
from ragjury._readers.table import RUN
from ragjury._readers.table_file import TableFile
from ragjury._records.case import (
    GROUPS,
    Case,
    columns_of,
    implied_agent_columns,
    implied_columns,
    join_rows,
)
from ragjury._records.storable import storable
from ragjury._spool import Spool

MASKED_NOTE = "Personal data was masked, except names and places."
# The fields whose own keys are columns too.
_NESTED_FIELDS = (*GROUPS, "tags")
_MAX_REMEMBERED_SHAPES = 10_000


@dataclass(frozen=True)
class RunDraft:
    """A run that has been read and checked, but not stored."""

    # The name to use if the user gives none. It gets a number if it is taken.
    default_name: str
    source: str
    pairing: joining.Pairing
    # The name for the golden set, if that is not stored yet.
    dataset: str
    # The golden set's version, if it is stored.
    version_id: int | None = None
    # Which of a file's runs this is, if the file holds several.
    part: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)
    # The key under which a live run's outputs wait until the run is stored.
    pending_key: str | None = None
    note: str = ""
    # The name that it takes over once it is scored. Until then it is stored as archived.
    final_name: str | None = None
    input_paths: Sequence[str] = ()

    @property
    def answered(self) -> joining.Attempts:
        """The golden row and the output row of each case that has both, and of each repeat."""
        return self.pairing.rows

    @cached_property
    def columns(self) -> list[str]:
        """The columns that any case has, in the order in which they first occur."""
        columns: dict[str, object] = {}
        seen_shapes: set[object] = set()
        for golden, output in self.answered:
            # Most cases have the same keys as an earlier one, and need not be built.
            shape = _keys_of(golden), _keys_of(output)
            if shape not in seen_shapes:
                if len(seen_shapes) < _MAX_REMEMBERED_SHAPES:
                    seen_shapes.add(shape)
                columns |= dict.fromkeys(columns_of(join_rows(golden, output)))
        # By id, such a run would seem to find nothing. Its passages are scored by their text.
        if self.pairing.has_other_chunk_ids:
            del columns["context_ids"]
        columns |= dict.fromkeys(implied_agent_columns(columns, self.answered.outputs))
        if "answerable" in columns:
            return list(columns)
        return [*columns, *implied_columns(self.answered.golden)]

    def case_at(self, position: int) -> Case:
        """Build the case at this position of the run."""
        return join_rows(*self.answered[position])


def _keys_of(row: Mapping[str, Any]) -> tuple[object, ...]:
    return *row, *[tuple(row[name]) for name in _NESTED_FIELDS if name in row]


def read_drafts(
    workspace: Workspace,
    outputs: Source,
    golden: GoldenSource = None,
    *,
    only_answered: bool = False,
    column_map: ColumnMap | None = None,
    mask_pii: bool = False,
) -> list[RunDraft]:
    """Read outputs and join them to their golden set. There is one draft per run in the file."""
    column_map = column_map or ColumnMap()
    # A remedy names the file that it is for, if the same column could be in another.
    scope = "outputs." if golden is not None else ""
    sheet = read_sheet(outputs, "the outputs", "outputs", column_map, scope)
    default_name = name_from_source(outputs, "run")
    golden_set = None
    version_id = None
    dataset = default_name
    if isinstance(outputs, TableFile) and outputs.sheet is not None:
        # Several sheets of one workbook may each become a run.
        default_name = usable_name(f"{default_name[:50]} {sheet.table.sheet}")
    if golden is not None:
        golden_set, version_id = load_golden(workspace, golden, column_map)
        dataset = name_from_source(parts_of(golden)[0], "golden")
    column_map.require_all_used()
    source = Path(sheet.name).name if is_path(outputs) else "Python"

    provenance = {}
    if sheet.table.lower_is_better:
        provenance["lower_is_better"] = sorted(sheet.table.lower_is_better)

    rows_by_part = _rows_by_part(sheet.rows)
    drafts = []
    for part, rows in rows_by_part.items():
        part_sheet = replace(sheet, rows=rows)
        if golden_set is None:
            pairing = joining.split(part_sheet)
        else:
            pairing = joining.join(
                part_sheet,
                golden_set.cases,
                golden_set.name,
                only_answered=only_answered,
                golden_sheets=golden_set.sheets,
            )
            pairing.notes += golden_set.merge_notes
        part_name = part if len(rows_by_part) > 1 else ""
        draft = RunDraft(default_name, source, pairing, dataset, version_id, part_name, provenance)
        drafts.append(replace(draft, input_paths=_paths_of([outputs, *parts_of(golden)])))
    return [masked_draft(draft) for draft in drafts] if mask_pii else drafts


def _paths_of(sources: Sequence[Any]) -> list[str]:
    """The absolute paths of those sources that are files, and not data or a dataset's name."""
    names = [os.fspath(source) for source in sources if is_path(source)]
    return [storable(str(Path(name).expanduser().resolve())) for name in names if is_file(name)]


def _rows_by_part(rows: Rows) -> dict[str, Rows]:
    """The rows of each of a file's runs, without the tag that tells them apart."""
    if not any(RUN in tags for tags in rows.tags):
        return {"": rows}
    positions: dict[str, array[int]] = defaultdict(lambda: array("q"))
    for position, tags in enumerate(rows.tags):
        positions[str(tags.get(RUN, ""))].append(position)
    other_tags = Spool({name: tags[name] for name in tags if name != RUN} for tags in rows.tags)
    untagged = replace(rows, tags=other_tags)
    return {part: untagged.at(of_part) for part, of_part in positions.items()}


def read_draft(workspace: Workspace, outputs: Source, golden: GoldenSource = None) -> RunDraft:
    """Read outputs that are known to hold exactly one run."""
    (draft,) = read_drafts(workspace, outputs, golden)
    return draft


def masked_draft(draft: RunDraft) -> RunDraft:
    """Replace the personal data in a draft by placeholders.

    This comes after the join, since two questions may differ only in their personal data.
    """
    # The import is here because few imports need it.
    from ragjury._safety.masking import masked, masked_note, masked_row

    pairing = draft.pairing
    golden = Spool(map(masked_row, pairing.golden))
    is_one_each = pairing.rows.golden is pairing.golden
    rows = joining.Attempts(
        golden if is_one_each else Spool(map(masked_row, pairing.rows.golden)),
        Spool(map(masked_row, pairing.rows.outputs)),
    )
    notes = [*map(masked_note, pairing.notes), MASKED_NOTE]
    warnings = [
        # A remedy may name a column or a sheet after a person, and would not work once masked.
        ReadWarning(
            masked_note(warning.text),
            tuple(remedy for remedy in warning.remedies if masked(str(remedy)) == str(remedy)),
        )
        for warning in pairing.warnings
    ]
    as_given = pairing.golden_as_given and Spool(map(masked_row, pairing.golden_as_given))
    has_changed = (as_given or golden) != (pairing.golden_as_given or pairing.golden)
    if draft.version_id is not None and has_changed:
        # The stored version stays as it is, and the masked cases become a dataset of their own.
        draft = replace(draft, dataset=f"{draft.dataset[:80]} (masked)", version_id=None)
    return replace(
        draft,
        pairing=replace(
            pairing,
            golden=golden,
            rows=rows,
            notes=notes,
            warnings=warnings,
            golden_as_given=as_given,
        ),
        provenance=masked(draft.provenance),
        note=masked(draft.note),
    )


def with_run_names(
    drafts: Sequence[RunDraft], name: str | None
) -> list[tuple[RunDraft, str | None]]:
    """Pair each of a file's drafts with the name to insist on when it is stored, if any.

    A file's only run gets `name` itself. Of several, each gets `name` and its part as its default.
    """
    if len(drafts) == 1:
        return [(drafts[0], name)]
    named: list[tuple[RunDraft, str | None]] = []
    for draft in drafts:
        # Both are cut, so that a name stays within its 100 characters even with a number.
        prefix = (name or draft.default_name)[:40]
        default_name = checked_name("run", f"{prefix} {draft.part[-55:]}")
        named.append((replace(draft, default_name=default_name), None))
    return named
