"""Giving every case an id, and pairing outputs with golden cases. Position never decides."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.rows import Row, Sheet
from ragjury._records.case import CaseRow, is_golden, plain_question

NO_OUTPUT = "The system gave no output for this case."


@dataclass
class Pairing:
    """`outputs` maps a case's id to its output half."""

    golden: list[CaseRow]
    outputs: dict[str, Mapping[str, Any]]
    notes: list[str]
    # How many outputs found no golden case, and how many golden cases no output.
    strays: int = 0
    unanswered: int = 0


def golden_halves(sheet: Sheet) -> list[CaseRow]:
    """The cases of a golden file, or of a file that holds both halves."""
    return [
        row.golden | {"id": case_id} | ({"tags": row.tags} if row.tags else {})
        for row, case_id in zip(sheet.rows, _ids(sheet), strict=True)
    ]


def golden_notes(sheet: Sheet) -> list[str]:
    notes = sheet.table.all_notes()
    if unused := sorted(name for name in sheet.columns if not is_golden(name)):
        notes.append(
            f"{sheet.name}: Left out {format_list(unused)}, which a golden set does not hold."
        )
    return notes


def split(sheet: Sheet) -> Pairing:
    """A file that holds both halves."""
    _require_outputs(sheet)
    golden = golden_halves(sheet)
    outputs = {
        case["id"]: sheet.table.hold(_output(row, sheet))
        for case, row in zip(golden, sheet.rows, strict=True)
    }
    return checked(Pairing(golden, outputs, sheet.table.all_notes()))


def join(sheet: Sheet, golden: list[CaseRow], golden_name: str, *, only_answered: bool) -> Pairing:
    """Pair on `id`, or else on the question's text."""
    _require_outputs(sheet)
    notes = sheet.table.all_notes()
    by_id = "id" in sheet.columns and not (
        "question" in sheet.columns and all(_has_derived_id(case) for case in golden)
    )
    partners = _partners_by_id(sheet, golden) if by_id else _partners_by_question(sheet, golden)
    key = "id" if by_id else "question"
    pairs = list(zip(sheet.rows, partners, strict=True))

    outputs = {
        case["id"]: sheet.table.hold(_output(row, sheet) | _brought(row, case))
        for row, case in pairs
        if case
    }
    strays = [row.golden[key] for row, case in pairs if not case]
    if not outputs:
        raise InputError(
            f"No {key} in {sheet.name} is in {golden_name}. "
            f"The first has {format_list(strays, 3)}; "
            f"the second has {format_list((case.get(key, '') for case in golden), 3)}."
        )
    if strays:
        notes.append(
            f"Left out {pluralize(len(strays), 'output')} with no golden case: "
            f"{format_list(strays)}."
        )
    if changed := [
        case["id"]
        for row, case in pairs
        if case and "question" in row.golden and "question" in case
        if _question(row.golden) != _question(case)
    ]:
        notes.append(
            f"The two files ask different questions under these ids: {format_list(changed)}."
        )
    has_texts = any("reference_contexts" in case for case in golden)
    kept = {"id", "question"} | (set() if has_texts else {"reference_contexts"})
    if unused := sorted(filter(is_golden, sheet.columns - kept)):
        notes.append(
            f"{sheet.name}: Left out {format_list(unused)}; the golden half is {golden_name}."
        )

    if unanswered := [case for case in golden if case["id"] not in outputs]:
        fate = "Left out" if only_answered else "Counted as failed:"
        names = format_list(case.get(key, case["id"]) for case in unanswered)
        notes.append(f"{fate} {pluralize(len(unanswered), 'golden case')} with no output: {names}.")
        if not only_answered:
            outputs |= {case["id"]: {"error": NO_OUTPUT} for case in unanswered}
    return checked(Pairing(golden, outputs, notes, len(strays), len(unanswered)))


def _brought(row: Row, case: CaseRow) -> CaseRow:
    """An output's tags, and its gold texts if the golden case has none of its own."""
    brought = {"tags": row.tags, "reference_contexts": row.golden.get("reference_contexts")}
    return {
        name: value
        for name, value in brought.items()
        if value and (name == "tags" or name not in case)
    }


def _require_outputs(sheet: Sheet) -> None:
    if all(is_golden(name) or name == "model" for name in sheet.columns):
        if {"reviewer", "criterion", "value"} <= sheet.rows[0].tags.keys():
            where = "`ragjury review import` takes them, as does the Import page's tab for ratings"
            raise InputError(f"{sheet.name} holds ratings, not answers. {where}.")
        raise sheet.lacks("something to evaluate, such as answer, context_ids or scores")


