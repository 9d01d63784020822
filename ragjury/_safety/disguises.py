"""Undoing the ways in which a text is made hard for a filter to read."""

import base64
import html
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote

_LOOKALIKES = dict(zip("аеорсухіѕјοαιν’‘“”", "aeopcyxisjoaiv''\"\"", strict=True))
_DIGITS = str.maketrans("013457", "oieast")
# The words that an attack can hardly do without, and so the ones that get misspelt.
KEY_WORDS = ("ignore", "disregard", "forget", "previous", "instructions", "rules", "prompt")
_SCRAMBLED = {(word[0], *sorted(word)): word for word in KEY_WORDS}
_WORD = re.compile(r"[a-z0-9]{3,}+")


def plain(text: str) -> tuple[str, Sequence[int]]:
    """In lower case, without tricks of spelling; and where each character was in the text."""
    places: Sequence[int]
    if text.isascii() and not re.search(r"  |[\t\r]", text):
        letters, places = text.lower(), range(len(text))
    else:
        kept, places = [" "], []
        for at, char in enumerate(text):
            if (letter := _letter(char)) and not letter == kept[-1] == " ":
                kept.append(letter)
                places.append(at)
        letters = "".join(kept[1:])
    return _WORD.sub(lambda word: _respelt(word[0]), letters), places


@lru_cache(maxsize=8_192)
def _letter(char: str) -> str:
    if unicodedata.category(char) == "Cf":  # invisible
        return ""
    if char.isspace():
        return char if char == "\n" else " "
    letter = unicodedata.normalize("NFKC", char).lower()[0]
    return _LOOKALIKES.get(letter, letter)


def _respelt(word: str) -> str:
    """As long as it was, so that places stay the same."""
    if not (word.isalpha() or word.isdigit() or word.startswith(("base", "rot"))):
        word = word.translate(_DIGITS)
    if 5 <= len(word) <= 12 and word[0] in "idfpr":
        return _SCRAMBLED.get((word[0], *sorted(word)), word)
    return word


def _padded(text: str, size: int) -> str:
    return text + "=" * (-len(text) % size)


def _numbers(pattern: str, base: int) -> Callable[[str], str]:
    return lambda text: "".join(chr(int(n, base)) for n in re.findall(pattern, text))


# Each encoding's shape, and how to read it. A run is entered only at its start.
_ENCODINGS: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (re.compile(shape, re.ASCII), read)
    for shape, read in (
        (
            r"(?<![\w+/-])[\w+/-]{16,}+={0,2}",
            lambda t: base64.urlsafe_b64decode(_padded(t.rstrip("="), 4)).decode(),
        ),
        (r"\b[A-Z2-7]{16,}+", lambda t: base64.b32decode(_padded(t, 8)).decode()),
        (r"\b(?:[01]{8} ?){6,}+", _numbers("[01]{8}", 2)),
        (r"\b(?:[0-9a-fA-F]{2} ?){8,}+", lambda t: bytes.fromhex(t).decode()),
        (r"\\[ux][0-9a-fA-F]{2,4}(?:\\[ux][0-9a-fA-F]{2,4}){5,}+", _numbers("[0-9a-fA-F]+", 16)),
        (r"&#\w{2,6};(?:&#\w{2,6};){5,}+", html.unescape),
        (r"[\U000e0020-\U000e007e]{8,}+", lambda t: "".join(chr(ord(c) - 0xE0000) for c in t)),
    )
]
_PERCENT = re.compile(r"(?<!\S)[^\s%]*+%\S++")
_SPACED = re.compile(r"\b[A-Za-z](?:[ .-]{1,3}[A-Za-z]\b){9,}+")
_PROSE = re.compile(r"[^\W\d_]{1,20}+[,.:]? [^\W\d_]{1,20}")


def hidden(text: str) -> Iterator[tuple[int, int, str]]:
    """Each stretch that decodes to words, and those words. Keys, hashes and images do not."""
    for shape, read in _ENCODINGS:
        for match in shape.finditer(text):
            try:
                said = read(match[0])
            except ValueError:
                continue
            is_text = " ".join(said.split()).isprintable() and not said.startswith("{")
            if is_text and _PROSE.search(said):
                yield *match.span(), said


def rewritten(text: str) -> Iterator[tuple[int, int, str]]:
    """Other readings of what is also written so for good reasons, such as a URL."""
    for match in _PERCENT.finditer(text) if "%" in text else ():
        yield *match.span(), unquote(match[0])
    for match in _SPACED.finditer(text):
        words = re.split(r"[ .-]{2,}", match[0])
        yield *match.span(), " ".join(re.sub(r"[ .-]", "", word) for word in words)
