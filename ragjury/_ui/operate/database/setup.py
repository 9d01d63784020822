"""The Set-up tab of the Database page: a form for each part, beside what is set up."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NoReturn, get_args

import streamlit as st

from ragjury._core.workspace import Workspace
from ragjury._features.db_health import (
    ColumnRule,
    DatabaseToDiagnose,
    Distance,
    GoldenSet,
    Query,
    SetupItem,
    TableColumns,
    VectorStore,
    change_setup,
    golden_set_names,
    load_setup,
    new_query,
    new_vector_store,
    read_checks,
    setup_items,
    tables_to_choose_from,
)
from ragjury._render.database import setups as words
from ragjury._ui.operate.database.overview import Chosen
from ragjury._ui.widgets import forms, routes
from ragjury._ui.widgets.markup import heading, notice, show

_DRAFT = "database set-up draft"
_TABLES = "database set-up tables"
# A large catalog takes a second to read, which is too long for every click.
_TABLES_KEPT_S = 20
_ROWS_PER_PAGE = 20


@dataclass(frozen=True)
class _Draft:
    """What a form is working on.

    Attributes:
        store: The vector store whose finding linked to the form, if one did.
        replaces: The items that are being edited, as they were when that began.
        number: A new number gives the form new widgets, which start from their defaults.
        is_unasked: Whether the form began on `replaces` by itself, without a click on Edit.
    """

    location: str
    part: str
    store: str
    replaces: tuple[SetupItem, ...]
    number: int
    is_unasked: bool


@dataclass(frozen=True)
class _Form:
    """The form of one part of the set-up."""

    workspace: Workspace
    database: DatabaseToDiagnose
    draft: _Draft

    def key(self, name: str) -> str:
        return f"set-up {self.draft.number} {name}"

    def is_submitted(self, label: str) -> bool:
        """Draw the button that saves the form, with one to give up an edit."""
        with st.container(horizontal=True):
            is_editing = bool(self.draft.replaces)
            is_submitted = st.form_submit_button("Save" if is_editing else label, type="primary")
            if is_editing and st.form_submit_button("Cancel"):
                _reset_form(self.database)
                st.rerun()
        return is_submitted

    def save(self, items: Sequence[SetupItem]) -> NoReturn:
        _change(self.workspace, self.database, self.draft.replaces, items)


def draw(workspace: Workspace, chosen: Chosen, *, is_reachable: bool) -> None:
    """Show what is checked on a database and, to an admin, the forms that change that."""
    database = chosen.database
    assert database
    may_change = workspace.actor.may("manage")
    form, listing = st.columns(2, gap="large") if may_change else (None, st.container())
    if form and is_reachable:
        with form, forms.attempt():
            _draw_form(workspace, database)
    elif form:
        with form:
            notice("Checks can be added once the database can be checked again.")
    with listing, forms.attempt():
        _draw_list(workspace, database)


def _begin(
    database: DatabaseToDiagnose,
    part: str,
    replaces: Sequence[SetupItem] = (),
    *,
    is_unasked: bool = False,
) -> _Draft:
    last: _Draft | None = st.session_state.get(_DRAFT)
    number = last.number + 1 if last else 0
    draft = _Draft(
        database.location, part, routes.value_of("store"), tuple(replaces), number, is_unasked
    )
    st.session_state[_DRAFT] = draft
    return draft


def _reset_form(database: DatabaseToDiagnose) -> None:
    """Leave a draft of no part, in whose place the next form begins a new one."""
    _begin(database, "")


def _change(
    workspace: Workspace,
    database: DatabaseToDiagnose,
    remove: Sequence[SetupItem],
    add: Sequence[SetupItem],
) -> NoReturn:
    change_setup(workspace, database, remove=remove, add=add)
    _reset_form(database)

    def undo(acting: Workspace) -> str:
        change_setup(acting, database, remove=add, add=remove, is_undoing=True)
        _reset_form(database)
        return "The set-up is as it was before."

    outcome = f"{'Saved' if add else 'Removed'}: {words.named(add or remove)}."
    # By a link, which scrolls up to the outcome and its Undo.
    forms.succeed(outcome, routes.link("database", **routes.here()), undo)


def _tables(workspace: Workspace, database: DatabaseToDiagnose) -> dict[str, TableColumns]:
    location, read_at, tables = st.session_state.get(_TABLES, ("", 0, []))
    if location != database.location or time.monotonic() - read_at > _TABLES_KEPT_S:
        tables = tables_to_choose_from(workspace, database)
        st.session_state[_TABLES] = database.location, time.monotonic(), tables
    return {table.name: table for table in tables}


def _draw_form(workspace: Workspace, database: DatabaseToDiagnose) -> None:
    tables = _tables(workspace, database)
    vector_tables = {name: table for name, table in tables.items() if table.vector_columns}
    part = routes.one_of("Part", "part", list(words.PARTS), settles_default=False)
    saved = setup_items(load_setup(workspace, database).saved)
    draft: _Draft | None = st.session_state.get(_DRAFT)
    place = database.location, part, routes.value_of("store")
    if draft is None or (draft.location, draft.part, draft.store) != place:
        draft = _begin(database, part, _only_choice(saved, part, vector_tables), is_unasked=True)
    show("db_health/setup_form", part=part, has_vectors=bool(vector_tables))
    form = _Form(workspace, database, draft)
    if part == "queries":
        _query_form(form)
    elif part == "golden_set":
        _golden_set_form(form)
    elif part == "vector_stores":
        _vector_store_form(form, vector_tables)
    else:
        _columns_form(form, tables)


def _linked_store(vector_tables: dict[str, TableColumns]) -> str:
    """The table of the finding whose link led here, or else the only one with vectors."""
    subject = routes.value_of("store")
    linked = [name for name, table in vector_tables.items() if subject.startswith(f"{table.sql}.")]
    if not linked and len(vector_tables) == 1:
        linked = list(vector_tables)
    return linked[0] if linked else ""


def _linked_column(table: TableColumns) -> str | None:
    """The vector column of the finding whose link led here, if the table has several."""
    if len(table.vector_columns) < 2:
        return None
    column = routes.value_of("store").removeprefix(f"{table.sql}.")
    return next((name for name in table.vector_columns if column in (name, f'"{name}"')), None)


def _is_about(store: VectorStore, table: str, column: str | None) -> bool:
    """Whether a set-up's store covers this column, or any column of the table if none is given."""
    return store.table == table and (column is None or store.embedding in (None, column))


