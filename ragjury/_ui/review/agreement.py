"""Do the reviewers agree, and where not?"""

import streamlit as st

from ragjury._errors import count
from ragjury._features.review import agreement
from ragjury._features.review import queues as queueing
from ragjury._features.review import ratings_io as ratings
from ragjury._features.review.adjudication import Ledger
from ragjury._ui.widgets import forms as actions
from ragjury._ui.widgets import routes as links
from ragjury._ui.widgets.markup import heading, notice, show

PAGE_SIZE = 15


def _title(ledger: Ledger, report: agreement.Report) -> str:
    if not ledger.dockets:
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


def summary(ledger: Ledger, names: list[str]) -> None:
    queue, report = ledger.queue, agreement.report(ledger)
    words, picker = st.columns([3.6, 1.4])
    with words:
        items, people = count(len(ledger.dockets), "item"), count(len(report.reviewers), "reviewer")
        judged = f"{items} judged by {people}"
        heading(
            _title(ledger, report),
            f"{judged}, with version {queue.rubric_version} of {queue.rubric.name}.",
        )
    with picker:
        links.choice("Queue", "queue", names, queue.name, resets=("page", "item"))
    if any(j.by_model for docket in ledger.dockets.values() for j in docket.labels):
        notice(
            "Reviewers marked (model) are models: their labels are model-labelled, not people's.",
            "warn",
        )
    if any(docket.set_aside for docket in ledger.dockets.values()):
        notice("This queue also has model-labelled ratings. They do not count on this page.")
    if not ledger.dockets:
        _offer_deletion(ledger)
        return
    show("agreement", report=report, win_rates=ledger.win_rates(), reliable=agreement.RELIABLE)


def _offer_deletion(ledger: Ledger) -> None:
    if ledger.workspace.actor.may("manage") and st.button("Delete this queue"):
        with actions.attempt():
            queueing.delete_queue(ledger.workspace, ledger.queue.name)
            actions.succeed(f"Deleted {ledger.queue.name}.", links.link("queues"))


def disputes(ledger: Ledger) -> None:
    if not ledger.dockets:
        return
    found = ledger.disputes()
    still_open = sum(map(ledger.is_open, found))
    words, button = st.columns([4, 1], vertical_alignment="bottom")
    with words:
        title = f"{count(still_open, 'item')} to rule on" if still_open else "Nothing to rule on"
        heading(
            title,
            "Differences and flags, widest first. A ruling becomes the final label.",
            2,
        )
    with button:
        actions.download(
            "All labels", "labels.csv", lambda path: ratings.export_ratings(ledger, path)
        )
    shown, page, pages = links.paged(found, PAGE_SIZE)
    subjects = ledger.subjects(docket.item_id for docket in shown)
    show("disputes", ledger=ledger, dockets=shown, subjects=subjects, page=page, pages=pages)
