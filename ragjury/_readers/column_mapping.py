"""Column mapping: which field of a case each column of a file holds.

The user's own mapping comes first, then RagJury's field names, then other tools' names for them.
Any other column is kept as a tag.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.formats.tool_exports import tool_names
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import Table, is_blank, plain_name
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS

# Whether a file is given as a golden set or as a system's outputs.
Role = Literal["golden", "outputs"]
# Rewrites a cell before it is parsed as its field's type.
Preprocessor = Callable[[Any], Any]

# What a column can be mapped to, besides a field.
TAG = "tag"
IGNORE = "ignore"


class FlagColumn(NamedTuple):
    """A yes/no column that stays a tag and also sets a field, perhaps to the opposite value."""

    field: str
    is_negated: bool


# Other tools' names for each field, the likeliest first.
_ALIASES = {
    "id": ("case_id", "_id"),
    "question": ("original_text", "user_input", "query", "input"),
    "reference": ("ground_truth_answer", "ground_truth", "ground_truths", "expected_output"),
    "relevant_ids": (
        "ground_truth_docs",
        "reference_context_ids",
        "relevant_doc_ids",
        "expected_relevant_doc_ids",
    ),
    "answer": ("response", "actual_output", "output"),
    "contexts": ("retrieved_contexts", "retrieval_context", "context"),
    "context_ids": ("retrieved_context_ids", "retrieved_doc_ids", "retrieved_ids"),
    "predicted_tool": ("tool_used",),
    "predicted_tools": ("tools_called",),
}
_ALL_ALIASES = {alias for aliases in _ALIASES.values() for alias in aliases}
_FLAG_COLUMNS = {
    "is_emergency": FlagColumn("expected_emergency", is_negated=False),
    "is_out_of_scope": FlagColumn("answerable", is_negated=True),
}
# Column names that mean something else in one format than they do elsewhere.
_FORMAT_SPECIFIC_FIELDS = {
    SourceFormat.SERVICE_FINDER_OUTPUTS: {"ground_truth": "reference_contexts"},
    SourceFormat.SERVICE_FINDER_GOLDEN: {"context": "relevant_ids", "answer": "reference"},
    SourceFormat.DEEPEVAL_DATASET: {"context": "reference_contexts"},
}
_RAGAS_METRIC = re.compile(
    r"faithfulness|(answer|response|context)_(relevancy|relevance|correctness|similarity|accuracy)"
    r"|(llm_|non_llm_|nv_)?context_(precision|recall|entity_recall|utilization)\w*"
    r"|(factual_correctness|noise_sensitivity|rouge_score)(\(.*\))?|semantic_similarity|bleu_score"
    r"|harmfulness|exact_match|nv_\w+|\w*rubrics?(_score)?"
)
_YES_NO = {
    "true": True,
    "yes": True,
    "y": True,
    "1": True,
    "false": False,
    "no": False,
    "n": False,
    "0": False,
}


def is_field(name: str) -> bool:
    """Whether a plain column name is one of RagJury's own field names."""
    return (
        name in GOLDEN_FIELDS
        or name in OUTPUT_FIELDS
        or bool(re.fullmatch(r"scores|(scores\.|expected_|predicted_).+", name))
    )


def is_known(name: str) -> bool:
    """Whether a plain column name is a field's name, or another tool's name for one."""
    return is_field(name) or name in _ALL_ALIASES


def _is_destination(name: str) -> bool:
    """Whether the user may map a column to this name."""
    return is_field(plain_name(name)) or name in (TAG, IGNORE)


@dataclass
class ColumnMap:
    """The user's column mapping, as (column, field) pairs such as `--map` gives.

    One map serves all the files of an import. A column written as `golden.COLUMN` or
    `outputs.COLUMN` is mapped only in files of that role.
    """

    pairs: list[tuple[str, str]] = field(default_factory=list)
    _used_pairs: set[tuple[str, str]] = field(default_factory=set)
    _seen_headers: list[str] = field(default_factory=list)

    def apply(self, headers: Iterable[str], role: Role) -> dict[str, str]:
        """The field of each header that the user mapped. Remembers which pairs were used."""
        headers_by_name = {plain_name(header): header for header in headers}
        self._seen_headers += headers_by_name.values()
        fields = {}
        for pair in self.pairs:
            # FIELD=COLUMN is accepted too, where COLUMN=FIELD makes no sense.
            for column, destination in (pair, pair[::-1]):
                header = headers_by_name.get(plain_name(column).removeprefix(f"{role}."))
                if header is None or not _is_destination(destination):
                    continue
                if plain_name(destination).startswith("scores."):
                    # A score's name keeps its letter case.
                    fields[header] = f"scores.{destination.partition('.')[2]}"
                else:
                    fields[header] = plain_name(destination)
                self._used_pairs.add(pair)
                break
        return fields

    def require_all_used(self) -> None:
        """Raise `InputError` if a pair matched no file, naming the side that seems misspelt."""
        unused = [pair for pair in self.pairs if pair not in self._used_pairs]
        if not unused:
            return
        column, destination = unused[0]
        if _is_destination(destination):
            raise not_found_error("column", column, self._seen_headers)
        if is_field(plain_name(column)) and column not in self._seen_headers:
            raise not_found_error("column", destination, self._seen_headers)
        raise not_found_error("field", destination, [*GOLDEN_FIELDS, *OUTPUT_FIELDS, TAG, IGNORE])


