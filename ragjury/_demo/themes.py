"""The themes of the demo's comments, as a model sorted them in advance."""

from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features.comments import NewTheme, list_comments, list_themes, store_grouping
from ragjury._records.review import CommentScope, Placer


def add(workspace: Workspace, queue: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Store the rows' themes, unless there are themes. The other comments wait for a visitor."""
    if list_themes(workspace):
        return
    theme_by_text = {row["comment"]: row["theme"] for row in rows if "theme" in row}
    destinations = {
        comment.key: NewTheme(theme_by_text[comment.text], is_complaint=True)
        for comment in list_comments(workspace, CommentScope(queue))
        if comment.text in theme_by_text and comment.placement is None
    }
    store_grouping(workspace, destinations, Placer.JUDGE)
