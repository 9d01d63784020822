"""Label Studio: the annotations of an export, as a row for each with a column for each control.

JSON has a record for each task. JSON-MIN and CSV have a row for each annotation, in which a single
choice or text stands bare, and any other result keeps its JSON. The id is the task's, as it is for
`formats.label_studio`.
"""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize
from ragjury._readers.cells import is_nothing
from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.literals import structure_in
from ragjury._readers.ratings import names
from ragjury._readers.table import Table, is_blank
from ragjury._spool import Spool

Record = Mapping[str, Any]

_OWN_COLUMNS = {"id": "id", "annotator": "reviewer", "lead_time": "seconds", "kind": "kind"}
_BOOKKEEPING = ("annotation_id", "created_at", "updated_at", "agreement", "history", "completed_by")
_RESULT_KEYS = {"choices", "rating", "number", "taxonomy", "selected", "labels", "datetime"}


def flattened(table: Table) -> tuple[Table, dict[str, str]] | None:
    """An export as a flat table, with the type of criterion of each control that shows one."""
    first = table.rows[0][1]
    if isinstance(first.get("data"), Mapping) and _is_list_of_tasks(table):
        flat, controls = _from_tasks(table)
    elif {"id", "annotation_id", "annotator"} <= first.keys() and (
        "lead_time" in first or "created_at" in first
    ):
        flat, controls = _from_annotations(table)
    else:
        return None
    if not flat.rows:
        problem = f"{table.name} is Label Studio's export, but no person has annotated its tasks."
        raise InputError(" ".join([problem, *flat.notes]))

    # Of two annotations by one person, the later must come last. The exports put it first.
    first_rows: dict[str, int] = {}
    for number, row in flat.rows:
        first_rows.setdefault(str(row.get("id")), number)
    flat.rows = Spool(
        sorted(flat.rows, key=lambda item: (first_rows[str(item[1].get("id"))], _time_of(item[1])))
    )

    flat.format_fields |= {name: IGNORE for name in _BOOKKEEPING if name not in controls}
    flat.format_fields |= {name: _OWN_COLUMNS[name] for name in ("id", "annotator", "lead_time")}
    types = {}
    for name in controls:
        type_name = _settle_type(flat, name, controls[name])
        is_remark = type_name == "comment" and names.is_comment(name)
        flat.format_fields[name] = (
            "comment" if is_remark else f"criteria.{names.tidy(name) or name}"
        )
        if type_name:
            types[name] = type_name
    flat.notes.insert(0, "Read as Label Studio's export.")
    return flat, types


def _time_of(row: Record) -> str:
    return str(row.get("updated_at") or row.get("created_at") or "")


def _is_list_of_tasks(table: Table) -> bool:
    lists = (
        task.get(key)
        for _, task in table.rows
        for key in ("annotations", "completions", "predictions")
    )
    items = [items for items in lists if isinstance(items, list)]
    entries = [entry for entries in items for entry in entries if isinstance(entry, Mapping)]
    return bool(items) and (not entries or any("result" in entry for entry in entries))


def _from_tasks(table: Table) -> tuple[Table, dict[str, set[str]]]:
    """The rows of the JSON export, and for each control the kinds of its results."""
    flat = replace(table, rows=Spool(), format_fields={"kind": "kind"})
    controls: dict[str, set[str]] = {}
    left_out: Counter[str] = Counter()
    for number, task in table.rows:
        # Early versions call annotations completions.
        annotations = task.get("annotations") or task.get("completions") or []
        data = task.get("data")
        if not (_is_objects(annotations) and isinstance(data, Mapping)):
            cause = "expected a task with its data and its annotations, not only their ids."
            raise table.fault(number, None, cause)
        left_out["unannotated task"] += not annotations
        for key, noun in (("predictions", "model's prediction"), ("drafts", "unsubmitted draft")):
            left_out[noun] += len(task[key]) if isinstance(task.get(key), list) else 0

        for annotation in annotations:
            row = {"id": task.get("id")} | {f"data.{key}": cell for key, cell in data.items()}
            row |= {
                "annotator": _name_of(annotation.get("completed_by")),
                "lead_time": annotation.get("lead_time"),
            }
            if time := _time_of(annotation):
                row["updated_at"] = time
            results = annotation.get("result") or []
            if not _is_objects(results):
                raise table.fault(number, "annotations", "expected a list of results in each.")
            if annotation.get("was_cancelled") or annotation.get("skipped"):
                left_out["cancelled result"] += len(results)
                flat.rows.append((number, row | {"kind": "skip"}))
                continue
            by_control: dict[str, list[Any]] = {}
            for result in results:
                if name := result.get("from_name"):
                    is_taken = name in (*_OWN_COLUMNS, *row)
                    column = f"result.{name}" if is_taken else str(name)
                    by_control.setdefault(column, []).append(result.get("value"))
                else:
                    left_out["unnamed result"] += 1
            for column, values in by_control.items():
                row[column], kind = _cell_of(values)
                controls.setdefault(column, set()).add(kind)
            flat.rows.append((number, row))

    if counts := [pluralize(count, noun) for noun, count in left_out.items() if count]:
        flat.notes.append(f"Left out {', '.join(counts)}.")
    return flat, controls


