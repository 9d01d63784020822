"""Starting an empty dataset, and the screen on which its cases are written."""

from typing import Any

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.authoring import sync_writing
from ragjury._features.corpus import list_corpora
from ragjury._features.datasets import corpus_of, set_corpus, start_dataset
from ragjury._render.golden.datasets import describe_corpus
from ragjury._ui.frame import auth, outbox
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, show

_NO_CORPUS = "None"


def start_form(workspace: Workspace) -> None:
    """Ask for a new dataset's name and corpus, and go on to the writing of its cases."""
    workspace.require("edit")
    heading("Start a dataset", "It begins with no cases. You write them from a corpus's passages.")
    corpora = [corpus.name for corpus in reversed(list_corpora(workspace))]
    linked = st.query_params.get("corpus")
    with st.form("start a dataset", border=False, width=520):
        name = st.text_input("The dataset's name", max_chars=100)
        corpus = _corpus_field(corpora, linked if linked in corpora else next(iter(corpora), None))
        is_sent = st.form_submit_button("Start writing", type="primary")
    if not corpora:
        show("widgets/onward", links={"Or upload documents first": routes.link("documents")})
    if is_sent:
        with forms.attempt():
            name = start_dataset(workspace, name, corpus)
            routes.go(routes.link("datasets", dataset=name, view="write"), is_redirect=True)


def _corpus_field(corpora: list[str], current: str | None) -> str | None:
    options = [*corpora, None]
    return st.selectbox(
        "Its corpus",
        options,
        options.index(current),
        format_func=lambda name: _NO_CORPUS if name is None else name,
        placeholder=_NO_CORPUS,
        width=340,
    )


def corpus_form(workspace: Workspace, dataset: str) -> None:
    """Offer to choose the corpus of a dataset, or to upload one if there is none."""
    corpora = [corpus.name for corpus in reversed(list_corpora(workspace))]
    if not corpora:
        show("widgets/onward", links={"Upload documents to cite": routes.link("documents")})
        return
    current = corpus_of(workspace, dataset)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = _corpus_field(corpora, current)
        is_set = st.button("Use this corpus", disabled=chosen == current)
    if is_set:
        with forms.attempt():
            set_corpus(workspace, dataset, chosen)
            forms.succeed(describe_corpus(dataset, chosen))


def screen(workspace: Workspace, dataset: str, case_id: str | None) -> None:
    """Draw the screen that writes a dataset's new cases, or edits the one with `case_id`."""
    workspace.require("edit")
    routes.settle("dataset", dataset)
    if not auth.has_name(workspace, "your cases"):
        return
    links = {
        view or "cases": routes.link("datasets", dataset=dataset, view=view)
        for view in ("", "write", "attention", "checking")
    }

    def answer(writer: Workspace, request: Any) -> dict[str, Any]:
        return sync_writing(writer, dataset, case_id, request) | {"links": links}

    outbox.show_screen(workspace, outbox.CASES, (dataset, case_id), answer)
    if corpus_of(workspace, dataset) is None:
        corpus_form(workspace, dataset)
