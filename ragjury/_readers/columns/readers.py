"""Reading the cells of texts and passages as their column writes them, and saying what was done."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ragjury._formatting import format_list, pluralize, short_repr
from ragjury._readers import payloads
from ragjury._readers.cells import Cells
from ragjury._readers.columns.column import Basis, Column, Columns
from ragjury._readers.columns.content import TEXT_KINDS
from ragjury._readers.columns.destination import (
    AS_IS,
    NO_PLACEHOLDERS,
    ONE,
    PASSAGE_FIELDS,
    SEPARATORS,
    TEXT_FIELDS,
)
from ragjury._readers.columns.names import words_of
from ragjury._readers.literals import may_be_structure, structure_in
from ragjury._readers.remedies import ReadWarning, Remedy
from ragjury._readers.source_format import SourceFormat
from ragjury._readers.table import plain_name

# What pandas and spreadsheets write for a missing value. No reference or passage reads so.
_MISSING = frozenset({"nan", "NaN", "<NA>", "#N/A"})
# What may stand for a missing value, but may also be meant.
_PLACEHOLDERS = frozenset(
    {"nan", "<na>", "#n/a", "n/a", "na", "none", "null", "undefined", "todo", "tbd", "-", "?"}
    | {"...", "#ref!", "#value!", "#name?", "[object object]"}
    # Ragas writes this where it could not generate a reference.
    | {"the answer to given question is not present in context"}
)
_MAX_PLACEHOLDER_LENGTH = 60
# An escape of a character beyond ASCII, within a word. Alone, it may be what a text is about.
_ESCAPE = r"\\u(?!00[0-7])[0-9a-fA-F]{4}"
_ESCAPE_IN_WORD = re.compile(rf"[A-Za-z0-9]{_ESCAPE}|{_ESCAPE}[A-Za-z\\]|^\"?{_ESCAPE}\"?$")
_MARKDOWN_TABLE = re.compile(r"\|\s*:?-{3,}|^\s*\|.*\|\s*$", re.MULTILINE)
# These end no sentence before a semicolon, where they stand in lists of citations, firms or places.
_ABBREVIATION = re.compile(r"\b(?:et al|Inc|Ltd|Corp|Co|Jr|(?:[A-Za-z]\.){1,3}[A-Za-z])\.(?=;)")
# For each separator: how a message names it, and what suggests that it divides passages.
_SEPARATOR_SIGNS = {
    "pipe": ("|", re.compile(r"\|")),
    "semicolon": (";", re.compile(r"[.!?。]\s?;|\w;\w")),
    "blank_line": ("a blank line", re.compile(SEPARATORS["blank_line"])),
    "line": ("a line break", re.compile(r"\S[ \t\r]*\n[ \t]*\S")),
}


class CellReader:
    """The preprocessor of one column. It counts what it does, in order to warn of it afterwards."""

    def __init__(self, columns: Columns, column: Column) -> None:
        self._columns = columns
        self._survey = columns.survey
        self._table = columns.survey.table
        self._column = column
        self._options = column.destination.options
        self._separator = next((name for name in self._options if name in SEPARATORS), None)
        self._placeholders: Counter[str] = Counter()
        # How many cells spelt a missing value.
        self.dropped = 0
        self._unescaped = 0

    def __call__(self, cell: Any) -> Any:
        return self._split(cell) if isinstance(cell, str) else cell

    def warnings(self) -> Iterator[ReadWarning]:
        """What the user should check, once every cell has been read."""
        name = short_repr(self._column.name)
        if self.dropped:
            yield self._table.warning(
                f"{name} has the placeholder nan in {pluralize(self.dropped, 'row')}, which is "
                "read as an empty cell.",
                self._remedy("If it is meant as text", AS_IS),
            )
        if self._placeholders:
            rows = pluralize(self._placeholders.total(), "row")
            yield self._table.warning(
                f"{name} has what may be a placeholder in {rows}, which is read as text: "
                f"{format_list(self._placeholders, 4)}.",
                self._remedy("To read those cells as empty", NO_PLACEHOLDERS),
            )
        if self._unescaped:
            yield self._table.warning(
                rf"{name} has escapes such as \u00e9 in {pluralize(self._unescaped, 'text')}, "
                "which are read as the characters that they stand for.",
                self._remedy("To keep them", AS_IS),
            )

    def _remedy(self, condition: str, option: str) -> Remedy:
        destination = self._column.destination.with_option(option)
        return self._table.remedy(condition, {self._column.name: str(destination)})

    def _split(self, text: str) -> Any:
        if self._separator is None or isinstance(structure_in(text), list):
            return text
        parts = re.split(SEPARATORS[self._separator], text.replace("\r\n", "\n"))
        return [part.strip() for part in parts if part.strip()]

    def _cleaned(self, text: Any) -> Any:
        """A text with its escapes read, or `None` if it stands for a missing value."""
        if not isinstance(text, str):
            return text
        if len(text) <= _MAX_PLACEHOLDER_LENGTH:
            word = text.strip()
            if word.casefold().removesuffix(".") in _PLACEHOLDERS or word == "...":
                return self._placeholder(word)
        if AS_IS not in self._options and "\\u" in text and _is_escaped(text):
            self._unescaped += 1
            return self._table.clean(_unescaped(text))
        return text

    def _placeholder(self, word: str) -> str | None:
        if NO_PLACEHOLDERS in self._options:
            return None
        if AS_IS in self._options:
            return word
        if word in _MISSING and self._column.field not in ("question", "answer"):
            self.dropped += 1
            return None
        self._placeholders[word] += 1
        return word


class GoldIdReader(CellReader):
    """Reads relevant ids. In a list, pandas leaves `nan` for a case that has none."""

    def __call__(self, cell: Any) -> Any:
        cell = super().__call__(cell)
        if AS_IS in self._options or "nan" not in str(cell).casefold():
            return cell
        ids = structure_in(cell)
        if not isinstance(ids, list):
            return cell
        kept = [item for item in ids if item is not None and str(item) not in _MISSING]
        self.dropped += len(kept) < len(ids)
        return kept if len(kept) < len(ids) else cell


class TextReader(CellReader):
    """Reads questions, answers or references, which may be wrapped in an object."""

    def __init__(self, columns: Columns, column: Column) -> None:
        super().__init__(columns, column)
        self._kind = TEXT_KINDS[column.field]
        texts = [] if AS_IS in self._options else self._survey.sample(column.name)
        texts = [text for text in texts if isinstance(text, str)]
        objects = [value for value in map(structure_in, texts) if _has_objects(value)]
        # A few answers may be JSON by right, so it is the column that is wrapped or not.
        self._holds_json = 2 * len(objects) > len(texts)
        wrapped = [value for value in objects if self._inside(value) is not None]
        is_wrapped = 2 * len(wrapped) > len(texts)
        is_compared = column.field != "question" and _compares_objects(columns)
        self._unwraps_texts = is_wrapped and not is_compared

    def __call__(self, cell: Any) -> Any:
        if self._unwraps_texts and _has_objects(value := structure_in(cell)):
            inside = self._inside(value)
            cell = cell if inside is None else self._table.clean(inside)
        elif isinstance(cell, list | dict):
            if AS_IS in self._options and _has_objects(cell):
                return json.dumps(cell, ensure_ascii=False)
            inside = self._inside(cell)
            cell = cell if inside is None else self._table.clean(inside)
        if isinstance(cell, list) and self._column.field == "reference":
            return [self._cleaned(item) for item in cell]
        return super().__call__(self._cleaned(cell))

    def _inside(self, value: Any) -> Any:
        """The text in an object, or for a reference the texts. `None` if there is none."""
        if self._column.field == "reference":
            return _references_in(value)
        # A list under a field's own name is more likely a mistake, such as several samples.
        if _has_objects(value) or plain_name(self._column.name) != self._column.field:
            return payloads.text_in(value, self._kind)
        return None

    def warnings(self) -> Iterator[ReadWarning]:
        name = short_repr(self._column.name)
        field = self._column.field
        if self._unwraps_texts:
            yield self._table.warning(
                f"{name} holds JSON, so the text inside it is read as the {field}.",
                self._remedy("If the JSON itself is meant", AS_IS),
            )
        elif self._holds_json:
            yield self._table.warning(
                f"{name} holds JSON, and all of it is read as the {field}.",
                *remedies_inside(self._columns, self._column),
            )
        yield from super().warnings()


class PassageReader(CellReader):
    """Reads passages. Whether a text is one passage or several is decided for the whole column."""

    def __init__(self, columns: Columns, column: Column) -> None:
        super().__init__(columns, column)
        self._is_chosen = bool(self._separator) or bool({ONE, AS_IS} & set(self._options))
        if not self._is_chosen:
            is_deepeval = columns.source_format is SourceFormat.DEEPEVAL_DATASET
            self._separator = self._evident_separator(is_deepeval=is_deepeval)
        self._lists = 0
        self._texts = 0
        self._texts_split = 0
        self._texts_with: Counter[str] = Counter()

    def _evident_separator(self, *, is_deepeval: bool) -> str | None:
        """DeepEval's `|`, or a separator that the column has only between sentences."""
        sample = [cell for cell in self._survey.sample(self._column.name) if _is_plain(cell)]
        for separator, mark in (("pipe", "|"), ("semicolon", ";")):
            is_conventional = is_deepeval and separator == "pipe"
            if not is_conventional and not any(mark in text for text in sample):
                continue
            cells = self._survey.cells(self._column.name)
            texts = (cell for cell in cells if _is_plain(cell) and mark in cell)
            verdicts = {_divides_passages(text, mark, is_conventional) for text in texts}
            if verdicts == {True}:
                return separator
        return None

    def __call__(self, cell: Any) -> Any:
        if isinstance(cell, str) and AS_IS in self._options:
            return [cell] if cell.strip() else None
        value = Cells(self._table).structure(cell) if _may_list_passages(cell) else cell
        if isinstance(value, str):
            return self._passages_of_text(value)
        if not isinstance(value, list | dict):
            return value
        self._lists += 1
        is_flat = isinstance(value, list) and all(
            isinstance(item, str) and not item.startswith("page_content=") for item in value
        )
        passages = value if is_flat else list(payloads.passages_in(value))
        return [self._cleaned(passage) for passage in passages]

    def _passages_of_text(self, cell: str) -> list[str] | None:
        text = self._cleaned(cell)
        if text is None or not text.strip():
            return None
        self._texts += 1
        if self._separator is None:
            found = [name for name, (_, sign) in _SEPARATOR_SIGNS.items() if sign.search(text)]
            self._texts_with.update(found[:1])
            return list(payloads.passages_in(text))
        passages: list[str] = self._split(text)
        self._texts_split += len(passages) > 1
        return passages

    def warnings(self) -> Iterator[ReadWarning]:
        name = short_repr(self._column.name)
        if not self._is_chosen and self._separator and self._texts_split:
            mark = _SEPARATOR_SIGNS[self._separator][0]
            yield self._table.warning(
                f"The texts in {name} are split into passages at {mark}.",
                self._remedy("If each text is one passage", ONE),
            )
        elif not self._is_chosen and (likely := self._likely_separators()):
            mixed = " It mixes lists and plain texts." if self._lists else ""
            yield self._table.warning(
                f"Each text in {name} is read as one passage.{mixed}",
                *(
                    self._remedy(f"If {_SEPARATOR_SIGNS[separator][0]} divides passages", separator)
                    for separator in likely[:2]
                ),
            )
        yield from super().warnings()

    def _likely_separators(self) -> list[str]:
        # Beside lists, a single text with a separator is suspect.
        minimum = 1 if self._lists else max(self._texts / 3, 1)
        return [name for name in _SEPARATOR_SIGNS if self._texts_with[name] >= minimum]


