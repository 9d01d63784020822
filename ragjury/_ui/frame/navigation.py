"""The ways from page to page: the sidebar, and the tabs of pages that share an entry in it."""

from itertools import groupby

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._ui.frame import auth
from ragjury._ui.widgets import routes, upload_jobs
from ragjury._ui.widgets.markup import show
from ragjury._ui.widgets.view import current_view


def sidebar(workspace: Workspace, mode: auth.Mode, current_path: str) -> None:
    """Draw a link to each page that the actor may open, then the database's and their name."""
    entries = []
    for path, page in routes.PAGES.items():
        has_entry = page.under is None and (path != "people" or mode == "team")
        if has_entry and workspace.actor.may(page.right):
            # An open tab takes its first page's entry, so that the entry is marked as current.
            is_open_tab = routes.PAGES[current_path].under == path
            entries.append((current_path if is_open_tab else path, page))

    with st.sidebar:
        for group, members in groupby(entries, key=lambda entry: entry[1].group):
            show("frame/nav_group", title=group)
            for path, page in members:
                _entry(path, page)
        upload_jobs.reminder(workspace)
        if workspace.actor.may("manage") or routes.in_demo():
            show("frame/footer", database=workspace.db.display_name, in_demo=routes.in_demo())
        auth.badge(workspace, mode)


def _entry(path: str, page: routes.Page) -> None:
    """Draw the link to a page, and again if the current page settles on a value that it keeps."""
    slot = st.empty()
    drawn: dict[str, str] | None = None

    def draw() -> None:
        nonlocal drawn
        if (params := _carried_to(path)) != drawn:
            drawn = params
            icon = f":material/{page.icon}:"
            slot.page_link(routes.script(path), label=page.title, icon=icon, query_params=params)

    draw()
    current_view().listeners.append(draw)


def _carried_to(path: str) -> dict[str, str]:
    """The parameters of the current view that go along to another page."""
    view = current_view()
    keeps = routes.PAGES[path].keeps
    # Elsewhere it is no baseline: on Monitoring, it is what drift is measured against.
    is_baseline = "base" in routes.PAGES[view.path].keeps
    if not is_baseline or (view.params.get("base") == routes.NO_BASELINE and path != view.path):
        keeps = tuple(name for name in keeps if name != "base")
    if path == view.path and set(view.given) <= {*keeps, "demo"}:
        # The link leads to this very view. With the same address, it adds nothing to the history.
        return view.params
    return routes.kept(*keeps)


def sibling_tabs(current_path: str) -> None:
    """Draw tabs for the pages that share this page's entry in the sidebar, if there are any."""
    entry = routes.PAGES[current_path].under or current_path
    siblings = {path: page for path, page in routes.PAGES.items() if entry in (path, page.under)}
    if len(siblings) > 1:
        titles = {path: routes.TABS.get(path, page.title) for path, page in siblings.items()}
        slot = st.empty()

        def draw() -> None:
            hrefs = {path: routes.link(path, **_carried_to(path)) for path in siblings}
            with slot:
                show("frame/sibling_tabs", hrefs=hrefs, titles=titles, current=current_path)

        draw()
        current_view().listeners.append(draw)
