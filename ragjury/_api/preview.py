"""`ragjury.preview` and `ragjury.mappings`: how files would be read, and the saved mappings."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._core.workspace import Address, open_workspace
from ragjury._errors import InputError
from ragjury._features.mappings import ReadOptions, delete_mapping, list_mappings, reading_with
from ragjury._features.runs import ImportPreview, preview_file, preview_import
from ragjury._features.scoring import MetricSelector, ScoringOptions
from ragjury._readers.files import Source
from ragjury._readers.golden_files import GoldenSource
from ragjury._render.console import Document
from ragjury._render.preview import (
    mappings_table,
    mappings_to_dict,
    preview_messages,
    preview_tables,
    preview_to_dict,
)


class PreviewDocument(Document):
    """A preview. A command prints its `messages` and its error apart from its tables."""

    def __init__(self, result: ImportPreview, notes: Sequence[str]) -> None:
        super().__init__(preview_to_dict(result, notes), preview_tables(result))
        self.messages = preview_messages(result, notes)

    def __repr__(self) -> str:
        errors = [f"Error: {self['error']}"] if self["error"] else []
        return "\n".join([super().__repr__(), *self.messages, *errors])


def preview(
    outputs: "Source | None" = None,
    golden: "Source | Sequence[str | os.PathLike[str]] | None" = None,
    *,
    metrics: MetricSelector = None,
    columns: Mapping[str, str] | None = None,
    mapping: str | None = None,
    save_mapping: str | None = None,
    sheet: str | int | None = None,
    header_row: int | None = None,
    golden_sheet: str | int | None = None,
    golden_header_row: int | None = None,
    only_answered: bool = False,
    database: Address = None,
) -> dict[str, Any]:
    """Show how `evaluate` would read its files, and store no run and no dataset.

    The arguments are those of `evaluate`. Without `outputs`, it shows a golden set alone.

    Returns:
        The JSON document of `ragjury preview`. If the import would be refused, its `error` says
        why, and its `files` still account for the columns.

    Raises:
        InputError: No file could be read as far as its columns.
    """
    reading = ReadOptions(
        list((columns or {}).items()),
        mapping,
        save_mapping,
        sheet,
        header_row,
        golden_sheet,
        golden_header_row,
    )
    return preview_with_options(
        outputs, golden, reading, metrics=metrics, only_answered=only_answered, database=database
    )


def preview_with_options(
    outputs: "Source | None",
    golden: GoldenSource,
    read_options: ReadOptions,
    *,
    metrics: MetricSelector,
    only_answered: bool,
    database: Address = None,
) -> PreviewDocument:
    """Carry out `preview`."""
    if outputs is None and golden is None:
        raise InputError("Give a file of outputs, a golden set, or both.")
    workspace = open_workspace(database)
    options = ScoringOptions(metrics)
    if outputs is None:
        read_options = read_options.for_golden_alone()
    outputs = read_options.located_outputs(outputs)
    golden = read_options.located_golden(golden)
    result = None
    try:
        with reading_with(workspace, read_options) as reading:
            if golden is None and outputs is not None:
                result = preview_file(workspace, outputs, reading.column_map, options)
            else:
                result = preview_import(
                    workspace,
                    outputs,
                    golden,
                    reading.column_map,
                    only_answered=only_answered,
                    options=options,
                )
            # A mapping that does not get the files read is not worth saving.
            if result.error:
                raise result.error
    except InputError as error:
        if result is None or error is not result.error or not result.files:
            raise
    return PreviewDocument(result, reading.notes)


def mappings(*, delete: str | None = None, database: Address = None) -> dict[str, Any]:
    """List the saved column mappings, after deleting the one that `delete` names.

    Returns:
        The JSON document of `ragjury mappings`.
    """
    workspace = open_workspace(database)
    if delete is not None:
        delete_mapping(workspace, delete)
    saved = list_mappings(workspace)
    return Document(mappings_to_dict(saved), [mappings_table(saved)])
