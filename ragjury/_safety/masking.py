"""Replacing personal data by placeholders such as [EMAIL]. It needs no model and no database."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ragjury._records.case import CONVERSATION
from ragjury._safety import pii
from ragjury._safety.findings import Finding

_PLACEHOLDER = re.compile(rf"\[({'|'.join(pii.KINDS)})\]")
# A shorter whole number is a count or a time, whatever its digits.
_MIN_PERSONAL_NUMBER = 10**11
_STEP_FIELDS = ("steps", "tool_calls", "reference_tool_calls")
_KEY = re.compile(r"""(?<![\w.@+-])[A-Za-z_]{1,60}+(?=["']?:)""")
_ESCAPE = re.compile(r'\\(?:[\\"nrtbf]|u[0-9a-fA-F]{4})')
_LOGPROB_KEYS = ("logprob", "top_logprobs")


def masked(value: Any) -> Any:
    """A text, or any nested JSON value and its keys, with placeholders for personal data."""
    if isinstance(value, str):
        is_json = value.lstrip().startswith(("{", "["))
        return replaced(value, _found_in_data(value) if is_json else pii.find(value))
    if isinstance(value, Mapping):
        return {
            masked_id(key) if isinstance(key, str) else key: masked(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [masked(item) for item in value]
    if isinstance(value, int) and _MIN_PERSONAL_NUMBER <= value < 10**19:
        text = masked(str(value))
        return value if text == str(value) else text
    return value


def masked_id(text: str) -> str:
    """Mask an id, with a hash in each placeholder so that only equal ids become equal."""
    return _with_hashes(text, pii.find(text))


def _with_hashes(text: str, findings: Iterable[Finding]) -> str:
    def placeholder(finding: Finding) -> str:
        digest = hashlib.sha256(text[finding.start : finding.end].encode()).hexdigest()[:11]
        return f"[{finding.kind}:h{digest}]"

    return replaced(text, findings, placeholder)


def placeholders(text: str) -> list[Finding]:
    """The placeholders in a text that was masked before, as findings of their kinds."""
    return [Finding(match[1], *match.span()) for match in _PLACEHOLDER.finditer(text)]


def replaced(
    text: str,
    findings: Iterable[Finding],
    placeholder: Callable[[Finding], str] = lambda finding: f"[{finding.kind}]",
) -> str:
    """A text with a placeholder for each finding. The findings are in order and do not overlap."""
    pieces = []
    end = 0
    for finding in findings:
        pieces += [text[end : finding.start], placeholder(finding)]
        end = finding.end
    return "".join([*pieces, text[end:]])


def masked_row(row: Mapping[str, Any]) -> dict[str, Any]:
    """Mask a golden row or an output row, so that it still pairs and scores as it did."""
    lists_of_steps = {name: row[name] for name in _STEP_FIELDS if isinstance(row.get(name), list)}
    safe: dict[str, Any] = masked({**row, **dict.fromkeys(lists_of_steps)})
    safe |= {name: list(map(_masked_step, steps)) for name, steps in lists_of_steps.items()}
    if "tags" in row:
        safe["tags"] = masked_data(row["tags"])
    if isinstance(conversation := row.get("tags", {}).get(CONVERSATION), str):
        safe["tags"][CONVERSATION] = masked_id(conversation)
    if "id" in row:
        safe["id"] = masked_id(row["id"])
    if row.get("context_ids"):
        safe["context_ids"] = [masked_id(passage_id) for passage_id in row["context_ids"]]
    if row.get("logprobs"):
        safe["logprobs"] = _without_tokens(row["logprobs"])
    return safe


def _masked_step(step: Mapping[str, Any]) -> dict[str, Any]:
    """Mask a step, or a call, which has some of the same keys."""
    safe = {}
    for key, value in step.items():
        if key == "arguments":
            # With a hash, a call with the wrong address still does not match.
            safe[key] = masked_data(value, replace=_with_hashes)
        elif key in ("result", "error"):
            safe[key] = replaced(value, _found_in_data(value))
        else:
            safe[key] = list(map(masked_id, value)) if key == "context_ids" else masked(value)
    return safe


def masked_data(
    value: Any, name: str = "", replace: Callable[[str, list[Finding]], str] = replaced
) -> Any:
    """Mask a JSON value in which a key, such as `phone_number`, says what a bare number is."""
    if isinstance(value, Mapping):
        return {masked_id(key): masked_data(item, key, replace) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_data(item, name, replace) for item in value]
    is_whole_number = type(value) is int or (type(value) is float and value.is_integer())
    if not (is_whole_number or isinstance(value, str)):
        return value
    text = str(int(value)) if is_whole_number else value
    cue = f"{name.rpartition('.')[2]}: "
    findings = [
        Finding(found.kind, found.start - len(cue), found.end - len(cue))
        for found in _found_in_data(cue + text)
        if found.start >= len(cue)
    ]
    return replace(text, findings) if findings else value


def _found_in_data(text: str) -> list[Finding]:
    """The personal data in a text with keys, where `phone_number` counts as two words.

    JSON's escapes count as spaces, since the n of a line break would hide what follows it.
    """
    text = _ESCAPE.sub(lambda escape: " " * len(escape[0]), text)
    return pii.find(_KEY.sub(lambda key: key[0].replace("_", " "), text))


def _without_tokens(value: Any) -> Any:
    """Log probabilities without their tokens, in which personal data would pass unseen."""
    if isinstance(value, Mapping) and not value.keys() & _LOGPROB_KEYS:
        # These are alternatives, and their keys are tokens.
        value = list(value.values())
    if isinstance(value, Mapping):
        return {key: _without_tokens(value[key]) for key in _LOGPROB_KEYS if key in value}
    if isinstance(value, list):
        return [_without_tokens(item) for item in value]
    return None if isinstance(value, str) else value


def masked_note(note: str) -> str:
    """Mask a note. A value that it quotes cut short is dropped, as it would not be recognised."""
    return str(masked(re.sub(r"[^'\"]{1,40}…(?=['\"])", "…", note)))
