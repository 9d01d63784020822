"""Formats that are recognised by their column names alone, and what those names mean in each."""

import re
from collections.abc import Iterable
from typing import Any

from ragjury._readers.agent_cells import TOOL_LABELS
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.columns.column import Basis, Columns, FlagColumn, Preprocessor, Role
from ragjury._readers.columns.destination import LOWER, TAG, Destination
from ragjury._readers.columns.names import claim_of
from ragjury._readers.columns.survey import Survey
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table, is_blank, plain_name

# Column names that mean something else in one format than they do elsewhere.
SPECIAL_NAMES = {
    SourceFormat.SERVICE_FINDER_OUTPUTS: {"ground_truth": "reference_contexts"},
    SourceFormat.SERVICE_FINDER_GOLDEN: {"context": "relevant_ids", "answer": "reference"},
    SourceFormat.DEEPEVAL_DATASET: {"context": "reference_contexts"},
    SourceFormat.RAGAS_TEST_SET: {"contexts": "reference_contexts"},
}
_FLAG_COLUMNS = {
    "is_emergency": FlagColumn("expected_emergency", is_negated=False),
    "is_out_of_scope": FlagColumn("answerable", is_negated=True),
}
_RAGAS_METRIC = re.compile(
    r"faithfulness|(answer|response|context)_(relevancy|relevance|correctness|similarity|accuracy)"
    r"|(llm_|non_llm_|nv_)?context_(precision|recall|entity_recall|utilization)\w*"
    r"|(factual_correctness|noise_sensitivity|rouge_score)(\(.*\))?|semantic_similarity|bleu_score"
    r"|harmfulness|maliciousness|exact_match|nv_\w+|\w*rubrics?(_score)?"
)
_RAGAS_FAULTS = re.compile(r"noise_sensitivity.*|harmfulness|maliciousness")
_YES_NO = dict.fromkeys(("true", "yes", "y", "1"), True)
_YES_NO |= dict.fromkeys(("false", "no", "n", "0"), False)


def detect_known_set(survey: Survey, role: Role) -> SourceFormat | None:
    """The format whose column names these are."""
    names = set(map(plain_name, survey.headers))

    def first_cells(name: str) -> list[str]:
        header = survey.header_named(name)
        return [str(cell) for cell in survey.sample(header)] if header else []

    if {"query", "context"} <= names and not names & {"question", "reference", "contexts"}:
        if any(cell.startswith("[") for cell in first_cells("ground_truth")):
            return SourceFormat.SERVICE_FINDER_OUTPUTS
        has_flags = bool(names & {"is_emergency", "is_out_of_scope", "detail_level"})
        has_prose = any(re.search(r"\w \w+ \w+ \w", cell) for cell in first_cells("context"))
        if "answer" in names and (has_flags or role == "golden") and not has_prose:
            return SourceFormat.SERVICE_FINDER_GOLDEN
    if "input" in names and names & {"actual_output", "expected_output", "retrieval_context"}:
        return SourceFormat.DEEPEVAL_DATASET
    if {"question", "contexts", "evolution_type"} <= names and not _has_answers(survey):
        return SourceFormat.RAGAS_TEST_SET
    is_older_ragas = {"question", "contexts"} <= names and (
        names & {"ground_truth", "ground_truths"} or any(map(_RAGAS_METRIC.fullmatch, names))
    )
    # One record, as an application logs it, is too little to tell by its metrics alone.
    is_without_contexts = (
        {"question", "answer"} <= names
        and names & {"ground_truth", "ground_truths"}
        and any(map(_RAGAS_METRIC.fullmatch, names - {"exact_match"}))
        and len(survey.table.rows) > 1
    )
    if "user_input" in names or is_older_ragas or is_without_contexts:
        return SourceFormat.RAGAS
    if "case_id" in names:
        return SourceFormat.TICKETS
    return None


def _has_answers(survey: Survey) -> bool:
    claims = filter(None, map(claim_of, survey.headers))
    return any(claim.destination.field == "answer" for claim in claims)


