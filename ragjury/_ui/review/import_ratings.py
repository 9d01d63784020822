"""Bringing in ratings that were given elsewhere."""

import tempfile
from pathlib import Path

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.review import import_ratings
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice


def page(workspace: Workspace) -> None:
    notice("A row a rating: run, id, reviewer, criterion and value. Import the runs first.")
    with st.form("ratings", enter_to_submit=False):
        file, queue, points = st.columns([2, 1.2, 1])
        upload = file.file_uploader("Ratings: CSV, XLSX, JSON, JSON Lines or Parquet")
        name = queue.text_input("The queue to put them in", "Imported ratings")
        scale = points.text_input("Their scale", placeholder="Such as 1-4")
        is_sent = st.form_submit_button("Import the ratings", type="primary")
    if is_sent:
        with forms.attempt(), tempfile.TemporaryDirectory() as folder, st.spinner("Storing…"):
            if upload is None:
                raise InputError("Choose a file first.")
            path = forms.saved(upload, Path(folder, "upload"))
            try:
                done = import_ratings(workspace, path, name, scale=scale.strip() or None)
            except InputError as error:
                raise InputError(str(error).replace(str(path), path.name)) from None
            said = " ".join([str(done), *done.notes]).replace(str(path), path.name)
            forms.succeed(said, routes.link("agreement", queue=done.queue))
