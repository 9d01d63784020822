"""Pairing a file's outputs with the golden columns beside them, or with a golden set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragjury._errors import InputError
from ragjury._formatting import format_list, pluralize
from ragjury._readers.columns.destination import is_field
from ragjury._readers.joining import checks, labels, matching, repeats
from ragjury._readers.joining.ids import case_ids, golden_rows, plain_question_of
from ragjury._readers.joining.keys import groups
from ragjury._readers.joining.lone_labels import likely_predictions, lone_label_warnings
from ragjury._readers.joining.result import NO_OUTPUT, Attempts, Pairing
from ragjury._readers.remedies import ReadWarning
from ragjury._readers.rows import Row
from ragjury._readers.sheet import Sheet, is_result
from ragjury._records.case import GoldenRow, OutputRow, fields_of, is_golden
from ragjury._spool import Picked, Spool

# The tag that keeps an output's own question, where the golden set words it otherwise.
_ASKED_TAG = "output_question"


def split(sheet: Sheet) -> Pairing:
    """Pair the rows of a sheet that holds both the golden columns and the outputs."""
    sheet.complete()
    label_pairs = labels.pair_within(sheet)
    if not label_pairs.predicted:
        _require_outputs(sheet, sheet.rows.golden)
    ids = case_ids(sheet)
    outputs = Spool(_output_row(row, sheet, label_pairs) for row in sheet.rows)
    sheet.rows = replace(sheet.rows, outputs=outputs)
    if label_pairs.expected:
        labelled = Spool(_with_labels(row, label_pairs) for row in sheet.rows)
        sheet.rows = replace(sheet.rows, golden=labelled)
    repeats.share_expectations(sheet)
    pairing = repeats.gather(Attempts(golden_rows(sheet, ids), sheet.rows.outputs))
    missing = checks.missing_fields(fields_of(pairing.golden), [sheet])
    warnings = checks.sheet_warnings(sheet, missing)
    warnings += lone_label_warnings(pairing.rows, sheet, [sheet])
    warnings += _without_texts(sheet, missing, label_pairs, warnings)
    notes = checks.sheet_notes(sheet)
    notes += [] if sheet.asks_in_messages else repeats.rewording_notes(pairing)
    if sheet.table.sheets[1:] and {"reference", "relevant_ids"} <= set(missing):
        notes.append(
            f"If another sheet of {sheet.name} has the references, give the same file as the "
            "golden set too, and choose that sheet."
        )
    is_freely_worded = "id" in sheet.columns and (
        sheet.asks_in_messages or bool(repeats.reworded_ids(pairing))
    )
    return checks.checked(
        replace(pairing, notes=notes, warnings=warnings, is_freely_worded=is_freely_worded)
    )


def join(
    sheet: Sheet,
    golden_cases: Sequence[GoldenRow],
    golden_name: str,
    *,
    only_answered: bool,
    golden_sheets: Sequence[Sheet] = (),
) -> Pairing:
    """Pair a sheet of outputs with a golden set, on `id` or else on the question's text.

    A golden case with no output counts as failed, or with `only_answered` is left out.
    """
    sheet.complete(golden_cases)
    golden = matching.Golden(golden_name, golden_cases, golden_sheets)
    # The outputs may be plain labels, which only the golden set shows to be predictions.
    if not sheet.columns & {"id", "question"} or not (has_outputs(sheet) or any(sheet.rows.tags)):
        _require_outputs(sheet, golden_cases)
    _refuse_ratings(sheet)
    matches = matching.match_outputs(sheet, golden)
    matching.require_enough(sheet, golden, matches, only_answered=only_answered)
    other_questions = matching.check_questions(sheet, golden, matches)
    label_pairs = labels.pair_across(
        sheet,
        sheet.rows.at(matches.matched_rows),
        Picked(golden_cases, matches.matched_cases),
        golden_sheets,
    )
    if not label_pairs.predicted:
        _require_outputs(sheet, golden_cases)

    pairing, unanswered = _paired(sheet, golden, matches, label_pairs, only_answered=only_answered)
    golden_fields = fields_of(golden_cases)
    _mark_overridden(sheet, golden_fields)
    notes = pairing.notes
    notes += [note for each in golden_sheets for note in checks.sheet_notes(each)]
    notes += checks.sheet_notes(sheet, gives_ids=False)
    pairing.strays = len(sheet.rows) - len(matches.matched_rows)
    if pairing.strays:
        notes.append(
            f"Left out {pluralize(pairing.strays, 'output')} with no golden case: "
            f"{format_list(matches.stray_keys(sheet))}."
        )
    if other_questions.pairs:
        changed_ids = format_list(case["id"] for case, _ in other_questions.pairs)
        notes.append(f"The two files ask different questions under these ids: {changed_ids}.")
    pairing.unanswered = len(unanswered)
    if unanswered:
        treatment = "Left out" if only_answered else "Counted as failed:"
        count = pluralize(len(unanswered), "golden case")
        names = format_list(case.get(matches.key, case["id"]) for case in unanswered)
        notes.append(f"{treatment} {count} with no output: {names}.")
    if pairing.golden_as_given:
        golden_fields = fields_of(pairing.golden)
    pairing.warnings = [
        *lone_label_warnings(pairing.rows, sheet, golden_sheets),
        *_join_warnings(sheet, golden_sheets, golden_fields, label_pairs),
    ]
    return checks.checked(pairing)


def _paired(
    sheet: Sheet,
    golden: matching.Golden,
    matches: matching.Matches,
    label_pairs: labels.LabelPairs,
    *,
    only_answered: bool,
) -> tuple[Pairing, Sequence[GoldenRow]]:
    """The pairing of matched outputs, with no notes yet, and the golden cases that have none."""
    # A golden column such as `prompt` gives way to outputs that have a question by its own name.
    replaces = any(
        map(matching.may_be_no_question, golden.sheets)
    ) and not matching.may_be_no_question(sheet)
    asked: Spool[GoldenRow] = Spool()
    outputs: Spool[OutputRow] = Spool()
    unanswered: Spool[GoldenRow] = Spool()
    # With one attempt at each case, as in most runs, those are the cases.
    is_one_each = matches.count == len(matches.matched_rows) and (
        matches.count == len(golden.cases) or not only_answered
    )
    cases = asked if is_one_each else Spool()
    is_as_given = True
    for case, rows in _rows_by_case(sheet, golden, matches):
        attempts = [label_pairs.with_expected(_with_question(case, row, replaces)) for row in rows]
        first = attempts[0] if rows else label_pairs.with_expected(case)
        is_as_given = is_as_given and (first is case or first == case)
        if not is_one_each:
            cases.append(first)
        for attempt, row in zip(attempts, rows, strict=True):
            asked.append(attempt)
            outputs.append(_joined_output(row, case, sheet, label_pairs))
        if not rows:
            unanswered.append(first)
        if not rows and not only_answered:
            asked.append(first)
            outputs.append({"error": NO_OUTPUT})
    as_given = None if is_as_given else golden.cases
    return Pairing(cases, Attempts(asked, outputs), golden_as_given=as_given), unanswered


def _rows_by_case(
    sheet: Sheet, golden: matching.Golden, matches: matching.Matches
) -> Iterator[tuple[GoldenRow, list[Row]]]:
    """Each golden case, with its outputs in the order of their repeats."""
    # If some case has several outputs and the file does not number them, their order does.
    numbers_rows = "repeat" not in sheet.columns and matches.count < len(matches.matched_rows)
    answered = (group for group in groups(matches.positions) if group[0] != matching.NO_CASE)
    next_case, positions = next(answered)
    for position, case in enumerate(golden.cases):
        if position != next_case:
            yield case, []
            continue
        rows = [sheet.rows[each] for each in positions]
        if numbers_rows:
            rows = [replace(row, output={**row.output, "repeat": n}) for n, row in enumerate(rows)]
        elif rows[1:]:
            rows.sort(key=lambda row: row.output["repeat"])
        yield case, rows
        next_case, positions = next(answered, (matching.NO_CASE, []))


def has_outputs(sheet: Sheet) -> bool:
    """Whether a sheet has a column that can be evaluated."""
    return any(map(is_result, sheet.columns))


def _require_outputs(sheet: Sheet, cases: Sequence[GoldenRow]) -> None:
    if has_outputs(sheet):
        return
    _refuse_ratings(sheet)
    error = sheet.missing_column_error(
        "something to evaluate, such as answer, context_ids or scores",
        *checks.MAIN_OUTPUT_FIELDS,
        "predicted_label",
    )
    if predictions := likely_predictions(cases, sheet):
        error.remedies = (
            sheet.table.remedy("To read the predictions", predictions),
            *error.remedies,
        )
    raise error


def _refuse_ratings(sheet: Sheet) -> None:
    if not has_outputs(sheet) and {"reviewer", "criterion", "value"} <= sheet.rows[0].tags.keys():
        raise InputError(
            f"{sheet.name} holds ratings, not answers. "
            "`ragjury review import` takes them, as does the Import page's tab for ratings."
        )


def _with_question(case: GoldenRow, row: Row, replaces: bool) -> GoldenRow:
    """A golden case with its output's question and history, if it has no question of its own."""
    if "question" in case and not replaces:
        return case
    asked = {name: row.golden[name] for name in ("question", "history") if name in row.golden}
    return case | asked if replaces else asked | case


