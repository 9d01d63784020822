"""The part of the Alignment page that offers a blend of metrics, saves it and lists the saved."""

from itertools import groupby

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.blends import Blend, delete_blend, list_versions
from ragjury._features.meta_eval import (
    Alignment,
    BlendOffer,
    CriterionAlignment,
    offer_blend,
    save_blend,
)
from ragjury._features.results import results_revisions
from ragjury._render.labels import blends as wording
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show


def blend_section(
    workspace: Workspace, alignment: Alignment, criterion: CriterionAlignment
) -> None:
    """Offer a blend for a criterion or say why there is none, and list those that are saved."""
    rated = [workspace.run(name) for name in alignment.counted_runs]
    key = [alignment.queue, *alignment.counted_runs, *results_revisions(workspace, rated).values()]
    of_all = _offer(key, criterion.name, [], workspace, alignment)
    inputs = [name for name in routes.values_of("inputs") if name in of_all.shared_metrics]
    offer = _offer(key, criterion.name, inputs, workspace, alignment)
    saved = _saved_for(workspace, criterion.name)

    heading_column, inputs_column = st.columns([4, 1.4], vertical_alignment="bottom")
    with heading_column:
        heading(wording.offer_title(offer), wording.offer_reason(offer), level=2)
    if of_all.definition:
        with inputs_column:
            routes.choices("Blend only", "inputs", of_all.shared_metrics, inputs, (), settles=False)
    if offer.definition and not offer.declined:
        show("meta_eval/blend_offer", definition=offer.definition)
        for note in wording.offer_notes(offer):
            notice(note)
        digest = offer.definition.digest
        is_saved = any(versions[0].definition.digest == digest for versions in saved)
        if workspace.actor.may("manage") and not is_saved:
            _save_form(workspace, offer, digest)
    for versions in saved:
        _saved_blend(workspace, versions, criterion)


def _saved_for(workspace: Workspace, criterion: str) -> list[list[Blend]]:
    """The versions of each blend of a criterion, newest first."""
    blends = [each for each in list_versions(workspace) if each.definition.criterion == criterion]
    return [list(versions) for _, versions in groupby(blends, key=lambda blend: blend.name)]


# Streamlit leaves arguments whose names start with an underscore out of the cache key.
@st.cache_resource(max_entries=20, show_spinner="Fitting and cross-validating a blend…")
def _offer(
    key: list[str], criterion: str, inputs: list[str], _workspace: Workspace, _alignment: Alignment
) -> BlendOffer:
    return offer_blend(_workspace, _alignment, criterion, inputs)


def _save_form(workspace: Workspace, offer: BlendOffer, digest: str) -> None:
    seen = forms.as_last_drawn("blend", digest)
    with (
        st.form("save blend", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        name = st.text_input(
            "Name of the blend", offer.default_name, key=f"blend {offer.default_name}", width=280
        )
        is_saved = st.form_submit_button("Save as a metric", type="primary")
    if is_saved:
        with forms.attempt(), st.spinner("Scoring the runs…"):
            if seen != digest:
                raise InputError("The labels or scores have changed. Check the new blend first.")
            saved = save_blend(workspace, offer, name)
            forms.succeed(" ".join([wording.saved_text(saved), *wording.unscored_notes(saved)]))


def _saved_blend(
    workspace: Workspace, versions: list[Blend], criterion: CriterionAlignment
) -> None:
    newest = versions[0]
    versions_column, delete_column = st.columns([4, 1.4])
    with versions_column:
        is_rated = newest.metric_name in criterion.fits
        show("meta_eval/blend_versions", versions=versions, is_rated=is_rated)
    if not workspace.actor.may("manage"):
        return
    with delete_column.popover("Delete…", width="stretch", key=f"delete menu {newest.name}"):
        notice(f"This deletes every version of {newest.metric_name}, and its scores. Labels stay.")
        if st.button("Delete the blend", key=f"delete blend {newest.name}"):
            with forms.attempt():
                forms.succeed(wording.deleted_text(*delete_blend(workspace, newest.name)))
