"""A target's `request` and `response`: what it is sent, and where its reply has each field."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import jmespath

from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._records.case import OUTPUT_FIELDS
from ragjury._targets.outputs import as_row
from ragjury._targets.system import Question, Row

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_OF_A_CASE = ("id", "question", "history", "messages", "thread_id")
_FIRST_KEY = re.compile(r"\w*")


class Request:
    """A JSON value with placeholders for the question, the parameters and the tags."""

    def __init__(self, template: Any, values: Mapping[str, Any], tags: Collection[str]) -> None:
        self._template = template
        self._values = values
        self.placeholders = _PLACEHOLDER.findall(str(template))
        if {"question", "messages"}.isdisjoint(self.placeholders):
            raise InputError('The request needs the placeholder "{question}" or "{messages}".')
        known = {*values, *tags, *_OF_A_CASE}
        if unknown := [name for name in self.placeholders if name not in known]:
            raise not_found_error("placeholder", unknown[0], sorted(known))

    @property
    def has_history(self) -> bool:
        """Whether it sends the earlier turns of a conversation."""
        return "history" in self.placeholders or "messages" in self.placeholders

    def filled(self, question: Question) -> Any:
        """The request for one question."""
        values = {
            "thread_id": question.thread_id,
            **self._values,
            **question.tags,
            "id": question.call.case_id,
            "question": question.text,
            "history": question.history,
            "messages": question.messages,
        }
        return _fill_placeholders(self._template, values)


def _fill_placeholders(template: Any, values: Mapping[str, Any]) -> Any:
    """Fill the placeholders of a request. One that stands alone keeps its value's type.

    This works on the parsed JSON and in one pass, so that a question stays text whatever it holds.
    """
    if isinstance(template, dict):
        return {key: _fill_placeholders(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_fill_placeholders(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole_match = _PLACEHOLDER.fullmatch(template)
    if whole_match and whole_match[1] in values:
        return values[whole_match[1]]
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), template)


class ResponsePaths:
    """A JMESPath for each of some output fields. It is false if there are none."""

    def __init__(self, paths: Mapping[str, str]) -> None:
        known = [*OUTPUT_FIELDS, "messages", "scores", "index_fingerprint", "tool"]
        known.remove("repeat")
        self._compiled = {}
        for name, path in paths.items():
            if name not in known and not name.startswith("predicted_"):
                raise not_found_error("field of a response", name, known)
            try:
                self._compiled[name] = jmespath.compile(path)
            except jmespath.exceptions.JMESPathError:
                raise InputError(
                    f"{short_repr(path)} is not a JMESPath, such as docs[*].text."
                ) from None

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def applied(self, row: Row, document: Any, question: Question) -> Row:
        """A row that was read by common names, with what the paths find in the same reply."""
        # What a path reaches into is read already.
        reached = {_FIRST_KEY.findall(path.expression)[0] for path in self._compiled.values()}
        tags = {name: value for name, value in row.get("tags", {}).items() if name not in reached}

        row = {name: value for name, value in row.items() if name not in (*self._compiled, "tags")}
        by_path = {name: path.search(document) for name, path in self._compiled.items()}
        found = {name: value for name, value in by_path.items() if value is not None}
        of_paths = as_row(found, question)
        if row.get("answer") is not None and "answer" not in found:
            of_paths.pop("answer", None)
        return row | of_paths | ({"tags": tags} if tags else {})
