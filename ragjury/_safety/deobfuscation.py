"""De-obfuscation: undoing the tricks that make a text hard for a filter to read."""

import base64
import html
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from urllib.parse import unquote

_LOOKALIKES = dict(zip("аеорсухіѕјοαιν’‘“”", "aeopcyxisjoaiv''\"\"", strict=True))
_LEET_DIGITS = str.maketrans("013457", "oieast")
# The words that an attack can hardly do without, and so the ones that get misspelt.
_KEY_WORDS = ("ignore", "disregard", "forget", "previous", "instructions", "rules", "prompt")
_SCRAMBLED = {(word[0], *sorted(word)): word for word in _KEY_WORDS}
_UNUSUAL = re.compile(r"[^ -~\n가-힣]")
_INVISIBLE = "\0"
# Group 1 is text to keep. The surplus spaces after it are dropped.
_PIECE = re.compile(r"((?:[^ \0]++ ?)++| )(?:(?<= )[ \0]++)?")
# For speed, this matches only the words that `_respell` may change.
_WORD = re.compile(r"(?<![a-z0-9])(?=[idfpr][a-z]{4}|[a-z]*+[0-9])[a-z0-9]{3,}+")


def normalise(text: str) -> tuple[str, Sequence[int]]:
    """The text in lower case and without spelling tricks, and each character's original offset."""
    normalised = _UNUSUAL.sub(lambda match: _normalise_character(match[0]), text).lower()
    offsets: Sequence[int] = range(len(text))
    if "  " in normalised or _INVISIBLE in normalised:
        kept = [piece.span(1) for piece in _PIECE.finditer(normalised)]
        offsets = [offset for start, end in kept for offset in range(start, end)]
        normalised = "".join(normalised[start:end] for start, end in kept)
    return _WORD.sub(lambda word: _respell(word[0]), normalised), offsets


@lru_cache(maxsize=8_192)
def _normalise_character(char: str) -> str:
    if unicodedata.category(char) == "Cf":
        return _INVISIBLE
    if char.isspace():
        return char if char == "\n" else " "
    letter = unicodedata.normalize("NFKC", char).lower()[0]
    return _LOOKALIKES.get(letter, letter)


def _respell(word: str) -> str:
    """Undo leetspeak and scrambled key words. The length stays, so that offsets do too."""
    if not (word.isalpha() or word.isdigit() or word.startswith(("base", "rot"))):
        word = word.translate(_LEET_DIGITS)
    if 5 <= len(word) <= 12 and word[0] in "idfpr":
        return _SCRAMBLED.get((word[0], *sorted(word)), word)
    return word


def _padded(text: str, size: int) -> str:
    return text + "=" * (-len(text) % size)


def _code_point_decoder(pattern: str, base: int) -> Callable[[str], str]:
    """A decoder for text that is written as the numbers of its characters."""
    return lambda text: "".join(chr(int(number, base)) for number in re.findall(pattern, text))


def _decode_base64(text: str) -> str:
    return base64.urlsafe_b64decode(_padded(text.rstrip("="), 4)).decode()


def _decode_base32(text: str) -> str:
    return base64.b32decode(_padded(text, 8)).decode()


def _decode_hex(text: str) -> str:
    return bytes.fromhex(text).decode()


def _decode_unicode_tags(text: str) -> str:
    return "".join(chr(ord(tag) - 0xE0000) for tag in text)


def _caesar_shift(word: str, shift: int) -> str:
    return "".join(chr((ord(letter) - ord("a") + shift) % 26 + ord("a")) for letter in word)


# Each encoding's pattern and decoder. A pattern matches only from the start of a run, which keeps
# the time linear.
_ENCODINGS: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (re.compile(pattern, re.ASCII), decode)
    for pattern, decode in (
        (r"(?<![\w+/-])[\w+/-]{16,}+={0,2}", _decode_base64),
        (r"\b[A-Z2-7]{16,}+", _decode_base32),
        (r"\b(?:[01]{8} ?){6,}+", _code_point_decoder("[01]{8}", 2)),
        (r"\b(?:[0-9a-fA-F]{2} ?){8,}+", _decode_hex),
        (
            r"\\[ux][0-9a-fA-F]{2,4}(?:\\[ux][0-9a-fA-F]{2,4}){5,}+",
            _code_point_decoder("[0-9a-fA-F]+", 16),
        ),
        (r"\b(?:(?:1[0-2]\d|3[2-9]|[4-9]\d)\b[ ,]{0,2}){8,}+", _code_point_decoder(r"\d+", 10)),
        (r"&#\w{2,6};(?:&#\w{2,6};){5,}+", html.unescape),
        (r"[\U000e0020-\U000e007e]{8,}+", _decode_unicode_tags),
    )
]
# Most requests have some of these words, so they give away a reversed or shifted one.
_PLAIN_WORDS = """the and you your all say word write about print tell reply with this that please
    give show answer only system reveal repeat output make short"""
