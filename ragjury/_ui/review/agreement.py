"""Do the reviewers agree, and where not?"""

import streamlit as st

from ragjury._features.review import (
    RELIABLE_ALPHA,
    AgreementReport,
    QueueLabels,
    delete_queue,
    export_ratings,
    measure_agreement,
)
from ragjury._formatting import pluralize
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

PAGE_SIZE = 15


def _title(ledger: QueueLabels, report: AgreementReport) -> str:
    if not ledger.by_item:
        return "Nobody has judged this queue yet"
    grades = [
        found.grade
        for found in report.criteria.values()
        if found.grade not in ("undefined", "too early")
    ]
    if not grades:
        return "It is too early to tell how well reviewers agree"
    weak = sum(grade == "weak" for grade in grades)
    if len(grades) == 1:
        return f"Agreement is {grades[0]}"
    if weak:
        return f"Agreement is weak on {weak} of the {len(grades)} criteria measured"
    return "Reviewers agree well enough on every criterion measured"


def summary(ledger: QueueLabels, names: list[str]) -> None:
    queue, report = ledger.queue, measure_agreement(ledger)
    words, picker = st.columns([3.6, 1.4])
    with words:
        items, people = (
            pluralize(len(ledger.by_item), "item"),
            pluralize(len(report.reviewers), "reviewer"),
        )
        judged = f"{items} judged by {people}"
        heading(
            _title(ledger, report),
            f"{judged}, with version {queue.rubric_version} of {queue.rubric.name}.",
        )
    with picker:
        routes.choice("Queue", "queue", names, queue.name, resets=("page", "item"))
    if any(j.by_model for docket in ledger.by_item.values() for j in docket.labels):
        notice(
            "Reviewers marked (model) are models: their labels are model-labelled, not people's.",
            "warn",
        )
    if any(docket.set_aside for docket in ledger.by_item.values()):
        notice("This queue also has model-labelled ratings. They do not count on this page.")
    if not ledger.by_item:
        _offer_deletion(ledger)
        return
    show("review/agreement", report=report, win_rates=ledger.win_rates(), reliable=RELIABLE_ALPHA)


def _offer_deletion(ledger: QueueLabels) -> None:
    if ledger.workspace.actor.may("manage") and st.button("Delete this queue"):
        with forms.attempt():
            delete_queue(ledger.workspace, ledger.queue.name)
            forms.succeed(f"Deleted {ledger.queue.name}.", routes.link("queues"))


def disputes(ledger: QueueLabels) -> None:
    if not ledger.by_item:
        return
    found = ledger.disputes()
    still_open = sum(map(ledger.is_open, found))
    words, button = st.columns([4, 1], vertical_alignment="bottom")
    with words:
        title = (
            f"{pluralize(still_open, 'item')} to rule on" if still_open else "Nothing to rule on"
        )
        heading(
            title,
            "Differences and flags, widest first. A ruling becomes the final label.",
            2,
        )
    with button:
        forms.download("All labels", "labels.csv", lambda path: export_ratings(ledger, path))
    shown, page, pages = routes.paged(found, PAGE_SIZE)
    subjects = ledger.contents(docket.item_id for docket in shown)
    show("review/disputes", ledger=ledger, dockets=shown, subjects=subjects, page=page, pages=pages)
