"""Reading a target's replies as output rows, and what they have in common."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.agent_cells import STEP_READERS
from ragjury._readers.messages import steps_of_calls
from ragjury._readers.sheet import read_single_row
from ragjury._records.case import GoldenRow, OutputRow
from ragjury._records.storable import storable
from ragjury._targets import secrets
from ragjury._targets.chat import CALL_PIECES
from ragjury._targets.concurrency import UNREACHABLE
from ragjury._targets.extras import as_tags
from ragjury._targets.outputs import LIST_FIELDS
from ragjury._targets.step_log import RECORDED_STEPS
from ragjury._targets.system import Row

_MAX_ERROR_LENGTH = 2_000
_MAX_FINGERPRINT_LENGTH = 200
# An output that has none of these, and no prediction, is a failure.
_RESULT_FIELDS = {"answer", "contexts", "context_ids", "error"}
# A secret may get into these by accident.
_REDACTED_FIELDS = ("error", "tags", "steps", "tool_calls")


def output_row(reply: Row, secret_values: Collection[str]) -> OutputRow:
    """Read a reply as a file's row is read. A field that cannot be read is left out."""
    fields = {
        name: value
        for name, value in reply.items()
        if value is not None and name not in (UNREACHABLE, CALL_PIECES)
    }
    index_fingerprint = fields.pop("index_fingerprint", None)
    for name in LIST_FIELDS:
        if isinstance(fields.get(name), list) and not _begins_as(name, fields[name]):
            fields["tags"] = fields.get("tags", {}) | {name: fields.pop(name)}
    if RECORDED_STEPS in fields:
        fields.setdefault("steps", list(map(_with_stated_error, fields.pop(RECORDED_STEPS))))
    tags = as_tags(secrets.redacted_within(fields.pop("tags", {}), secret_values))
    problem = "The reply holds no answer, passages or prediction."
    try:
        row = _read_fields(fields)
        if "answer" in fields:
            row.setdefault("answer", "")
    except InputError as error:
        problem = storable(str(error))
        row = _read_readable_fields(fields)
    if calls := row.get("tool_calls"):
        row.setdefault("predicted", {}).setdefault("tool", calls[0]["name"])
    has_prediction = row.get("predicted", {}) not in ({}, {"tools": []})
    if not (row.keys() & _RESULT_FIELDS or has_prediction):
        row["error"] = problem
        if tags:
            row["error"] += f" It has {format_list(tags)}."
    if tags:
        row["tags"] = tags | row.get("tags", {})
    for name in row.keys() & _REDACTED_FIELDS:
        row[name] = secrets.redacted_within(row[name], secret_values)
    if "error" in row:
        row["error"] = row["error"][:_MAX_ERROR_LENGTH]
    if index_fingerprint:
        row["index_fingerprint"] = storable(str(index_fingerprint))[:_MAX_FINGERPRINT_LENGTH]
    return row


def _begins_as(field: str, items: list[Any]) -> bool:
    """Whether a list is meant as this field. A graph's `steps` may as well be its plan."""
    try:
        STEP_READERS[field](items[:1])
    except ValueError:
        # A malformed call or message is named in a note instead.
        return field != "steps" and isinstance(items[0], dict)
    return True


def _with_stated_error(step: Row) -> Row:
    """Give a call the error that its result states, as in a file's messages."""
    if step["type"] != "tool_call" or "result" not in step:
        return step
    (call,) = steps_of_calls({"name": step["name"], "result": step["result"]})
    return step | {"error": step.get("error") or call.get("error")}


def _read_fields(fields: Row) -> OutputRow:
    return dict(read_single_row({"id": "reply", **fields}, "The reply").rows[0].output)


def _read_readable_fields(fields: Row) -> OutputRow:
    """Try each field by itself, so that a bad cost does not take the answer with it."""
    unreadable = []
    for name, value in fields.items():
        try:
            _read_fields({name: value})
        except InputError:
            unreadable.append(name)
    try:
        row = _read_fields({name: fields[name] for name in fields if name not in unreadable})
    except InputError:
        row = {}  # The fields that are left contradict each other.
    row["tags"] = {"unreadable": unreadable}
    return row


def pop_index_fingerprints(outputs: Sequence[OutputRow]) -> list[str]:
    """Take the index's fingerprint out of each output, and list the distinct ones."""
    fingerprints = set()
    for row in outputs:
        if fingerprint := row.pop("index_fingerprint", None):
            fingerprints.add(str(fingerprint))
    return sorted(fingerprints)


def drop_idle_steps(outputs: Sequence[OutputRow]) -> None:
    """Leave out the steps and the tool calls, if every case is just a question and its answer."""
    for row in outputs:
        steps = row.get("steps", ())
        if row.get("tool_calls") or len(steps) > 2 or any(s["type"] != "message" for s in steps):
            return
    for row in outputs:
        row.pop("steps", None)
        if row.pop("tool_calls", None) is not None and row["predicted"].get("tools") == []:
            del row["predicted"]["tools"]
            if not row["predicted"]:
                del row["predicted"]


def fill_empty_results(outputs: Sequence[OutputRow]) -> None:
    """Fill in empty answers, passages and tool calls.

    Where the system gives those at all, giving none is a real, empty result.
    """
    fields = {name for row in outputs for name in row}
    for row in outputs:
        if "answer" in fields:
            row.setdefault("answer", "")
        if "tool_calls" in fields and not row.keys() & {"tool_calls", "error"}:
            row["tool_calls"] = []
            row.setdefault("steps", [])
            row.setdefault("predicted", {}).setdefault("tools", [])
        if not (row.get("contexts") or row.get("context_ids")):
            row |= {name: [] for name in ("contexts", "context_ids") if name in fields}


def rename_clashing_tags(attempts: Sequence[tuple[GoldenRow, OutputRow]]) -> None:
    """Keep a reply's field as `reply.NAME` if it would be hidden by a golden tag that differs."""
    clashing = {
        name
        for case, output in attempts
        for name, value in output.get("tags", {}).items()
        if case.get("tags", {}).get(name, value) != value
    }
    for _, output in attempts if clashing else ():
        for name in clashing.intersection(output.get("tags", ())):
            output["tags"][f"reply.{name}"] = output["tags"].pop(name)


def failure_notes(outputs: Sequence[OutputRow], noun: str) -> list[str]:
    """Say which fields could not be read, and how the system failed. `noun` is what a row is."""
    notes = []
    unreadable = {name for row in outputs for name in row.get("tags", {}).get("unreadable", ())}
    if unreadable:
        notes.append(f"Left out {format_list(sorted(unreadable))} where that could not be read.")
    if errors := Counter(row["error"] for row in outputs if "error" in row):
        commonest, _ = errors.most_common(1)[0]
        notes.append(
            f"The system failed on {pluralize(errors.total(), noun)}, "
            f"most often with {short_repr(commonest, 300)}."
        )
    return notes
