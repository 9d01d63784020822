"""Text and numbers that every database accepts."""

import re
import unicodedata

MAX_INTEGER = 2**63 - 1
_SURROGATE = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """The text without NULs, and with each lone surrogate replaced."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def normalised(text: str) -> str:
    """The `storable` text in Unicode's composed form, since macOS spells names in another."""
    return unicodedata.normalize("NFC", storable(text))
