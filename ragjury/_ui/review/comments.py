"""The Comments page's pickers, and its list of comments."""

from collections.abc import Callable, Sequence

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.comments import (
    Arrangement,
    ThemeCount,
    comment_cases,
    current_arrangement,
    list_themes,
    move_comments,
    undo_correction,
)
from ragjury._features.review import list_queues
from ragjury._formatting import pluralize
from ragjury._records.review import Comment, Theme
from ragjury._render.labels import comments as wording
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import notice, show

_COMMENTS_PER_PAGE = 15
# The value of `theme` for the comments that have none. The others are ids, which outlive a name.
_NO_THEME = "none"
_ASKED_MOVE = "move a comment"


def pick_queue(workspace: Workspace) -> str | None:
    """Draw the drop-down that narrows the comments to a queue's."""
    names = [
        queue.name for queue, _ in list_queues(workspace, with_archived=True, with_golden=True)
    ]
    return _pick("Queue", "queue", names, "All queues")


def pick_run(workspace: Workspace) -> str | None:
    """Draw the drop-down that narrows them to those on a run's answers."""
    names = [run.name for run in reversed(workspace.runs())]
    # A link may name an archived run, or a window of a stream.
    if (linked := routes.value_of("run")) and linked not in names:
        names.append(workspace.run(linked).name)
    return _pick("On the answers of", "run", names, "Any run")


def _pick(label: str, param: str, names: list[str], unnarrowed: str) -> str | None:
    chosen = routes.choice(
        label,
        param,
        ["", *names],
        describe=lambda name: name or unnarrowed,
        resets=("page", "theme"),
    )
    return chosen or None


def lead(comments: Sequence[Comment]) -> str:
    """The sentence under the page's heading."""
    if not comments:
        return "What reviewers write on a label, a skip or an adjudication is listed here."
    text = "Choose a theme to read its comments, correct it, or make a criterion or a judge of it."
    if all(comment.by_model for comment in comments):
        return f"{text} All these comments are model-labelled."
    return text


def pick_theme(
    counts: Sequence[ThemeCount], comments: Sequence[Comment]
) -> tuple[Theme | None, Sequence[Comment]]:
    """List the themes as links. Returns the one that the URL names, and the comments to list."""
    by_id = {str(count.theme.id): count for count in counts}
    without_theme = [comment for comment in comments if comment.theme is None]
    chosen = routes.value_of("theme") or ""
    if chosen not in ("", _NO_THEME, *by_id):
        notice(
            "The theme that was chosen has no comments here now, so all comments are shown and "
            "nothing was done to it. It may have been merged into another, or regrouped."
        )
        chosen = ""
    show(
        "comments/themes",
        counts=counts,
        chosen=chosen,
        total=len(comments),
        without_theme=without_theme,
        no_theme=_NO_THEME,
    )
    if chosen in by_id:
        return by_id[chosen]
    return None, without_theme if chosen else comments


def comment_list(workspace: Workspace, comments: Sequence[Comment]) -> None:
    """Show a page of comments with their cases; and to an editor, a way to move each."""
    if not comments:
        notice("No comment matches.")
        return
    on_page, page, pages = routes.paged(comments, _COMMENTS_PER_PAGE)
    contents = comment_cases(workspace, on_page)
    may_edit = workspace.actor.may("edit")
    names = sorted((theme.name for theme in list_themes(workspace)), key=str.casefold)
    st.caption(pluralize(len(comments), "comment"))
    for comment in on_page:
        with st.container(border=True):
            text_column, theme_column = st.columns([2.2, 1])
            with text_column:
                show("comments/comment", comment=comment, content=contents[comment.item_id])
            with theme_column:
                if may_edit:
                    _theme_box(workspace, comment, names)
                elif comment.theme:
                    notice(comment.theme.name)
    show("widgets/pager", path="comments", page=page, pages=pages)


def _theme_box(workspace: Workspace, comment: Comment, names: list[str]) -> None:
    """Draw the drop-down that moves a comment. Only a choice moves it, never a stale value."""
    key = f"theme of {workspace.db.display_name} {comment.key}"

    def ask_to_move() -> None:
        st.session_state[_ASKED_MOVE] = comment, st.session_state[key]

    st.session_state[key] = comment.theme.name if comment.theme else None
    st.selectbox(
        "Theme",
        names,
        None,
        key=key,
        placeholder="Choose or type a theme",
        accept_new_options=True,
        label_visibility="collapsed",
        on_change=ask_to_move,
    )


def make_asked_move(workspace: Workspace) -> None:
    """Move the comment whose drop-down has just been changed, as whoever is acting now."""
    if _ASKED_MOVE not in st.session_state:
        return
    comment, destination = st.session_state.pop(_ASKED_MOVE)
    with forms.attempt():
        before = current_arrangement(workspace)
        theme = move_comments(workspace, [comment.number], destination)
        forms.succeed(wording.describe_move(1, theme), undo=way_back(workspace, before))


def way_back(workspace: Workspace, before: Arrangement) -> Callable[[Workspace], str]:
    """The undo of the correction that has just been made."""
    after = current_arrangement(workspace)

    def undo(acting: Workspace) -> str:
        undo_correction(acting, before, after)
        return "The themes are as they were."

    return undo
