"""The Import page's tab for ratings that were given elsewhere."""

import tempfile
from pathlib import Path
from typing import Any

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.review import import_ratings
from ragjury._render.review import describe_ratings_import, ratings_import_notes
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice


def page(workspace: Workspace) -> None:
    """Draw the form that imports a file of ratings into a queue."""
    notice("One row per rating: run, id, reviewer, criterion and value. Import the runs first.")
    with st.form("ratings", enter_to_submit=False):
        file_column, queue_column, scale_column = st.columns([2, 1.2, 1])
        upload = file_column.file_uploader("Ratings: CSV, XLSX, JSON, JSON Lines or Parquet")
        queue_name = queue_column.text_input("The queue to put them in", "Imported ratings")
        scale = scale_column.text_input("Their scale", placeholder="Such as 1-4")
        is_sent = st.form_submit_button("Import the ratings", type="primary")
    if is_sent:
        with forms.attempt(), st.spinner("Storing…"):
            if upload is None:
                raise InputError("Choose a file first.")
            _import_upload(workspace, upload, queue_name, scale.strip() or None)


def _import_upload(workspace: Workspace, upload: Any, queue_name: str, scale: str | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = forms.saved(upload, Path(folder, "upload"))

        def without_folder(text: str) -> str:
            """The temporary folder means nothing to the user."""
            return text.replace(str(path), path.name)

        try:
            imported = import_ratings(workspace, path, queue_name, scale=scale)
        except InputError as error:
            raise InputError(without_folder(str(error))) from None
    outcome = " ".join([describe_ratings_import(imported), *ratings_import_notes(imported)])
    forms.succeed(without_folder(outcome), routes.link("agreement", queue=imported.queue))