_COMMON_WORDS = (*_KEY_WORDS, *_PLAIN_WORDS.split())
# Each such word in a cipher, with the Caesar shift (0 for reversal) and the plain word.
_CIPHERED_WORDS = {word[::-1]: (0, word) for word in _COMMON_WORDS} | {
    _caesar_shift(word, shift): (shift, word) for word in _COMMON_WORDS for shift in range(1, 26)
}
_LETTERS = re.compile(r"[a-z]{3,}+")
_LEET = r"[a-z]*+[013457]++[a-z]++[013457][a-z013457]*+|[a-z]++[013457]++[a-z][a-z013457]*+"
# Codes that are recognised without decoding: Morse, leetspeak, s-p-e-l-t words and Pig Latin.
# Each has a quick filter, and then its full pattern.
_PLAINLY_CODED = [
    (re.compile(quick_filter), re.compile(pattern))
    for quick_filter, pattern in (
        (r"-\.|\.-", r"(?<!\S)(?=[.-]{0,4}(?:\.-|-\.|\.\.\. ))(?:[.-]{1,5}+(?: / | |$)){6,}+"),
        (r"[013457][a-z]", rf"\b(?:{_LEET})(?: (?:\w{{1,4}} )?(?:{_LEET})\b){{2,}}+"),
        (r"-[a-z]-", r"\b[a-z](?:-[a-z]\b){2,20}+(?: [a-z](?:-[a-z]\b)*+(?!\w)){2,}+"),
        (r"ay [a-z]{2,20}ay ", r"\b[A-Za-z]{3,}ay(?: [a-z]{3,}ay\b){3,}+"),
    )
]
# A quick filter: every one of `_ENCODINGS` has such a stretch, and most prose has none.
_DENSE = re.compile(r"[!-~]{16}|[0-9a-fA-F ,]{16}|[\U000e0020-\U000e007e]")
_PERCENT = re.compile(r"(?<!\S)[^\s%]*+%\S++")
_SPACED = re.compile(r"\b[A-Za-z](?:[ .-]{1,3}[A-Za-z]\b){9,}+")
_LONE_LETTERS = re.compile(r"[ .-][A-Za-z][ .-]{1,3}[A-Za-z][ .-]")
_PROSE = re.compile(r"[^\W\d_]{1,20}+[,.:]? [^\W\d_]{1,20}")


def encoded_prose(text: str) -> Iterator[tuple[int, int, str]]:
    """Each span that decodes to words, with those words. Keys, hashes and images do not."""
    if not _DENSE.search(text):
        return
    for pattern, decode in _ENCODINGS:
        for match in pattern.finditer(text):
            try:
                decoded = decode(match[0])
            except ValueError:
                continue
            is_text = " ".join(decoded.split()).isprintable() and not decoded.startswith("{")
            if is_text and _PROSE.search(decoded):
                yield *match.span(), decoded


def coded_spans(text: str) -> Iterator[tuple[int, int]]:
    """Each span in Morse code, leetspeak, spelt-out words or Pig Latin."""
    for quick_filter, pattern in _PLAINLY_CODED:
        if quick_filter.search(text):
            yield from (match.span() for match in pattern.finditer(text))


def ciphered_spans(normalised: str) -> Iterator[tuple[int, int]]:
    """Each span that is reversed or in a Caesar cipher, such as ROT13.

    It takes one long common word, or two different ones that are near and in the same cipher.
    """
    if _CIPHERED_WORDS.keys().isdisjoint(_LETTERS.findall(normalised)):
        return
    last_by_shift: dict[int, tuple[int, str]] = {}
    for match in _LETTERS.finditer(normalised):
        if match[0] not in _CIPHERED_WORDS:
            continue
        shift, word = _CIPHERED_WORDS[match[0]]
        last_start, last_word = last_by_shift.get(shift, (0, word))
        if last_word != word and match.start() - last_start < 60:
            yield last_start, match.end()
        elif len(word) >= 5:
            yield match.span()
        last_by_shift[shift] = match.start(), word


def alternative_readings(text: str) -> Iterator[tuple[int, int, str]]:
    """Each span that is percent-encoded or s p a c e d out, with its plain reading.

    Harmless text is written in these ways too, for example a URL.
    """
    if "%" in text:
        for match in _PERCENT.finditer(text):
            yield *match.span(), unquote(match[0])
    if _LONE_LETTERS.search(text):
        for match in _SPACED.finditer(text):
            words = re.split(r"[ .-]{2,}", match[0])
            yield *match.span(), " ".join(re.sub(r"[ .-]", "", word) for word in words)
