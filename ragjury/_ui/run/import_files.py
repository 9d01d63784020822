"""The parts of the Import page that upload files, show how they are read, and store them."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._features.datasets import list_datasets
from ragjury._features.runs import RunDraft, preview_columns, read_drafts, store_and_queue
from ragjury._readers.column_mapping import Role
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_COLUMNS_PER_ROW = 5
_MAX_COLUMNS = 60
_PREVIEWED_CASES = 5


@dataclass(frozen=True)
class Uploads:
    """The files and the choices of the upload form."""

    outputs: UploadedFile
    golden_files: Sequence[UploadedFile]
    # The stored dataset to use if there is no golden file.
    dataset: str | None
    only_answered: bool
    mask_pii: bool


def upload_form(workspace: Workspace) -> Uploads | None:
    """Draw the upload form. It returns nothing until it has a file of answers."""
    left, middle, right = st.columns([1.2, 1.2, 0.9])
    outputs = left.file_uploader("Answers: CSV, XLSX, JSON, JSON Lines, Parquet or TREC")
    golden_files = middle.file_uploader(
        "The golden set, if it is in a separate file", accept_multiple_files=True
    )
    with right:
        dataset = st.selectbox(
            "Or a stored dataset",
            list(list_datasets(workspace)),
            index=None,
            placeholder="None",
            disabled=bool(golden_files),
        )
        has_golden = bool(golden_files or dataset)
        only_answered = st.checkbox("Leave out cases with no answer", disabled=not has_golden)
        mask_pii = st.checkbox("Mask personal data")
    if outputs is None:
        return None
    return Uploads(outputs, golden_files, dataset, only_answered, mask_pii)


def map_columns_and_read(workspace: Workspace, uploads: Uploads) -> list[RunDraft]:
    """Let the user correct each file's columns, and read the files.

    If they cannot be read, this shows why and returns no draft.
    """
    with tempfile.TemporaryDirectory() as folder:
        # Each file gets a folder of its own, since two may have the same name.
        paths = [
            forms.saved(upload, Path(folder, str(number)))
            for number, upload in enumerate([uploads.outputs, *uploads.golden_files])
        ]
        outputs_path, *golden_paths = paths
        try:
            columns = _column_mapping(outputs_path, "outputs", uploads.outputs.file_id)
            for path, upload in zip(golden_paths, uploads.golden_files, strict=True):
                columns += _column_mapping(path, "golden", upload.file_id)
            drafts = read_drafts(
                workspace,
                outputs_path,
                golden_paths or uploads.dataset,
                only_answered=uploads.only_answered,
                columns=columns,
                mask_pii=uploads.mask_pii,
            )
        except RagJuryError as error:
            notice(f"{_without_folders(str(error), paths)} Nothing was stored.", "bad")
            return []
    for draft in drafts:
        draft.pairing.notes[:] = [_without_folders(note, paths) for note in draft.pairing.notes]
    return drafts


def preview(drafts: Sequence[RunDraft]) -> None:
    """Show how many cases were read, and the first few of the first run."""
    draft = drafts[0]
    case_count = min(len(draft.answered), _PREVIEWED_CASES)
    show(
        "runs/preview",
        pairing=draft.pairing,
        cases=[draft.case_at(position) for position in range(case_count)],
        parts=[each.part for each in drafts],
    )


def import_button(workspace: Workspace, drafts: Sequence[RunDraft]) -> None:
    """Draw the run's name, and the button that stores it and opens the Scoring page."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "The run's name", placeholder=drafts[0].default_name, max_chars=100, width=320
        )
        is_clicked = st.button("Import and score", type="primary")
    if is_clicked:
        with forms.attempt(), st.spinner("Storing…"):
            run = store_and_queue(workspace, drafts, name.strip() or None)
            forms.succeed(f"Stored the run {run.name}.", routes.link("scoring", run=run.name))


def _column_mapping(path: Path, role: Role, file_id: str) -> list[tuple[str, str]]:
    """Draw a selector for each column of a file, and return the user's changes, as for --map."""
    file_format, columns = preview_columns(path, role)
    lead = "Change the field that a column is read as, if it is wrong."
    if file_format:
        lead = f"Recognised as {file_format}. {lead}"
    heading(f"The columns of {path.name}", lead, 2)
    changes = []
    for index, column in enumerate(columns[:_MAX_COLUMNS]):
        if index % _COLUMNS_PER_ROW == 0:
            cells = st.columns(_COLUMNS_PER_ROW)
        with cells[index % _COLUMNS_PER_ROW]:
            show("runs/column", column=column)
            field = st.selectbox(
                f"Column {index + 1} of the {role}",
                column.choices,
                key=f"column {file_id} {index}",
                label_visibility="collapsed",
            )
        if field != column.field:
            changes.append((f"{role}.{column.header}", field))
    return changes


def _without_folders(message: str, paths: Sequence[Path]) -> str:
    """Name each file in a message as the user knows it, and not by its temporary path."""
    for path in paths:
        message = message.replace(str(path), path.name)
    return message