def _only_choice(
    saved: Sequence[SetupItem], part: str, vector_tables: dict[str, TableColumns]
) -> Sequence[SetupItem]:
    """The item to edit without being asked, since there could be no second one to add."""
    if part == "vector_stores":
        table = _linked_store(vector_tables)
        column = _linked_column(vector_tables[table]) if table else None
        stores = (item for item in saved if isinstance(item, VectorStore))
        return [store for store in stores if _is_about(store, table, column)][:1]
    return [item for item in saved if part == "golden_set" and isinstance(item, GoldenSet)]


def _pick_table(form: _Form, tables: dict[str, TableColumns], edited: str) -> TableColumns:
    names = list(tables)
    index = names.index(edited) if edited in tables else 0
    return tables[st.selectbox("Table", names, index, key=form.key("table"))]


def _columns_form(form: _Form, tables: dict[str, TableColumns]) -> None:
    if not tables:
        notice("The database has no table yet.")
        return
    is_key = form.draft.part == "unique"
    edited = [item for item in form.draft.replaces if isinstance(item, ColumnRule)]
    table = _pick_table(form, tables, edited[0].table if edited else "")
    before = [name for rule in edited if rule.table == table.name for name in rule.columns]
    # A column that has gone stays on offer, so that it can be taken out.
    options = list(dict.fromkeys([*table.columns, *before]))
    with st.form(form.key("form"), border=False):
        columns = st.multiselect("Columns", options, before, key=form.key(f"of {table.name}"))
        if not form.is_submitted("Add the key" if is_key else "Add the columns"):
            return
    if is_key:
        form.save([ColumnRule("unique", table.name, tuple(columns))])
    rules = [ColumnRule("required", table.name, (column,)) for column in columns]
    form.save(rules or [ColumnRule("required", table.name, ())])


def _query_form(form: _Form) -> None:
    edited = next((item for item in form.draft.replaces if isinstance(item, Query)), None)
    default_ms = read_checks(form.workspace, form.database).thresholds.read_p95_ms
    with st.form(form.key("form"), border=False, enter_to_submit=False):
        name = st.text_input("Name", edited.name if edited else "", placeholder="Search titles")
        sql = st.text_area(
            "SQL",
            edited.sql if edited else "",
            height=140,
            placeholder="SELECT id, title FROM papers WHERE title ILIKE '%attention%' LIMIT 10",
        )
        p95_ms = st.number_input(
            "Maximum p95, in ms",
            min_value=0.0,
            value=None if edited is None or edited.p95_ms is None else float(edited.p95_ms),
            step=10.0,
            format="%g",
            placeholder=f"{default_ms:g}",
        )
        if not form.is_submitted("Add the query"):
            return
    kept = edited.model_dump(exclude_unset=True) if edited else {}
    form.save([new_query(kept | {"name": name, "sql": sql, "p95_ms": p95_ms})])