def _with_labels(row: Row, label_pairs: labels.LabelPairs) -> GoldenRow:
    """A row's golden fields, with the expected labels that its tags give."""
    expected = label_pairs.with_expected(row.golden | {"tags": row.tags}).get("expected")
    return row.golden | {"expected": expected} if expected else row.golden


def _output_row(row: Row, sheet: Sheet, label_pairs: labels.LabelPairs) -> OutputRow:
    """A row's outputs. Where the file has the column, an empty answer or retrieval is a result."""
    output: OutputRow = {"answer": ""} if "answer" in sheet.columns else {}
    if not row.output.get("contexts") and not row.output.get("context_ids"):
        output |= {name: [] for name in ("contexts", "context_ids") if name in sheet.columns}
    output.update(row.output)
    if predictions := label_pairs.predictions(row):
        output["predicted"] = predictions | output.get("predicted", {})
    return output


def _joined_output(
    row: Row, case: GoldenRow, sheet: Sheet, label_pairs: labels.LabelPairs
) -> OutputRow:
    """A row's outputs with its tags, and with its gold passages if the golden case has none."""
    output = _output_row(row, sheet, label_pairs)
    tags = row.tags | output.get("tags", {})
    # The steps show what was asked in a conversation.
    both_ask = "question" in case and "question" in row.golden and not sheet.asks_in_messages
    is_respelt = both_ask and case["question"] != row.golden["question"]
    if is_respelt and plain_question_of(case) != plain_question_of(row.golden):
        tags[_ASKED_TAG] = row.golden["question"]
    if tags:
        output["tags"] = tags
    if row.golden.get("reference_contexts") and "reference_contexts" not in case:
        output["reference_contexts"] = row.golden["reference_contexts"]
    return output


