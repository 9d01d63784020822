"""How files would be imported: what becomes of each column, the first cases, and the metrics."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.datasets import VersionPlan, load_golden, name_from_source, plan_dataset
from ragjury._features.runs.drafts import RunDraft, read_drafts
from ragjury._features.runs.golden_version import plan_golden
from ragjury._features.scoring import PlanRequest, ScoringOptions, plan_scoring
from ragjury._readers.columns.column import Basis, Column, Columns, Role
from ragjury._readers.columns.destination import IGNORE, MESSAGES, TAG, is_field
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._readers.files import Source
from ragjury._readers.golden_files import GoldenSet, GoldenSource, parts_of, read_golden
from ragjury._readers.remedies import MappingError, ReadWarning
from ragjury._records.case import Case, is_golden

PREVIEWED_CASES = 5
_EXAMPLE_LENGTH = 200


class ColumnUse(StrEnum):
    """What becomes of a column."""

    FIELD = "field"
    SCORE = "score"
    TAG = "tag"
    LEFT_OUT = "left_out"


@dataclass(frozen=True)
class ColumnAccount:
    """What becomes of one column, or of one path into a column.

    Attributes:
        read_as: Its destination, as `--map` would give it.
        is_mapped: Whether that is the user's own choice.
        example: Its first value.
        lost_field: The field that its name suggests, if another column holds that.
        lost_to: That other column.
        is_unused: Whether it is left out because the import has no use for its field.
    """

    name: str
    use: ColumnUse
    read_as: str
    is_mapped: bool
    example: str
    lost_field: str | None = None
    lost_to: str | None = None
    is_unused: bool = False


@dataclass(frozen=True)
class FileAccount:
    """How one file is read. `paths` are those into its columns that are not read."""

    name: str
    role: Role
    source_format: str | None
    sheet: str | None
    header_row: int | None
    rows: int
    columns: list[ColumnAccount]
    paths: list[str]


@dataclass(frozen=True)
class ImportPreview:
    """What an import would store. If it would be refused, only `files` and `error` are set.

    Attributes:
        drafts: The runs, of which the other attributes describe the first.
        case_count: The rows, of which `distinct_cases` are not repeats of another.
        golden_set: The golden set, if there are no outputs.
        version: The dataset version that the golden set would become. Without outputs, the
            dataset is named after the file.
    """

    files: list[FileAccount]
    error: InputError | None = None
    drafts: Sequence[RunDraft] = ()
    golden_set: GoldenSet | None = None
    version: VersionPlan | None = None
    case_count: int = 0
    distinct_cases: int = 0
    first_cases: list[Case] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[ReadWarning] = field(default_factory=list)


def preview_import(
    workspace: Workspace,
    outputs: Source | None,
    golden: GoldenSource,
    column_map: ColumnMap,
    *,
    only_answered: bool = False,
    mask_pii: bool = False,
    options: ScoringOptions | None = None,
) -> ImportPreview:
    """Read files as an import would, and store nothing. Without outputs, it is a dataset's."""
    try:
        if outputs is None:
            golden_set, version_id = load_golden(workspace, golden, column_map)
            version = None if version_id else _plan_file(workspace, golden, golden_set, mask_pii)
            return _preview_golden(golden_set, column_map, version)
        drafts = read_drafts(
            workspace,
            outputs,
            golden,
            only_answered=only_answered,
            column_map=column_map,
            mask_pii=mask_pii,
        )
        draft = drafts[0]
        plan = plan_scoring(workspace, PlanRequest(draft.columns, options or ScoringOptions()))
    except InputError as error:
        roles = {columns.role for columns in column_map.resolved.values()}
        if golden is not None and roles == {"outputs"}:
            # The golden set's columns can be checked while those of the outputs are being mended.
            with suppress(InputError):
                load_golden(workspace, golden, column_map)
        return ImportPreview(_accounts(column_map), error)
    case_count = len(draft.answered)
    return ImportPreview(
        _accounts(column_map),
        drafts=drafts,
        version=plan_golden(workspace, draft),
        case_count=case_count,
        distinct_cases=case_count - len(draft.answered.first_repeats),
        first_cases=[draft.case_at(index) for index in range(min(case_count, PREVIEWED_CASES))],
        metrics=plan.names,
        notes=draft.pairing.notes,
        warnings=draft.pairing.warnings,
    )


