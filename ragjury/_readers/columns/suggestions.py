"""Finding the column that most likely holds a field which a file seems to lack."""

import re
from collections.abc import Collection, Iterator
from statistics import fmean

from ragjury._readers.columns.column import Columns
from ragjury._readers.columns.content import (
    holds_ids,
    holds_passages,
    is_boolean,
    numbers_in,
    shares_classes,
)
from ragjury._readers.columns.destination import TAG, TEXT_FIELDS
from ragjury._readers.columns.names import words_of
from ragjury._readers.literals import structure_in
from ragjury._readers.own_export import EXPORTED_OBJECTS

_SOURCES = r"docs|documents|sources|chunks?|passages?|contexts?|citations|retrieved|evidence"
# Words that hint at a field, also in a few other languages.
_HINTS = {
    "id": r"id|ids|uid|uuid|key|no|nr|num|number|ticket|case|번호",
    "reference": r"truths?|gold|golden|expected|correct[aeo]?|right|true|references?|ideal|targets?"
    r"|gt|should|solution|orig|original|soll|richtige?|\w*lösung|referen[zc]\w*|référence"
    r"|attendue?|esperad[ao]|benar|beklenen|\w*정답\w*|모범\w*|\w*(标准|正解)\w*",
    "question": r"questions?|q|quer(y|ies)|prompts?|ask|asked|inputs?|utterance|request|message"
    r"|user|\w*frage|pregunta|pergunta|domanda|vraag|pertanyaan|soru|вопрос"
    r"|\w*(질문|질의|问题|質問)\w*",
    "answer": r"answers?|a|ans|responses?|reply|said|says|outputs?|generated|completion|bot|result"
    r"|predic\w*|\w*antwort|respuesta|resposta|risposta|r[ée]ponse|jawaban|cevap|ответ"
    r"|\w*(답변|응답|回答|答案)\w*",
    # Objects with a text and an id give both fields as passages, and only one as ids.
    "contexts": _SOURCES,
    "context_ids": _SOURCES,
    "relevant_ids": rf"{_SOURCES}|doc|document",
    "reference_contexts": _SOURCES,
}
# A column whose name ends in one of these is about a text, and is not the text itself.
_ABOUT = re.compile(
    r"ids?|by|type|kind|category|scores?|ratings?|time|date|at|on|length|len|tokens|count|model|name"
    r"|notes?|comments?|reasons?|reasoning|explanation|feedback|status|version|lang|language|url"
    r"|titles?|topics?|tags|subject|keywords|sources?|template|assertion|error|evaluation|critique"
)
# A reference shares at least this part of its words with the answer, on average.
_MIN_SHARED_WORDS = 0.2
_MAX_ALTERNATIVES = 4


def likely_columns(columns: Columns, fields: Collection[str]) -> dict[str, str]:
    """The likeliest column for as many of these fields as have one, as {column: field}."""
    wanted = [field for field in _HINTS if field in fields]
    found: dict[str, str] = {}
    for field in wanted:
        if name := next(_hinted(columns, field, found), None):
            found[name] = field
    # With no hint in a name, the columns of sentences are taken in the usual order.
    for field in TEXT_FIELDS:
        if field in wanted and field not in found.values():
            sentences = _columns_of_sentences(columns, found)
            fitting = (
                name
                for name in sentences
                if field != "reference" or _may_be_reference(columns, name, found)
            )
            if name := next(fitting, None):
                found[name] = field
    return _with_labels(columns, found)


def other_readings(columns: Columns, likely: dict[str, str]) -> Iterator[dict[str, str]]:
    """The likely mapping with another column as its answer, where the names leave that open."""
    names = {field: name for name, field in likely.items()}
    answer, reference = names.get("answer"), names.get("reference")
    if answer is None:
        return
    if reference and not _hints_at(reference, "reference"):
        yield likely | {answer: "reference", reference: "answer"}
    others = {name: field for name, field in likely.items() if name != answer}
    for _, name in zip(range(_MAX_ALTERNATIVES), _hinted(columns, "answer", likely), strict=False):
        yield others | {name: "answer"}


def free_columns(columns: Columns) -> list[str]:
    """The columns and paths that nothing uses and that the user has not decided on."""
    survey = columns.survey
    headers = [
        column.name
        for column in columns.shown
        if (column.is_free and not column.label) or (column.is_unused and columns.role == "golden")
    ]
    paths = [
        path
        for path in survey.paths
        if path not in headers and columns.get(path).is_free and not columns.get(path).label
        if (parent := columns[survey.parent_of(path)]).is_free and parent.field == TAG
        if parent.name not in EXPORTED_OBJECTS
    ]
    return [name for name in headers + paths if survey.values(name)]


def _open_columns(columns: Columns, found: Collection[str]) -> list[str]:
    parent_of = columns.survey.parent_of
    return [
        name
        for name in free_columns(columns)
        if name not in found and parent_of(name) not in found
        # A second column of questions is no answer and no reference.
        if columns.get(name).claim != "question"
    ]


def _hinted(columns: Columns, field: str, found: dict[str, str]) -> Iterator[str]:
    names = _open_columns(columns, found)
    if field in ("id", *TEXT_FIELDS):
        names = [name for name in names if _is_hinted(columns, name, field)]
    else:
        fields = {*found.values(), *(column.field for column in columns)}
        # References with no answers are a golden set, whatever the file was given as.
        is_golden = columns.role == "golden" or ("reference" in fields and "answer" not in fields)
        names = [name for name in names if _is_hinted_source(columns, name, field, is_golden)]
    if field.endswith("_ids"):
        names.sort(key=lambda name: not _hints_at(name, "id"))
    return iter(names)


