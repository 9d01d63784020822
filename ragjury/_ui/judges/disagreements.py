"""The Judges page's list of disagreements, each with what can be done about it."""

from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.judges import (
    Disagreement,
    JudgeReport,
    add_example,
    disagreements,
    send_for_adjudication,
    with_added_examples,
)
from ragjury._records.judge import NamedJudge
from ragjury._records.rubric import in_words
from ragjury._ui.judges import versions, work
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show
from ragjury._ui.widgets.queue_links import link_to_queues

_PER_PAGE = 10


def tab(workspace: Workspace, report: JudgeReport) -> None:
    """List the development part's disagreements, or those of one cell of the confusion matrix."""
    if report.labels is None:
        notice("This judge has no queue, so it has no labels to differ from.")
        link_to_queues(workspace)
        return
    found, judged = disagreements(workspace, report.judge, report.version, report.labels)
    if not judged:
        heading("This version has not judged the development part yet", "", 2)
        work.buttons(workspace, report, {"development": "Measure on the development part"})
        return
    lead = (
        "If the label is right, teach the judge. If the judge is right, have the label adjudicated."
    )
    heading(f"It differs on {len(found):,} of {judged:,} cases of the development part", lead, 2)
    work.buttons(workspace, report, {"learn": "Learn from the labels"} if found else {})

    cell = routes.value_of("label"), routes.value_of("verdict")
    if all(cell):
        found = [each for each in found if _cell_of(each) == cell]
        everything = routes.link("judges", **routes.here(label=None, verdict=None, page=None))
        title = f"These have the label {cell[0]} and the verdict {cell[1]}. Show all"
        show("widgets/onward", links={title: everything})
    on_page, page, pages = routes.paged(found, _PER_PAGE)
    for disagreement in on_page:
        with st.container(border=True):
            show("judges/disagreement", disagreement=disagreement, judge=report.judge)
            if workspace.actor.may("manage"):
                _actions(workspace, report, disagreement)
    if pages > 1:
        show("widgets/pager", path="judges", page=page, pages=pages)


def _cell_of(disagreement: Disagreement) -> tuple[str, str]:
    answer = disagreement.verdict.answer
    return in_words(disagreement.labelled.label), "" if answer is None else in_words(answer)


def _actions(workspace: Workspace, report: JudgeReport, disagreement: Disagreement) -> None:
    judge, labelled = report.judge, disagreement.labelled
    item = labelled.content.id
    latest = with_added_examples(judge, report.version)
    is_example = any(example.item == item for example in latest.definition.examples)
    is_sent = labelled.reviews.has_new_flag
    with st.container(horizontal=True):
        label = f"An example of version {latest.number}" if is_example else "Make it an example"
        teaches = st.button(label, key=f"example {item}", disabled=is_example)
        label = "Waits for adjudication" if is_sent else "Send the label for adjudication"
        disputes = st.button(label, key=f"dispute {item}", disabled=is_sent)
    with forms.attempt():
        if teaches:
            number = add_example(workspace, judge.name, item, report.version.number).number_in_force
            undo = partial(versions.restored, judge.name, judge.number_in_force)
            forms.succeed(f"Version {number} has this example, and is in force.", undo=undo)
        if disputes:
            send_for_adjudication(workspace, judge, item)
            forms.succeed(
                "The label waits for adjudication on the Agreement page.",
                undo=partial(_taken_back, judge, item),
            )


def _taken_back(judge: NamedJudge, item: int, workspace: Workspace) -> str:
    send_for_adjudication(workspace, judge, item, undo=True)
    return "The label no longer waits for adjudication."
