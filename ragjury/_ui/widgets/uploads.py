"""The files that have been uploaded to the Import page, and how the user wants each one read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ragjury._disks import temporary_folder
from ragjury._readers.columns.destination import IGNORE, TAG, Destination
from ragjury._readers.table_file import TableFile
from ragjury._records.names import numbered
from ragjury._ui.widgets import forms
from ragjury._ui.widgets.markup import show

T = TypeVar("T")


@dataclass
class Choices:
    """What the user has chosen for one file. `None` leaves it to be found."""

    sheet: str | None = None
    header_row: int | None = None
    columns: dict[str, str] = field(default_factory=dict)

    def map(self, column: str, destination: str) -> None:
        """Read a column as something. Another that the user gave the same field gives it up."""
        field_name = _field_of(destination)
        if field_name not in (TAG, IGNORE, None):
            self.columns = {
                name: other
                for name, other in self.columns.items()
                if _field_of(other) != field_name
            }
        # A later pair wins, so it must also come last.
        self.columns.pop(column, None)
        self.columns[column] = destination


def _field_of(destination: str) -> str | None:
    parsed = Destination.parse(destination)
    return parsed.field if parsed else None


@dataclass(frozen=True)
class Upload:
    """One uploaded file. `name` tells it from the others, and `title` names it in labels."""

    file: UploadedFile
    name: str
    title: str

    @property
    def choices(self) -> Choices:
        choices: Choices = st.session_state.setdefault(f"choices {self.file.file_id}", Choices())
        return choices

    @property
    def state(self) -> tuple[object, ...]:
        """A value that changes whenever the file would be read otherwise."""
        choices = self.choices
        return self.file.file_id, choices.sheet, choices.header_row, *choices.columns.items()


def uploader(label: str, key: str, *, multiple: bool = False) -> list[UploadedFile]:
    """Draw a file uploader whose files outlast a visit to another tab or page.

    Streamlit empties an uploader that was not drawn, and cannot fill it again. So the files from
    before are listed under it, each with a button that removes it.
    """
    state = st.session_state
    if key not in state:
        state[f"earlier {key}"] = state.get(f"last {key}", [])
    earlier: list[UploadedFile] = state.setdefault(f"earlier {key}", [])
    if multiple:
        files = st.file_uploader(label, key=key, accept_multiple_files=True)
    elif file := st.file_uploader(label, key=key):
        files = [file]
        earlier.clear()
    else:
        files = []
    for kept in earlier:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Remove", f"remove {kept.file_id}", on_click=earlier.remove, args=(kept,))
            show("runs/remedy", text=kept.name, detail="uploaded earlier")
    state[f"last {key}"] = [*earlier, *files]
    return [*earlier, *files]


def forget_uploads(*keys: str) -> None:
    """Let go of these uploaders' files, once they are imported."""
    for key in keys:
        st.session_state[f"earlier {key}"] = []
        st.session_state[f"last {key}"] = []


def named_uploads(outputs: UploadedFile | None, golden: Sequence[UploadedFile]) -> list[Upload]:
    """The files in the order in which they are read: the outputs, and then the golden ones."""
    titled = [(outputs, "the outputs")] if outputs else []
    for number, file in enumerate(golden, 1):
        titled.append((file, f"golden file {number}" if golden[1:] else "the golden set"))
    uploads: list[Upload] = []
    for file, title in titled:
        taken = {upload.name for upload in uploads}
        name = next(name for name in numbered(file.name[-100:]) if name not in taken)
        uploads.append(Upload(file, name, title))
    return uploads


@contextmanager
def on_disk(uploads: Sequence[Upload]) -> Iterator[list[TableFile]]:
    """The uploads as temporary files, each with the user's choices."""
    with temporary_folder() as folder:
        # Each file gets a folder of its own, since two may have the same name.
        yield [
            TableFile(
                forms.saved(upload.file, Path(folder, str(number))),
                upload.choices.sheet,
                upload.choices.header_row,
                upload.name,
                tuple(upload.choices.columns.items()),
            )
            for number, upload in enumerate(uploads)
        ]


def remembered(slot: str, key: Any, compute: Callable[[], T]) -> T:
    """A result that is kept until its key changes, so that typing a name reads no file again."""
    kept: tuple[Any, T] | None = st.session_state.get(slot)
    if kept is None or kept[0] != key:
        kept = st.session_state[slot] = key, compute()
    return kept[1]
