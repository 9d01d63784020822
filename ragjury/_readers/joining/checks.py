"""What to tell the user about a join: how each file was read, and what it seems to lack."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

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
from ragjury._records.case import GoldenRow, fields_of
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


def missing_fields(golden_fields: set[str], sheets: Sequence[Sheet]) -> list[str]:
    """The main fields that are not among a golden set's, and that no sheet has a column for."""
    present = golden_fields.union(*(sheet.columns for sheet in sheets))
    return [name for name in MAIN_GOLDEN_FIELDS + MAIN_OUTPUT_FIELDS if name not in present]


def golden_warnings(
    name: str, cases: Sequence[GoldenRow], sheets: Sequence[Sheet]
) -> list[ReadWarning]:
    """The warnings on a golden set that is read without any outputs."""
    fields = fields_of(cases)
    missing = [field for field in missing_fields(fields, sheets) if field in MAIN_GOLDEN_FIELDS]
    warnings = [warning for sheet in sheets for warning in sheet_warnings(sheet, missing)]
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
    pairing.notes += repeat_notes(pairing)
    golden_fields = fields_of(pairing.golden)
    if "relevant_ids" in golden_fields:
        _check_id_schemes(pairing, has_gold_texts="reference_contexts" in golden_fields)
    if not golden_fields & _EXPECTATIONS:
        pairing.notes.append(
            "No case has a reference or relevant_ids, so answers and retrieval are not scored. "
            "Add those columns, or give a golden set."
        )

    score_names: set[str] = set()
    # How many failed cases have each number of scores.
    failures: Counter[int] = Counter()
    uneven_ids: dict[str, None] = {}
    for position, output in enumerate(pairing.rows.outputs):
        score_names.update(scores := output.get("scores", ()))
        if "error" in output:
            failures[len(scores)] += 1
        texts, ids = output.get("contexts"), output.get("context_ids")
        if texts and ids and len(texts) != len(ids):
            uneven_ids[pairing.rows.golden[position]["id"]] = None
    if unscored_failures := failures.total() - failures[len(score_names)]:
        pairing.notes.append(
            f"Imported scores are missing for {pluralize(unscored_failures, 'failed case')}. "
            "Unless the settings give their bounds, those are skipped, which flatters the run."
        )
    if uneven_ids:
        pairing.notes.append(
            f"contexts and context_ids differ in length for {format_list(uneven_ids)}."
        )
    return pairing


def _check_id_schemes(pairing: Pairing, *, has_gold_texts: bool) -> None:
    """Note the signs that the gold ids and the retrieved ones are of different kinds."""
    rows = pairing.rows
    has_gold = any(case.get("relevant_ids") for case in pairing.golden)
    if not has_gold or not any(output.get("context_ids") for output in rows.outputs):
        return
    pairing.has_other_chunk_ids = has_gold_texts and _has_other_chunk_ids(pairing)
    # Most runs end here at one of their first cases, and their ids need not be gathered.
    if not pairing.has_other_chunk_ids and any(_finds_gold_id(*row) for row in rows):
        return
    gold = {doc_id for case in pairing.golden for doc_id in case.get("relevant_ids", ())}
    retrieved = {doc_id for output in rows.outputs for doc_id in output.get("context_ids", ())}
    is_disjoint = gold.isdisjoint(retrieved)
    if pairing.has_other_chunk_ids or is_disjoint:
        sign = "No retrieved id is a gold id" if is_disjoint else "Gold text comes under other ids"
        pairing.notes.append(
            f"{sign}, which suggests two id schemes: gold has "
            f"{format_list(sorted(gold), 2)}; retrieved has {format_list(sorted(retrieved), 2)}."
            f"{_way_round_other_ids(pairing)}"
        )


def _finds_gold_id(case: GoldenRow, output: Mapping[str, Any]) -> bool:
    return not case.get("relevant_ids", {}).keys().isdisjoint(output.get("context_ids", ()))


def _way_round_other_ids(pairing: Pairing) -> str:
    if pairing.has_other_chunk_ids:
        return " So retrieval is scored by the passages' texts."
    has_gold_texts = any("reference_contexts" in case for case in pairing.golden)
    if has_gold_texts and not any("contexts" in output for output in pairing.rows.outputs):
        return " If so, the retrieval scores mean nothing: add the passages' texts as contexts."
    return ""


def _has_other_chunk_ids(pairing: Pairing) -> bool:
    """Whether gold passages are found by their text far more often than by their ids.

    A system that merely misses them finds neither. Two numberings share a few ids by chance.
    """
    with_both = array("q")
    for position, case in enumerate(pairing.golden):
        if case.get("relevant_ids") and "reference_contexts" in case:
            with_both.append(position)
    step = len(with_both) // _CASES_TO_SAMPLE + 1
    sample = [pairing.golden[position] for position in with_both[::step]]
    sampled_ids = {case["id"] for case in sample}
    outputs: dict[str, Mapping[str, Any]] = {}
    for position, case in enumerate(pairing.rows.golden):
        if case["id"] in sampled_ids:
            outputs.setdefault(case["id"], pairing.rows.outputs[position])
    paired = [(case, outputs.get(case["id"], {})) for case in sample]
    found_by_id = sum(_finds_gold_id(*row) for row in paired)
    # Most runs end here, and no text of theirs is compared.
    if _MIN_TEXT_HITS_PER_ID_HIT * found_by_id >= len(paired):
        return False
    found_by_text = 0
    for case, output in paired:
        pairs = product(case["reference_contexts"], output.get("contexts", ()))
        found_by_text += any(overlaps(gold_text, text or "") for gold_text, text in pairs)
    return found_by_text > _MIN_TEXT_HITS_PER_ID_HIT * found_by_id
