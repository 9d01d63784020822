"""The Datasets page's view that has a model generate a test set from documents."""

from pathlib import Path
from typing import Any

import streamlit as st

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._disks import temporary_folder
from ragjury._errors import InputError
from ragjury._features.corpus import list_corpora
from ragjury._features.generation import GenerationConfig, parse_personas, submit_generation
from ragjury._features.scoring import connected_judge
from ragjury._readers.corpus import read_corpus_with_notes
from ragjury._records.job import GenerateResult, Job, JobKind
from ragjury._render.golden.generation import DROP_REASONS
from ragjury._ui.frame import auth
from ragjury._ui.widgets import forms, job_progress, routes
from ragjury._ui.widgets.markup import heading, notice, show

_DROPPED_PER_PAGE = 15


def page(workspace: Workspace) -> None:
    """Draw the open generation job, or else the last one's result and the form for the next."""
    lead = "A model writes questions and references. They are silver until a person approves them."
    heading("Generate a test set from documents", lead)
    job = jobs.latest(workspace, JobKind.GENERATE)
    if job and job.state == "ready":
        _estimate(workspace, job)
        return
    if job and job.is_open:
        job_progress.job(workspace, job, "generation/progress")
        return

    if job:
        show("generation/progress", job=job)
    judge_name = connected_judge()
    if not judge_name:
        notice("No model is connected. Generation uses the judge's; the Scoring page sets it up.")
        show("widgets/onward", links={"Scoring": routes.link("scoring")})
    elif auth.has_name(workspace, "the dataset's version"):
        _request_form(workspace, judge_name)
    if job and isinstance(job.result, GenerateResult) and job.result.dropped:
        _dropped_questions(job.result)


def _estimate(workspace: Workspace, job: Job) -> None:
    """Draw the estimate of a job that waits for someone to start or cancel it."""
    show("generation/progress", job=job)
    with st.container(horizontal=True):
        is_started = st.button("Start", type="primary")
        is_cancelled = st.button("Cancel")
    if is_started:
        jobs.accept(workspace, job)
        st.rerun()
    elif is_cancelled:
        jobs.cancel(workspace, job)
        st.rerun()


def _dropped_questions(result: GenerateResult) -> None:
    dropped_questions, page_number, pages = routes.paged(result.dropped, _DROPPED_PER_PAGE)
    show(
        "generation/dropped",
        dropped_questions=dropped_questions,
        reasons=DROP_REASONS,
        page=page_number,
        pages=pages,
    )


def _request_form(workspace: Workspace, judge_name: str) -> None:
    with st.form("generate", enter_to_submit=False):
        source_column, dataset_column, mix_column = st.columns([1.3, 1, 1])
        with source_column:
            stored = _corpus_field(workspace)
            uploads = st.file_uploader(
                "PDF, DOCX, HTML, Markdown or text files, or a table with the column “text”",
                accept_multiple_files=True,
            )
            personas = st.text_area(
                "Personas, one attribute per line", placeholder="age_group = teen, adult, senior"
            )
            seed = st.number_input("Seed: another one gives other questions", 0, 10**6)
        with dataset_column:
            dataset = st.text_input("Dataset", "generated")
            size = st.number_input("Cases", 1, 10_000, 50)
            budget = st.number_input("Budget in US dollars", 0.0, value=None, placeholder="None")
        with mix_column:
            category = st.text_input("Special category", "emergency")
            category_share = st.number_input("Its share, in percent", 0, 100, 10)
            out_of_scope_share = st.number_input("Out of scope, in percent", 0, 100, 10)
        is_submitted = st.form_submit_button("Estimate the cost", type="primary")
    notice(f"The documents will be sent to {judge_name}.")
    if is_submitted:
        with forms.attempt():
            config = GenerationConfig(
                size=size,
                emergency_share=category_share,
                out_of_scope_share=out_of_scope_share,
                emergency=category,
                personas=parse_personas(personas.splitlines()),
                seed=seed,
            )
            if stored and uploads:
                raise InputError("Choose either a stored corpus or files, not both.")
            documents, notes = ({}, []) if stored else _read_uploads(uploads)
            submit_generation(workspace, stored or documents, dataset, config, budget)
            if notes:
                forms.succeed(" ".join(["Read the documents.", *notes]))
            st.rerun()


def _corpus_field(workspace: Workspace) -> str | None:
    """Offer the stored corpora, if there are any."""
    names = [corpus.name for corpus in reversed(list_corpora(workspace))]
    if not names:
        return None
    linked = st.query_params.get("corpus")
    index = names.index(linked) if linked in names else None
    return st.selectbox("A stored corpus", names, index, placeholder="None: use the files below")


def _read_uploads(uploads: list[Any]) -> tuple[dict[str, str], list[str]]:
    """Read the uploaded files as one corpus, with the readers' notes."""
    if not uploads:
        raise InputError("Choose the documents first.")
    corpus: dict[str, str] = {}
    notes: list[str] = []
    with temporary_folder() as folder:
        for number, upload in enumerate(uploads):
            path = forms.saved(upload, Path(folder, str(number)))
            try:
                documents, file_notes = read_corpus_with_notes(path)
            except InputError as error:
                # The user knows the file by its name, and not by its temporary path.
                raise InputError(str(error).replace(str(path), path.name)) from None
            if corpus.keys() & documents:
                raise InputError(f"{path.name} repeats the id of another document.")
            corpus |= documents
            notes += file_notes
    return corpus, notes
