"""Normalising expected and predicted labels, so that they can be compared."""

import re
import unicodedata
from collections.abc import Container

from ragjury.text import yes_or_no


def normalise_labels(value: object) -> list[str]:
    """Split one label or several into a list, in lower case. A ; or | separates two."""
    if value is None:
        return []
    items = value if isinstance(value, list | tuple) else re.split("[;|]", str(value))
    labels = (unicodedata.normalize("NFC", str(item)).strip().casefold() for item in items)
    # A spreadsheet or a DataFrame turns 2 into 2.0.
    return [
        re.sub(r"^(-?\d+)\.0$", r"\1", label) for label in labels if label not in ("", "(none)")
    ]


def comparable_labels(expected: object, predicted: object) -> tuple[list[str], list[str]]:
    """Normalise both sides. Two spellings of yes, or of no, become the expected one."""
    gold, chosen = normalise_labels(expected), normalise_labels(predicted)
    if len(gold) == len(chosen) == 1 and gold != chosen:
        answer = yes_or_no(gold[0])
        if answer is not None and answer == yes_or_no(chosen[0]):
            return gold, gold
    return gold, chosen


def required_columns(label: str, columns: Container[str]) -> tuple[str, ...]:
    """The columns that a label's metrics require.

    Once a run records its predictions, a case without one is a miss, not a skip.
    """
    if f"predicted_{label}" in columns:
        return (f"expected_{label}",)
    return f"expected_{label}", f"predicted_{label}"
