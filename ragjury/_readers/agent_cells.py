"""Parsing the cells of an agent's fields: its messages, steps and calls, and its repeat."""

import re
from collections.abc import Callable
from typing import Any

from ragjury._formatting import format_list, short_repr
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.literals import structure_in
from ragjury._readers.messages import is_call, steps_as_written, steps_of_calls, steps_of_messages
from ragjury._readers.messages.calls import unread_keys
from ragjury._records.case import GoldenRow, OutputRow
from ragjury._records.steps import Step, calls_in

# The calls that `predicted_tools` has as objects. Like `messages`, `agent_rows` takes it out again.
PREDICTED_CALLS = "predicted_calls"
# These fields hold names, which are labels, or else calls.
TOOL_LABELS = ("expected_tools", "predicted_tools")
STEP_READERS: dict[str, Callable[[Any], list[Step]]] = {
    "messages": steps_of_messages,
    "steps": steps_as_written,
    "tool_calls": steps_of_calls,
    "reference_tool_calls": steps_of_calls,
}
_MAX_NOTES = 10
_NAMES_BETWEEN_COMMAS = re.compile(r"[\w.-]+(?:\s*,\s*[\w.-]+)+")
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:\.0+)?", re.ASCII)


def repeat_in(cell: Any) -> int | None:
    """The number of a repeat."""
    if is_nothing(cell):
        return None
    if not (match := _WHOLE_NUMBER.fullmatch(str(cell).strip())):
        raise ValueError(f"expected a whole number of 0 or more, found {short_repr(cell)}.")
    return int(match[1])


def items_in(cell: Any, cells: Cells) -> Any:
    """The list or the object in a cell. An item may be a text of JSON by itself."""
    value = cells.structure(cell)
    return [structure_in(item) for item in value] if isinstance(value, list) else value


def add_cell(golden: GoldenRow, output: OutputRow, field: str, cell: Any, cells: Cells) -> None:
    """Add a cell of one of the `STEP_READERS` to its row. Until `agent_rows`, calls are steps."""
    if is_nothing(cell):
        return
    value = items_in(cell, cells)
    if isinstance(value, str) and field.endswith("tool_calls"):
        value = [name for name in re.split("[,;|]", value) if name.strip()]
    steps = STEP_READERS[field](value)
    if field == "reference_tool_calls":
        expect_calls(golden, steps)
        _note_unread_keys(value, cells)
    elif steps or field == "tool_calls":
        output[field] = steps


def add_tools(golden: GoldenRow, output: OutputRow, field: str, cell: Any, cells: Cells) -> None:
    """Add a cell of one of the `TOOL_LABELS` to its row."""
    is_written_list = isinstance(cell, str) and re.match(r"""\s*[\[{]\s*(['"{\]]|\w+\()""", cell)
    value = items_in(cell, cells) if is_written_list or isinstance(cell, list) else cell
    if not any(map(is_call, value if isinstance(value, list) else [value])):
        if (names := _tool_names(value, cells)) is None:
            return
        if field == "expected_tools":
            _expect_names(golden, names)
        else:
            output.setdefault("predicted", {})["tools"] = names
    elif field == "expected_tools":
        expect_calls(golden, steps_of_calls(value))
        _note_unread_keys(value, cells)
    else:
        output[PREDICTED_CALLS] = steps = steps_of_calls(value)
        output.setdefault("predicted", {})["tools"] = [step["name"] for step in steps]


def _tool_names(cell: Any, cells: Cells) -> Any:
    """The names in a cell, where people also write "search, book", or "none"."""
    if is_nothing(cell):
        return [] if cell and str(cell).strip().casefold() in ("none", "-") else None
    if isinstance(cell, str) and _NAMES_BETWEEN_COMMAS.fullmatch(cell):
        return [name.strip() for name in cell.split(",")]
    return cells.label(cell)


def _note_unread_keys(calls: Any, cells: Cells) -> None:
    """Say if an expected call has no arguments, but a key under which they may be."""
    for call in calls if isinstance(calls, list) else [calls]:
        if keys := unread_keys(call):
            note = (
                f"An expected call has {short_repr(keys[0])} but no 'arguments', so it is matched "
                "by its name alone."
            )
            if len(cells.table.notes) < _MAX_NOTES and note not in cells.table.notes:
                cells.table.notes.append(note)


def expect_calls(golden: GoldenRow, steps: list[Step]) -> None:
    """Make the calls among some steps those that a case expects."""
    calls = calls_in(steps)
    _expect_names(golden, [call["name"] for call in calls])
    has_arguments = any("arguments" in call for call in calls)
    if has_arguments and golden.setdefault("reference_tool_calls", calls) != calls:
        raise ValueError("another column expects these calls with other arguments.")


def _expect_names(golden: GoldenRow, names: Any) -> None:
    earlier = golden.setdefault("expected", {}).setdefault("tools", names)
    if earlier != names:
        listed = format_list(earlier if isinstance(earlier, list) else [earlier])
        raise ValueError(f"another column expects other tools: {listed or 'none'}.")
