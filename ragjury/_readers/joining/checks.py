"""What to tell the user about a join: how each file was read, and what it seems to lack."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product

from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers.columns.account import column_warnings, describe_columns
from ragjury._readers.columns.column import Basis
from ragjury._readers.columns.suggestions import likely_columns
from ragjury._readers.joining.ids import count_repeats
from ragjury._readers.joining.lone_labels import possible_labels
from ragjury._readers.joining.repeats import repeat_notes
from ragjury._readers.joining.result import Pairing
from ragjury._readers.remedies import ReadWarning
from ragjury._readers.sheet import Sheet
from ragjury._records.case import GoldenRow
from ragjury.text import overlaps

MAIN_GOLDEN_FIELDS = ("question", "reference", "relevant_ids", "reference_contexts")
MAIN_OUTPUT_FIELDS = ("answer", "contexts", "context_ids")
_CASES_TO_SAMPLE = 500
_MIN_TEXT_HITS_PER_ID_HIT = 4
_EXPECTATIONS = {"reference", "relevant_ids", "reference_contexts", "expected"}


def sheet_notes(sheet: Sheet, *, gives_ids: bool = True) -> list[str]:
    """How a sheet was read. `gives_ids` says whether its rows make the cases, with their ids."""
    notes = sheet.table.all_notes()
    if description := describe_columns(sheet.mapping):
        notes.append(f"{sheet.table.title}: {description}")
    if gives_ids and (repeats := count_repeats(sheet)):
        notes.append(
            f"{sheet.name}: A question is repeated in {pluralize(repeats, 'row')}. Each is kept as "
            "its own case; add an id column to pair them reliably across runs."
        )
    return notes


def sheet_warnings(sheet: Sheet, missing: Collection[str]) -> list[ReadWarning]:
    """A sheet's own warnings, and those of its columns that may hold one of the missing fields."""
    return [*sheet.table.warnings, *_unrecognised(sheet, missing), *column_warnings(sheet.mapping)]


def missing_fields(cases: Sequence[GoldenRow], sheets: Sequence[Sheet]) -> list[str]:
    """The main fields that no case has, and that no sheet has a column for."""
    present = {name for case in cases for name in case}.union(*(sheet.columns for sheet in sheets))
    return [name for name in MAIN_GOLDEN_FIELDS + MAIN_OUTPUT_FIELDS if name not in present]


def golden_warnings(
    name: str, cases: list[GoldenRow], sheets: Sequence[Sheet]
) -> list[ReadWarning]:
    """The warnings on a golden set that is read without any outputs."""
    missing = [field for field in missing_fields(cases, sheets) if field in MAIN_GOLDEN_FIELDS]
    warnings = [warning for sheet in sheets for warning in sheet_warnings(sheet, missing)]
    fields = {name for case in cases for name in case}
    lacking = [] if "question" in fields or "relevant_ids" in fields else ["question"]
    lacking += [] if fields & _EXPECTATIONS else ["reference"]
    if "reference" in lacking and "reference" not in offered_fields(warnings):
        warnings += [warning for sheet in sheets for warning in _possible_labels(sheet)]
    return warnings + without_column(name, lacking, warnings)


def _possible_labels(sheet: Sheet) -> Iterator[ReadWarning]:
    if labels := possible_labels(sheet):
        yield sheet.table.warning(
            "It expects nothing, unless the outputs have a label column of the same name.",
            *(
                sheet.table.remedy(f"If the system is to predict {short_repr(name)}", {name: field})
                for name, field in list(labels.items())[:3]
            ),
        )


def offered_fields(warnings: Sequence[ReadWarning]) -> set[str]:
    """The fields for which these warnings' remedies name a column."""
    return {to for warning in warnings for remedy in warning.remedies for _, to in remedy.pairs}


def without_column(
    name: str, fields: Sequence[str], given: Sequence[ReadWarning]
) -> list[ReadWarning]:
    """Warn of the fields that no column holds, unless a remedy is offered for them already."""
    lacking = [field for field in fields if field not in offered_fields(given)]
    return (
        [ReadWarning(f"{name}: No column holds the {' or the '.join(lacking)}.")] if lacking else []
    )


