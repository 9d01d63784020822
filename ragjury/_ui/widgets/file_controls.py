"""The controls that any uploaded table has: where its rows are, and the buttons of its remedies."""

from collections.abc import Callable, Sequence

import streamlit as st

from ragjury._errors import InputError
from ragjury._readers.containers.header import Recognises
from ragjury._readers.files import Layout, read_layout
from ragjury._readers.remedies import MappingError, Remedy
from ragjury._ui.widgets.markup import notice, show
from ragjury._ui.widgets.uploads import Upload, on_disk, remembered

_MAX_HEADER_ROW = 1_000_000


def layout(upload: Upload, recognises: Recognises, paths: Sequence[str], first_use: str) -> None:
    """Draw the pickers of the sheet, the header row and a path, which is read as `first_use`."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _layout_pickers(upload, recognises)
        if paths:
            _path_picker(upload, paths, first_use)
        if upload.choices.columns:
            key = f"reset {upload.file.file_id}"
            st.button("Undo my changes to the columns", key, on_click=upload.choices.columns.clear)


def refusal(error: InputError) -> None:
    """Say why a file cannot be imported, without the options of a command that would mend it."""
    text = error.text if isinstance(error, MappingError) else str(error)
    # A message may end in a library's words, which have no full stop.
    stop = "" if text.endswith((".", "?", "!")) else "."
    notice(f"{text}{stop} Nothing was stored.", "bad")


def remedy_button(upload: Upload, remedy: Remedy, key: str, describe: Callable[[str], str]) -> None:
    """Draw a remedy as a button. Each of its settings is the key of one of the page's controls."""

    def apply() -> None:
        if remedy.sheet is not None:
            upload.choices.sheet, upload.choices.header_row = remedy.sheet, None
        for column, destination in remedy.pairs:
            upload.choices.map(column, destination)
        for name, value in remedy.settings:
            st.session_state[name] = value

    detail = ", ".join(f"{name} → {describe(to)}" for name, to in remedy.pairs)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("Apply", key, on_click=apply)
        show("runs/remedy", text=remedy.condition, detail=detail)


def _layout_pickers(upload: Upload, recognises: Recognises) -> None:
    choices = upload.choices
    file_id = upload.file.file_id

    def read() -> Layout:
        with on_disk([upload]) as (file,):
            return read_layout(file, recognises)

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


def _path_picker(upload: Upload, paths: Sequence[str], first_use: str) -> None:
    key = f"path {upload.file.file_id}"

    def add_path() -> None:
        if path := st.session_state[key]:
            upload.choices.map(path, first_use)

    st.session_state[key] = None
    st.selectbox(
        f"Add a value from inside a column of {upload.title}",
        paths,
        index=None,
        placeholder="Choose or type a path",
        accept_new_options=True,
        key=key,
        on_change=add_path,
        width=380,
    )
