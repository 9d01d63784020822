"""Stored themes, and which comment is in which. Whoever changes them holds the lock `THEMES`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sqlalchemy import delete, exists, insert, select, update

from ragjury._records.review import Placement, Placer, Theme
from ragjury._store.bulk import batches, insert_rows
from ragjury._store.database import Transaction
from ragjury._store.schema import comment_themes, themes


def list_themes(tx: Transaction) -> list[Theme]:
    """All themes, oldest first."""
    query = select(*themes.c["id", "name", "is_complaint", "is_kept"]).order_by(themes.c.id)
    return [Theme(*row) for row in tx.execute(query)]


def add(tx: Transaction, name: str, *, is_complaint: bool) -> Theme:
    """Store a theme that has no comments yet."""
    row = {"name": name, "folded_name": name.casefold(), "is_complaint": is_complaint}
    theme_id = tx.execute(insert(themes).returning(themes.c.id), row | {"is_kept": False})
    return Theme(theme_id.scalar_one(), name, is_complaint, is_kept=False)


def keep(tx: Transaction, theme: Theme) -> None:
    """Store a theme's name and kind as a person wants them, and its comments as their choice."""
    save(tx, replace(theme, is_kept=True))
    tx.execute(
        update(comment_themes).filter_by(theme_id=theme.id).values(placed_by=Placer.PERSON.value)
    )


def save(tx: Transaction, theme: Theme) -> None:
    """Overwrite the stored theme that has this one's id."""
    tx.execute(
        update(themes)
        .filter_by(id=theme.id)
        .values(
            name=theme.name,
            folded_name=theme.name.casefold(),
            is_complaint=theme.is_complaint,
            is_kept=theme.is_kept,
        )
    )


def placed_keys(tx: Transaction) -> list[str]:
    """The keys of all comments that have been through a grouping, withdrawn ones too."""
    return list(tx.execute(select(comment_themes.c.key)).scalars())


def placements(tx: Transaction, keys: Iterable[str]) -> dict[str, Placement]:
    """Where the comments of these keys are, for those that have been through a grouping."""
    theme_by_id = {theme.id: theme for theme in list_themes(tx)}
    return {
        row.key: Placement(theme_by_id.get(row.theme_id), Placer(row.placed_by))
        for batch in batches(keys)
        for row in tx.execute(select(comment_themes).where(comment_themes.c.key.in_(batch)))
    }


def place(tx: Transaction, theme_by_key: Mapping[str, Theme | None], by: Placer) -> None:
    """Put comments into themes, or into none."""
    unplace(tx, theme_by_key)
    rows = ((key, theme and theme.id, by.value) for key, theme in theme_by_key.items())
    insert_rows(tx, comment_themes, ("key", "theme_id", "placed_by"), rows)


def unplace(tx: Transaction, keys: Iterable[str]) -> None:
    """Forget where these comments are."""
    for batch in batches(keys):
        tx.execute(delete(comment_themes).where(comment_themes.c.key.in_(batch)))


def move_all(tx: Transaction, source: Theme, destination: Theme) -> None:
    """Move a theme's comments to another, with those that are withdrawn for now."""
    tx.execute(update(comment_themes).filter_by(theme_id=source.id).values(theme_id=destination.id))


def remove_empty(tx: Transaction) -> None:
    """Delete the themes that have no comment."""
    tx.execute(delete(themes).where(~exists().where(comment_themes.c.theme_id == themes.c.id)))
