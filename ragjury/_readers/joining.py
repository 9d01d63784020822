"""Giving every case an id, and pairing outputs with golden cases. Row order is never used."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.rows import Row, Sheet
from ragjury._records.case import GoldenRow, OutputRow, is_golden, plain_question

# The error that is stored for a golden case that has no output.
NO_OUTPUT = "The system gave no output for this case."


@dataclass
class Pairing:
    """A golden set and the outputs that were paired with its cases.

    Attributes:
        golden: The golden rows.
        outputs: The output rows, by the id of their case.
        notes: What the user should know about how the files were read.
        strays: How many outputs have no golden case.
        unanswered: How many golden cases have no output.
    """

    golden: list[GoldenRow]
    outputs: dict[str, Mapping[str, Any]]
    notes: list[str]
    strays: int = 0
    unanswered: int = 0


def golden_rows(sheet: Sheet) -> list[GoldenRow]:
    """The golden row of each row of a sheet, with its id and its tags."""
    rows = []
    for row, case_id in zip(sheet.rows, _case_ids(sheet), strict=True):
        golden_row = row.golden | {"id": case_id}
        if row.tags:
            golden_row["tags"] = row.tags
        rows.append(golden_row)
    return rows


def golden_notes(sheet: Sheet) -> list[str]:
    """The notes on a sheet that is read as a golden set."""
    notes = sheet.table.all_notes()
    if unused := sorted(name for name in sheet.columns if not is_golden(name)):
        notes.append(
            f"{sheet.name}: Left out {format_list(unused)}, which a golden set does not hold."
        )
    return notes


def split(sheet: Sheet) -> Pairing:
    """Pair the rows of a sheet that holds both the golden columns and the outputs."""
    _require_outputs(sheet)
    golden = golden_rows(sheet)
    outputs = {
        case["id"]: sheet.table.spooled(_output_row(row, sheet))
        for case, row in zip(golden, sheet.rows, strict=True)
    }
    return checked(Pairing(golden, outputs, sheet.table.all_notes()))


def join(
    sheet: Sheet, golden: list[GoldenRow], golden_name: str, *, only_answered: bool
) -> Pairing:
    """Pair a sheet of outputs with a golden set, on `id` or else on the question's text.

    A golden case with no output counts as failed, or with `only_answered` is left out.
    """
    _require_outputs(sheet)
    notes = sheet.table.all_notes()
    # Ids that were derived from the golden set's questions cannot be those of the outputs.
    by_id = "id" in sheet.columns and not (
        "question" in sheet.columns and all(_has_derived_id(case) for case in golden)
    )
    key = "id" if by_id else "question"
    matches = _match_by_id(sheet, golden) if by_id else _match_by_question(sheet, golden)

    outputs = {}
    strays = []
    changed_ids = []
    for row, case in zip(sheet.rows, matches, strict=True):
        if not case:
            strays.append(row.golden[key])
            continue
        outputs[case["id"]] = sheet.table.spooled(_output_row(row, sheet) | _extras_of(row, case))
        if _questions_differ(row.golden, case):
            changed_ids.append(case["id"])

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
    if changed_ids:
        notes.append(
            f"The two files ask different questions under these ids: {format_list(changed_ids)}."
        )
    if unused := _unused_golden_columns(sheet, golden):
        notes.append(
            f"{sheet.name}: Left out {format_list(unused)}; the golden set is {golden_name}."
        )
    if unanswered := [case for case in golden if case["id"] not in outputs]:
        treatment = "Left out" if only_answered else "Counted as failed:"
        count = pluralize(len(unanswered), "golden case")
        names = format_list(case.get(key, case["id"]) for case in unanswered)
        notes.append(f"{treatment} {count} with no output: {names}.")
        if not only_answered:
            outputs |= {case["id"]: {"error": NO_OUTPUT} for case in unanswered}
    return checked(Pairing(golden, outputs, notes, len(strays), len(unanswered)))


def _questions_differ(first: GoldenRow, second: GoldenRow) -> bool:
    both_have_one = "question" in first and "question" in second
    return both_have_one and _plain_question_of(first) != _plain_question_of(second)


def _unused_golden_columns(sheet: Sheet, golden: list[GoldenRow]) -> list[str]:
    """The golden columns of a sheet of outputs that the separate golden set overrides."""
    used = {"id", "question"}
    if not any("reference_contexts" in case for case in golden):
        used.add("reference_contexts")
    return sorted(filter(is_golden, sheet.columns - used))


def _extras_of(row: Row, case: GoldenRow) -> OutputRow:
    """An output's tags, and its gold passages if the golden case has none."""
    extras: OutputRow = {}
    if row.tags:
        extras["tags"] = row.tags
    if row.golden.get("reference_contexts") and "reference_contexts" not in case:
        extras["reference_contexts"] = row.golden["reference_contexts"]
    return extras


