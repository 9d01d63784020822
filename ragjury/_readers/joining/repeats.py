"""The rows of a file that are attempts at one case: telling them apart, and what they share."""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.agent_cells import repeat_in
from ragjury._readers.columns.agents import holds_repeats
from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.joining.keys import groups, numbered
from ragjury._readers.joining.result import Attempts, Pairing
from ragjury._readers.remedies import Remedy
from ragjury._readers.rows import Row, Rows
from ragjury._readers.sheet import Sheet
from ragjury._records.case import CONVERSATION, WORDING_FIELDS, GoldenRow
from ragjury._spool import Picked, Spool


def require_numbered(
    sheet: Sheet, field: str, keys: Sequence[Hashable], remedies: Iterable[Remedy] = ()
) -> None:
    """Refuse rows with the same key, their id or their question, unless each has its own repeat."""
    if len(set(keys)) == len(keys):
        return
    header = sheet.header_of("repeat")
    repeats = [output.get("repeat") for output in sheet.rows.outputs]
    clashes = (_first_clash(rows, repeats) for _, rows in groups(numbered(keys)))
    if (clash := min(filter(None, clashes), default=None)) is None:
        return
    position, earlier_position = clash
    row, earlier = sheet.rows[position], sheet.rows[earlier_position]
    name = short_repr(row.golden[field])
    if "repeat" not in sheet.columns:
        cause = f"{name} is also in row {earlier.number}. {_advice_on_numbering(sheet)}"
        ways = [*_numbering_columns(sheet, keys), *remedies]
        raise sheet.table.fault(row.number, sheet.header_of(field), cause, *ways)
    for one, other in ((earlier, row), (row, earlier)):
        if "repeat" not in one.output:
            cause = f"it is empty, but {name} is also in row {other.number}. Number each repeat."
            raise sheet.table.fault(one.number, header, cause)
    cause = f"repeat {row.output['repeat']} of {name} is also in row {earlier.number}."
    raise sheet.table.fault(row.number, header, cause, *_numbering_columns(sheet, keys))


def _first_clash(positions: list[int], repeats: Sequence[int | None]) -> tuple[int, int] | None:
    """The first of a key's rows that no repeat tells from an earlier one, and that earlier one."""
    first, *later = positions
    seen = {repeats[first]: first}
    for position in later:
        if repeats[first] is None or repeats[position] is None:
            return position, first
        if (twin := seen.setdefault(repeats[position], position)) != position:
            return position, twin
    return None


def _advice_on_numbering(sheet: Sheet) -> str:
    survey = sheet.mapping.survey
    header = survey.header_named("repeat")
    for number, record in sheet.table.rows if header else ():
        try:
            repeat_in(record.get(header or ""))
        except ValueError as error:
            return f"{short_repr(header)} cannot tell them apart. In row {number}, it {error}"
    return "If they are repeats of one case, number them in a column named repeat."


def _numbering_columns(sheet: Sheet, keys: Sequence[Hashable]) -> Iterator[Remedy]:
    """Remedies that number the repeats by a column such as `trial`."""
    survey = sheet.mapping.survey
    for column in sheet.mapping:
        if column.is_free and holds_repeats(survey, column.name):
            numbers = [tags.get(column.name.strip()) for tags in sheet.rows.tags]
            is_shared = len(set(map(str, numbers))) < len(numbers) or len(set(keys)) == 1
            are_distinct = len(set(zip(keys, map(str, numbers), strict=True))) == len(keys)
            if is_shared and are_distinct and None not in numbers:
                condition = f"If {short_repr(column.name)} numbers the repeats"
                yield sheet.table.remedy(condition, {column.name: "repeat"})


def share_expectations(sheet: Sheet) -> None:
    """Give the rows of each id the same expected fields, and refuse those that contradict.

    A tag that differs between them, such as a seed, is moved to the outputs.
    """
    if not {"id", "repeat"} <= sheet.columns:
        return
    cases = numbered(golden.get("id") for golden in sheet.rows.golden)
    # For each case, the fields of its rows together, or None if it has only one row.
    shared_by_case: Spool[GoldenRow | None] = Spool()
    varying_tags = set()
    for _, positions in groups(cases):
        if len(positions) == 1:
            shared_by_case.append(None)
            continue
        first, *later = (sheet.rows[position] for position in positions)
        shared_by_case.append(_shared_fields(sheet, [first, *later]))
        for row in later:
            names = first.tags.keys() | row.tags.keys()
            varying_tags |= {name for name in names if first.tags.get(name) != row.tags.get(name)}
    if len(shared_by_case) < len(sheet.rows):
        rows = zip(sheet.rows, Picked(shared_by_case, cases), strict=True)
        sheet.rows = Rows.of(_as_repeat(row, shared, varying_tags) for row, shared in rows)


def _as_repeat(row: Row, shared: GoldenRow | None, varying_tags: set[str]) -> Row:
    """A row with its case's fields but its own wording, and the varying tags in its output."""
    golden, output, tags = row.golden, row.output, row.tags
    if shared is not None:
        wording = {name: golden[name] for name in WORDING_FIELDS if name in golden}
        others = {name: shared[name] for name in shared if name not in WORDING_FIELDS}
        golden = others | wording if "question" in golden else dict(shared)
    if varying_tags:
        moved = {name: tag for name, tag in tags.items() if name in varying_tags}
        output = {**output, "tags": moved | output.get("tags", {})}
        tags = {name: tag for name, tag in tags.items() if name not in varying_tags}
    return Row(row.number, golden, output, tags)


