"""A database's saved set-up: the keys, columns, queries and vector stores that are checked.

It has the shape of a checks file. The page changes it one item at a time, so that what two people
add at once is all kept, and undoing one change leaves the others.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ragjury._core.workspace import Workspace
from ragjury._diagnostics import vetting
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.checks_file import ChecksFile, Query, VectorStore
from ragjury._diagnostics.vetting import TableColumns
from ragjury._errors import InputError, not_found_error
from ragjury._features.db_health.diagnose import (
    OWN_STORE,
    DatabaseToDiagnose,
    configured_checks,
    read_checks,
    saved_checks,
)
from ragjury._formatting import short_repr
from ragjury._readers.documents import validated
from ragjury._store import datasets, diagnoses

_HIDDEN_SQL = "…"


@dataclass(frozen=True)
class ColumnRule:
    """A unique key of one or several columns, or one column that is required."""

    kind: Literal["unique", "required"]
    table: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class GoldenSet:
    """The golden set whose relevant ids the vector stores must hold."""

    name: str


SetupItem = ColumnRule | Query | VectorStore | GoldenSet


@dataclass(frozen=True)
class Setup:
    """What is checked on a database: what was saved, and what its checks file adds."""

    saved: ChecksFile
    from_file: ChecksFile


def load_setup(workspace: Workspace, database: DatabaseToDiagnose) -> Setup:
    """Load a database's set-up. Only admins get its SQL, which may spell out the data."""
    parts = [saved_checks(workspace, database), configured_checks(database)]
    return Setup(*(parts if workspace.actor.may("manage") else map(_without_sql, parts)))


def _without_sql(file: ChecksFile) -> ChecksFile:
    queries = tuple(query.model_copy(update={"sql": _HIDDEN_SQL}) for query in file.queries)
    tables = tuple(
        table.model_copy(update={"forbid": dict.fromkeys(table.forbid, _HIDDEN_SQL)})
        for table in file.tables
    )
    return file.model_copy(update={"queries": queries, "tables": tables})


def setup_items(file: ChecksFile) -> list[SetupItem]:
    """The parts of a set-up that can be added, edited and removed one by one."""
    items: list[SetupItem] = []
    for table in file.tables:
        items += [ColumnRule("unique", table.name, key) for key in table.unique_keys]
        items += [ColumnRule("required", table.name, (column,)) for column in table.required]
    items += [*file.queries, *file.vector_stores]
    return [*items, GoldenSet(file.golden_set)] if file.golden_set else items


def tables_to_choose_from(workspace: Workspace, database: DatabaseToDiagnose) -> list[TableColumns]:
    """The database's tables with their columns, as they are now."""
    workspace.require("manage")
    file = read_checks(workspace, database)
    named = [*(table.name for table in file.tables), *(s.table for s in file.vector_stores)]
    return vetting.list_tables(_address(database), named)


def golden_set_names(workspace: Workspace) -> list[str]:
    """The golden sets that a set-up can name."""
    with workspace.read() as tx:
        versions = datasets.list_versions(tx)
    return sorted({version.dataset for version in versions if not version.is_study_split})


def change_setup(
    workspace: Workspace,
    database: DatabaseToDiagnose,
    *,
    remove: Sequence[SetupItem] = (),
    add: Sequence[SetupItem] = (),
    is_undoing: bool = False,
) -> None:
    """Take items out of the saved set-up and put others in. An edit does both.

    It is refused if an item to remove is no longer as given, since somebody else has changed it.
    An undo puts back what was there without asking the server, which may be down or have changed.
    """
    workspace.require("manage")
    address = _address(database)
    if not is_undoing:
        _vet(workspace, address, _with_items(ChecksFile(), add))
    in_file = setup_items(configured_checks(database))
    with workspace.write() as tx:
        diagnoses.lock_setups(tx)
        saved = ChecksFile.model_validate(diagnoses.setup(tx, database.location))
        items = setup_items(saved)
        if any(item not in items for item in remove):
            raise InputError(
                "Somebody has changed or removed this meanwhile, so nothing was saved. "
                "The set-up is shown as it is now."
            )
        place = min((items.index(item) for item in remove), default=len(items))
        kept = [item for item in items if item not in remove]
        taken = {_identity(item) for item in (kept if is_undoing else [*kept, *in_file])}
        for item in add:
            if _identity(item) in taken:
                raise InputError(f"The set-up has {_identity(item)[0]} already.")
        changed = _with_items(saved, [*kept[:place], *add, *kept[place:]])
        diagnoses.save_setup(tx, database.location, changed.content)