def _unrecognised(sheet: Sheet, missing: Collection[str]) -> Iterator[ReadWarning]:
    likely = {}
    for name, field in likely_columns(sheet.mapping, missing).items():
        holder = sheet.mapping.holder_of(sheet.mapping.get(name).claim or "")
        # A column that vies with another for a field has a warning of its own.
        if holder is None or holder.basis in (Basis.USER, Basis.FORMAT):
            likely[name] = field
    if not likely:
        return
    remedies = [
        sheet.table.remedy(f"If {short_repr(name)} is the {field}", {name: field})
        for name, field in likely.items()
    ]
    if "predicted_label" in likely.values():
        remedies = [sheet.table.remedy("To read the likeliest columns", likely)]
    texts = {name: field for name, field in likely.items() if field in ("answer", "reference")}
    yield sheet.table.warning(
        f"No column was recognised as the {' or the '.join(likely.values())}.",
        *remedies,
        *sheet.other_answers(texts),
    )


def checked(pairing: Pairing) -> Pairing:
    """Add a note to the pairing for each likely mistake in its data, and return it."""
    rows = pairing.rows
    outputs = [output for _, output in rows]
    pairing.notes += repeat_notes(pairing)
    gold = {doc_id for case in pairing.golden for doc_id in case.get("relevant_ids", ())}
    retrieved = {doc_id for output in outputs for doc_id in output.get("context_ids", ())}
    pairing.has_other_chunk_ids = bool(gold and retrieved) and _has_other_chunk_ids(pairing)
    is_disjoint = gold.isdisjoint(retrieved)
    if pairing.has_other_chunk_ids or (gold and retrieved and is_disjoint):
        sign = "No retrieved id is a gold id" if is_disjoint else "Gold text comes under other ids"
        pairing.notes.append(
            f"{sign}, which suggests two id schemes: gold has "
            f"{format_list(sorted(gold), 2)}; retrieved has {format_list(sorted(retrieved), 2)}."
            f"{_way_round_other_ids(pairing)}"
        )

    golden_fields = {name for case in pairing.golden for name in case}
    if not golden_fields & _EXPECTATIONS:
        pairing.notes.append(
            "No case has a reference or relevant_ids, so answers and retrieval are not scored. "
            "Add those columns, or give a golden set."
        )

    score_names = {name for output in outputs for name in output.get("scores", ())}
    unscored_failures = sum(
        "error" in output and not score_names <= set(output.get("scores", ())) for output in outputs
    )
    if unscored_failures:
        pairing.notes.append(
            f"Imported scores are missing for {pluralize(unscored_failures, 'failed case')}. "
            "Unless the settings give their bounds, those are skipped, which flatters the run."
        )

    uneven_ids = dict.fromkeys(
        case["id"]
        for case, output in rows
        if output.get("contexts") and output.get("context_ids")
        if len(output["contexts"]) != len(output["context_ids"])
    )
    if uneven_ids:
        pairing.notes.append(
            f"contexts and context_ids differ in length for {format_list(uneven_ids)}."
        )
    return pairing


def _way_round_other_ids(pairing: Pairing) -> str:
    if pairing.has_other_chunk_ids:
        return " So retrieval is scored by the passages' texts."
    has_gold_texts = any("reference_contexts" in case for case in pairing.golden)
    if has_gold_texts and not any("contexts" in output for _, output in pairing.rows):
        return " If so, the retrieval scores mean nothing: add the passages' texts as contexts."
    return ""


def _has_other_chunk_ids(pairing: Pairing) -> bool:
    """Whether gold passages are found by their text far more often than by their ids.

    A system that merely misses them finds neither. Two numberings share a few ids by chance.
    """
    with_both = [
        case for case in pairing.golden if case.get("relevant_ids") and "reference_contexts" in case
    ]
    sample = with_both[:: len(with_both) // _CASES_TO_SAMPLE + 1]
    paired = [(case, pairing.outputs.get(case["id"], {})) for case in sample]
    found_by_id = sum(
        not case["relevant_ids"].keys().isdisjoint(output.get("context_ids", ()))
        for case, output in paired
    )
    # Most runs end here, and no text of theirs is compared.
    if _MIN_TEXT_HITS_PER_ID_HIT * found_by_id >= len(paired):
        return False
    found_by_text = 0
    for case, output in paired:
        pairs = product(case["reference_contexts"], output.get("contexts", ()))
        found_by_text += any(overlaps(gold_text, text or "") for gold_text, text in pairs)
    return found_by_text > _MIN_TEXT_HITS_PER_ID_HIT * found_by_id
