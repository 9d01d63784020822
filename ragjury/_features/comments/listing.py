"""Finding, searching and counting comments."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._features.review import ItemContent, item_contents, queue_named
from ragjury._formatting import short_repr
from ragjury._records.review import Comment, CommentScope, Theme
from ragjury._store.database import Transaction
from ragjury._store.review import comments, queues, themes
from ragjury.text import overlap_tokens


class ThemeCount(NamedTuple):
    """A theme with those of some comments that are in it."""

    theme: Theme
    comments: list[Comment]

    @property
    def items(self) -> int:
        """The number of items commented on. Two reviewers who say the same of one make one."""
        return len({comment.item_id for comment in self.comments})


def list_comments(workspace: Workspace, scope: CommentScope) -> list[Comment]:
    """The current comments in a scope, each once."""
    run = None if scope.run is None else workspace.run(scope.run)
    with workspace.read() as tx:
        queue = None if scope.queue is None else queue_named(tx, scope.queue)
        if run is None:
            return comments.of_queue(tx, queue) if queue else comments.everywhere(tx)
        found = comments.of_items(tx, (each.item_id for each in comments.reviewed_answers(tx, run)))
    return [comment for comment in found if queue is None or comment.queue == queue.name]


def search_comments(among: Iterable[Comment], query: str) -> list[Comment]:
    """The comments that contain every word of a query, in any case and with any Korean ending."""
    if not isinstance(query, str):
        raise InputError(f"A search is a text, not {short_repr(query)}.")
    words = [_without_ending(word) for word in _fold(query).split()]
    return [each for each in among if all(map(_fold(each.text).__contains__, words))]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _without_ending(word: str) -> str:
    stems = overlap_tokens(word)
    return stems[0] if word.isalnum() and len(stems) == 1 else word


def comment_cases(workspace: Workspace, listed: Sequence[Comment]) -> dict[int, ItemContent]:
    """What some comments are about, by the ids of their items."""
    item_ids = defaultdict(set)
    for comment in listed:
        item_ids[comment.queue].add(comment.item_id)
    with workspace.read() as tx:
        their_queues = [queue for queue in queues.list_queues(tx) if queue.name in item_ids]
    contents: dict[int, ItemContent] = {}
    for queue in their_queues:
        contents |= item_contents(workspace, queue, item_ids[queue.name])
    return contents


def count_themes(among: Iterable[Comment]) -> list[ThemeCount]:
    """The themes of some comments, the one with the most items first."""
    by_theme = defaultdict(list)
    for comment in among:
        if comment.theme:
            by_theme[comment.theme].append(comment)
    counts = [ThemeCount(*pair) for pair in by_theme.items()]
    return sorted(counts, key=lambda count: (-count.items, count.theme.id))


def list_themes(workspace: Workspace) -> list[Theme]:
    """The themes of all queues, oldest first."""
    with workspace.read() as tx:
        return themes.list_themes(tx)


def find_theme(workspace: Workspace, name: str) -> Theme:
    """The theme of this name, in upper or lower case."""
    with workspace.read() as tx:
        return theme_named(tx, name)


def theme_named(tx: Transaction, name: str) -> Theme:
    """The theme of this name. Raises an `InputError` if there is none."""
    by_name = themes_by_folded_name(tx)
    if theme := by_name.get(tidy_name(name).casefold()):
        return theme
    raise not_found_error("theme", name, (theme.name for theme in by_name.values()))


def themes_by_folded_name(tx: Transaction) -> dict[str, Theme]:
    """All themes, by the form in which their names are unique."""
    return {theme.name.casefold(): theme for theme in themes.list_themes(tx)}