def replace_setup(
    workspace: Workspace, database: DatabaseToDiagnose, file: ChecksFile
) -> ChecksFile:
    """Save a whole set-up, once it is known to fit the database. Returns the one it replaces."""
    workspace.require("manage")
    _vet(workspace, _address(database), file)
    with workspace.write() as tx:
        diagnoses.lock_setups(tx)
        replaced = ChecksFile.model_validate(diagnoses.setup(tx, database.location))
        diagnoses.save_setup(tx, database.location, file.content)
    return replaced


def saved_setup(workspace: Workspace, database: DatabaseToDiagnose) -> ChecksFile:
    """The saved set-up in full, for an admin."""
    workspace.require("manage")
    _address(database)
    return saved_checks(workspace, database)


def _address(database: DatabaseToDiagnose) -> Address:
    if database.address is None or database.name == OWN_STORE:
        raise InputError("RagJury's own store needs no set-up. Name a PostgreSQL database.")
    return database.address


def _vet(workspace: Workspace, address: Address, file: ChecksFile) -> None:
    if file.golden_set and file.golden_set not in (known := golden_set_names(workspace)):
        raise not_found_error("golden set", file.golden_set, known)
    vetting.vet(address, file)


def _identity(item: SetupItem) -> tuple[object, ...]:
    """What no two items of a set-up may share, beginning with how an error calls it."""
    match item:
        case ColumnRule(kind="unique"):
            return "this key", item.table, frozenset(item.columns)
        case ColumnRule():
            return f"the required column {short_repr(item.columns[0])}", item.table
        case Query():
            return (f"a query named {short_repr(item.name)}",)
        case VectorStore():
            return f"the vector store {short_repr(item.table)}", item.embedding
        case GoldenSet():
            return ("a golden set",)


def _with_items(file: ChecksFile, items: Sequence[SetupItem]) -> ChecksFile:
    """The set-up with these items in place of its own. Its thresholds and other rules stay."""
    tables: dict[str, dict[str, Any]] = {}
    for rules in file.merged_with(ChecksFile()).tables:
        if rules.not_future or rules.forbid:
            tables[rules.name] = rules.model_dump(include={"not_future", "forbid"})
    for rule in (item for item in items if isinstance(item, ColumnRule)):
        if not rule.columns:
            raise InputError("Choose at least one column.")
        key = rule.columns[0] if len(rule.columns) == 1 else rule.columns
        tables.setdefault(rule.table, {}).setdefault(rule.kind, []).append(key)
    content = file.content | {
        "tables": [{"name": name, **rules} for name, rules in tables.items()],
        "queries": [item for item in items if isinstance(item, Query)],
        "vector_stores": [item for item in items if isinstance(item, VectorStore)],
        "golden_set": next((item.name for item in items if isinstance(item, GoldenSet)), None),
    }
    return validated(content, ChecksFile, "The set-up")


def new_query(content: dict[str, Any]) -> Query:
    """A query from a form's values. What is wrong with them is an `InputError`."""
    if not (content["name"].strip() and content["sql"].strip()):
        raise InputError("A query needs a name and its SQL.")
    return validated(content, Query, "The query")


def new_vector_store(content: dict[str, Any]) -> VectorStore:
    """A vector store from a form's values. What is wrong with them is an `InputError`."""
    return validated(content, VectorStore, "The vector store")