def add_cell_readers(columns: Columns, *, only_mapped: bool) -> dict[str, CellReader]:
    """Give each column of texts, passages or ids its preprocessor, and return them by field.

    With `only_mapped`, the columns that the user has not mapped are read as they are written.
    """
    kinds: dict[str, type[CellReader]] = {"context_ids": CellReader, "relevant_ids": GoldIdReader}
    kinds |= dict.fromkeys(TEXT_FIELDS, TextReader) | dict.fromkeys(PASSAGE_FIELDS, PassageReader)
    readers = {}
    for column in columns:
        if column.field in kinds and (column.basis is Basis.USER or not only_mapped):
            column.preprocessor = readers[column.field] = kinds[column.field](columns, column)
    return readers


def remedies_inside(columns: Columns, column: Column) -> list[Remedy]:
    """Remedies that read a field from one of the texts inside its column, the longest first."""
    survey = columns.survey
    paths = [path for path in survey.paths if path.startswith(f"{column.name}.")]
    paths.append(f"{column.name}.0")
    is_one_text = column.field in TEXT_FIELDS
    lengths = {}
    for path in paths:
        cells = survey.sample(path)
        items = (
            cells if is_one_text else [item for cell in cells for item in payloads.ids_in([cell])]
        )
        is_whole = len(cells) == len(survey.sample(column.name)) or not is_one_text
        if (
            items
            and is_whole
            and not words_of(path).endswith("_id")
            and all(isinstance(item, str) for item in items)
        ):
            lengths[path] = sum(map(len, items))
    longest = sorted(lengths, key=lengths.__getitem__, reverse=True)[:3]
    return [
        survey.table.remedy(
            f"If it is {short_repr(path)}", {column.name: "ignore", path: column.field}
        )
        for path in longest
    ]