@dataclass
class ResolvedColumns:
    """How each column of one file is to be read. All three mappings are keyed by header.

    Attributes:
        fields: The field that each column holds, or `TAG` or `IGNORE`.
        source_format: The format that the file was recognised as, if any.
        preprocessors: For the columns whose cells are rewritten before they are parsed.
        flags: The tag columns that also set a field.
    """

    fields: dict[str, str]
    source_format: SourceFormat | None = None
    preprocessors: dict[str, Preprocessor] = field(default_factory=dict)
    flags: dict[str, FlagColumn] = field(default_factory=dict)


def resolve_columns(table: Table, role: Role, column_map: ColumnMap) -> ResolvedColumns:
    """Decide which field each column of a table holds."""
    headers = list(dict.fromkeys(header for _, record in table.rows for header in record))
    plain_names = {header: plain_name(header) for header in headers}
    source_format = _detect_format(table, plain_names, role)
    user_fields = column_map.apply(headers, role)

    # The user's mapping comes first, and a column that it displaces becomes a tag.
    fields = {
        header: name
        for header, name in _fields_by_name(plain_names, source_format, role).items()
        if name not in user_fields.values()
    }
    fields |= user_fields
    _add_aliased_fields(fields, plain_names)
    if role == "golden" and "reference" not in fields.values():
        for header in fields:
            if plain_names[header] == "answer" and header not in user_fields:
                fields[header] = "reference"
    if source_format is SourceFormat.RAGAS:
        for header in headers:
            if header not in fields and _is_score_column(table, header):
                fields[header] = f"scores.{header.strip()}"

    columns = ResolvedColumns(
        {header: fields.get(header, TAG) for header in headers},
        table.source_format or source_format,
    )
    _add_preprocessors(columns, table, plain_names)
    _add_flags(columns, table, plain_names)
    # A `case_id` column alone is too little to tell the user that the file holds tickets.
    has_ticket_columns = columns.preprocessors or "original_text" in plain_names.values()
    if columns.source_format is SourceFormat.TICKETS and not has_ticket_columns:
        columns.source_format = None
    return columns


def _detect_format(table: Table, plain_names: Mapping[str, str], role: Role) -> SourceFormat | None:
    """The format whose column names these are."""
    names = set(plain_names.values())

    def first_cells(name: str) -> list[str]:
        headers = [header for header in plain_names if plain_names[header] == name]
        return [
            str(row[header]) for _, row in table.rows[:50] for header in headers if row.get(header)
        ]

    if {"query", "context"} <= names and not names & {"question", "reference", "contexts"}:
        if any(cell.startswith("[") for cell in first_cells("ground_truth")):
            return SourceFormat.SERVICE_FINDER_OUTPUTS
        has_flags = bool(names & {"is_emergency", "is_out_of_scope", "detail_level"})
        has_prose = any(re.search(r"\w \w+ \w+ \w", cell) for cell in first_cells("context"))
        if "answer" in names and (has_flags or role == "golden") and not has_prose:
            return SourceFormat.SERVICE_FINDER_GOLDEN
    if "input" in names and names & {"actual_output", "expected_output", "retrieval_context"}:
        return SourceFormat.DEEPEVAL_DATASET
    is_older_ragas = {"question", "contexts"} <= names and (
        names & {"ground_truth", "ground_truths"} or any(map(_RAGAS_METRIC.fullmatch, names))
    )
    if "user_input" in names or is_older_ragas:
        return SourceFormat.RAGAS
    if "case_id" in names:
        return SourceFormat.TICKETS
    return None