def _golden_set_form(form: _Form) -> None:
    if not (names := golden_set_names(form.workspace)):
        show("db_health/no_golden_set")
        return
    edited = next((item.name for item in form.draft.replaces if isinstance(item, GoldenSet)), "")
    with st.form(form.key("form"), border=False):
        name = st.selectbox("Golden set", names, names.index(edited) if edited in names else 0)
        if not form.is_submitted("Use this golden set"):
            return
    form.save([GoldenSet(name)])


def _vector_store_form(form: _Form, tables: dict[str, TableColumns]) -> None:
    if not tables:
        notice("No table of this database has a vector column.")
        return
    edited = next((item for item in form.draft.replaces if isinstance(item, VectorStore)), None)
    table = _pick_table(form, tables, edited.table if edited else _linked_store(tables))
    store = VectorStore(table=table.name, embedding=_linked_column(table))
    if edited and edited.table == table.name:
        store = edited
    given = store.model_dump(exclude_unset=True)
    fields = [*table.metadata_keys, *(c for c in table.columns if c not in table.vector_columns)]
    fields = list(dict.fromkeys([*fields, *store.filters, *filter(None, [store.id])]))
    with st.form(form.key(f"form of {table.name}"), border=False):
        if len(table.vector_columns) > 1:
            given["embedding"] = _optional(
                "Vector column", table.vector_columns, store.embedding, "All of them"
            )
        given["distance"] = _optional(
            "Distance that searches order by",
            get_args(Distance),
            store.distance,
            "As in the named queries",
            words.DISTANCES,
        )
        filters = st.multiselect(
            "Metadata keys or columns that searches filter on",
            fields,
            store.filters,
            accept_new_options=True,
        )
        has_no_filter = st.checkbox("Searches use no filter", given.pop("filters", None) == ())
        given["id"] = _optional(
            "Key or column that holds the golden set's ids", fields, store.id, "Work it out"
        )
        given["k"] = st.number_input("Rows that a search asks for (k)", 1, 500, store.k)
        if not form.is_submitted("Add the store"):
            return
    if filters or has_no_filter:
        given["filters"] = filters
    saved = new_vector_store(given)
    if form.draft.is_unasked and edited and not _is_about(edited, saved.table, saved.embedding):
        _change(form.workspace, form.database, [], [saved])
    form.save([saved])


def _optional(
    label: str,
    options: Sequence[str],
    chosen: str | None,
    otherwise: str,
    titles: dict[str, str] | None = None,
) -> str | None:
    """A drop-down whose first option leaves the choice open."""
    choices = [None, *options]
    return st.selectbox(
        label,
        choices,
        choices.index(chosen) if chosen in choices else 0,
        format_func=lambda option: (titles or {}).get(option, option) if option else otherwise,
    )


def _rows(items: Sequence[SetupItem]) -> list[list[SetupItem]]:
    """The items in the order of the parts. A table's required columns share one row."""

    def row_of(item: SetupItem) -> object:
        return item.table if isinstance(item, ColumnRule) and item.kind == "required" else item

    ordered = sorted(items, key=lambda item: list(words.PARTS).index(words.part_of(item)))
    return [list(row) for _, row in groupby(ordered, row_of)]


def _draw_list(workspace: Workspace, database: DatabaseToDiagnose) -> None:
    setup = load_setup(workspace, database)
    may_change = workspace.actor.may("manage")
    rows = _rows(setup_items(setup.saved))
    others = list(words.other_rules(setup.saved))
    if rows or others:
        lead = "Every diagnosis of this database uses these, from the command and from Python too."
    else:
        lead = "Nothing is saved yet." if may_change else "Nothing is saved yet. An admin can."
    heading("Saved checks", lead, 2)
    shown, page, pages = routes.paged(rows, _ROWS_PER_PAGE)
    for row in shown:
        key = hashlib.sha256(repr(row).encode()).hexdigest()[:16]
        with st.container(
            border=True, horizontal=True, vertical_alignment="center", key=f"saved-{key}"
        ):
            show("db_health/setup_item", row=row, shows_sql=may_change)
            is_edited = may_change and st.button("Edit", key=f"edit-{key}")
            is_removed = may_change and st.button("Remove", key=f"remove-{key}")
        if is_edited:
            part = words.part_of(row[0])
            _begin(database, part, row)
            routes.go(routes.link("database", **routes.here(part=part)))
        if is_removed:
            with forms.attempt():
                _change(workspace, database, row, [])
    if pages > 1:
        show("widgets/pager", path="database", page=page, pages=pages)
    show(
        "db_health/setup_rest",
        others=others,
        file_name=database.checks.name if database.checks else "",
        file_rows=_rows(setup_items(setup.from_file)),
        file_others=list(words.other_rules(setup.from_file)),
        shows_sql=may_change,
    )