def take_ragas_scores(columns: Columns) -> None:
    """Read as scores the columns named after Ragas's metrics, and other fractions from 0 to 1."""
    survey = columns.survey
    # Without these columns, the scores were tags in earlier releases, and `--by` may name them.
    also = None if survey.header_named("contexts") or survey.header_named("user_input") else TAG
    for column in list(columns):
        if column.is_free and _is_ragas_score(survey.table, column.name):
            options = (LOWER,) if _RAGAS_FAULTS.fullmatch(plain_name(column.name)) else ()
            destination = Destination(f"scores.{column.name.strip()}", options)
            columns.assign(column.name, destination, Basis.NAME, also)


def _is_ragas_score(table: Table, header: str) -> bool:
    is_ragas_metric = bool(_RAGAS_METRIC.fullmatch(plain_name(header)))
    try:
        values = [Cells(table).number(record.get(header)) for _, record in table.rows]
    except ValueError:
        return is_ragas_metric and not table.typed
    is_in_range = all(0 <= value <= 1 for value in values if value is not None)
    # The text is searched, so that a score that is 1.0 throughout still differs from a level of 1.
    has_fractions = any(re.search(r"\d[.,]\d", str(row.get(header))) for _, row in table.rows[:500])
    is_setting = plain_name(header) in ("temperature", "top_p", "threshold", "alpha")
    return is_ragas_metric or (is_in_range and has_fractions and not is_setting)


def add_label_readers(columns: Columns) -> None:
    """Have DeepEval's tools and the labels of tickets read as those formats write them."""
    table = columns.survey.table
    is_deepeval = columns.source_format is SourceFormat.DEEPEVAL_DATASET
    is_tickets = columns.source_format is SourceFormat.TICKETS
    for column in columns:
        is_label = column.field.startswith(("expected_", "predicted_"))
        if is_deepeval and column.field.endswith("_tools"):
            column.preprocessor = _list_splitter(table, "[|,;]")
        elif is_label and (is_tickets or column.field.endswith("_flags")):
            cells = columns.survey.cells(column.name)
            column.preprocessor = _ticket_label_normaliser(table, cells, column.field)
    # A `case_id` column alone is too little to tell the user that the file holds tickets.
    has_labels = any(column.preprocessor for column in columns)
    if is_tickets and not (has_labels or columns.survey.header_named("original_text")):
        columns.source_format = None


def add_flags(columns: Columns) -> None:
    """Have the tags `is_emergency` and `is_out_of_scope` set their fields too."""
    for column in columns:
        flag = _FLAG_COLUMNS.get(plain_name(column.name))
        if flag is None or column.field != TAG or columns.holder_of(flag.field):
            continue
        cells = columns.survey.cells(column.name)
        if all(is_nothing(cell) or str(cell).strip().casefold() in _YES_NO for cell in cells):
            column.flag = flag


def _list_splitter(table: Table, separator_pattern: str) -> Preprocessor:
    """A preprocessor that splits a text into a list, unless it is written as a list already."""

    def split(cell: Any) -> Any:
        if isinstance(cell, str) and not re.match(r"""\s*\[\s*(['"{\]]|ToolCall\()""", cell):
            return [part.strip() for part in re.split(separator_pattern, cell) if part.strip()]
        return Cells(table).structure(cell)

    return split


def _ticket_label_normaliser(table: Table, cells: Iterable[Any], field: str) -> Preprocessor:
    """A preprocessor for a column of ticket labels, which are texts, booleans or sets.

    Letter case is ignored. In a column of sets, an empty cell is the empty set.
    """
    values = {str(cell).strip().casefold() for cell in cells if not is_blank(cell)}
    is_set = field.endswith(("_flags", "_tools")) or any(";" in value for value in values)
    # A severity of 0 or 1 is a level, unless the name or another value says that it is yes or no.
    suggests_yes_no = bool(values - {"0", "1"} or re.search("_(no|is|has)_", field))
    is_yes_no = values <= set(_YES_NO) and suggests_yes_no
    split = _list_splitter(table, ";")

    def normalise(cell: Any) -> Any:
        if is_set:
            if is_nothing(cell):
                return []
            return [_ticket_label(item, field) for item in _as_list(split(cell))]
        if is_yes_no and not is_blank(cell):
            return _YES_NO[str(cell).strip().casefold()]
        return cell.casefold() if isinstance(cell, str) else cell

    return normalise


def _ticket_label(item: Any, field: str) -> Any:
    """An item of a set, in lower case. A tool's call stays whole."""
    if not isinstance(item, dict):
        return str(item).casefold()
    return item if field in TOOL_LABELS else str(item.get("name")).casefold()


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
