"""Rubrics: what reviewers are asked, version by version."""

import streamlit as st

from ragjury._errors import not_found_error
from ragjury._features.review import rubric_versions
from ragjury._ui.frame import shell
from ragjury._ui.review import rubrics
from ragjury._ui.review.criterion_fields import TYPE_NAMES
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading, show

with shell.open_page("rubrics") as workspace:
    versions_by_name = rubric_versions(workspace)
    linked_name = st.query_params.get("rubric")
    if linked_name and linked_name not in versions_by_name:
        raise not_found_error("rubric", linked_name, versions_by_name)

    heading_column, rubric_column, version_column = st.columns([3.4, 1.4, 0.7])
    with rubric_column:
        name = routes.choice("Rubric", "rubric", list(versions_by_name), resets=("version",))
    versions = versions_by_name[name]
    with version_column:
        newest_first = [str(number) for number in range(len(versions), 0, -1)]
        version = int(routes.choice("Version", "version", newest_first))
    rubric = versions[version - 1]
    with heading_column:
        heading(
            rubric.name,
            "An edit makes a new version. Queues and their labels keep the one they began with.",
        )

    is_admin = workspace.actor.may("manage")
    if "edit" in st.query_params and is_admin:
        rubrics.editor(workspace, rubric, version)
    else:
        show("review/rubric", rubric=rubric, type_names=TYPE_NAMES)
        if is_admin:
            if st.button("Edit, or start a new rubric from this one", type="primary"):
                routes.go(routes.link("rubrics", **routes.here(edit=1)))
            rubrics.upload_form(workspace)
