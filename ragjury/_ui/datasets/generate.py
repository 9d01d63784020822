"""Having a model write a test set from documents."""

import tempfile
from pathlib import Path
from typing import Any

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.generation import (
    DROP_REASONS,
    GenerationConfig,
    personas_from,
    submit_generation,
)
from ragjury._features.scoring import connected_judge
from ragjury._readers.corpus import read_corpus
from ragjury._records.job import GenerateResult, JobKind
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.markup import heading, notice, show

_DROPPED_A_PAGE = 15


def page(workspace: Workspace) -> None:
    lead = "A model writes questions and references. They are silver until a person approves them."
    heading("Generate a test set from documents", lead)
    job = jobs.latest(workspace, JobKind.GENERATE)
    if job and job.state == "ready":
        show("generation/progress", job=job)
        with st.container(horizontal=True):
            is_agreed, is_declined = st.button("Start", type="primary"), st.button("Cancel")
        if is_agreed or is_declined:
            (jobs.accept if is_agreed else jobs.cancel)(workspace, job)
            st.rerun()
        return
    if job and job.is_open:
        job_progress.job(workspace, job, "generation/progress")
        return
    if job:
        show("generation/progress", job=job)
    if not (writer := connected_judge()):
        notice("No model is connected. Set one up as for judging; the Scoring page says how.")
        show("widgets/onward", targets={"Scoring": routes.link("scoring")})
    elif auth.has_name(workspace, "the dataset's version"):
        _form(workspace, writer)
    if job and isinstance(job.result, GenerateResult) and (dropped := job.result.dropped):
        shown, number, pages = routes.paged(dropped, _DROPPED_A_PAGE)
        show("generation/dropped", dropped=shown, reasons=DROP_REASONS, page=number, pages=pages)


def _form(workspace: Workspace, writer: str) -> None:
    with st.form("generate", enter_to_submit=False):
        files, what, mix = st.columns([1.3, 1, 1])
        uploads = files.file_uploader(
            "Text or Markdown files, or one table with a column text", accept_multiple_files=True
        )
        personas = files.text_area(
            "Personas, an attribute a line", placeholder="age_group = teen, adult, senior"
        )
        dataset = what.text_input("Dataset", "generated")
        size = what.number_input("Cases", 1, 10_000, 50)
        budget = what.number_input("Budget in US dollars", 0.0, value=None, placeholder="None")
        category = mix.text_input("Special category", "emergency")
        special = mix.number_input("Its share, in percent", 0, 100, 10)
        outside = mix.number_input("Out of scope, in percent", 0, 100, 10)
        seed = files.number_input("Seed: another one gives other questions", 0, 10**6)
        is_sent = st.form_submit_button("Estimate the cost", type="primary")
    notice(f"The documents will be sent to {writer}.")
    if is_sent:
        with forms.attempt():
            recipe = GenerationConfig(
                size, special, outside, category, personas_from(personas.splitlines()), seed
            )
            submit_generation(workspace, _corpus(uploads), dataset, recipe, budget)
            st.rerun()


def _corpus(uploads: list[Any]) -> dict[str, str]:
    if not uploads:
        raise InputError("Choose the documents first.")
    corpus: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, upload in enumerate(uploads):
            path = forms.saved(upload, Path(folder, str(number)))
            try:
                documents = read_corpus(path)
            except InputError as error:
                raise InputError(str(error).replace(str(path), path.name)) from None
            if corpus.keys() & documents:
                raise InputError(f"{path.name} repeats the id of another document.")
            corpus |= documents
    return corpus
