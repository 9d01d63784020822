"""The form that makes a named judge."""

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features import judges
from ragjury._features.review import list_queues, rubric_versions
from ragjury._formatting import pluralize
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice
from ragjury._ui.widgets.queue_links import link_to_queues

_QUEUE, _RUBRIC = "queue:", "rubric:"


def form(workspace: Workspace, *, has_judges: bool) -> None:
    """Draw the form, for a criterion of any queue, or of a rubric that has no labels yet."""
    heading(
        "A new judge" if has_judges else "Bring a judge to agree with your labels",
        "A judge is a model that answers one of your reviewers' questions. With about 100 labels, "
        "you can measure how well it agrees with them, and have it learn where it does not.",
    )
    if not workspace.actor.may("manage"):
        notice("An admin can make one here.")
        link_to_queues(workspace)
        return
    queues = list_queues(workspace)
    if not any(progress.done for _, progress in queues):
        notice("No queue has labels yet. You can make a judge now, and measure it once one has.")
        link_to_queues(workspace)
    rubrics, titles = {}, {}
    for queue, progress in sorted(queues, key=lambda listed: not listed[1].done):
        rubrics[_QUEUE + queue.name] = queue.rubric
        titles[_QUEUE + queue.name] = f"{queue.name} ({pluralize(progress.done, 'label')})"
    for name, versions in rubric_versions(workspace).items():
        rubrics[_RUBRIC + name] = versions[-1]
        titles[_RUBRIC + name] = f"No labels yet: the rubric {name}"

    with st.container(width=760):
        source_column, criterion_column = st.columns([3, 2])
        with source_column:
            source = routes.choice(
                "Labels", "labels", list(titles), describe=titles.__getitem__, resets=["criterion"]
            )
        rubric = rubrics[source]
        usable = [each.name for each in rubric.criteria if each.type in judges.JUDGEABLE_TYPES]
        if not usable:
            notice(
                "A judge needs a criterion that is a scale, a yes/no or a single category.", "warn"
            )
            return
        with criterion_column:
            criterion = routes.choice("Criterion", "criterion", usable)
        with st.form(f"new judge {source} {criterion}"):
            name = st.text_input("Name", criterion, max_chars=100)
            instructions = st.text_area(
                "Instructions",
                rubric.guidelines,
                height=160,
                max_chars=judges.MAX_INSTRUCTIONS_LENGTH,
            )
            model = st.text_input("Model", judges.default_model(workspace))
            if not st.form_submit_button("Create the judge", type="primary"):
                return
            is_queue = source.startswith(_QUEUE)
            with forms.attempt():
                judge = judges.create_judge(
                    workspace,
                    name,
                    queue=source.removeprefix(_QUEUE) if is_queue else None,
                    rubric=None if is_queue else source.removeprefix(_RUBRIC),
                    criterion=criterion,
                    instructions=instructions,
                    model=model,
                )
                forms.succeed(f"Created {judge.name}.", routes.link("judges", judge=judge.name))
