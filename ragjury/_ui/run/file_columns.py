"""The controls for one uploaded file: its sheet, its header row, and what each column holds."""

import streamlit as st

from ragjury._features.runs import ColumnAccount, FileAccount
from ragjury._readers.columns.destination import (
    IGNORE,
    TAG,
    TIME_FIELDS,
    Destination,
    options_of,
)
from ragjury._readers.columns.names import is_column_name, words_of
from ragjury._readers.files import Layout, read_layout
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS
from ragjury._render.preview import describe_destination, describe_file, describe_use
from ragjury._ui.run.uploads import Upload, on_disk, remembered
from ragjury._ui.widgets.markup import heading, show

_COLUMNS_PER_ROW = 4
_MAX_COLUMNS = 100
_MAX_HEADER_ROW = 1_000_000
_FIRST_CHOICES = ("id", "question", "answer", "reference", "contexts", "context_ids", TAG, IGNORE)


def controls(upload: Upload, account: FileAccount | None) -> None:
    """Draw a file's controls. Without an account, it could not be read as far as its columns."""
    heading(upload.name, describe_file(account) if account else "", 2)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _layout_pickers(upload)
        if account and account.paths:
            _path_picker(upload, account)
        if upload.choices.columns:
            key = f"reset {upload.file.file_id}"
            st.button("Undo my changes to the columns", key, on_click=upload.choices.columns.clear)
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


def _layout_pickers(upload: Upload) -> None:
    choices = upload.choices
    file_id = upload.file.file_id

    def read() -> Layout:
        with on_disk([upload]) as (file,):
            return read_layout(file, is_column_name)

    layout = remembered(
        f"layout of {upload.title}", (file_id, choices.sheet, choices.header_row), read
    )
    sheet_key, header_key = f"sheet {file_id}", f"header {file_id}"

    def choose_sheet() -> None:
        choices.sheet, choices.header_row = st.session_state[sheet_key], None

    def choose_header_row() -> None:
        choices.header_row = st.session_state[header_key]

    if len(layout.sheets) > 1:
        st.session_state[sheet_key] = layout.sheet
        label = f"Sheet of {upload.title}"
        st.selectbox(label, layout.sheets, key=sheet_key, on_change=choose_sheet, width=260)
    if header_row := choices.header_row or layout.header_row:
        st.session_state[header_key] = header_row
        label = f"Header row of {upload.title}"
        st.number_input(
            label, 1, _MAX_HEADER_ROW, key=header_key, on_change=choose_header_row, width=220
        )


def _path_picker(upload: Upload, account: FileAccount) -> None:
    key = f"path {upload.file.file_id}"

    def add_path() -> None:
        if path := st.session_state[key]:
            upload.choices.map(path, TAG)

    st.session_state[key] = None
    st.selectbox(
        f"Add a value from inside a column of {upload.title}",
        account.paths,
        index=None,
        placeholder="Choose or type a path",
        accept_new_options=True,
        key=key,
        on_change=add_path,
        width=380,
    )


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
    choices += [*GOLDEN_FIELDS, f"expected_{name}"]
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
