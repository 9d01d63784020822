"""The parts of the Agreement page: the figures, and the items behind them."""

from collections.abc import Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.judges import list_judges
from ragjury._features.review import (
    RELIABLE_ALPHA,
    AgreementReport,
    ItemFilter,
    ItemKind,
    ItemLabels,
    QueueLabels,
    delete_queue,
    export_ratings,
    is_model_labelled,
    matching_items,
)
from ragjury._formatting import format_list, pluralize
from ragjury._records.review import Queue, QueueProgress
from ragjury._records.rubric import Criterion
from ragjury._render.review import (
    alpha_text,
    describe_agreement,
    describe_items,
    describe_reviewer,
    describe_win_rate,
    disputes_lead,
)
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.downloads import download
from ragjury._ui.widgets.markup import heading, notice, show

_ITEMS_PER_PAGE = 15


def default_queue(queues: Sequence[tuple[Queue, QueueProgress]]) -> Queue:
    """The queue to show when the link names none: the one with the most labels to compare."""

    def overlap_and_size(entry: tuple[Queue, QueueProgress]) -> tuple[int, int]:
        _, progress = entry
        return progress.done - progress.items, progress.done

    queue, _ = max(queues, key=overlap_and_size)
    return queue


def model_label_notices(queue_labels: QueueLabels) -> None:
    """Say so if a queue has labels from models, and whether they count."""
    if is_model_labelled(queue_labels):
        notice(
            "Reviewers marked (model) are models: their labels are model-labelled, not people's.",
            "warn",
        )
    if any(item.set_aside for item in queue_labels.by_item.values()):
        notice("This queue also has model-labelled ratings. They do not count on this page.")


def figures(report: AgreementReport) -> None:
    """Show the win rates, each criterion's alpha, the reviewers, and the kappa of each pair."""
    show(
        "review/agreement",
        report=report,
        reliable_alpha=RELIABLE_ALPHA,
        alpha_text=alpha_text,
        describe_agreement=describe_agreement,
        describe_reviewer=describe_reviewer,
        describe_win_rate=describe_win_rate,
    )


def disputes(queue_labels: QueueLabels, report: AgreementReport) -> None:
    """List the items that have differences or flags, under a button that downloads all labels."""
    disputed = queue_labels.disputes()
    open_count = sum(queue_labels.is_open(item) for item in disputed)
    heading_column, button_column = st.columns([4, 1], vertical_alignment="bottom")
    with heading_column:
        heading(
            f"{pluralize(open_count, 'item') if open_count else 'Nothing'} to adjudicate",
            f"{disputes_lead(report)} An adjudication becomes the final label.",
            level=2,
        )
    with button_column:
        download("All labels", "labels.csv", lambda path: export_ratings(queue_labels, path))
    _item_table(queue_labels, disputed, queue_labels.criteria, shows_equal_answers=False)


def linked_items(queue_labels: QueueLabels) -> None:
    """List the items behind one of the queue's figures, as the URL describes them."""
    kind = ItemKind(routes.one_of("Items", "items", [kind.value for kind in ItemKind]))
    criteria = {criterion.name: criterion for criterion in queue_labels.criteria}
    name = routes.one_of(
        "Criterion", "criterion", ["", *criteria], describe=lambda name: name or "all criteria"
    )
    reviewers = tuple(filter(None, map(routes.value_of, ("reviewer", "peer"))))
    item_filter = ItemFilter(kind, criteria.get(name), reviewers)
    items = matching_items(queue_labels, item_filter)

    queue_name = queue_labels.queue.name
    show(
        "widgets/onward",
        links={f"← The queue “{queue_name}”": routes.link("agreement", queue=queue_name)},
    )
    heading(describe_items(item_filter, len(items)), "The widest differences come first.")
    shown_criteria = [criteria[name]] if name else queue_labels.criteria
    _item_table(queue_labels, items, shown_criteria, shows_equal_answers=True)


def _item_table(
    queue_labels: QueueLabels,
    items: list[ItemLabels],
    criteria: list[Criterion],
    *,
    shows_equal_answers: bool,
) -> None:
    shown, page, pages = routes.paged(items, _ITEMS_PER_PAGE)
    show(
        "review/item_list",
        queue_labels=queue_labels,
        items=shown,
        criteria=criteria,
        shows_equal_answers=shows_equal_answers,
        contents=queue_labels.contents(item.item_id for item in shown),
        page=page,
        pages=pages,
    )


def delete_button(workspace: Workspace, queue: Queue) -> None:
    """Offer to delete a queue that has no labels."""
    if st.button("Delete this queue"):
        with forms.attempt():
            measured = [each.name for each in list_judges(workspace) if each.queue == queue.name]
            delete_queue(workspace, queue.name)
            left = f" Give {format_list(measured)} another queue." if measured else ""
            forms.succeed(f"Deleted {queue.name}.{left}", routes.link("queues"))