def _require_outputs(sheet: Sheet) -> None:
    if all(is_golden(name) or name == "model" for name in sheet.columns):
        if {"reviewer", "criterion", "value"} <= sheet.rows[0].tags.keys():
            raise InputError(
                f"{sheet.name} holds ratings, not answers. "
                "`ragjury review import` takes them, as does the Import page's tab for ratings."
            )
        raise sheet.missing_column_error(
            "something to evaluate, such as answer, context_ids or scores"
        )


def _output_row(row: Row, sheet: Sheet) -> OutputRow:
    """A row's outputs. Where the file has the column, an empty answer or retrieval is a result."""
    empty: OutputRow = {"answer": ""} if "answer" in sheet.columns else {}
    if not row.output.get("contexts") and not row.output.get("context_ids"):
        empty |= {name: [] for name in ("contexts", "context_ids") if name in sheet.columns}
    return {**empty, **row.output}


def checked(pairing: Pairing) -> Pairing:
    """Add a note to the pairing for each likely mistake in its data, and return it."""
    outputs = pairing.outputs
    gold = {doc_id for case in pairing.golden for doc_id in case.get("relevant_ids", ())}
    retrieved = {doc_id for output in outputs.values() for doc_id in output.get("context_ids", ())}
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

    score_names = {name for output in outputs.values() for name in output.get("scores", ())}
    unscored_failures = sum(
        "error" in output and not score_names <= set(output.get("scores", ()))
        for output in outputs.values()
    )
    if unscored_failures:
        pairing.notes.append(
            f"Imported scores are missing for {pluralize(unscored_failures, 'failed case')}. "
            "Unless the settings give their bounds, those are skipped, which flatters the run."
        )

    uneven_ids = [
        case_id
        for case_id, output in outputs.items()
        if output.get("contexts") and output.get("context_ids")
        if len(output["contexts"]) != len(output["context_ids"])
    ]
    if uneven_ids:
        pairing.notes.append(
            f"contexts and context_ids differ in length for {format_list(uneven_ids)}."
        )
    return pairing


def _case_ids(sheet: Sheet) -> list[str]:
    """Each row's id: the file's own, or else one derived from the question."""
    if "id" in sheet.columns:
        _require_unique(sheet, "id", _required_values(sheet, "id"))
        return [row.golden["id"] for row in sheet.rows]
    _required_values(sheet, "question")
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


def _derived_id(golden: GoldenRow) -> str:
    """An id made from the question and its history, so that runs without ids still pair."""
    text = json.dumps([_plain_question_of(golden), golden.get("history")])
    return "q-" + hashlib.sha256(text.encode()).hexdigest()[:12]


def _has_derived_id(golden: GoldenRow) -> bool:
    return bool(golden["id"].startswith(_derived_id(golden)))


def _plain_question_of(golden: GoldenRow) -> str:
    return plain_question(golden.get("question", ""))


def _required_values(sheet: Sheet, key: str) -> list[str]:
    """The values of a golden column, which every row must fill."""
    if key not in sheet.columns:
        raise sheet.missing_column_error("an id or a question column")
    for row in sheet.rows:
        if key not in row.golden:
            raise sheet.table.fault(row.number, key, "it is empty, and every row needs one.")
    return [row.golden[key] for row in sheet.rows]


def _require_unique(sheet: Sheet, column: str, keys: Iterable[str], advice: str = "") -> None:
    first_rows: dict[str, int] = {}
    for row, key in zip(sheet.rows, keys, strict=True):
        if first_rows.setdefault(key, row.number) != row.number:
            cause = f"{short_repr(row.golden[column])} is also in row {first_rows[key]}.{advice}"
            raise sheet.table.fault(row.number, column, cause)


def _match_by_id(sheet: Sheet, golden: list[GoldenRow]) -> list[GoldenRow | None]:
    by_id = {case["id"]: case for case in golden}
    return [by_id.get(case_id) for case_id in _case_ids(sheet)]


def _match_by_question(sheet: Sheet, golden: list[GoldenRow]) -> list[GoldenRow | None]:
    advice = " Give both files an id column."
    _required_values(sheet, "question")
    # With their histories, two turns that both ask "Why?" are different questions.
    key = _derived_id if "history" in sheet.columns else _plain_question_of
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
