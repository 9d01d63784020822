"""Taking back a correction of themes, so that nothing stays marked as a person's choice."""

from collections import defaultdict
from dataclasses import dataclass, replace

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._records.review import Placement, Placer, Theme
from ragjury._store.database import LockName, Transaction, advisory_lock
from ragjury._store.review import themes


@dataclass(frozen=True)
class Arrangement:
    """All themes by their ids, and where each comment is, by its key."""

    themes: dict[int, Theme]
    placements: dict[str, Placement]


def current_arrangement(workspace: Workspace) -> Arrangement:
    """Note how the comments are arranged, before or after a correction."""
    with workspace.read("edit") as tx:
        return _arrangement(tx)


def _arrangement(tx: Transaction) -> Arrangement:
    by_id = {theme.id: theme for theme in themes.list_themes(tx)}
    return Arrangement(by_id, themes.placements(tx, themes.placed_keys(tx)))


def undo_correction(workspace: Workspace, before: Arrangement, after: Arrangement) -> None:
    """Go back to the arrangement before a correction, unless it has been changed again since."""
    with workspace.write("edit") as tx:
        advisory_lock(tx, LockName.THEMES)
        if _arrangement(tx) != after:
            raise InputError("The themes have been changed since, so this cannot be undone.")
        restored = {}
        for theme in before.themes.values():
            restored[theme] = theme
            if theme.id not in after.themes:
                added = themes.add(tx, theme.name, is_complaint=theme.is_complaint)
                restored[theme] = replace(theme, id=added.id)
            themes.save(tx, restored[theme])

        by_placer: dict[Placer, dict[str, Theme | None]] = defaultdict(dict)
        for key, placement in before.placements.items():
            if placement != after.placements.get(key):
                by_placer[placement.by][key] = placement.theme and restored[placement.theme]
        themes.unplace(tx, after.placements.keys() - before.placements.keys())
        for placer, theme_by_key in by_placer.items():
            themes.place(tx, theme_by_key, placer)
        themes.remove_empty(tx)
