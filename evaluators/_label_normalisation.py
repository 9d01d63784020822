"""Labels as they are compared."""

import re
import unicodedata
from collections.abc import Container

_YES, _NO = {"true", "yes", "y", "t", "1"}, {"false", "no", "n", "f", "0"}


def listed(value: object) -> list[str]:
    """One label or several, in their order, without letter case. A ; or | separates two."""
    items = value if isinstance(value, list | tuple) else re.split("[;|]", str(value))
    words = (unicodedata.normalize("NFC", str(item)).strip().casefold() for item in items)
    # A spreadsheet or a DataFrame turns 2 into 2.0.
    return (
        []
        if value is None
        else [re.sub(r"^(-?\d+)\.0$", r"\1", w) for w in words if w not in ("", "(none)")]
    )


def comparable(expected: object, predicted: object) -> tuple[list[str], list[str]]:
    """Two spellings of yes, or of no, are the same label."""
    wanted, given = listed(expected), listed(predicted)
    is_same = len(wanted) == len(given) == 1 and any({*wanted, *given} <= s for s in (_YES, _NO))
    return wanted, wanted if is_same else given


def needs(label: str, columns: Container[str]) -> tuple[str, ...]:
    """Once a run records its predictions, a case without one is a miss, not a skip."""
    predicted = f"predicted_{label}"
    return (f"expected_{label}",) + (() if predicted in columns else (predicted,))
