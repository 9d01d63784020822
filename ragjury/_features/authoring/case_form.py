"""A golden case as the writing screen holds it, and the way between the two."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from ragjury._errors import InputError
from ragjury._features.datasets import (
    TAGS_OF_A_GOLDEN_CASE,
    Citation,
    citation_columns,
    citations_of,
    expected_call_lines,
)
from ragjury._formatting import short_repr
from ragjury._readers.columns.names import is_known
from ragjury._readers.table import plain_name
from ragjury._records.case import GoldenRow
from ragjury._records.corpus import CorpusPassage
from ragjury._records.dataset import STATUS_TAG
from ragjury._store.bulk import digest

# The tag that holds the words which were typed with no name.
_PLAIN_TAG = "tags"
_TAG_SEPARATOR = re.compile(r"[,，、\n]")

_Tags = dict[str, str | list[str]]


class FormPassage(BaseModel):
    """A ticked passage. Its document and page are only shown."""

    id: str | None = None
    text: str | None = None
    document: str | None = None
    page: int | None = None


class CaseForm(BaseModel):
    """The form's fields. Browsers keep drafts in this shape, so the names must not change."""

    question: str = ""
    reference: str = ""
    passages: list[FormPassage] = Field(default_factory=list)
    unanswerable: bool = False
    tags: str = ""


def fingerprint(case: GoldenRow) -> str:
    """What a browser sends back, to say which state of a case it showed."""
    return digest(json.dumps(case, sort_keys=True))


def opened_case(case: GoldenRow, in_corpus: Mapping[str, CorpusPassage]) -> dict[str, Any]:
    """A case as the screen gets it: its form, and what the form shows without changing it."""
    return {
        "id": case["id"],
        "seen": fingerprint(case),
        "form": _form_of(case, in_corpus).model_dump(),
        "history": case.get("history", []),
        "expected_calls": expected_call_lines(case),
        "other_references": case.get("reference", [])[1:],
    }


def _form_of(case: GoldenRow, in_corpus: Mapping[str, CorpusPassage]) -> CaseForm:
    passages = []
    for passage_id, text in citations_of(case, in_corpus):
        stored = in_corpus.get(passage_id or "")
        place = {"document": stored.document, "page": stored.page} if stored else {}
        passages.append(FormPassage.model_validate({"id": passage_id, "text": text} | place))
    return CaseForm(
        question=case.get("question", ""),
        reference=next(iter(case.get("reference", [])), ""),
        passages=passages,
        unanswerable=case.get("answerable") is False,
        tags=_write_tags(_typable_tags(case)),
    )


def changed_columns(
    form: CaseForm, case: GoldenRow, in_corpus: Mapping[str, CorpusPassage]
) -> dict[str, Any]:
    """The columns that a form changes in a case, which is empty if it is new.

    A field that was not touched sets nothing, so that what the form cannot show is kept.
    """
    if form.unanswerable and form.passages and _is_newly_contradictory(form, case, in_corpus):
        raise InputError("An unanswerable case has no passage that answers it. Untick one of them.")
    before = _form_of(case, in_corpus)
    columns: dict[str, Any] = {}
    if form.question != before.question:
        columns["question"] = form.question.strip()
    if form.reference != before.reference:
        references = [form.reference.strip(), *case.get("reference", [])[1:]]
        columns["reference"] = list(filter(None, references))
    if _citations(form) != _citations(before):
        columns |= citation_columns(case, _citations(form))
    if form.unanswerable != before.unanswerable or not case:
        columns["answerable"] = not form.unanswerable
    if form.tags != before.tags:
        columns |= dict.fromkeys(_typable_tags(case)) | _checked(_read_tags(form.tags))
    return columns


def _is_newly_contradictory(
    form: CaseForm, case: GoldenRow, in_corpus: Mapping[str, CorpusPassage]
) -> bool:
    # SQuAD 2.0 gives an unanswerable question the passage that only seems to answer it.
    return case.get("answerable") is not False or not citations_of(case, in_corpus)


def _citations(form: CaseForm) -> list[Citation]:
    return [Citation(passage.id, passage.text) for passage in form.passages]


def _typable_tags(case: GoldenRow) -> _Tags:
    """The tags that read back as themselves from the form's one line."""
    tags = case.get("tags", {})
    return {
        name: value
        for name, value in tags.items()
        if name != STATUS_TAG and _read_tags(_write_tags({name: value})) == {name: value}
    }


def _write_tags(tags: _Tags) -> str:
    return ", ".join(
        str(value) if name == _PLAIN_TAG else f"{name} = {value}"
        for name, values in tags.items()
        for value in (values if isinstance(values, list) else [values])
    )


def _read_tags(text: str) -> _Tags:
    """Read "hard, topic = leave". A name that comes twice has both values."""
    values_by_name = defaultdict(list)
    for entry in filter(None, map(str.strip, _TAG_SEPARATOR.split(text))):
        name, separator, value = map(str.strip, entry.partition("="))
        values_by_name[name if separator else _PLAIN_TAG].append(value if separator else entry)
    distinct = {name: list(dict.fromkeys(values)) for name, values in values_by_name.items()}
    return {name: values if values[1:] else values[0] for name, values in distinct.items()}


def _checked(tags: _Tags) -> _Tags:
    for name, value in tags.items():
        if not name or "" in (value if isinstance(value, list) else [value]):
            raise InputError("A tag is a word, or else is written as: name = value")
        is_allowed = name.startswith("expected_") or name in TAGS_OF_A_GOLDEN_CASE
        if name == STATUS_TAG or (is_known(plain_name(name)) and not is_allowed):
            raise InputError(f"{short_repr(name)} is the name of a field. Give the tag another.")
    return tags
