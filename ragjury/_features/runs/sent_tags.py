"""The tags that a target is sent with each question, because the user named them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ragjury._errors import InputError, not_found_error
from ragjury._formatting import format_list, short_repr
from ragjury._records.case import GoldenRow, is_golden
from ragjury._records.repeats import first_repeats


def tags_to_send(cases: Sequence[GoldenRow], names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By the id of each case, its values of the named tags. One that it lacks is `None`.

    `profile` stands for all of `profile.age`, `profile.plan` and so on, which arrive as one dict.
    """
    if not names:
        return {}
    known = list(dict.fromkeys(tag for case in cases for tag in case.get("tags", ())))
    chosen = []
    for name in names:
        matches = [tag for tag in known if tag == name or tag.startswith(f"{name}.")]
        if is_golden(name) or any(_repeats_the_expected(cases, tag) for tag in matches):
            raise InputError(f"{short_repr(name)} holds what is expected, so it cannot be sent.")
        if not matches:
            hint = f"The tags are {format_list(known, 20)}." if known else "The cases have none."
            raise not_found_error("tag", name, known, hint)
        chosen += matches
    # Tags are stored as text, and the text "false" would be true to the target.
    flags = [
        name
        for name in chosen
        if all(case.get("tags", {}).get(name, "true") in ("true", "false") for case in cases)
    ]
    sent = {}
    for case in cases:
        tags = case.get("tags", {})
        typed = tags | {name: tags[name] == "true" for name in flags if name in tags}
        sent[case["id"]] = _nested(typed, chosen)
    return sent


def merged_case_notes(cases: Sequence[GoldenRow], tags: Mapping[str, Any]) -> list[str]:
    """Say if rows count as repeats of one case, although they were sent different tags."""
    repeats = first_repeats([(case, {}) for case in cases]).items() if tags else ()
    if all(tags[cases[later]["id"]] == tags[cases[first]["id"]] for later, first in repeats):
        return []
    return [
        "Rows that differ only in the tags that were sent count as repeats of one case. "
        "To have them count as separate cases, give the golden set an id column."
    ]


def _nested(tags: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for name in names:
        *parents, key = name.split(".")
        level = nested
        for parent in parents:
            if not isinstance(level.get(parent), dict):
                level[parent] = {}
            level = level[parent]
        level.setdefault(key, tags.get(name))
    present = {name.partition(".")[0] for name in names if name in tags}
    return {name: value if name in present else None for name, value in nested.items()}


def _repeats_the_expected(cases: Sequence[GoldenRow], tag: str) -> bool:
    """Whether a tag is a column that was also read as a golden field, as `truth` may be."""
    tagged = [case for case in cases if tag in case.get("tags", ())]
    fields = set(_expectations(tagged[0]))
    for case in tagged:
        value = _as_set(case["tags"][tag])
        expectations = _expectations(case)
        fields = {name for name in fields if _as_set(expectations.get(name)) == value}
        if not fields:
            return False
    return True


def _expectations(case: GoldenRow) -> dict[str, Any]:
    names = ("reference", "relevant_ids", "reference_contexts")
    labels = {f"expected_{name}": label for name, label in case.get("expected", {}).items()}
    return {name: case[name] for name in names if name in case} | labels


def _as_set(value: Any) -> set[str]:
    items = value if isinstance(value, list | dict) else [value]
    return {str(item).casefold() for item in items}
