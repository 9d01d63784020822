"""A database's set-up in words."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import RenderableType

from ragjury._features.db_health import (
    ChecksFile,
    ColumnRule,
    DatabaseToDiagnose,
    GoldenSet,
    Query,
    SetupItem,
    VectorStore,
    setup_items,
)
from ragjury._records.diagnosis import SetupPart
from ragjury._render.console import Document, line, plain, table


class Part(NamedTuple):
    """A part of the set-up that has a form: its tab, and what it is for."""

    title: str
    purpose: str


class Remedy(NamedTuple):
    """What goes unchecked without a set-up, the part whose form gives one, and a link's words."""

    unchecked: str
    part: str
    link: str


class Description(NamedTuple):
    """Something that is set up: its kind, what it is about, any details, and any SQL."""

    kind: str
    subject: str
    details: str = ""
    sql: str = ""


PARTS = {
    "unique": Part(
        "Unique keys",
        "The column, or the columns together, that no two rows should share. The check counts the "
        "duplicates.",
    ),
    "required": Part("Required columns", "Columns in which no row should be NULL or blank."),
    "queries": Part(
        "Queries",
        "A query that your system sends, with real values in it. The check times it and reads its "
        "plan. It is run once now, read-only, to see that it can be.",
    ),
    "vector_stores": Part(
        "Vector stores",
        "How your system searches a store. The checks then see whether its indexes serve that.",
    ),
    "golden_set": Part(
        "Golden set", "The check looks for the golden set's relevant ids in the vector stores."
    ),
}
REMEDIES: dict[SetupPart, Remedy] = {
    "unique": Remedy("duplicates", "unique", "Set up unique keys"),
    "required": Remedy("NULLs", "required", "Set up required columns"),
    "queries": Remedy("query times", "queries", "Set up queries to time"),
    "golden_set": Remedy("the golden set's ids", "golden_set", "Set up the golden set"),
    "distance": Remedy("the searches' distance", "vector_stores", "Set up the distance"),
    "filters": Remedy("filtered searches", "vector_stores", "Set up the filters"),
    "ids": Remedy("the golden set's ids", "vector_stores", "Set up the column of the ids"),
}
DISTANCES = {
    "cosine": "cosine distance (<=>)",
    "l2": "L2 distance (<->)",
    "inner_product": "inner product (<#>)",
    "l1": "L1 distance (<+>)",
}


def part_of(item: SetupItem) -> str:
    """The key of `PARTS` that an item belongs to."""
    if isinstance(item, ColumnRule):
        return item.kind
    return {Query: "queries", VectorStore: "vector_stores", GoldenSet: "golden_set"}[type(item)]


def describe(row: Sequence[SetupItem]) -> Description:
    """Describe one item, or several required columns of one table."""
    match item := row[0]:
        case ColumnRule():
            rules = [rule for rule in row if isinstance(rule, ColumnRule)]
            columns = ", ".join(column for rule in rules for column in rule.columns)
            kind = "Unique key" if item.kind == "unique" else "Required"
            return Description(kind, f"{item.table} ({columns})")
        case Query():
            limit = "" if item.p95_ms is None else f"p95 at most {item.p95_ms:g} ms"
            return Description("Query", item.name, limit, item.sql)
        case VectorStore():
            filters = f"filters on {', '.join(item.filters)}" if item.filters else "no filter"
            details = [
                DISTANCES[item.distance] if item.distance else "",
                filters if "filters" in item.model_fields_set else "",
                f"ids in {item.id}" if item.id else "",
                f"k = {item.k}",
            ]
            name = f"{item.table}.{item.embedding}" if item.embedding else item.table
            return Description("Vector store", name, "; ".join(filter(None, details)))
        case GoldenSet():
            return Description("Golden set", item.name)


def named(row: Sequence[SetupItem]) -> str:
    """Name what `describe` does, within a sentence."""
    described = describe(row)
    return f"{described.kind.lower()} {described.subject}"


def other_rules(file: ChecksFile) -> Iterator[Description]:
    """The parts of a set-up that have no form."""
    for rules in file.tables:
        for name in rules.not_future:
            yield Description("Not in the future", f"{rules.name} ({name})")
        for name, condition in rules.forbid.items():
            yield Description("Forbidden rows", f"{rules.name}: {name}", sql=condition)
    for name, value in file.content.get("thresholds", {}).items():
        yield Description("Threshold", name, f"{value:,g}")
    yield from (Description("Accepted", rule.check, rule.subject) for rule in file.ignore)


def setup_document(
    database: DatabaseToDiagnose, setup: ChecksFile, replaced: ChecksFile | None
) -> Document:
    """The result of `ragjury setup-checks`."""
    content = {
        "database": database.location,
        "setup": setup.content,
        "replaced": None if replaced is None else replaced.content,
    }
    parts: list[RenderableType] = []
    for title, file in ((f"Saved for {database.location}", setup), ("It replaces", replaced)):
        rows = _setup_rows(file) if file else []
        if rows:
            parts += [plain(f"{title}:", "bold"), table(["Kind", "On", "Details"], [], rows)]
        elif file is setup:
            parts.append(line(f"No set-up is saved for {database.location}."))
    notes = [f"The checks file {database.checks} is used too."] if database.checks else []
    return Document(content, parts, notes)


def _setup_rows(file: ChecksFile) -> list[tuple[str, str, str]]:
    described = [*(describe([item]) for item in setup_items(file)), *other_rules(file)]
    return [(row.kind, row.subject, f"{row.sql}\n{row.details}".strip()) for row in described]
