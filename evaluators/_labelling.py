"""Labels as they are compared."""

import re
import unicodedata
from collections.abc import Container

_TRUTH = {"yes": "true", "no": "false"}
_AS_TRUTH = {"1": "true", "0": "false", "y": "true", "n": "false", "t": "true", "f": "false"}


def listed(value: object) -> list[str]:
    """One label or several, in their order, without letter case. A `;` separates two."""
    items = value if isinstance(value, list | tuple) else str(value).split(";")
    words = (unicodedata.normalize("NFC", str(item)).strip().casefold() for item in items)
    # A spreadsheet or a DataFrame turns 2 into 2.0.
    return [] if value is None else [re.sub(r"^(-?\d+)\.0$", r"\1", w) for w in words if w]


def comparable(expected: object, predicted: object) -> tuple[list[str], list[str]]:
    """Where one side is a yes or a no, the other side's 1 or 0 means the same."""
    sides = [[_TRUTH.get(word, word) for word in listed(side)] for side in (expected, predicted)]
    if any(side in (["true"], ["false"]) for side in sides):
        sides = [[_AS_TRUTH.get(word, word) for word in side] for side in sides]
    return sides[0], sides[1]


def needs(label: str, columns: Container[str]) -> tuple[str, ...]:
    """Once a run records its predictions, a case without one is a miss, not a skip."""
    predicted = f"predicted_{label}"
    return (f"expected_{label}",) + (() if predicted in columns else (predicted,))
