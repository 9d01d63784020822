"""The parts of the Documents page: the upload, the list, the search and the reader."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ragjury._core.workspace import Workspace, checked_name
from ragjury._disks import temporary_folder
from ragjury._errors import InputError, not_found_error
from ragjury._features.corpus import (
    CorpusChange,
    import_corpus,
    read_document,
    remove_files,
    search_corpus,
)
from ragjury._features.datasets import datasets_written_from
from ragjury._formatting import short_repr
from ragjury._readers.corpus import CorpusFile, CorpusReading, read_passages
from ragjury._records.corpus import CorpusDocument
from ragjury._records.job import ProgressCallback, UploadResult
from ragjury._records.names import numbered
from ragjury._render.golden.corpus import change_notes, describe_change, place_of
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.downloads import TableRows
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.upload_jobs import import_now_or_as_job

_DOCUMENTS_PER_PAGE = 20
_PASSAGES_PER_PAGE = 30
_HITS = 20
_LAST_IMPORT = "last corpus import"


def upload_form(workspace: Workspace, corpus: str | None, taken_names: list[str]) -> None:
    """Offer to add files to a corpus, or with no `corpus` to start one."""
    with st.form(f"upload {corpus}", clear_on_submit=bool(corpus), border=False, width=760):
        if corpus:
            notice("A file replaces the one of its name.")
            name = corpus
        else:
            free_name = next(name for name in numbered("documents") if name not in taken_names)
            name = st.text_input("The corpus's name", free_name, max_chars=100)
        uploads = st.file_uploader(
            "PDF, DOCX, HTML, Markdown or text files, or a table of your own chunks",
            accept_multiple_files=True,
        )
        is_sent = st.form_submit_button("Import the documents", type="primary")
    if is_sent:
        with forms.attempt():
            name = checked_name("corpus", name)
            if not corpus and name in taken_names:
                raise InputError(
                    f"There is a corpus {short_repr(name)} already. Give another name."
                )
            _import(workspace, name, uploads)


def _import(workspace: Workspace, name: str, uploads: list[UploadedFile]) -> None:
    if not uploads:
        raise InputError("Choose the documents first.")
    paths: dict[str, Path] = {}
    changes: list[CorpusChange] = []

    def work(progress: ProgressCallback) -> UploadResult:
        # Reading counts as the first half of the work, and storing as the second.
        reading = read_passages(paths, lambda done, total: progress(done, 2 * total))
        storing = workspace.reporting_to(lambda done, total: progress(total + done, 2 * total))
        changes.append(change := import_corpus(storing, name, reading))
        left_out = [f"Left out: {file.reason}" for file in change.skipped]
        return UploadResult(name, describe_change(change), [*left_out, *change_notes(change)])

    def remember() -> None:
        st.session_state[_LAST_IMPORT] = changes[0]

    with ExitStack() as stack:
        folder = stack.enter_context(temporary_folder())
        for number, upload in enumerate(uploads):
            if upload.name in paths:
                raise InputError(f"Two of the files are named {upload.name}. Rename one.")
            paths[upload.name] = forms.saved(upload, folder / str(number))
        import_now_or_as_job(workspace, "documents", uploads, work, stack, remember)


def last_import(corpus: str) -> None:
    """Name the files that the last upload left out, and say how the others were read."""
    change: CorpusChange | None = st.session_state.pop(_LAST_IMPORT, None)
    is_ours = change and change.corpus.name == corpus
    skipped, notes = (change.skipped, change_notes(change)) if change and is_ours else ([], [])
    # Always one element, so that the rest of the page keeps its place and its state.
    with st.container():
        for file in skipped:
            notice(f"Left out: {file.reason}", "bad")
        for note in notes:
            notice(note, "warn")


def onward_links(workspace: Workspace, corpus: str) -> None:
    """Link to the writing of cases from a corpus."""
    links = {
        f"Write cases for {dataset}": routes.link("datasets", dataset=dataset, view="write")
        for dataset in datasets_written_from(workspace, corpus)
    }
    links["Start a dataset from these documents"] = routes.link(
        "datasets", view="new", corpus=corpus
    )
    if workspace.actor.may("manage"):
        links["Have a model write cases"] = routes.link("datasets", view="generate", corpus=corpus)
    links["Start another corpus"] = routes.link("documents", view="new")
    show("widgets/onward", links=links)


def table(corpus: str, listed: list[CorpusDocument]) -> None:
    """List a corpus's documents."""
    shown, page, pages = routes.paged(listed, _DOCUMENTS_PER_PAGE)
    rows = TableRows("documents", lambda: [document._asdict() for document in listed])
    show("corpus/documents", rows, corpus=corpus, documents=shown, page=page, pages=pages)


def hits(workspace: Workspace, corpus: str, search: str) -> None:
    """Show the passages that match a search best."""
    with forms.attempt():
        passages = [hit.passage for hit in search_corpus(workspace, corpus, search, _HITS)]
        if not passages:
            notice("No passage has any of these words.")
        show("corpus/passages", corpus=corpus, passages=passages, place_of=place_of, are_hits=True)


def reader(workspace: Workspace, corpus: str, listed: list[CorpusDocument], name: str) -> None:
    """Show a page of a document's passages, and the button that takes its file out."""
    parts = [document for document in listed if document.name == name]
    if not parts:
        raise not_found_error("document", name, [document.name for document in listed])
    all_documents = routes.link("documents", corpus=corpus)
    heading(name, level=2)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show("widgets/onward", links={"← All documents": all_documents})
        label = "Remove it" if parts[0].file == name else "Remove the table that it came in"
        is_removed = workspace.actor.may("edit") and st.button(label)
    if is_removed:
        with forms.attempt():
            files = remove_files(workspace, corpus, [parts[0].file])
            outcome = f"Took {parts[0].file} out of the corpus."
            forms.succeed(outcome, all_documents, partial(_put_back, corpus, files))

    positions, page, pages = routes.paged(range(sum(p.passages for p in parts)), _PASSAGES_PER_PAGE)
    passages = read_document(workspace, corpus, name, positions[0], len(positions))
    show("corpus/passages", corpus=corpus, passages=passages, place_of=place_of, are_hits=False)
    show("widgets/pager", path="documents", page=page, pages=pages)


def _put_back(corpus: str, files: list[CorpusFile], workspace: Workspace) -> str:
    return describe_change(import_corpus(workspace, corpus, CorpusReading(files)))
