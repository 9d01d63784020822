"""What each column of a file is taken for: our own names, other people's, and the user's word."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._readers.cells import Cells, is_nothing
from ragjury._readers.table import Table, is_blank, plain_name
from ragjury._readers.tool_exports import tool_names
from ragjury._records.case import GOLDEN_FIELDS, OUTPUT_FIELDS

Role = Literal["golden", "outputs"]
TAG, IGNORE = "tag", "ignore"

# Other people's names for ours, the likeliest first.
_ALIASES = {
    "id": ("case_id", "_id"),
    "question": ("original_text", "user_input", "query", "input"),
    "reference": ("ground_truth_answer", "ground_truth", "ground_truths", "expected_output"),
    "relevant_ids": (
        *("ground_truth_docs", "reference_context_ids", "relevant_doc_ids"),
        "expected_relevant_doc_ids",
    ),
    "answer": ("response", "actual_output", "output"),
    "contexts": ("retrieved_contexts", "retrieval_context", "context"),
    "context_ids": ("retrieved_context_ids", "retrieved_doc_ids", "retrieved_ids"),
    "predicted_tool": ("tool_used",),
    "predicted_tools": ("tools_called",),
}
_FLAGS = {"is_emergency": ("expected_emergency", False), "is_out_of_scope": ("answerable", True)}
_THEIRS = {name for names in _ALIASES.values() for name in names}
_RAGAS_METRIC = re.compile(
    r"faithfulness|(answer|response|context)_(relevancy|relevance|correctness|similarity|accuracy)"
    r"|(llm_|non_llm_|nv_)?context_(precision|recall|entity_recall|utilization)\w*"
    r"|(factual_correctness|noise_sensitivity|rouge_score)(\(.*\))?|semantic_similarity|bleu_score"
    r"|harmfulness|exact_match|nv_\w+|\w*rubrics?(_score)?"
)
_WORDS = {"true": True, "yes": True, "y": True, "1": True} | dict.fromkeys(
    ("false", "no", "n", "0"), False
)


def is_field(name: str) -> bool:
    return (
        name in GOLDEN_FIELDS
        or name in OUTPUT_FIELDS
        or bool(re.fullmatch(r"scores|(scores\.|expected_|predicted_).+", name))
    )


def is_known(name: str) -> bool:
    return is_field(name) or name in _THEIRS


@dataclass
class ColumnMap:
    """The user's pairs of a column and what it is. `golden.COLUMN` holds in golden files alone."""

    pairs: list[tuple[str, str]] = field(default_factory=list)
    _used: set[tuple[str, str]] = field(default_factory=set)
    _seen: list[str] = field(default_factory=list)

    def chosen(self, headers: Iterable[str], role: Role) -> dict[str, str]:
        by_name = {plain_name(header): header for header in headers}
        self._seen += by_name.values()
        found = {}
        for pair in self.pairs:
            # Either way round, if only one way makes sense.
            for column, target in (pair, pair[::-1]):
                header = by_name.get(plain_name(column).removeprefix(f"{role}."))
                if header is not None and (is_field(plain_name(target)) or target in (TAG, IGNORE)):
                    is_score = plain_name(target).startswith("scores.")
                    found[header] = (
                        f"scores.{target.partition('.')[2]}" if is_score else plain_name(target)
                    )
                    self._used.add(pair)
                    break
        return found

    def require_all_used(self) -> None:
        for column, target in (pair for pair in self.pairs if pair not in self._used):
            if is_field(plain_name(target)) or target in (TAG, IGNORE):
                raise not_found_error("column", column, self._seen)
            if is_field(plain_name(column)) and column not in self._seen:
                raise not_found_error("column", target, self._seen)
            raise not_found_error("field", target, [*GOLDEN_FIELDS, *OUTPUT_FIELDS, TAG, IGNORE])


@dataclass
class Naming:
    """`names` gives each header's field, `TAG` or `IGNORE`. `prepare` readies some cells."""

    names: dict[str, str]
    kind: str = ""
    prepare: dict[str, Callable[[Any], Any]] = field(default_factory=dict)
    # Headers that stay tags, and also set a field: that field, and whether to their opposite.
    flags: dict[str, tuple[str, bool]] = field(default_factory=dict)

    def in_words(self) -> str:
        taken = [f"{h} as {n}" for h, n in self.names.items() if n not in (TAG, plain_name(h), h)]
        taken += [f"{h} as {'not ' * flip}{n}" for h, (n, flip) in self.flags.items()]
        parts = [
            f"Read as {self.kind}." if self.kind else "",
            f"Took {', '.join(taken)}." if taken else "",
        ]
        return " ".join(filter(None, parts))


def name_columns(table: Table, role: Role, chosen: ColumnMap) -> Naming:
    headers = list(dict.fromkeys(header for _, record in table.rows for header in record))
    plain = {header: plain_name(header) for header in headers}
    kind, special = _source(table, plain, role)
    forced = chosen.chosen(headers, role)
    names = {h: special[p] for h, p in plain.items() if p in special} | {
        h: f"scores.{h.partition('.')[2].strip()}" if p.startswith("scores.") else p
        for h, p in plain.items()
        if is_field(p) and p not in special and p not in _THEIRS
    }
    # The user's word comes first, and a column that it displaces becomes a tag.
    names = {h: name for h, name in names.items() if name not in forced.values()} | forced
    for ours, aliases in _ALIASES.items():
        free = [h for alias in aliases for h in headers if plain[h] == alias and h not in names]
        if free and ours not in names.values():
            names[free[0]] = ours
    if role == "golden" and "reference" not in names.values():
        names |= {h: "reference" for h in names if plain[h] == "answer" and h not in forced}
    if kind == "Ragas":
        names |= {
            h: f"scores.{h.strip()}" for h in headers if h not in names and _is_score(table, h)
        }
    naming = Naming({header: names.get(header, TAG) for header in headers}, table.kind or kind)
    _prepare(naming, table, plain)
    return naming