def _fields_by_name(
    plain_names: Mapping[str, str], source_format: SourceFormat | None, role: Role
) -> dict[str, str]:
    """The field of each header that has a field's name, or a name special to its format."""
    special_names: dict[str, str] = {}
    if source_format is not None:
        special_names = _FORMAT_SPECIFIC_FIELDS.get(source_format, {})
    elif role == "golden" and "reference_contexts" not in plain_names.values():
        special_names = {"context": "reference_contexts"}

    fields = {}
    for header, name in plain_names.items():
        if name in special_names:
            fields[header] = special_names[name]
        elif is_field(name) and name not in _ALL_ALIASES:
            is_score = name.startswith("scores.")
            fields[header] = f"scores.{header.partition('.')[2].strip()}" if is_score else name
    return fields


def _add_aliased_fields(fields: dict[str, str], plain_names: Mapping[str, str]) -> None:
    """Give each field that has no column yet the unused column with its likeliest alias."""
    for name, aliases in _ALIASES.items():
        candidates = [
            header
            for alias in aliases
            for header in plain_names
            if plain_names[header] == alias and header not in fields
        ]
        if candidates and name not in fields.values():
            fields[candidates[0]] = name


def _is_score_column(table: Table, header: str) -> bool:
    """Whether a column is a Ragas metric, or holds numbers from 0 to 1 with some fractions."""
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


def _add_preprocessors(
    columns: ResolvedColumns, table: Table, plain_names: Mapping[str, str]
) -> None:
    is_deepeval = columns.source_format is SourceFormat.DEEPEVAL_DATASET
    is_tickets = columns.source_format is SourceFormat.TICKETS
    for header, name in columns.fields.items():
        is_label = name.startswith(("expected_", "predicted_"))
        if is_deepeval and plain_names[header] in ("retrieval_context", "context"):
            columns.preprocessors[header] = _list_splitter(table, r"\|")
        elif is_deepeval and name.endswith("_tools"):
            columns.preprocessors[header] = _list_splitter(table, "[|,;]")
        elif is_label and (is_tickets or name.endswith("_flags")):
            columns.preprocessors[header] = _ticket_label_normaliser(table, header, name)


def _add_flags(columns: ResolvedColumns, table: Table, plain_names: Mapping[str, str]) -> None:
    for header, name in columns.fields.items():
        flag = _FLAG_COLUMNS.get(plain_names[header])
        if flag is None or name != TAG or flag.field in columns.fields.values():
            continue
        cells = (row.get(header) for _, row in table.rows)
        if all(is_nothing(cell) or str(cell).strip().casefold() in _YES_NO for cell in cells):
            columns.flags[header] = flag


def _list_splitter(table: Table, separator_pattern: str) -> Preprocessor:
    """A preprocessor that splits a text into a list, unless it is written as a list already."""

    def split(cell: Any) -> Any:
        if not isinstance(cell, str) or re.match(r"""\s*\[\s*['"{\]]""", cell):
            return tool_names(Cells(table).structure(cell))
        return [part.strip() for part in re.split(separator_pattern, cell) if part.strip()]

    return split


def _ticket_label_normaliser(table: Table, header: str, name: str) -> Preprocessor:
    """A preprocessor for a column of ticket labels, which are texts, booleans or sets.

    Letter case is ignored. In a column of sets, an empty cell is the empty set.
    """
    cells = [record.get(header) for _, record in table.rows]
    values = {str(cell).strip().casefold() for cell in cells if not is_blank(cell)}
    is_set = name.endswith(("_flags", "_tools")) or any(";" in value for value in values)
    # A severity of 0 or 1 is a level, unless the name or another value says that it is yes or no.
    suggests_yes_no = bool(values - {"0", "1"} or re.search("_(no|is|has)_", name))
    is_yes_no = values <= set(_YES_NO) and suggests_yes_no
    split = _list_splitter(table, ";")

    def normalise(cell: Any) -> Any:
        if is_set:
            if is_nothing(cell):
                return []
            return [str(item).casefold() for item in _as_list(split(cell))]
        if is_yes_no and not is_blank(cell):
            return _YES_NO[str(cell).strip().casefold()]
        return cell.casefold() if isinstance(cell, str) else cell

    return normalise


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def pairs_from(options: Iterable[str]) -> list[tuple[str, str]]:
    """Parse `--map` options. Each is `COLUMN=FIELD`, or several of those separated by commas."""
    pairs = []
    for option in options:
        # With one equals sign, a comma belongs to the column's name.
        parts = option.split(",") if option.count("=") > 1 else [option]
        for part in parts:
            column, equals_sign, destination = part.rpartition("=")
            if not (equals_sign and column.strip() and destination.strip()):
                raise InputError(f"--map takes COLUMN=FIELD, not {short_repr(part)}.")
            pairs.append((column.strip(), destination.strip()))
    return pairs
