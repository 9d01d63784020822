"""Undoing a PDF's line breaks, which do not say whether they stand for a space or fall in a word.

The rest of the document is the evidence: it spells the same words where no line breaks them.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

# PDFium puts this in place of a hyphen at the end of a line.
_BROKEN_WORD = re.compile(r"(\w{0,40})\ufffe(\w{0,40})")
# Chinese and Japanese put no spaces between words.
_UNSPACED = re.compile(r"[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]")
_HANGUL = re.compile("[가-힣]")
_SYLLABLE_PAIR = re.compile(r"(?=([가-힣0-9A-Za-z)])( ?)([가-힣]))")
_OPEN_ENDED = re.compile(r"\S[-–—/]$|[(\[“‘《〈]$")


class Unwrapper:
    """Joins the lines of one document."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._text = "\n".join(lines)

    def with_hyphens(self, line: str) -> str:
        """Mend the words that a hyphen broke. It stays, unless the document has the word whole."""

        def mended(match: re.Match[str]) -> str:
            whole = match[1] + match[2]
            return whole if whole.casefold() in self._words else f"{match[1]}-{match[2]}"

        return _BROKEN_WORD.sub(mended, line) if "\ufffe" in line else line

    def joint(self, line: str, following: str) -> str:
        """What stood between two lines before they were wrapped: a space, or nothing."""
        before, after = line[-1], following[0]
        if before.isspace():
            return " "
        if _UNSPACED.match(before) or _UNSPACED.match(after) or _OPEN_ENDED.search(line[-2:]):
            return ""
        if _SYLLABLE_PAIR.match(before + after):
            return " " if self._odds_of_space(before, after) > 1 else ""
        return "" if _HANGUL.match(before) and after == "(" else " "

    def _odds_of_space(self, before: str, after: str) -> float:
        """Korean has spaces, but is wrapped between any two syllables. This is naive Bayes."""

        def counts(first: str, second: str) -> tuple[int, int]:
            return self._pairs[first, " ", second], self._pairs[first, "", second]

        def share_spaced(first: str, second: str, prior: float) -> float:
            spaced, joined = counts(first, second)
            return (spaced + prior) / (spaced + joined + 1)

        def odds(share: float) -> float:
            return share / (1 - share)

        overall = share_spaced("", "", 0.3)
        by_syllables = (
            odds(share_spaced(before, "", overall))
            * odds(share_spaced("", after, overall))
            / odds(overall)
        )
        return odds(share_spaced(before, after, by_syllables / (1 + by_syllables)))

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self._text.casefold()))

    @cached_property
    def _pairs(self) -> Counter[tuple[str, str, str]]:
        """How often two syllables meet with and without a space. "" stands for any syllable."""
        pairs: Counter[tuple[str, str, str]] = Counter()
        for (first, gap, second), count in Counter(_SYLLABLE_PAIR.findall(self._text)).items():
            for pair in ((first, gap, second), (first, gap, ""), ("", gap, second), ("", gap, "")):
                pairs[pair] += count
        return pairs