def _source(table: Table, plain: Mapping[str, str], role: Role) -> tuple[str, dict[str, str]]:
    """The source whose names these are, and the names that mean something else there."""
    present = set(plain.values())

    def cells(name: str) -> list[str]:
        """The first few, as text."""
        headers = [header for header in plain if plain[header] == name]
        return [str(row[h]) for _, row in table.rows[:50] for h in headers if row.get(h)]

    if {"query", "context"} <= present and not present & {"question", "reference", "contexts"}:
        if any(cell.startswith("[") for cell in cells("ground_truth")):
            return "service-finder outputs", {"ground_truth": "reference_contexts"}
        is_flagged = bool(present & {"is_emergency", "is_out_of_scope", "detail_level"})
        has_prose = any(re.search(r"\w \w+ \w+ \w", cell) for cell in cells("context"))
        if "answer" in present and (is_flagged or role == "golden") and not has_prose:
            return "a service-finder golden set", {"context": "relevant_ids", "answer": "reference"}
    if "input" in present and present & {"actual_output", "expected_output", "retrieval_context"}:
        return "a DeepEval dataset", {"context": "reference_contexts"}
    is_older = {"question", "contexts"} <= present and (
        present & {"ground_truth", "ground_truths"} or any(map(_RAGAS_METRIC.fullmatch, present))
    )
    if "user_input" in present or is_older:
        return "Ragas", {}
    if "case_id" in present:
        return "tickets", {}
    return "", {
        "context": "reference_contexts"
    } if role == "golden" and "reference_contexts" not in present else {}


def _is_score(table: Table, header: str) -> bool:
    """One of Ragas's metrics, or numbers from 0 to 1 with fractions among them."""
    try:
        values = [Cells(table).number(record.get(header)) for _, record in table.rows]
    except ValueError:
        return bool(_RAGAS_METRIC.fullmatch(plain_name(header))) and not table.typed
    known = [value for value in values if value is not None]
    # Written as 1.0, a score that is 1 throughout still differs from a level.
    has_fractions = any(re.search(r"\d[.,]\d", str(row.get(header))) for _, row in table.rows[:500])
    is_setting = plain_name(header) in ("temperature", "top_p", "threshold", "alpha")
    is_share = all(0 <= value <= 1 for value in known) and has_fractions and not is_setting
    return is_share or bool(_RAGAS_METRIC.fullmatch(plain_name(header)))


def _prepare(naming: Naming, table: Table, plain: Mapping[str, str]) -> None:
    def listed(marks: str) -> Callable[[Any], Any]:
        def split(cell: Any) -> Any:
            if not isinstance(cell, str) or re.match(r"""\s*\[\s*['"{\]]""", cell):
                return tool_names(Cells(table).structure(cell))
            return [part.strip() for part in re.split(marks, cell) if part.strip()]

        return split

    for header, name in naming.names.items():
        is_label = name.startswith(("expected_", "predicted_"))
        if naming.kind == "a DeepEval dataset" and plain[header] in (
            "retrieval_context",
            "context",
        ):
            naming.prepare[header] = listed(r"\|")
        elif naming.kind == "a DeepEval dataset" and name.endswith("_tools"):
            naming.prepare[header] = listed("[|,;]")
        elif is_label and (naming.kind == "tickets" or name.endswith("_flags")):
            naming.prepare[header] = _ticket_label(table, header, name, listed(";"))
        flag = _FLAGS.get(plain[header])
        if flag and name == TAG and flag[0] not in naming.names.values():
            cells = (row.get(header) for _, row in table.rows)
            if all(is_nothing(cell) or str(cell).strip().casefold() in _WORDS for cell in cells):
                naming.flags[header] = flag
    if naming.kind == "tickets" and not (naming.prepare or "original_text" in plain.values()):
        naming.kind = ""


def _ticket_label(
    table: Table, header: str, name: str, split: Callable[[Any], Any]
) -> Callable[[Any], Any]:
    """Letter case does not count. In a column of sets, an empty cell is the empty set."""
    cells = [record.get(header) for _, record in table.rows]
    words = {str(cell).strip().casefold() for cell in cells if not is_blank(cell)}
    is_set = name.endswith(("_flags", "_tools")) or any(";" in word for word in words)
    # A severity of 0 or 1 is a level, unless the name or a word says that it is yes or no.
    is_flag = words <= set(_WORDS) and bool(words - {"0", "1"} or re.search("_(no|is|has)_", name))

    def prepare(cell: Any) -> Any:
        if is_set:
            return (
                [] if is_nothing(cell) else [str(item).casefold() for item in _as_list(split(cell))]
            )
        if is_flag and not is_blank(cell):
            return _WORDS[str(cell).strip().casefold()]
        return cell.casefold() if isinstance(cell, str) else cell

    return prepare


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def pairs_from(texts: Iterable[str]) -> list[tuple[str, str]]:
    """From `COLUMN=FIELD`, or several of those with commas between."""
    pairs = []
    for text in texts:
        for part in text.split(",") if text.count("=") > 1 and "," in text else [text]:
            column, mark, target = part.rpartition("=")
            if not (mark and column.strip() and target.strip()):
                raise InputError(f"--map takes COLUMN=FIELD, not {short_repr(part)}.")
            pairs.append((column.strip(), target.strip()))
    return pairs
