"""What today's code has lost against a release. Whatever it has gained is no loss."""

import json
import math
from collections import defaultdict

# Keys under which RagJury puts its own words for people, which any release may improve.
_PRINTED_SENTENCES = frozenset(
    {"access", "advice", "detail", "diagnosis", "notes", "problem", "reason", "reasons"}
    | {"summary", "title", "warnings"}
)
# Stored sentences that a migration may replace. The tests hold the behaviour that rests on them.
_STORED_SENTENCES = frozenset({"draws", "problem"})
_STUDY_PART_NOTE = "A study's part."
_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def surface_losses(recorded, current, path=()):
    """One line for each entry of a recorded surface that is gone or has changed."""
    losses = []
    for key, before in recorded.items():
        place = " > ".join((*path, key))
        if key not in current:
            losses.append(f"{place} is gone")
        elif isinstance(before, dict) and isinstance(current[key], dict):
            losses += surface_losses(before, current[key], (*path, key))
        elif not _still_allows(key, before, current[key]):
            losses.append(f"{place} was {before!r}, and is {current[key]!r}")
    return losses


def _still_allows(key, before, now):
    if key == "required":
        return set(now) <= set(before)
    if key == "minimum":
        return now is None or (before is not None and now <= before)
    if key == "maximum":
        return now is None or (before is not None and now >= before)
    return now == before


def shape_of(document):
    """The types that occur at each path of a JSON document. A list's items share one path."""
    types = defaultdict(set)

    def visit(value, path):
        types[path].add(_JSON_TYPES[type(value)])
        if isinstance(value, dict):
            for key, member in value.items():
                visit(member, f"{path}.{key}")
        elif isinstance(value, list):
            for member in value:
                visit(member, f"{path}[]")

    visit(document, "$")
    return {path: " ".join(sorted(names)) for path, names in types.items()}


def shape_losses(recorded, document):
    """One line for each recorded path that a document lacks, or has with another type."""
    current = shape_of(document)
    losses = []
    for path, types in recorded.items():
        before = set(types.split()) - {"null"}
        if path not in current:
            if not path.endswith(("notes[]", "warnings[]")):
                losses.append(f"{path} is gone")
        elif before and not set(current[path].split()) <= before | {"null"}:
            losses.append(f"{path} was {types}, and is {current[path]}")
    return losses


def value_losses(recorded, current, sentences=_PRINTED_SENTENCES, path="$"):
    """One line for each value of a document that is gone or has changed. Wording may change."""
    if isinstance(recorded, dict) and isinstance(current, dict):
        losses = []
        for key, value in recorded.items():
            if key not in current:
                losses.append(f"{path}.{key} is gone")
            elif not _is_reworded(key, value, current[key], sentences):
                losses += value_losses(value, current[key], sentences, f"{path}.{key}")
        return losses
    if isinstance(recorded, list) and isinstance(current, list) and len(recorded) == len(current):
        return [
            loss
            for index, (before, now) in enumerate(zip(recorded, current, strict=True))
            for loss in value_losses(before, now, sentences, f"{path}[{index}]")
        ]
    if _is_equal(recorded, current):
        return []
    return [f"{path} was {recorded!r:.200}, and is {current!r:.200}"]


def _is_reworded(key, recorded, current, sentences):
    """Whether RagJury said something here, and still does."""
    if recorded == _STUDY_PART_NOTE:
        return isinstance(current, str)
    if key not in sentences or not isinstance(recorded, str | list | dict):
        return False
    return type(current) is type(recorded) and (bool(current) or not recorded)


def _is_equal(recorded, current):
    if _JSON_TYPES[type(recorded)] != _JSON_TYPES[type(current)]:
        return False
    if _JSON_TYPES[type(recorded)] == "number":
        return math.isclose(recorded, current, rel_tol=1e-6, abs_tol=1e-9)
    return recorded == current


def row_losses(recorded, current):
    """One line for each stored row that is gone or has changed. Both are lists of rows by table."""
    losses = []
    for table, rows in recorded.items():
        if table not in current:
            losses.append(f"the table {table} is gone")
            continue
        columns = list(rows[0]) if rows else []
        unchanged = {tuple(row.get(column, ...) for column in columns) for row in current[table]}
        for row in rows:
            if tuple(row.values()) in unchanged:
                continue
            if not any(_holds_row(row, candidate) for candidate in current[table]):
                losses.append(f"{table} has lost {row!r:.300}")
    return losses


def _holds_row(recorded, current):
    return all(
        column in current
        and (
            _holds_cell(value, current[column])
            or _is_reworded(column, value, current[column], _STORED_SENTENCES)
        )
        for column, value in recorded.items()
    )


def _holds_cell(recorded, current):
    """A JSON object in a cell may gain keys."""
    if recorded == current:
        return True
    try:
        before, now = json.loads(recorded), json.loads(current)
    except (TypeError, ValueError):
        return False
    return isinstance(before, dict) and not value_losses(before, now, _STORED_SENTENCES)
