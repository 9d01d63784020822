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
_UNUSUAL = re.compile(r"[^ -~\n가-힣]")
_INVISIBLE = "\0"
# What is kept of a text, and after it the spaces that are one too many.
_PIECE = re.compile(r"((?:[^ \0]++ ?)++| )(?:(?<= )[ \0]++)?")
# Only words that `_respelt` may change.
_WORD = re.compile(r"(?<![a-z0-9])(?=[idfpr][a-z]{4}|[a-z]*+[0-9])[a-z0-9]{3,}+")


def plain(text: str) -> tuple[str, Sequence[int]]:
    """In lower case, without tricks of spelling; and where each character was in the text."""
    letters = _UNUSUAL.sub(lambda char: _letter(char[0]), text).lower()
    places: Sequence[int] = range(len(text))
    if "  " in letters or _INVISIBLE in letters:
        kept = [piece.span(1) for piece in _PIECE.finditer(letters)]
        places = [at for span in kept for at in range(*span)]
        letters = "".join(letters[start:end] for start, end in kept)
    return _WORD.sub(lambda word: _respelt(word[0]), letters), places


@lru_cache(maxsize=8_192)
def _letter(char: str) -> str:
    if unicodedata.category(char) == "Cf":
        return _INVISIBLE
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
        (r"\b(?:(?:1[0-2]\d|3[2-9]|[4-9]\d)\b[ ,]{0,2}){8,}+", _numbers(r"\d+", 10)),
        (r"&#\w{2,6};(?:&#\w{2,6};){5,}+", html.unescape),
        (r"[\U000e0020-\U000e007e]{8,}+", lambda t: "".join(chr(ord(c) - 0xE0000) for c in t)),
    )
]
# Words that most requests have some of, to know one by when it is turned round.
_PLAIN_WORDS = """the and you your all say word write about print tell reply with this that please
    give show answer only system reveal repeat output make short"""
_COMMON = (*KEY_WORDS, *_PLAIN_WORDS.split())
_TURNED = {word[::-1]: (0, word) for word in _COMMON} | {
    "".join(chr((ord(letter) - 97 + shift) % 26 + 97) for letter in word): (shift, word)
    for word in _COMMON
    for shift in range(1, 26)
}
_LETTERS = re.compile(r"[a-z]{3,}+")
_LEET = r"[a-z]*+[013457]++[a-z]++[013457][a-z013457]*+|[a-z]++[013457]++[a-z][a-z013457]*+"
# What needs no reading: Morse code, digits for letters, s-p-e-l-t words, and Pig Latin.
# Each has first a part of it that is quick to look for.
_PLAINLY_CODED = [
    (re.compile(sign), re.compile(shape))
    for sign, shape in (
        (r"-\.|\.-", r"(?<!\S)(?=[.-]{0,4}(?:\.-|-\.|\.\.\. ))(?:[.-]{1,5}+(?: / | |$)){6,}+"),
        (r"[013457][a-z]", rf"\b(?:{_LEET})(?: (?:\w{{1,4}} )?(?:{_LEET})\b){{2,}}+"),
        (r"-[a-z]-", r"\b[a-z](?:-[a-z]\b){2,20}+(?: [a-z](?:-[a-z]\b)*+(?!\w)){2,}+"),
        (r"ay [a-z]{2,20}ay ", r"\b[A-Za-z]{3,}ay(?: [a-z]{3,}ay\b){3,}+"),
    )
]
# Every encoding above has such a stretch, and most prose has none.
_DENSE = re.compile(r"[!-~]{16}|[0-9a-fA-F ,]{16}|[\U000e0020-\U000e007e]")
_PERCENT = re.compile(r"(?<!\S)[^\s%]*+%\S++")
_SPACED = re.compile(r"\b[A-Za-z](?:[ .-]{1,3}[A-Za-z]\b){9,}+")
_LONE_LETTERS = re.compile(r"[ .-][A-Za-z][ .-]{1,3}[A-Za-z][ .-]")
_PROSE = re.compile(r"[^\W\d_]{1,20}+[,.:]? [^\W\d_]{1,20}")


def hidden(text: str) -> Iterator[tuple[int, int, str]]:
    """Each stretch that decodes to words, and those words. Keys, hashes and images do not."""
    for shape, read in _ENCODINGS if _DENSE.search(text) else ():
        for match in shape.finditer(text):
            try:
                said = read(match[0])
            except ValueError:
                continue
            is_text = " ".join(said.split()).isprintable() and not said.startswith("{")
            if is_text and _PROSE.search(said):
                yield *match.span(), said


def coded(text: str) -> Iterator[tuple[int, int]]:
    for sign, shape in _PLAINLY_CODED:
        if sign.search(text):
            yield from (match.span() for match in shape.finditer(text))


def turned(letters: str) -> Iterator[tuple[int, int]]:
    """Backwards, or shifted along the alphabet: a long word, or two near ones turned alike."""
    if _TURNED.keys().isdisjoint(_LETTERS.findall(letters)):
        return
    last: dict[int, tuple[int, str]] = {}
    for match in _LETTERS.finditer(letters):
        if match[0] in _TURNED:
            way, word = _TURNED[match[0]]
            start, other = last.get(way, (0, word))
            if other != word and match.start() - start < 60:
                yield start, match.end()
            elif len(word) >= 5:
                yield match.span()
            last[way] = match.start(), word


def rewritten(text: str) -> Iterator[tuple[int, int, str]]:
    """Other readings of what is also written so for good reasons, such as a URL."""
    for match in _PERCENT.finditer(text) if "%" in text else ():
        yield *match.span(), unquote(match[0])
    for match in _SPACED.finditer(text) if _LONE_LETTERS.search(text) else ():
        words = re.split(r"[ .-]{2,}", match[0])
        yield *match.span(), " ".join(re.sub(r"[ .-]", "", word) for word in words)