def _output(row: Row, sheet: Sheet) -> CaseRow:
    """In a file that records answers or retrievals, an empty one is a real, empty result."""
    empty: CaseRow = {"answer": ""} if "answer" in sheet.columns else {}
    if not row.output.get("contexts") and not row.output.get("context_ids"):
        empty |= {name: [] for name in ("contexts", "context_ids") if name in sheet.columns}
    return {**empty, **row.output}


def checked(pairing: Pairing) -> Pairing:
    gold = {doc for case in pairing.golden for doc in case.get("relevant_ids", ())}
    retrieved = {doc for half in pairing.outputs.values() for doc in half.get("context_ids", ())}
    if gold and retrieved and not gold & retrieved:
        pairing.notes.append(
            f"No retrieved id is a gold id, which suggests two id schemes: gold has "
            f"{format_list(sorted(gold), 2)}; retrieved has {format_list(sorted(retrieved), 2)}."
        )
    golden_fields = {name for case in pairing.golden for name in case}
    if not golden_fields & {"reference", "relevant_ids", "reference_contexts", "expected"}:
        pairing.notes.append(
            "No case has a reference or relevant_ids, so answers and retrieval are not scored. "
            "Add those columns, or give a golden set (--golden)."
        )
    imported = {name for half in pairing.outputs.values() for name in half.get("scores", ())}
    if failed := sum(
        "error" in half and not imported <= set(half.get("scores", ()))
        for half in pairing.outputs.values()
    ):
        pairing.notes.append(
            f"Imported scores are missing for {pluralize(failed, 'failed case')}. "
            "Unless the settings "
            "give their bounds, those are skipped, which flatters the run."
        )
    if uneven := [
        case_id
        for case_id, half in pairing.outputs.items()
        if half.get("contexts") and half.get("context_ids")
        if len(half["contexts"]) != len(half["context_ids"])
    ]:
        pairing.notes.append(
            f"contexts and context_ids differ in length for {format_list(uneven)}."
        )
    return pairing


def _ids(sheet: Sheet) -> list[str]:
    if "id" in sheet.columns:
        _require_unique(sheet, "id", _required(sheet, "id"))
        return [row.golden["id"] for row in sheet.rows]
    _required(sheet, "question")
    seen: Counter[str] = Counter()
    ids = []
    for row in sheet.rows:
        derived = _derived_id(row.golden)
        seen[derived] += 1
        ids.append(derived if seen[derived] == 1 else f"{derived}-{seen[derived]}")
    if repeats := len(ids) - len(seen):
        sheet.table.notes.append(
            f"A question is repeated in {pluralize(repeats, 'row')}. Each is kept as its own case; "
            "add an id column to pair them reliably across runs."
        )
    return ids


def _derived_id(golden: CaseRow) -> str:
    """The same question gets the same id in every file, so that runs without ids still pair."""
    text = json.dumps([_question(golden), golden.get("history")])
    return "q-" + hashlib.sha256(text.encode()).hexdigest()[:12]


def _has_derived_id(golden: CaseRow) -> bool:
    return bool(golden["id"].startswith(_derived_id(golden)))


def _question(golden: CaseRow) -> str:
    return plain_question(golden.get("question", ""))


def _required(sheet: Sheet, key: str) -> list[str]:
    if key not in sheet.columns:
        raise sheet.lacks("an id or a question column")
    for row in sheet.rows:
        if key not in row.golden:
            raise sheet.table.fault(row.number, key, "it is empty, and every row needs one.")
    return [row.golden[key] for row in sheet.rows]


def _require_unique(sheet: Sheet, column: str, keys: Iterable[str], advice: str = "") -> None:
    first: dict[str, int] = {}
    for row, key in zip(sheet.rows, keys, strict=True):
        if first.setdefault(key, row.number) != row.number:
            cause = f"{short_repr(row.golden[column])} is also in row {first[key]}.{advice}"
            raise sheet.table.fault(row.number, column, cause)


def _partners_by_id(sheet: Sheet, golden: list[CaseRow]) -> list[CaseRow | None]:
    by_id = {case["id"]: case for case in golden}
    return [by_id.get(case_id) for case_id in _ids(sheet)]


def _partners_by_question(sheet: Sheet, golden: list[CaseRow]) -> list[CaseRow | None]:
    advice = " Give both files an id column."
    _required(sheet, "question")
    # With their histories, two turns that both ask "Why?" are different questions.
    key = _derived_id if "history" in sheet.columns else _question
    questions = [key(row.golden) for row in sheet.rows]
    _require_unique(sheet, "question", questions, advice)
    by_question = defaultdict(list)
    for case in golden:
        by_question[key(case)].append(case)
    for row, question in zip(sheet.rows, questions, strict=True):
        if len(by_question[question]) > 1:
            cause = f"{len(by_question[question])} golden cases ask this question.{advice}"
            raise sheet.table.fault(row.number, "question", cause)
    return [next(iter(by_question[question]), None) for question in questions]