def _has_objects(value: Any) -> bool:
    is_list_of_objects = isinstance(value, list) and any(isinstance(item, dict) for item in value)
    return is_list_of_objects or isinstance(value, dict)


def _compares_objects(columns: Columns) -> bool:
    """Whether the answers and references are JSON with the same keys, as in structured output.

    To take one key of several would hide that the others are wrong.
    """
    key_sets = []
    for field in ("answer", "reference"):
        column = columns.holder_of(field)
        cells = columns.survey.sample(column.name) if column else []
        objects = [structure_in(cell) for cell in cells if isinstance(cell, str)]
        key_sets.append({frozenset(value) for value in objects if isinstance(value, dict)})
    return any(len(keys) > 1 for keys in key_sets[0] & key_sets[1])


def _references_in(value: Any) -> list[Any] | None:
    """The texts in lists of lists, and in objects such as SQuAD's `{"text": [...]}`."""
    if isinstance(value, dict):
        if isinstance(value.get("text"), list):
            return list(value["text"])
        text = payloads.text_in(value, payloads.REFERENCE)
        return None if text is None else [text]
    if not isinstance(value, list):
        return [value]
    if any(isinstance(item, dict) and "role" in item for item in value):
        return _references_in({"messages": value})
    parts = [_references_in(item) for item in value]
    return None if None in parts else [text for part in parts for text in part or ()]


