"""People's corrections of themes. A theme that one of them touches is kept from then on."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ragjury._core.workspace import Workspace, checked_name
from ragjury._errors import InputError
from ragjury._features.comments.listing import theme_named, themes_by_folded_name
from ragjury._formatting import short_repr
from ragjury._records.review import Placer, Theme
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import comments, themes


@contextmanager
def _correcting(workspace: Workspace) -> Iterator[Transaction]:
    with workspace.write("edit") as tx:
        advisory_lock(tx, LockName.THEMES)
        yield tx
        themes.remove_empty(tx)


def _keep(tx: Transaction, theme: Theme) -> Theme:
    themes.keep(tx, theme)
    return replace(theme, is_kept=True)


def rename_theme(workspace: Workspace, name: str, new_name: str) -> Theme:
    """Give a theme another name."""
    new_name = checked_name("theme", new_name)
    with _correcting(workspace) as tx:
        theme = theme_named(tx, name)
        if themes_by_folded_name(tx).get(new_name.casefold(), theme) != theme:
            raise InputError(
                f"A theme is named {short_repr(new_name, 100)} already. Merge this one into it, "
                "or choose another name."
            )
        return _keep(tx, replace(theme, name=new_name))


def mark_complaint(workspace: Workspace, name: str, *, is_complaint: bool) -> Theme:
    """Say whether a theme is a complaint. Failures lists the others apart."""
    with _correcting(workspace) as tx:
        return _keep(tx, replace(theme_named(tx, name), is_complaint=is_complaint))


def merge_themes(workspace: Workspace, name: str, into: str) -> Theme:
    """Move all of a theme's comments into another theme, which is returned."""
    with _correcting(workspace) as tx:
        source, destination = theme_named(tx, name), theme_named(tx, into)
        if source == destination:
            raise InputError("A theme cannot be merged into itself.")
        themes.move_all(tx, source, destination)
        return _keep(tx, destination)


def move_comments(workspace: Workspace, numbers: Collection[str], to: str | None) -> Theme | None:
    """Put comments into the theme of this name, or into none.

    If the name is new, the theme is made, as a complaint.
    """
    if not numbers:
        raise InputError("Name at least one comment to move.")
    name = None if to is None else checked_name("theme", to)
    with _correcting(workspace) as tx:
        key_by_number = {comment.number: comment.key for comment in comments.everywhere(tx)}
        if unknown := [number for number in numbers if number not in key_by_number]:
            raise InputError(
                f"No current comment has the number {short_repr(unknown[0])}. A comment gets a new "
                "number when its label is revised, so list the comments again."
            )
        theme = None
        if name is not None:
            theme = themes_by_folded_name(tx).get(name.casefold())
            theme = _keep(tx, theme or themes.add(tx, name, is_complaint=True))
        themes.place(tx, {key_by_number[number]: theme for number in numbers}, Placer.PERSON)
        return theme
