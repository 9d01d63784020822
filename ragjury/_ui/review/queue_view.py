"""One queue on the Queues page: closing and archiving it, and the items that hold it up."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.review import (
    HeldUpItem,
    HoldUp,
    archive_queue,
    close_items,
    close_queue,
    held_up_items,
    item_contents,
    possible_assignees,
    queue_with_progress,
    reassign_items,
)
from ragjury._formatting import pluralize
from ragjury._records.review import Queue
from ragjury._render import queues as wording
from ragjury._ui.review import controls, reuse
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_ITEMS_PER_PAGE = 10


def view(workspace: Workspace, name: str) -> None:
    """Show a queue's state and its held-up items; and to an admin, the buttons that change them."""
    queue, progress = queue_with_progress(workspace, name)
    links = {
        "← All queues": routes.link("queues"),
        "Its labels and agreement": routes.link("agreement", queue=queue.name),
    }
    show("widgets/onward", links=links)
    heading(queue.name, wording.queue_headline(queue, progress))
    if workspace.actor.may("manage"):
        _state_buttons(workspace, queue)
    reuse.section(workspace, queue)

    items = held_up_items(workspace, queue.name)
    if items:
        _held_up_section(workspace, queue, items)
    else:
        heading("No item holds this queue up", "An item that reviewers skip is listed here.", 2)
    controls.queue_section(workspace, queue)


def _state_buttons(workspace: Workspace, queue: Queue) -> None:
    is_archived = queue.state == "archived"
    with st.container(horizontal=True):
        closes = not is_archived and st.button(
            "Reopen the queue" if queue.is_closed else "Close the queue"
        )
        archives = st.button("Bring it back" if is_archived else "Archive it")
    with forms.attempt():
        if closes:
            outcome = _close(queue.name, queue.is_closed, workspace)
            forms.succeed(outcome, undo=partial(_close, queue.name, not queue.is_closed))
        if archives:
            outcome = _archive(queue.name, is_archived, workspace)
            forms.succeed(outcome, undo=partial(_archive, queue.name, not is_archived))


def _close(name: str, undo: bool, workspace: Workspace) -> str:
    return wording.describe_state(close_queue(workspace, name, undo=undo))


def _archive(name: str, undo: bool, workspace: Workspace) -> str:
    return wording.describe_state(archive_queue(workspace, name, undo=undo))


def _held_up_section(workspace: Workspace, queue: Queue, items: list[HeldUpItem]) -> None:
    by_hold_up = {kind: [item for item in items if item.hold_up is kind] for kind in HoldUp}
    tabs = {
        kind.value: f"{wording.HOLD_UP_TITLES[kind]} ({len(of_kind):,})"
        for kind, of_kind in by_hold_up.items()
    }
    first_filled = next(kind for kind, of_kind in by_hold_up.items() if of_kind)
    hold_up = HoldUp(routes.one_of("View", "view", list(tabs), first_filled.value))
    show("widgets/tabs", page="queues", tabs=tabs, current=hold_up, params=routes.kept("queue"))
    listed = by_hold_up[hold_up]
    if not listed:
        notice("There are none.")
        return
    notice(wording.HOLD_UP_MEANINGS[hold_up])
    if not all(item.labels for item in listed):
        for caveat in wording.closing_caveats(queue):
            notice(caveat, "warn")

    may_manage = workspace.actor.may("manage")
    assignees = possible_assignees(workspace) if may_manage else []
    if may_manage and len(listed) > 1:
        _item_buttons(workspace, queue, listed, assignees)
    on_page, page, pages = routes.paged(listed, _ITEMS_PER_PAGE)
    contents = item_contents(workspace, queue, [item.item_id for item in on_page])
    for item in on_page:
        with st.container(border=True):
            show(
                "review/held_up_item",
                queue=queue,
                item=item,
                content=contents[item.item_id],
                takers=wording.describe_takers(item),
            )
            if may_manage:
                _item_buttons(workspace, queue, [item], assignees)
    show("widgets/pager", path="queues", page=page, pages=pages)


def _item_buttons(
    workspace: Workspace, queue: Queue, items: Sequence[HeldUpItem], assignees: list[str]
) -> None:
    """Draw the controls that reassign, close or reopen one item, or several of one kind."""
    item_ids = [item.item_id for item in items]
    hold_up = items[0].hold_up
    which = "it" if len(items) == 1 else f"all {pluralize(len(items), 'item')}"
    # The key names the items, so that a late click cannot land on those that took their place.
    key = f"{workspace.db.display_name} {hold_up} {item_ids}"
    is_closed = hold_up is HoldUp.CLOSED
    # An item that nobody skipped is open to everyone already.
    options = assignees if hold_up is HoldUp.UNFILLED else ["", *assignees]

    with st.container(horizontal=True, vertical_alignment="center"):
        assignee, reassigns = None, False
        if options and not (is_closed or queue.is_closed):
            chosen = st.selectbox(
                f"Offer {which} to",
                options,
                format_func=lambda name: f"To {name or 'everyone'}",
                key=f"assignee {key}",
                label_visibility="collapsed",
                width=240,
            )
            assignee = chosen or None
            reassigns = st.button(f"Reassign {which}", key=f"reassign {key}")
        closes = st.button(f"{'Reopen' if is_closed else 'Close'} {which}", key=f"close {key}")
    with forms.attempt():
        if reassigns:
            offered = reassign_items(workspace, queue.name, item_ids, assignee)
            forms.succeed(wording.describe_reassignment(len(offered), assignee))
        if closes:
            outcome = _close_items(queue.name, item_ids, is_closed, workspace)
            forms.succeed(outcome, undo=partial(_close_items, queue.name, item_ids, not is_closed))


def _close_items(name: str, item_ids: list[int], undo: bool, workspace: Workspace) -> str:
    changed = close_items(workspace, name, item_ids, undo=undo)
    return wording.describe_item_closing(len(changed), undo=undo)
