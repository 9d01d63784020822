"""Comments: what reviewers wrote, and the themes that recur in it."""

import streamlit as st

from ragjury._features.comments import count_themes, list_comments, search_comments
from ragjury._records.review import CommentScope
from ragjury._render.labels import comments as wording
from ragjury._ui.frame import shell
from ragjury._ui.review import comments, themes
from ragjury._ui.widgets import routes
from ragjury._ui.widgets.markup import heading
from ragjury._ui.widgets.queue_links import link_to_queues

with shell.open_page("comments") as workspace:
    comments.make_asked_move(workspace)
    heading_column, queue_column, run_column = st.columns([3.4, 1, 1])
    with queue_column:
        queue = comments.pick_queue(workspace)
    with run_column:
        run = comments.pick_run(workspace)
    scope = CommentScope(queue, run)
    in_scope = list_comments(workspace, scope)
    with heading_column:
        heading(wording.headline(in_scope), comments.lead(in_scope))
    if not in_scope:
        link_to_queues(workspace)
        st.stop()

    themes.grouping_controls(workspace, scope, in_scope)
    counts = count_themes(in_scope)
    themes_column, comments_column = st.columns([1, 2], gap="medium")
    with themes_column:
        theme, listed = comments.pick_theme(counts, in_scope)
    with comments_column:
        if theme:
            themes.theme_controls(workspace, theme)
        query = routes.typed("Search the comments", "search", "Words, in any order")
        comments.comment_list(workspace, search_comments(listed, query))
