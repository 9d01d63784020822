"""Embeddings that no search can use: missing, all zeros, or of another length."""

from dataclasses import replace

from ragjury._diagnostics.fixes.deleting import delete_rows
from ragjury._diagnostics.fixes.retyping import change_types
from ragjury._diagnostics.fixes.script import Fix, with_fix
from ragjury._diagnostics.rag.census import counted
from ragjury._diagnostics.rag.stores import Library, Store
from ragjury._diagnostics.session import Unavailable, spelt
from ragjury._formatting import pluralize, short_repr
from ragjury._records.diagnosis import Check

_MAX_COLLECTIONS_NAMED = 5


def missing_embeddings(store: Store) -> list[Check]:
    """Find rows that were stored and never embedded."""
    harm = "No vector search finds such a row."
    condition = f"t.{store.column.sql} IS NULL"
    missing = store.census.missing
    return [_unusable(store, "missing_embeddings", missing, condition, "a NULL embedding", harm)]


def zero_embeddings(store: Store) -> list[Check]:
    """Find vectors of zeros, which code often stores when its call of the model has failed."""
    _require_embeddings(store)
    harm = "Its cosine distance is undefined, and its other distances say nothing of the text."
    condition = store.pgvector.is_zero(store.column)
    zeros = store.census.zeros
    return [_unusable(store, "zero_embeddings", zeros, condition, "a vector of zeros", harm)]


def _require_embeddings(store: Store) -> None:
    if not store.census.lengths:
        raise Unavailable("No row has an embedding to check.")


def _unusable(store: Store, name: str, rows: int, condition: str, what: str, harm: str) -> Check:
    """These get no fix: SQL cannot embed a text, and deleting the rows would only hide the gap."""
    census = store.census
    verb = "has" if rows == 0 or rows == census.share == 1 else "have"
    detail = f"{counted(rows, census.rows, census.share)} {verb} {what}."
    if not rows:
        return Check(name, store.subject, "pass", 0, detail, unit="row", target="none")
    return Check(
        name,
        store.subject,
        "warn",
        round(rows / census.share),
        f"{detail} {harm} Embed their texts again.",
        unit="row",
        target="none",
        examples=store.examples(condition, census.share),
    )


def mixed_dimensions(store: Store) -> list[Check]:
    """Find vectors of another length than most in their collection."""
    check = Check("mixed_dimensions", store.subject, "pass", 0, "", unit="row", target="none")
    if store.is_typed:
        detail = f"The column's type holds every vector to {store.column.modifier:,} dimensions."
        return [replace(check, detail=detail)]
    _require_embeddings(store)
    census = store.census
    if census.dimensions and not census.differing:
        return [replace(check, detail=f"Every vector has {census.dimensions:,} dimensions.")]
    if not census.differing:
        detail = f"Each collection keeps to one length: {prevailing_lengths(store)}."
        return [replace(check, detail=detail)]
    check = replace(
        check,
        status="fail",
        value=sum(census.differing.values()),
        detail=f"{_mixtures(store)} A search that meets vectors of two lengths ends in an error.",
        examples=_differing_rows(store),
    )
    # A shared table must stay open to collections of other models.
    is_shared = store.library is Library.LANGCHAIN_SHARED or len(census.lengths) > 1
    fix = _set_aside(store)
    if fix.statements and not is_shared:
        fix += _retype(store, store.column.type)
    return [with_fix(check, fix)]


def _differing_rows(store: Store) -> list[dict[str, str]]:
    return store.examples(store.differs, dimensions=store.pgvector.dimensions(store.column))


def prevailing_lengths(store: Store) -> str:
    """Each collection's number of dimensions, in words."""
    parts = [
        f"{length:,} dimensions in {short_repr(store.collection_name(collection))}"
        for collection, length in store.census.prevailing.items()
    ]
    return _first_few(parts, ", ")


def _mixtures(store: Store) -> str:
    sentences = []
    for collection in store.census.differing:
        (usual, rows), *others = store.census.lengths[collection].most_common()
        rest = ", ".join(f"{n:,} {'has' if n == 1 else 'have'} {length:,}" for length, n in others)
        place = f"In {short_repr(store.collection_name(collection))}, " if store.collection else ""
        verb = "has" if rows == 1 else "have"
        sentences.append(f"{place}{pluralize(rows, 'row')} {verb} {usual:,} dimensions, but {rest}")
    return f"{_first_few(sentences, '. ')}."


def _first_few(parts: list[str], separator: str) -> str:
    more = len(parts[_MAX_COLLECTIONS_NAMED:])
    ending = f"; and {pluralize(more, 'more collection')}" if more else ""
    return separator.join(parts[:_MAX_COLLECTIONS_NAMED]) + ending


def _set_aside(store: Store) -> Fix:
    """The fix that moves the rows of another length into a table of their own, whole."""
    table = store.table
    if not store.census.has_only_strays:
        advice = (
            "So many rows differ that a change of model may be under way, and no fix chooses "
            "between them. Embed the old model's rows again."
        )
        return Fix((advice,))
    rows = sum(store.census.differing.values())
    examples = _differing_rows(store)
    names = ", ".join(
        f"{'/'.join(row[heading] for heading in store.naming)} ({row['dimensions']} dimensions)"
        for row in examples
    )
    more = f" and {rows - len(examples):,} more" if rows > len(examples) else ""
    listing = f" By {'/'.join(store.naming)}, they are {names}{more}." if examples else ""
    stem = table.name.encode()[:48].decode(errors="ignore")
    holder = f"{table.schema_sql}.{spelt(f'{stem}_to_embed_again')}"
    advice = (
        f"The rows of another length are first saved as JSON in {holder}. Embed them again, add "
        f"them back, and drop that table.{listing} Do not run this if the application now writes "
        "vectors of their length."
    )
    deletion = delete_rows(store.catalog, table, store.differs, advice)
    if not deletion.statements:
        return deletion
    if len(deletion.deleted_rows) > 1:
        deletion += Fix(("The rows of other tables that go with them are not saved.",))
    saving = (
        f"LOCK TABLE {table.sql} IN EXCLUSIVE MODE",
        f"CREATE TABLE IF NOT EXISTS {holder} (\n"
        "  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, saved_row jsonb NOT NULL)",
        # Default privileges could otherwise open the rows to roles that may not read them now.
        f"ALTER TABLE {holder} ENABLE ROW LEVEL SECURITY",
        f"INSERT INTO {holder} (saved_row)\n"
        f"  SELECT to_jsonb(t.*) FROM {table.sql} AS t WHERE {store.differs}",
    )
    others = tuple(statement for statement in deletion.statements if statement not in saving)
    return replace(deletion, statements=saving + others)


def _retype(store: Store, kind: str) -> Fix:
    length = store.column.modifier if store.is_typed else store.census.dimensions
    new_type = f"{store.pgvector.name(kind)}({length})"
    return change_types(store.catalog, [(store.table, store.column, new_type)])


def give_type(store: Store, kind: str) -> Fix:
    """The fix that makes the column a `kind` of its real length. It may have only notes."""
    if store.is_typed:
        return _retype(store, kind)
    fix = _set_aside(store) if store.census.differing else Fix()
    if fix.notes and not fix.statements:
        return fix
    retyping = _retype(store, kind)
    return fix + retyping if retyping.statements else retyping
