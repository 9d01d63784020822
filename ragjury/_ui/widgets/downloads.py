"""Downloads: of any file, and of each table that a page shows, as CSV or XLSX."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import streamlit as st

from ragjury._disks import full_temporary_folder, temporary_folder
from ragjury._errors import DiskFullError, RagJuryError
from ragjury._render.html.tables import TABLE, rows_of
from ragjury._ui.widgets.view import current_view
from ragjury._writers import write_rows

_FORMATS = ("csv", "xlsx")


class TableRows(NamedTuple):
    """What to download in place of a table's own cells, such as the rows of all its pages."""

    name: str
    load: Callable[[], Iterable[dict[str, Any]]]


def download(
    label: str, file_name: str, write: Callable[[Path], object], key: str | None = None
) -> None:
    """Draw a download button. `write` makes the file, only once the button is clicked."""

    failures = _failures()

    def content() -> bytes:
        try:
            with temporary_folder() as folder:
                try:
                    write(path := Path(folder, file_name))
                except DiskFullError as error:
                    raise error if error.database else full_temporary_folder() from None
                return path.read_bytes()
        except RagJuryError as error:
            # Streamlit says only that it failed. `static/clicks.js` then has the page run again.
            failures[key or label] = str(error)
            raise

    st.download_button(
        label, content, file_name, key=key, on_click="ignore", icon=":material/download:"
    )
    _show_failure(key or label)


def _failures() -> dict[str, str]:
    """Why downloads have failed, by their buttons' keys. Another thread adds to it."""
    failures: dict[str, str] = st.session_state.setdefault("failed downloads", {})
    return failures


def _show_failure(key: str) -> None:
    if cause := _failures().pop(key, None):
        text = escape(f"Nothing was downloaded. {cause}")
        st.html(f'<div class="notice bad" role="status">{text}</div>')


def show_with_downloads(html: str, name: str, rows: TableRows | None) -> None:
    """Show HTML with a small button for each format under each of its tables.

    Streamlit's buttons cannot stand inside HTML. So they are hidden, and `static/clicks.js` passes
    a click on to them.
    """
    offers: dict[str, tuple[str, TableRows]] = {}

    def with_buttons(table: re.Match[str]) -> str:
        number = next(current_view().table_numbers)
        buttons = []
        for ending in _FORMATS:
            key = f"table-{number}-{ending}"
            offers[key] = ending, rows or TableRows(name, partial(rows_of, table[0]))
            buttons.append(
                f'<button data-download="{key}" title="Download">{ending.upper()}</button>'
            )
        return f'{table[0]}<div class="downloads">{" ".join(buttons)}</div>'

    marked_up = TABLE.sub(with_buttons, html)
    if not offers:
        st.html(html)
        return
    with st.container(gap=None):
        st.html(marked_up)
        with st.container():
            for key in offers:
                _show_failure(key)
        with st.container(key=f"hidden-{next(iter(offers))}"):
            for key, (ending, offer) in offers.items():
                download(key, f"{offer.name}.{ending}", partial(_write, offer), key)


def _write(rows: TableRows, path: Path) -> None:
    write_rows(rows.load(), path)
