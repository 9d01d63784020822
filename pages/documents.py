"""Documents: upload a corpus, search it and read it, to write golden cases from."""

import streamlit as st

from ragjury._errors import not_found_error
from ragjury._features.corpus import list_corpora, list_documents
from ragjury._formatting import pluralize
from ragjury._ui.datasets import documents
from ragjury._ui.frame import shell
from ragjury._ui.widgets import routes, upload_jobs
from ragjury._ui.widgets.markup import heading

with shell.open_page("documents") as workspace:
    corpora = {corpus.name: corpus for corpus in list_corpora(workspace)}
    may_edit = workspace.actor.may("edit")
    if st.query_params.get("view") == "uploads" and may_edit:
        heading("Large uploads", "Each is imported in the background, whole or not at all.")
        upload_jobs.listing(workspace)
        st.stop()
    if not corpora or (st.query_params.get("view") == "new" and may_edit):
        heading(
            "Start a corpus" if corpora else "No documents yet",
            "Upload the documents that your system answers from. Then write cases from them.",
        )
        if may_edit:
            documents.upload_form(workspace, None, list(corpora))
        st.stop()

    name = st.query_params.get("corpus") or list(corpora)[-1]
    if name not in corpora:
        raise not_found_error("corpus", name, corpora)
    listed = list_documents(workspace, name)
    passages = pluralize(corpora[name].passages, "passage")
    heading_column, corpus_column = st.columns([3.6, 1.4])
    with heading_column:
        heading(
            f"{pluralize(len(listed), 'document')}, cut into {passages}",
            "Golden cases cite these passages. A passage keeps its id until its text changes.",
        )
    with corpus_column:
        routes.choice(
            "Corpus", "corpus", list(corpora), name, resets=("page", "search", "document")
        )
    documents.last_import(name)
    if may_edit:
        documents.onward_links(workspace, name)
        with st.expander("Add or replace documents"):
            documents.upload_form(workspace, name, list(corpora))

    if search := routes.typed("Search the passages", "search", "A question, or a few words"):
        documents.hits(workspace, name, search)
    elif "document" in st.query_params:
        documents.reader(workspace, name, listed, st.query_params["document"])
    else:
        documents.table(name, listed)