def _shared_fields(sheet: Sheet, rows: Sequence[Row]) -> GoldenRow:
    """The golden fields of a case's rows together. Some rows may leave a field out."""
    values: dict[str, tuple[Any, Row]] = {}
    shared: GoldenRow = {}
    for row in rows:
        for name, value in _expectations(row.golden):
            known, first = values.setdefault(name, (value, row))
            if known != value:
                cause = (
                    f"row {first.number} is a repeat of the same case, and expects "
                    f"{short_repr(known)}, not {short_repr(value)}."
                )
                remedy = sheet.table.remedy(
                    "If they are different cases", {sheet.header_of("id"): IGNORE}
                )
                is_asked = "question" in sheet.columns
                header = sheet.header_of(name)
                raise sheet.table.fault(row.number, header, cause, *([remedy] if is_asked else []))
        expected = row.golden.get("expected", {}) | shared.get("expected", {})
        shared = row.golden | shared | ({"expected": expected} if expected else {})
    return shared


def _expectations(golden: GoldenRow) -> Iterator[tuple[str, Any]]:
    """What a row expects, by the name of its field in a file."""
    for label, value in golden.get("expected", {}).items():
        calls = golden.get("reference_tool_calls") if label == "tools" else None
        yield f"expected_{label}", calls or value
    for name, value in golden.items():
        if name not in (*WORDING_FIELDS, "expected", "reference_tool_calls"):
            yield name, value


def gather(attempts: Attempts) -> Pairing:
    """The pairing of some rows, in which each id is one case whose repeats are in their order."""
    cases = numbered(golden["id"] for golden in attempts.golden)
    if not cases or cases[-1] == len(cases) - 1:  # No id occurs twice.
        return Pairing(attempts.golden, attempts)
    order, firsts = array("q"), array("q")
    for _, positions in groups(cases):
        if positions[1:]:
            positions.sort(key=lambda position: attempts.outputs[position]["repeat"])
        order.extend(positions)
        firsts.append(positions[0])
    rows = Attempts(Picked(attempts.golden, order), Picked(attempts.outputs, order))
    return Pairing(Picked(attempts.golden, firsts), rows)


def repeat_notes(pairing: Pairing) -> list[str]:
    """How many cases and conversations the rows are, if they are fewer."""
    rows = pairing.rows
    firsts = rows.first_repeats
    if not firsts:
        return _conversation_notes(rows)
    cases = len(rows) - len(firsts)
    counts = [1 + later for later in Counter(firsts.values()).values()]
    fewest = min(counts) if len(counts) == cases else 1
    each = f"{fewest} to {max(counts)}" if fewest < max(counts) else str(fewest)
    notes = [f"{pluralize(len(rows), 'row')}: {pluralize(cases, 'case')}, {each} repeats each."]
    if cases < sum(1 for _ in groupby(rows.golden, itemgetter("id"))):
        notes[0] += " Rows with the same question and golden fields are repeats of one case."
    models: set[str] = set()
    for positions in firsts.items():
        of_pair = {rows.outputs[position].get("model", "") for position in positions} - {""}
        models |= of_pair if len(of_pair) > 1 else set()
    if models:
        notes.append(
            f"Repeats of one case come from the models {format_list(sorted(models))}, and are "
            "averaged. To compare the models, evaluate a file of each."
        )
    return notes + _conversation_notes(rows)


def _conversation_notes(rows: Attempts) -> list[str]:
    names = set()
    turns = 0
    for _, attempts in groupby(rows.golden, itemgetter("id")):
        if of_case := {str(name) for case in attempts if (name := _conversation_of(case))}:
            names |= of_case
            turns += len(of_case)
    conversations = len(names)
    if conversations == turns:
        return []
    note = (
        f"{pluralize(turns, 'turn')} in {pluralize(conversations, 'conversation')}. "
        "A conversation counts as one case in the intervals."
    )
    if _are_out_of_order(rows):
        note += " Its turns are taken in the file's order, which is not that of the column 'turn'."
    return [note]


def _conversation_of(case: GoldenRow) -> object:
    return case["tags"].get(CONVERSATION) if "tags" in case else None


def _are_out_of_order(rows: Attempts) -> bool:
    latest: dict[tuple[str, Any], int] = {}
    for golden, output in rows:
        tags = golden.get("tags", {})
        if CONVERSATION in tags and str(tags.get("turn")).isdecimal() and len(tags["turn"]) < 10:
            attempt = str(tags[CONVERSATION]), output.get("repeat")
            if int(tags["turn"]) < latest.get(attempt, 0):
                return True
            latest[attempt] = int(tags["turn"])
    return False


def reworded_ids(pairing: Pairing) -> list[str]:
    """The ids of the cases whose repeats do not all ask the same question."""
    if pairing.rows.golden is pairing.golden:
        return []
    return [
        case_id
        for case_id, attempts in groupby(pairing.rows.golden, itemgetter("id"))
        if len({golden.get("question") for golden in attempts}) > 1
    ]


def rewording_notes(pairing: Pairing) -> list[str]:
    """Say which cases' repeats ask in other words, which may also be a fault in the ids."""
    if not (ids := reworded_ids(pairing)):
        return []
    return [f"The repeats of {format_list(ids)} ask different questions. Each keeps its own."]
