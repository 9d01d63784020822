"""Label Studio: the tasks of an export, as cases. `ratings` reads their annotations.

It follows "Task format" and "Export annotations" in Label Studio's guide. JSON has a record for
each task. JSON-MIN and CSV have a row for each annotation, with the task's data beside it.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ragjury._formatting import format_list, pluralize
from ragjury._readers.formats import adapter
from ragjury._readers.formats.adapter import Adapter, Record, Rows
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table
from ragjury._spool import Spool

# Early versions call annotations completions.
_RESULT_KEYS = ("annotations", "completions", "predictions")
_ANNOTATION_COLUMNS = ("annotation_id", "annotator", "lead_time", "created_at", "updated_at")
_RATINGS_NOTE = "`ragjury review import` reads the annotations of this file as ratings."


def _is_task(record: Record) -> bool:
    has_results = any(isinstance(record.get(key), list) for key in _RESULT_KEYS)
    return isinstance(record.get("data"), Mapping) and has_results and "question" not in record


def _read_tasks(table: Table) -> Table:
    def case_of(task: Record) -> Rows:
        data = {f"data.{key}": value for key, value in task["data"].items()}
        own = {name: task[name] for name in ("id", "meta") if task.get(name) is not None}
        yield own | data | _written_texts(task)

    cases = adapter.rewritten(table, case_of)
    if any(task.get("annotations") for task in adapter.records_of(table)):
        cases.notes.append(_RATINGS_NOTE)
    return cases


def _written_texts(task: Record) -> dict[str, Any]:
    """What annotators wrote or marked, by its control's name. It may be the reference."""
    texts: dict[str, list[Any]] = defaultdict(list)
    for annotation in task.get("annotations") or task.get("completions") or ():
        if not isinstance(annotation, Mapping) or annotation.get("was_cancelled"):
            continue
        for result in annotation.get("result") or ():
            # A text area has a list of texts, and a marked span has one.
            if text := (result.get("value") or {}).get("text"):
                name = f"annotations.{result['from_name']}"
                texts[name] += text if isinstance(text, list) else [text]
    return {name: list(dict.fromkeys(written)) for name, written in texts.items()}


def _is_annotation(record: Record) -> bool:
    return {"id", "annotation_id", "annotator"} <= record.keys()


def _read_annotations(table: Table) -> Table:
    rows_by_task = defaultdict(list)
    for number, record in table.rows:
        rows_by_task[record["id"]].append((number, record))
    # Whatever differs between the rows of a task is one person's view, and not the task's data.
    rated = [
        header
        for header in adapter.headers_of(table)
        if header not in _ANNOTATION_COLUMNS
        if any(
            record.get(header) != rows[0][1].get(header)
            for rows in rows_by_task.values()
            for _, record in rows
        )
    ]
    if len(rows_by_task) < len(table.rows):
        note = f"Its {len(table.rows):,} rows are of {pluralize(len(rows_by_task), 'task')}."
        if rated:
            note += f" Left out {format_list(rated)}, in which the annotators differ."
        table.notes.append(note)
    table.notes.append(_RATINGS_NOTE)
    adapter.declare_all(table, [*_ANNOTATION_COLUMNS, *rated], "ignore")
    table.rows = Spool(rows[0] for rows in rows_by_task.values())
    return table


ADAPTERS = (
    Adapter(SourceFormat.LABEL_STUDIO, _is_task, _read_tasks),
    Adapter(SourceFormat.LABEL_STUDIO, _is_annotation, _read_annotations),
)
