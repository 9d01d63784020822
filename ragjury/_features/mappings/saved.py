"""Saving a column mapping under a name, and offering it for the next file with the same columns."""

from collections.abc import Sequence

from ragjury._core.workspace import Workspace, checked_name, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._records.column_mapping import FileMapping, SavedMapping, best_fit
from ragjury._store import column_mappings


def list_mappings(workspace: Workspace) -> list[SavedMapping]:
    """The saved mappings, newest first."""
    with workspace.read() as tx:
        return column_mappings.list_mappings(tx)


def mapping_named(workspace: Workspace, name: str) -> SavedMapping:
    """The saved mapping of this name. Raises an `InputError` if there is none."""
    mappings = {mapping.name: mapping for mapping in list_mappings(workspace)}
    if tidy_name(name) not in mappings:
        raise not_found_error("saved mapping", name, mappings)
    return mappings[tidy_name(name)]


def save_mapping(workspace: Workspace, name: str, files: Sequence[FileMapping]) -> str:
    """Save the mapping of an import's files, in place of any of its name. Returns that name."""
    name = checked_name("mapping", name)
    if not any(file.pairs for file in files):
        raise InputError("No column has been mapped, so there is no mapping to save.")
    with workspace.write() as tx:
        column_mappings.save(tx, name, files)
    return name


def delete_mapping(workspace: Workspace, name: str) -> None:
    """Delete a saved mapping. What was imported with it stays as it is."""
    mapping = mapping_named(workspace, name)
    with workspace.write() as tx:
        column_mappings.remove(tx, mapping.name)


def offered_mappings(workspace: Workspace, files: Sequence[FileMapping]) -> list[SavedMapping]:
    """The saved mappings that fit one of these files, and would map a column that is not yet."""

    def would_add(mapping: SavedMapping, file: FileMapping) -> bool:
        saved = best_fit(mapping.files, file.columns)
        if saved is None or not saved.has_its_fields_in(file.columns):
            return False
        return not dict(saved.pairs).keys() <= dict(file.pairs).keys()

    return [
        mapping
        for mapping in list_mappings(workspace)
        if any(would_add(mapping, file) for file in files)
    ]