def preview_file(
    workspace: Workspace, source: Source, column_map: ColumnMap, options: ScoringOptions | None
) -> ImportPreview:
    """Preview one file as outputs; or as a golden set, if that is all that it can be."""
    as_outputs = preview_import(workspace, source, None, column_map, options=options)
    error = as_outputs.error
    fields = {column.field for columns in column_map.resolved.values() for column in columns}
    # Messages that left nothing to evaluate are questions with their histories.
    fields = {"question" if name == MESSAGES else name for name in fields}
    if not isinstance(error, MappingError) or not all(map(is_golden, filter(is_field, fields))):
        return as_outputs
    has_expectations = bool(set(filter(is_field, fields)) - {"id", "question"})
    if not fields & {"id", "question"} or (error.remedies and not has_expectations):
        return as_outputs

    column_map.forget_files()
    try:
        # It was not given as the golden set, so its remedies must not say `golden.`.
        golden_set = read_golden(source, column_map)
        version = _plan_file(workspace, source, golden_set, mask_pii=False)
        as_golden = _preview_golden(golden_set, column_map, version)
    except InputError as golden_error:
        as_golden = ImportPreview(_accounts(column_map), golden_error)
    text = f"{as_outputs.files[0].name} has nothing to evaluate, so it is read as a golden set."
    return replace(as_golden, warnings=[ReadWarning(text, error.remedies), *as_golden.warnings])


def _plan_file(
    workspace: Workspace, source: GoldenSource, golden_set: GoldenSet, mask_pii: bool
) -> VersionPlan:
    name = name_from_source(parts_of(source)[0], "golden")
    return plan_dataset(workspace, golden_set, name, mask_pii=mask_pii)


def _preview_golden(
    golden_set: GoldenSet, column_map: ColumnMap, version: VersionPlan | None
) -> ImportPreview:
    column_map.require_all_used()
    return ImportPreview(
        _accounts(column_map),
        golden_set=golden_set,
        version=version,
        case_count=len(golden_set.cases),
        distinct_cases=len(golden_set.cases),
        first_cases=[Case(**row) for row in golden_set.cases[:PREVIEWED_CASES]],
        notes=golden_set.notes,
        warnings=golden_set.warnings,
    )


def _accounts(column_map: ColumnMap) -> list[FileAccount]:
    return [_account_of_file(columns) for columns in column_map.resolved.values()]


def _account_of_file(columns: Columns) -> FileAccount:
    table = columns.survey.table
    return FileAccount(
        table.name,
        columns.role,
        columns.source_format.display_name if columns.source_format else None,
        table.sheet,
        table.header_row,
        len(table.rows),
        [_account_of_column(columns, column) for column in columns.shown],
        [path for path in columns.survey.paths if columns.get(path).is_free],
    )


def _account_of_column(columns: Columns, column: Column) -> ColumnAccount:
    read_as = column.label or str(column.destination)
    if column.is_unused or read_as == IGNORE:
        use = ColumnUse.LEFT_OUT
    elif read_as == TAG:
        use = ColumnUse.TAG
    else:
        use = ColumnUse.SCORE if read_as.startswith("scores") else ColumnUse.FIELD
    example = next(iter(columns.survey.sample(column.name)), "")
    if not isinstance(example, str):
        is_whole_number = isinstance(example, float) and example.is_integer()
        example = json.dumps(int(example) if is_whole_number else example, ensure_ascii=False)
    winner = columns.holder_of(column.claim) if column.claim else None
    return ColumnAccount(
        column.name,
        use,
        read_as,
        is_mapped=column.basis is Basis.USER,
        example=example[:_EXAMPLE_LENGTH],
        lost_field=column.claim if winner else None,
        lost_to=winner.name if winner else None,
        is_unused=column.is_unused,
    )
