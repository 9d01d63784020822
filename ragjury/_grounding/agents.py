"""Aligning an agent's answer with its tool results, which are mostly records and seldom prose."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from ragjury._grounding.claim_features import Alignment, align, align_sentences
from ragjury._grounding.segmentation import Sentence, roots_of, sentences_of
from ragjury._grounding.words import NOT
from ragjury._records.case import Case
from ragjury._records.steps import Step

_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(?=\d\d:)")
_AFTERNOON = re.compile(r"(?<![\d:])(?:1[2-9]|2[0-3]):[0-5]\d")
_MAX_FIELDS_PER_RECORD = 20
_MAX_CALL_ROOTS = 20


def align_with_sources(case: Case) -> Alignment:
    """Align a case's answer with its `sources`: the passages, and any tool results after them."""
    sources = list(case.sources.items())
    passage_count = len(case.contexts or ())
    if len(sources) == passage_count:
        return align(case.question or "", case.answer or "", case.contexts or ())

    steps = case.steps or ()
    passages = [sentences_of(text) for text in case.contexts or ()]
    for field, text in sources[passage_count:]:
        step = steps[int(field.removeprefix("steps."))]
        is_call = step["type"] == "tool_call"
        passages.append(_result_sentences(step) if is_call else sentences_of(text))
    # What the user said, and what the agent had its tools do, is not made up by the answer.
    given = [
        case.question or "",
        *(turn["content"] for turn in case.history or ()),
        *(step.get("content", "") for step in steps if step.get("role") == "user"),
        *(_call_words(step) for step in steps if step["type"] == "tool_call"),
    ]
    return align_sentences(" ".join(given), case.answer or "", passages)


def _call_words(step: Step) -> str:
    """The words of a call. One that failed did nothing, so it has none."""
    if "error" in step:
        return ""
    call = json.dumps([step["name"], step.get("arguments") or ""], ensure_ascii=False)
    return call.replace("_", " ")


def _result_sentences(step: Step) -> list[Sentence]:
    """A result's sentences or fields, and then each of its records as a whole with the call."""
    result = step["result"]
    # A space in place of the T keeps the offsets, and lets the date be read.
    sentences = sentences_of(_TIMESTAMP.sub(r"\1 ", result))
    for sentence in sentences:
        if _AFTERNOON.search(sentence.text):
            sentence.roots.append("pm")
    call_roots = roots_of(_call_words(step))[:_MAX_CALL_ROOTS]
    records = [
        Sentence(
            fields[0].start,
            fields[-1].end,
            " ".join(field.text for field in fields),
            [*call_roots, *chain.from_iterable(field.roots for field in fields)],
            is_field=fields[0].is_field,
        )
        for fields in _records(result, sentences)
    ]
    return sentences + records


def _records(result: str, sentences: list[Sentence]) -> Iterator[list[Sentence]]:
    """The fields that stand together in one JSON object. A result of one sentence is a record."""
    record: list[Sentence] = []
    for sentence in sentences:
        # A field's "no" would seem to negate the fields beside it.
        if not (sentence.is_field or len(sentences) == 1) or NOT in sentence.roots:
            continue
        is_apart = record and re.search("[{}]", result[record[-1].end : sentence.start])
        if is_apart or len(record) == _MAX_FIELDS_PER_RECORD:
            yield record
            record = []
        record.append(sentence)
    if record:
        yield record