def _is_hinted(columns: Columns, name: str, field: str) -> bool:
    survey = columns.survey
    column = columns.get(name)
    # A column that has lost its field to another may well be what that one is compared with.
    if field == "reference" and "answer" in (column.claim, column.field):
        return True
    if not _hints_at(name, field):
        return False
    if field == "id":
        return not survey.is_free_text(name) and survey.is_unique(name)
    if _is_about(name) or _hints_at(name, "contexts"):
        return False
    if field != "reference" and _hints_at(name, "reference"):
        return False
    # A number may be an answer, but is more often a count, as in `total_correct`.
    is_plainly_named = len(_last_words(name)) == 1 or _hints_at(name, "answer")
    if numbers_in(survey, name) is not None and (field == "question" or not is_plainly_named):
        return False
    return all(_is_text(cell, field) for cell in survey.values(name))


def _is_hinted_source(columns: Columns, name: str, field: str, is_golden: bool) -> bool:
    """Whether a column may hold passages or their ids, the retrieved or the gold ones."""
    words = _last_words(name)
    is_named_gold = _hints_at(name, "reference") or "relevant" in words
    if not (_hints_at(name, field) or (is_named_gold and "source" in words)):
        return False
    is_gold = is_named_gold or (is_golden and not {"retrieved", "found"} & set(words))
    if is_gold != (field in ("relevant_ids", "reference_contexts")):
        return False
    if field.endswith("contexts"):
        return holds_passages(columns.survey, name)
    is_count = numbers_in(columns.survey, name) is not None and words[-1] not in ("id", "ids")
    is_flag = not all(_is_text(cell, "reference") for cell in columns.survey.values(name))
    return not (is_count or is_flag) and holds_ids(columns.survey, name)


def _columns_of_sentences(columns: Columns, found: Collection[str]) -> list[str]:
    """The open columns of sentences, with any of questions first."""
    survey = columns.survey
    # A copy of the answer, read as the reference, would make every answer right.
    used = [*found, *(column.name for column in columns if column.field in TEXT_FIELDS)]
    names = [
        name
        for name in _open_columns(columns, found)
        if not _is_about(name) and not _hints_at(name, "contexts") and survey.is_free_text(name)
        if all(isinstance(structure_in(cell), str) for cell in survey.values(name))
        if all(survey.sample(name) != survey.sample(other) for other in used)
    ]
    return sorted(names, key=lambda name: not _holds_questions(columns, name))


def _may_be_reference(columns: Columns, name: str, found: dict[str, str]) -> bool:
    """Whether a column with no telling name resembles the answer, or follows a golden question."""
    holders = {column.field: column.name for column in columns} | {f: n for n, f in found.items()}
    survey = columns.survey
    if columns.role == "golden":
        order = [*survey.headers, *survey.paths]
        question = holders.get("question")
        return question in order and order.index(question) < order.index(name)
    if "answer" not in holders:
        return False
    rows = [row for _, row in survey.table.rows[:100]]
    shares = (
        _shared_words(survey.cell(row, name), survey.cell(row, holders["answer"])) for row in rows
    )
    return fmean(shares) >= _MIN_SHARED_WORDS


def _shared_words(first: object, second: object) -> float:
    """The share of the shorter text's words that the other has."""
    # Each character counts as a word in the scripts that have no spaces.
    words = [
        set(re.findall(r"[\u3040-\u9fff]|\w+", str(text or "")[:2000].casefold()))
        for text in (first, second)
    ]
    return len(words[0] & words[1]) / max(min(map(len, words)), 1)


def _with_labels(columns: Columns, found: dict[str, str]) -> dict[str, str]:
    """An answer and a reference that are a few classes are labels, which are scored as classes."""
    names = {field: name for name, field in found.items()}
    if "answer" not in names or "reference" not in names:
        return found
    expected, predicted = (columns.survey.values(names[field]) for field in ("reference", "answer"))
    is_repeated = len(set(map(str, expected))) < len(expected)
    if not (is_repeated and shares_classes(expected, predicted)):
        return found
    return found | {names["reference"]: "expected_label", names["answer"]: "predicted_label"}


def _is_text(cell: object, field: str) -> bool:
    if field == "reference" and isinstance(cell, list):
        return all(isinstance(item, str | int) for item in cell)
    return isinstance(cell, str | int | float) and not is_boolean(cell)


def _hints_at(name: str, field: str) -> bool:
    return any(re.fullmatch(_HINTS[field], word) for word in _last_words(name))


def _is_about(name: str) -> bool:
    words = _last_words(name)
    return bool(_ABOUT.fullmatch(words[-1])) or words[0] in ("id", "system", "is", "has", "total")


def _last_words(name: str) -> list[str]:
    """The words of a header, or of a path's last key."""
    return words_of(name.rstrip(".").rpartition(".")[2]).split("_")


def _holds_questions(columns: Columns, name: str) -> bool:
    texts = columns.survey.values(name)
    return 2 * sum(text.rstrip().endswith(("?", "？")) for text in texts) > len(texts)
