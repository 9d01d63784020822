"""Sorting comments into themes, without undoing anything that a person did."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._features.comments.listing import list_comments, themes_by_folded_name
from ragjury._features.judges import Spent
from ragjury._records.review import Comment, CommentScope, Placement, Placer, Theme
from ragjury._statistics.themes import group_texts
from ragjury._store.database import LockName, advisory_lock
from ragjury._store.review import themes

_MAX_NAME_LENGTH = 60


class NewTheme(NamedTuple):
    """A theme that a grouping proposes."""

    name: str
    is_complaint: bool


Destination = Theme | NewTheme | None


@dataclass(frozen=True)
class Grouped:
    """What a grouping did.

    Attributes:
        placed: The number of comments that it put into a theme, and `alone` into none.
        unanswered: The number that stay as they were, because the judge gave no answer for them.
    """

    placed: int
    alone: int
    new_themes: int
    unanswered: int = 0
    spent: Spent | None = None


class Work(NamedTuple):
    """The comments to sort, and the themes that stay, with the texts that stay in each."""

    comments: list[Comment]
    known: dict[Theme, list[str]]


def plan_work(workspace: Workspace, scope: CommentScope, by: Placer, *, anew: bool) -> Work:
    """Choose the comments to sort: those with no theme, or `anew` all that no person has settled.

    A judge knows better than wording does, so it also takes what wording has placed.
    """

    def is_due(placement: Placement | None) -> bool:
        if placement is None:
            return True
        if placement.by is Placer.PERSON:
            return False
        if by is Placer.JUDGE:
            return anew or placement.by is Placer.WORDING
        return anew or (placement.theme is None and placement.by is Placer.WORDING)

    workspace.require("edit")
    due = [comment for comment in list_comments(workspace, scope) if is_due(comment.placement)]
    due_keys = {comment.key for comment in due}
    known = defaultdict(list)
    for comment in list_comments(workspace, CommentScope()):
        if comment.theme and comment.key not in due_keys:
            known[comment.theme].append(comment.text)
    return Work(due, dict(known))


def group_by_wording(workspace: Workspace, scope: CommentScope, *, anew: bool = False) -> Grouped:
    """Sort comments by the words that they share. A new theme is named by its most typical one."""
    work = plan_work(workspace, scope, Placer.WORDING, anew=anew)
    known = list(work.known)
    groups = group_texts(
        [each.text for each in work.comments], dict(enumerate(work.known.values()))
    )
    destinations: dict[str, Destination] = {comment.key: None for comment in work.comments}
    for row, number in groups.joined.items():
        destinations[work.comments[row].key] = known[number]
    for rows in groups.new:
        members = [work.comments[row] for row in rows]
        is_praise = sum(member.has_full_marks for member in members) > len(members) / 2
        theme = NewTheme(theme_name(members[0].text), is_complaint=not is_praise)
        destinations |= {member.key: theme for member in members}
    return store_grouping(workspace, destinations, Placer.WORDING)


def theme_name(text: str) -> str:
    """Make a short, printable name of a text."""
    name = tidy_name("".join(each if each.isprintable() else " " for each in text)).rstrip(".。")
    if len(name) > _MAX_NAME_LENGTH:
        head = name[:_MAX_NAME_LENGTH]
        name = (head.rpartition(" ")[0] or head).rstrip(",;:") + "…"
    return name.strip() or "Unnamed"


def store_grouping(
    workspace: Workspace, destinations: Mapping[str, Destination], by: Placer
) -> Grouped:
    """Store where comments go, by their keys. What people have corrected meanwhile stays."""
    with workspace.write("edit") as tx:
        advisory_lock(tx, LockName.THEMES)
        current = themes.placements(tx, destinations)
        settled = {key for key, placement in current.items() if placement.by is Placer.PERSON}
        keys = [key for key in destinations if key not in settled]
        former_names = set(themes_by_folded_name(tx))
        themes.unplace(tx, keys)
        themes.remove_empty(tx)
        by_name = themes_by_folded_name(tx)
        by_id = {theme.id: theme for theme in by_name.values()}

        placed: dict[str, Theme | None] = {}
        for key in keys:
            match destinations[key]:
                case NewTheme(name, is_complaint):
                    if name.casefold() not in by_name:
                        by_name[name.casefold()] = themes.add(tx, name, is_complaint=is_complaint)
                    placed[key] = by_name[name.casefold()]
                case Theme() as theme:
                    # If it has been merged away meanwhile, the comment waits for the next grouping.
                    if theme.id in by_id:
                        placed[key] = theme
                case None:
                    placed[key] = None
        themes.place(tx, placed, by)
    alone = sum(theme is None for theme in placed.values())
    return Grouped(len(placed) - alone, alone, new_themes=len(by_name.keys() - former_names))
