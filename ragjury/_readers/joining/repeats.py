"""The rows of a file that are attempts at one case: telling them apart, and what they share."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.agent_cells import repeat_in
from ragjury._readers.columns.agents import holds_repeats
from ragjury._readers.columns.destination import IGNORE
from ragjury._readers.joining.result import Pairing
from ragjury._readers.remedies import Remedy
from ragjury._readers.rows import Row
from ragjury._readers.sheet import Sheet
from ragjury._records.case import CONVERSATION, WORDING_FIELDS, GoldenRow
from ragjury._records.repeats import first_repeats


def require_numbered(
    sheet: Sheet, field: str, keys: Sequence[Hashable], remedies: Iterable[Remedy] = ()
) -> None:
    """Refuse rows with the same key, their id or their question, unless each has its own repeat."""
    if len(set(keys)) == len(keys):
        return
    first_rows: dict[Hashable, Row] = {}
    numbered_rows: dict[tuple[Hashable, int], Row] = {}
    for row, key in zip(sheet.rows, keys, strict=True):
        first = first_rows.setdefault(key, row)
        name = short_repr(row.golden[field])
        if first is not row and "repeat" not in sheet.columns:
            cause = f"{name} is also in row {first.number}. {_advice_on_numbering(sheet)}"
            ways = [*_numbering_columns(sheet, keys), *remedies]
            raise sheet.table.fault(row.number, sheet.header_of(field), cause, *ways)
        header = sheet.header_of("repeat")
        for one, other in ((first, row), (row, first)):
            if one is not other and "repeat" not in one.output:
                cause = (
                    f"it is empty, but {name} is also in row {other.number}. Number each repeat."
                )
                raise sheet.table.fault(one.number, header, cause)
        number = row.output.get("repeat", 0)
        if (twin := numbered_rows.setdefault((key, number), row)) is not row:
            cause = f"repeat {number} of {name} is also in row {twin.number}."
            raise sheet.table.fault(row.number, header, cause, *_numbering_columns(sheet, keys))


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
            numbers = [row.tags.get(column.name.strip()) for row in sheet.rows]
            is_shared = len(set(map(str, numbers))) < len(numbers) or len(set(keys)) == 1
            are_distinct = len(set(zip(keys, map(str, numbers), strict=True))) == len(keys)
            if is_shared and are_distinct and None not in numbers:
                condition = f"If {short_repr(column.name)} numbers the repeats"
                yield sheet.table.remedy(condition, {column.name: "repeat"})


def number_in_order(sheet: Sheet, keys: Sequence[Hashable]) -> None:
    """Number the rows that have each key, from 0, if any key has several."""
    if len(set(keys)) == len(keys):
        return
    seen: Counter[Hashable] = Counter()
    for row, key in zip(sheet.rows, keys, strict=True):
        row.output = sheet.table.spooled({**row.output, "repeat": seen[key]})
        seen[key] += 1


def share_expectations(sheet: Sheet) -> None:
    """Give the rows of each id the same expected fields, and refuse those that contradict.

    A tag that differs between them, such as a seed, is moved to the outputs.
    """
    if not {"id", "repeat"} <= sheet.columns:
        return
    rows_by_id = defaultdict(list)
    for row in sheet.rows:
        rows_by_id[row.golden.get("id")].append(row)
    varying_tags = set()
    for first, *later in (rows for rows in rows_by_id.values() if rows[1:]):
        shared = _shared_fields(sheet, [first, *later])
        for row in (first, *later):
            is_worded = "question" in row.golden
            wording = {name: row.golden[name] for name in WORDING_FIELDS if name in row.golden}
            others = {name: shared[name] for name in shared if name not in WORDING_FIELDS}
            row.golden = others | wording if is_worded else dict(shared)
            names = first.tags.keys() | row.tags.keys()
            varying_tags |= {name for name in names if first.tags.get(name) != row.tags.get(name)}
    for row in sheet.rows if varying_tags else ():
        tags = {name: tag for name, tag in row.tags.items() if name in varying_tags}
        tags |= row.output.get("tags", {})
        row.output = sheet.table.spooled({**row.output, "tags": tags})
        row.tags = {name: tag for name, tag in row.tags.items() if name not in varying_tags}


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


def gather(attempts: Iterable[tuple[GoldenRow, Mapping[str, Any]]]) -> Pairing:
    """The pairing of some rows, in which each id is one case whose repeats are in their order."""
    rows_by_id = defaultdict(list)
    for golden, output in attempts:
        rows_by_id[golden["id"]].append((golden, output))
    pairing = Pairing([], {}, [])
    for case_id, rows in rows_by_id.items():
        if rows[1:]:
            rows.sort(key=lambda pair: pair[1]["repeat"])
            pairing.repeats[case_id] = rows[1:]
        pairing.golden.append(rows[0][0])
        pairing.outputs[case_id] = rows[0][1]
    return pairing


def repeat_notes(pairing: Pairing) -> list[str]:
    """How many cases and conversations the rows are, if they are fewer."""
    rows = pairing.rows
    firsts = first_repeats(rows)
    if not firsts:
        return _conversation_notes(rows)
    cases = len(rows) - len(firsts)
    counts = [1 + later for later in Counter(firsts.values()).values()]
    fewest = min(counts) if len(counts) == cases else 1
    each = f"{fewest} to {max(counts)}" if fewest < max(counts) else str(fewest)
    notes = [f"{pluralize(len(rows), 'row')}: {pluralize(cases, 'case')}, {each} repeats each."]
    if len(firsts) > sum(map(len, pairing.repeats.values())):
        notes[0] += " Rows with the same question and golden fields are repeats of one case."
    models: set[str] = set()
    for positions in firsts.items():
        of_pair = {rows[position][1].get("model", "") for position in positions} - {""}
        models |= of_pair if len(of_pair) > 1 else set()
    if models:
        notes.append(
            f"Repeats of one case come from the models {format_list(sorted(models))}, and are "
            "averaged. To compare the models, evaluate a file of each."
        )
    return notes + _conversation_notes(rows)


def _conversation_notes(rows: Sequence[tuple[GoldenRow, Mapping[str, Any]]]) -> list[str]:
    turns = {
        (str(name), golden["id"])
        for golden, _ in rows
        if (name := golden.get("tags", {}).get(CONVERSATION))
    }
    conversations = len({name for name, _ in turns})
    if conversations == len(turns):
        return []
    note = (
        f"{pluralize(len(turns), 'turn')} in {pluralize(conversations, 'conversation')}. "
        "A conversation counts as one case in the intervals."
    )
    if _are_out_of_order(rows):
        note += " Its turns are taken in the file's order, which is not that of the column 'turn'."
    return [note]


def _are_out_of_order(rows: Sequence[tuple[GoldenRow, Mapping[str, Any]]]) -> bool:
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
    return [
        case["id"]
        for case in pairing.golden
        if case["id"] in pairing.repeats
        if len({golden.get("question") for golden, _ in pairing.rows_of(case)}) > 1
    ]


def rewording_notes(pairing: Pairing) -> list[str]:
    """Say which cases' repeats ask in other words, which may also be a fault in the ids."""
    if not (ids := reworded_ids(pairing)):
        return []
    return [f"The repeats of {format_list(ids)} ask different questions. Each keeps its own."]
