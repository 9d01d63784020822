"""The controls for one uploaded file: its sheet, its header row, and what each column holds."""

import streamlit as st

from ragjury._features.runs import ColumnAccount, FileAccount
from ragjury._readers.columns.destination import (
    IGNORE,
    MESSAGES,
    TAG,
    TIME_FIELDS,
    Destination,
    options_of,
)
from ragjury._readers.columns.names import is_column_name, words_of
from ragjury._records.case import CONVERSATION, GOLDEN_FIELDS, OUTPUT_FIELDS
from ragjury._render.preview import describe_destination, describe_file, describe_use
from ragjury._ui.widgets import file_controls
from ragjury._ui.widgets.markup import heading, show
from ragjury._ui.widgets.uploads import Upload

_COLUMNS_PER_ROW = 4
_MAX_COLUMNS = 100
_FIRST_CHOICES = ("id", "question", "answer", "reference", "contexts", "context_ids", TAG, IGNORE)


def controls(upload: Upload, account: FileAccount | None) -> None:
    """Draw a file's controls. Without an account, it could not be read as far as its columns."""
    heading(upload.name, describe_file(account) if account else "", 2)
    file_controls.layout(upload, is_column_name, account.paths if account else (), TAG)
    if account is None:
        return
    # The columns that are read come first, if there are too many to show.
    columns = account.columns
    if len(columns) > _MAX_COLUMNS:
        columns = sorted(columns, key=lambda column: column.read_as == TAG)[:_MAX_COLUMNS]
    for index, column in enumerate(columns):
        if index % _COLUMNS_PER_ROW == 0:
            cells = st.columns(_COLUMNS_PER_ROW)
        with cells[index % _COLUMNS_PER_ROW]:
            _column_picker(upload, account, column, index + 1)
    if hidden := len(account.columns) - len(columns):
        st.caption(f"{hidden:,} more columns are kept as tags.")


def _column_picker(
    upload: Upload, account: FileAccount, column: ColumnAccount, number: int
) -> None:
    key = f"column {upload.file.file_id} {column.name}"

    def choose() -> None:
        upload.choices.map(column.name, st.session_state[key])

    show("runs/column", column=column)
    st.session_state[key] = column.read_as
    st.selectbox(
        f"Column {number} of {upload.title}",
        _destinations(column, account),
        format_func=describe_destination,
        key=key,
        on_change=choose,
        label_visibility="collapsed",
    )
    if column.lost_to or column.is_unused:
        show("runs/column_use", use=describe_use(column, account))


def _destinations(column: ColumnAccount, account: FileAccount) -> list[str]:
    """Everything that a column could be read as: its present reading, the main fields, the rest."""
    name = words_of(column.name.rpartition(".")[2])[:100] or "column"
    present = Destination.parse(column.read_as) or Destination(TAG)
    choices = [column.read_as, *_FIRST_CHOICES]
    choices += [str(present.with_option(option)) for option in options_of(present.field)]
    choices += [*GOLDEN_FIELDS, MESSAGES, CONVERSATION, "expected_tools", f"expected_{name}"]
    if account.role == "golden":
        return [
            choice
            for choice in dict.fromkeys(choices)
            if choice == column.read_as or choice not in OUTPUT_FIELDS
        ]
    choices += [f"predicted_{name}", f"scores.{name}"]
    for field in OUTPUT_FIELDS:
        choices += [f"{field}:ms", f"{field}:s"] if field in TIME_FIELDS else [field]
    return list(dict.fromkeys(choices))
