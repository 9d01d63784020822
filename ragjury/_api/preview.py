"""`ragjury.preview`: how files would be read."""

from collections.abc import Mapping

from ragjury._api.arguments import Golden, read_options
from ragjury._api.project import Database, workspace_for
from ragjury._api.results.runs import Preview
from ragjury._errors import InputError
from ragjury._features.mappings import reading_with
from ragjury._features.runs import preview_file, preview_import
from ragjury._features.scoring import MetricSelector, ScoringOptions
from ragjury._readers.files import Source
from ragjury._render.console import Document
from ragjury._render.preview import (
    preview_messages,
    preview_tables,
    preview_to_dict,
)


def preview(
    outputs: Source | None = None,
    golden: Golden | None = None,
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
    database: Database = None,
) -> Preview:
    """Show how `evaluate` would read its files, and store no run and no dataset.

    The arguments are those of `evaluate`. Without `outputs`, it shows a golden set alone.

    Returns:
        The reading. If the import would be refused, its `error` says why, and its `files` still
        account for the columns.

    Raises:
        InputError: No file could be read as far as its columns.
    """
    if outputs is None and golden is None:
        raise InputError("Give a file of outputs, a golden set, or both.")
    workspace = workspace_for(database)
    options = ScoringOptions(metrics)
    layout = read_options(
        columns,
        mapping,
        save_mapping,
        sheet=sheet,
        header_row=header_row,
        golden_sheet=golden_sheet,
        golden_header_row=golden_header_row,
    )
    if outputs is None:
        layout = layout.for_golden_alone()
    outputs = layout.located_outputs(outputs)
    golden = layout.located_golden(golden)
    result = None
    try:
        with reading_with(workspace, layout) as reading:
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
    content = preview_to_dict(result, reading.notes)
    parts = [*preview_tables(result), *preview_messages(result, reading.notes)]
    return Preview(Document(content, parts, error=content["error"]))
