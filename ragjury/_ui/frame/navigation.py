"""The ways from page to page: the sidebar, and the tabs of pages that share an entry in it."""

from itertools import groupby

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._ui.frame import auth
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import show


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
                st.page_link(
                    routes.script(path),
                    label=page.title,
                    icon=f":material/{page.icon}:",
                    query_params=routes.kept(*page.keeps),
                )
        if workspace.actor.may("manage") or routes.in_demo():
            show("frame/footer", database=workspace.db.display_name, in_demo=routes.in_demo())
        auth.badge(workspace, mode)


def sibling_tabs(current_path: str) -> None:
    """Draw tabs for the pages that share this page's entry in the sidebar, if there are any."""
    entry = routes.PAGES[current_path].under or current_path
    siblings = {path: page for path, page in routes.PAGES.items() if entry in (path, page.under)}
    if len(siblings) > 1:
        hrefs = {
            path: routes.link(path, **routes.kept(*page.keeps)) for path, page in siblings.items()
        }
        titles = {path: routes.TABS.get(path, page.title) for path, page in siblings.items()}
        show("frame/sibling_tabs", hrefs=hrefs, titles=titles, current=current_path)