def _from_annotations(table: Table) -> tuple[Table, dict[str, set[str]]]:
    """The rows of JSON-MIN or CSV. A column of bare values may be a control or the task's data."""
    flat = replace(table, rows=Spool(), format_fields={})
    controls: dict[str, set[str]] = {}
    data_columns = set()
    unannotated = 0
    for number, record in table.rows:
        if is_nothing(record.get("annotation_id")):
            unannotated += 1
            data_columns |= {name for name, cell in record.items() if not is_blank(cell)}
            continue
        row = dict(record) | {"annotator": _name_of(structure_in(record.get("annotator")))}
        for name, cell in record.items():
            if name not in (*_OWN_COLUMNS, *_BOOKKEEPING) and (results := _results_in(cell)):
                row[name], kind = _cell_of(results)
                controls.setdefault(name, set()).add(kind)
        flat.rows.append((number, row))

    # JSON-MIN writes the task's data, then its id, and then the results.
    keys = list(table.rows[0][1])
    if table.typed and keys.index("id") < keys.index("annotator"):
        data_columns |= set(keys[: keys.index("id")])
    flat.format_fields |= dict.fromkeys(data_columns - controls.keys(), "data")
    if unannotated:
        flat.notes.append(f"Left out {pluralize(unannotated, 'unannotated task')}.")
    return flat, controls


def _is_objects(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, Mapping) for item in value)


def _name_of(user: Any) -> Any:
    """A user is a number, or an object. Label Studio's own CSV names the object by its email."""
    if not isinstance(user, Mapping):
        return user
    full_name = " ".join(str(user.get(key) or "") for key in ("first_name", "last_name")).strip()
    return user.get("email") or user.get("username") or full_name or user.get("id")


def _results_in(cell: Any) -> list[Any]:
    """The values of the results that a cell of JSON-MIN or CSV holds, unless it is a bare one."""
    value = structure_in(cell)
    if isinstance(value, Mapping):
        return [value] if value.keys() in ({"choices"}, {"text"}) and _is_list(value) else []
    if not (value and _is_objects(value)):
        return []
    is_result = all(
        (len(item) == 1 and item.keys() <= _RESULT_KEYS)
        or ({"start", "end"} <= item.keys() and item.keys() & _RESULT_KEYS)
        for item in value
    )
    return value if is_result else []


def _is_list(value: Record) -> bool:
    return all(isinstance(item, list) for item in value.values())


def _cell_of(values: list[Any]) -> tuple[Any, str]:
    """One control's results as a cell, and whether that is a number, choices or text."""
    match values:
        case [{"start": _, "end": _}, *_]:
            pass
        case [{"rating": number} | {"number": number}]:
            return number, "number"
        case [{"choices": [*choices]}]:
            return choices, "choices"
        case [{"selected": str(side)}]:
            return [side], "choices"
        case [{"taxonomy": [*paths]}] if all(isinstance(path, list) for path in paths):
            return [" > ".join(map(str, path)) for path in paths], "choices"
        case [{"text": [*texts]}]:
            return "\n".join(map(str, texts)), "text"
    return "\n".join(map(_in_words, values)), "other"


def _in_words(value: Any) -> str:
    match value:
        case {"labels": [*labels], "text": str(text), "start": start, "end": end}:
            return f"{', '.join(map(str, labels))}: “{text}” ({start} to {end})"
    return json.dumps(value, ensure_ascii=False)


def _settle_type(table: Table, name: str, kinds: set[str]) -> str | None:
    """Give all of a control's cells one form, and return the type of criterion that it needs."""
    if "other" in kinds:
        table.notes.append(
            f"The results of {format_list([name])} mark regions or are of another kind than a "
            "rating, so they are kept as text."
        )
    if kinds & {"text", "other"}:
        return "comment"
    if "choices" not in kinds:
        return None
    numbered_rows = [(number, dict(row)) for number, row in table.rows]
    rows = [row for _, row in numbered_rows if not is_blank(row.get(name))]
    choices = [row[name] if isinstance(row[name], list) else [row[name]] for row in rows]
    is_multiple = any(len(chosen) > 1 for chosen in choices)
    for row, chosen in zip(rows, choices, strict=True):
        row[name] = chosen if is_multiple else next(iter(chosen), None)
    table.rows = Spool(numbered_rows)
    return "category"