def _mark_overridden(sheet: Sheet, golden_fields: set[str]) -> None:
    """Mark the golden columns of a sheet of outputs, which the separate golden set overrides."""
    used = {"id", "question"} | ({"reference_contexts"} - golden_fields)
    if "question" not in golden_fields:
        used.add("history")
    for column in sheet.mapping:
        column.is_unused = (
            is_field(column.field) and is_golden(column.field) and column.field not in used
        )


def _join_warnings(
    sheet: Sheet,
    golden_sheets: Sequence[Sheet],
    golden_fields: set[str],
    label_pairs: labels.LabelPairs,
) -> list[ReadWarning]:
    from_golden = set(checks.MAIN_GOLDEN_FIELDS).intersection(
        checks.missing_fields(golden_fields, golden_sheets)
    )
    from_outputs = {*checks.MAIN_OUTPUT_FIELDS, *(from_golden & {"question"})} - sheet.columns
    warnings = [
        warning for each in golden_sheets for warning in checks.sheet_warnings(each, from_golden)
    ]
    still_sought = from_outputs - checks.offered_fields(warnings)
    warnings += checks.sheet_warnings(sheet, still_sought) + label_pairs.warnings
    return warnings + _without_texts(sheet, list(from_outputs), label_pairs, warnings)


def _without_texts(
    sheet: Sheet,
    missing: Sequence[str],
    label_pairs: labels.LabelPairs,
    given: Sequence[ReadWarning],
) -> list[ReadWarning]:
    """Warn of answers that have no question, and of a run that has no result to score."""
    results = {"contexts", "context_ids", "samples", "test_results", "steps"}
    has_other_results = label_pairs.predicted or any(
        name in results or name.startswith("predicted_") for name in sheet.columns
    )
    lacking = ["question"] if "question" in missing and "answer" not in missing else []
    lacking += ["answer"] if "answer" in missing and not has_other_results else []
    return checks.without_column(sheet.name, lacking, given)
