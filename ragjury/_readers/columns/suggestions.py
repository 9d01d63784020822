"""Finding the column that most likely holds a field which a file seems to lack."""

import re
from collections.abc import Collection

from ragjury._readers.columns.column import Basis, Columns
from ragjury._readers.columns.content import holds_ids, holds_passages, numbers_in
from ragjury._readers.columns.destination import TAG, TEXT_FIELDS
from ragjury._readers.columns.names import words_of
from ragjury._readers.literals import structure_in

_SOURCES = r"docs|documents|sources|chunks?|passages?|contexts?|citations|retrieved|evidence"
_GOLD = (
    r"truths?|gold|golden|expected|correct|right|true|references?|ideal|targets?|gt|relevant|should"
)
# Words that hint at a field, in the languages that the readers' encodings cover.
_HINTS = {
    "id": r"id|ids|uid|uuid|key|no|nr|num|number|ticket|case|번호",
    "reference": rf"{_GOLD}|solution|soll|\w*lösung|referenz|référence|attendue?|esperad[ao]"
    r"|\w*정답\w*|모범\w*|\w*(标准|正解)\w*",
    "question": r"questions?|q|quer(y|ies)|prompts?|ask|asked|inputs?|utterance|request|message"
    r"|user|\w*frage|pregunta|pergunta|domanda|vraag|\w*(질문|질의|问题|質問)\w*",
    "answer": r"answers?|a|ans|responses?|reply|said|says|outputs?|generated|completion|bot|result"
    r"|predict\w*|\w*antwort|respuesta|resposta|risposta|réponse|\w*(답변|응답|回答|答案)\w*",
    "context_ids": _SOURCES,
    "contexts": _SOURCES,
    "relevant_ids": rf"{_SOURCES}|doc|document",
}
# A column with one of these words is about a text, and is not the text itself.
_ABOUT = re.compile(
    r"ids?|by|type|kind|category|scores?|ratings?|time|date|at|length|len|tokens|count|model|name"
    r"|notes?|comments?|reasons?|reasoning|explanation|feedback|status|version|lang|language|url"
    r"|title|topic|sources?|template|system|assertion|error"
)


def likely_columns(columns: Columns, fields: Collection[str]) -> dict[str, str]:
    """The likeliest column for as many of these fields as have one, as {column: field}."""
    survey = columns.survey
    wanted = [field for field in _HINTS if field in fields]
    candidates = _candidates(columns)
    found: dict[str, str] = {}

    def is_open(name: str) -> bool:
        # A copy of the answer, read as the reference, would make every answer right.
        used = [*found, *(column.name for column in columns if column.field in TEXT_FIELDS)]
        is_copy = any(
            survey.sample(name) == survey.sample(other) for other in used if other != name
        )
        return name not in found and survey.parent_of(name) not in found and not is_copy

    for field in wanted:
        hinted = (
            name for name in candidates if name not in found and _is_hinted(columns, name, field)
        )
        if name := next((name for name in hinted if survey.parent_of(name) not in found), None):
            found[name] = field
    # With no hint in a name, the columns of sentences are taken in the usual order.
    sentences = [
        name
        for name in candidates
        if not _is_about(name) and not _hints_at(name, "contexts")
        if survey.is_free_text(name) and not _holds_structures(columns, name)
    ]
    sentences.sort(key=lambda name: not _holds_questions(columns, name))
    for field in TEXT_FIELDS:
        if (
            field in wanted
            and field not in found.values()
            and (name := next(filter(is_open, sentences), None))
        ):
            found[name] = field
    return found


def _candidates(columns: Columns) -> list[str]:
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
        if columns.get(path).is_free
        if columns[survey.parent_of(path)].field == TAG
        if columns[survey.parent_of(path)].basis is Basis.NONE
    ]
    return [name for name in headers + paths if survey.values(name)]


def _is_hinted(columns: Columns, name: str, field: str) -> bool:
    survey = columns.survey
    # A column that has lost its field to another may well be what that one is compared with.
    if field == "reference" and "answer" in (columns.get(name).claim, columns.get(name).field):
        return True
    if not _hints_at(name, field):
        return False
    if field == "id":
        return not survey.is_free_text(name) and survey.is_unique(name)
    if field == "contexts":
        return not _hints_at(name, "reference") and holds_passages(survey, name)
    if field in ("context_ids", "relevant_ids"):
        is_gold = columns.role == "golden" or _hints_at(name, "reference")
        is_count = numbers_in(survey, name) is not None and not re.search("ids?$", words_of(name))
        return is_gold == (field == "relevant_ids") and not is_count and holds_ids(survey, name)
    if _is_about(name) or _hints_at(name, "contexts"):
        return False
    if field != "reference" and _hints_at(name, "reference"):
        return False
    return all(_is_text(cell, field) for cell in survey.values(name))


def _is_text(cell: object, field: str) -> bool:
    if field == "reference" and isinstance(cell, list):
        return all(isinstance(item, str) for item in cell)
    is_boolean = str(cell).strip().casefold() in ("true", "false")
    return isinstance(cell, str | int | float) and not is_boolean


def _hints_at(name: str, field: str) -> bool:
    return any(re.fullmatch(_HINTS[field], word) for word in _last_words(name))


def _is_about(name: str) -> bool:
    return any(map(_ABOUT.fullmatch, _last_words(name)))


def _last_words(name: str) -> list[str]:
    """The words of a header, or of a path's last key."""
    return words_of(name.rstrip(".").rpartition(".")[2]).split("_")


def _holds_questions(columns: Columns, name: str) -> bool:
    texts = columns.survey.values(name)
    return 2 * sum(text.rstrip().endswith(("?", "？")) for text in texts) > len(texts)


def _holds_structures(columns: Columns, name: str) -> bool:
    return any(not isinstance(structure_in(cell), str) for cell in columns.survey.values(name))