def _may_list_passages(cell: Any) -> bool:
    """Whether a text may be a list. One that holds an object, such as a record, is a passage."""
    return may_be_structure(cell) and not cell.lstrip().startswith("{")


def _is_plain(cell: Any) -> bool:
    return isinstance(cell, str) and not isinstance(structure_in(cell), list)


def _divides_passages(text: str, mark: str, is_conventional: bool) -> bool:
    if mark == "|" and _MARKDOWN_TABLE.search(text):
        return False
    text = _ABBREVIATION.sub("", text)
    between_sentences = re.findall(rf"[.!?。]\s?{re.escape(mark)}(?!\s?[a-z])", text)
    return is_conventional or len(between_sentences) == text.count(mark)


def _is_escaped(text: str) -> bool:
    """Whether a text is what JSON makes of one: only ASCII, with escapes in its words."""
    return text.isascii() and "`" not in text and bool(_ESCAPE_IN_WORD.search(text))


def _unescaped(text: str) -> str:
    is_quoted = len(text) > 1 and text[0] == text[-1] == '"'
    with suppress(ValueError):
        return str(json.loads(text if is_quoted else f'"{text}"', strict=False))
    return re.sub(rf"(?:{_ESCAPE})+", lambda match: json.loads(f'"{match[0]}"'), text)
