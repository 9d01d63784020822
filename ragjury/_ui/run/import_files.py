"""What is in these files, and will they be read as meant?"""

import tempfile
from pathlib import Path

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import RagJuryError
from ragjury._features.datasets import list_datasets
from ragjury._features.runs import RunDraft, preview_columns, read_drafts, store_and_queue
from ragjury._readers.column_mapping import Role
from ragjury._records.case import join_rows
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_COLUMNS_A_ROW, _MOST_COLUMNS = 5, 60
_PREVIEWED = 5


def page(workspace: Workspace) -> None:
    left, middle, right = st.columns([1.2, 1.2, 0.9])
    outputs = left.file_uploader("Answers: CSV, XLSX, JSON, JSON Lines, Parquet or TREC")
    gold = middle.file_uploader("The golden set, if it is apart", accept_multiple_files=True)
    with right:
        stored = st.selectbox(
            "Or a stored dataset",
            list(list_datasets(workspace)),
            index=None,
            placeholder="None",
            disabled=bool(gold),
        )
        only_answered = st.checkbox("Leave out cases with no answer", disabled=not (gold or stored))
        mask_pii = st.checkbox("Mask personal data")
    if outputs is None:
        show("runs/sources")
        return
    with tempfile.TemporaryDirectory() as folder:

        def tidy(text: str) -> str:
            """Messages name the file as the user knows it."""
            for path in paths:
                text = text.replace(str(path), path.name)
            return text

        paths = [
            forms.saved(upload, Path(folder, str(n))) for n, upload in enumerate([outputs, *gold])
        ]
        try:
            pairs = _mapping(paths[0], "outputs", outputs.file_id)
            for path, upload in zip(paths[1:], gold, strict=True):
                pairs += _mapping(path, "golden", upload.file_id)
            drafts = read_drafts(
                workspace,
                paths[0],
                paths[1:] or stored,
                only_answered=only_answered,
                columns=pairs,
                mask_pii=mask_pii,
            )
        except RagJuryError as error:
            notice(f"{tidy(str(error))} Nothing was stored.", "bad")
            return
        for draft in drafts:
            draft.pairing.notes[:] = map(tidy, draft.pairing.notes)
        _preview(workspace, drafts)


def _mapping(path: Path, role: Role, file_id: str) -> list[tuple[str, str]]:
    """Returns the user's changes."""
    kind, columns = preview_columns(path, role)
    lead = f"Recognised as {kind}. " * bool(kind) + "Change what a column is taken for, if need be."
    heading(f"The columns of {path.name}", lead, 2)
    columns, changed = columns[:_MOST_COLUMNS], []
    for start in range(0, len(columns), _COLUMNS_A_ROW):
        for cell, (n, column) in zip(
            st.columns(_COLUMNS_A_ROW), list(enumerate(columns))[start:], strict=False
        ):
            with cell:
                show("runs/column", column=column)
                label, key = f"Column {n + 1} of the {role}", f"column {file_id} {n}"
                choice = st.selectbox(label, column.choices, key=key, label_visibility="collapsed")
            if choice != column.field:
                changed.append((f"{role}.{column.header}", choice))
    return changed


def _preview(workspace: Workspace, drafts: list[RunDraft]) -> None:
    pairing = drafts[0].pairing
    answered = [case for case in pairing.golden if case["id"] in pairing.outputs]
    cases = [join_rows(case, pairing.outputs[case["id"]]) for case in answered[:_PREVIEWED]]
    show("runs/preview", pairing=pairing, cases=cases, parts=[draft.part for draft in drafts])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input(
            "The run's name", placeholder=drafts[0].default_name, max_chars=100, width=320
        )
        is_asked = st.button("Import and score", type="primary")
    if is_asked:
        with forms.attempt(), st.spinner("Storing…"):
            run = store_and_queue(workspace, drafts, name.strip() or None)
            forms.succeed(f"Stored the run {run.name}.", routes.link("scoring", run=run.name))
