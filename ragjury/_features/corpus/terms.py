"""The terms that a search matches. Stored indexes hold them, so a change needs a migration."""

import threading
import unicodedata
from functools import lru_cache

import regex
import Stemmer

_SYLLABIC = r"\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}"
_RUN = regex.compile(
    rf"(?P<syllables>[{_SYLLABIC}]+)|[\p{{L}}\p{{N}}\p{{M}}--[{_SYLLABIC}]]+", regex.V1
)
_MAX_TERM_LENGTH = 40
_MAX_REMEMBERED = 16
_STEMMER = Stemmer.Stemmer("english")
# A stemmer keeps state, so two threads must not use it at once.
_STEMMER_LOCK = threading.Lock()


def search_terms(text: str) -> list[str]:
    """A text's words as their English stems, and its Korean, Chinese and Japanese as pairs.

    Pairs of syllables match a word whatever its ending, and inside a compound, with no dictionary.
    """
    words = unicodedata.normalize("NFKC", text).casefold().split()
    terms: list[str] = []
    for word in words:
        # In Chinese, a whole passage is one word, and not worth remembering.
        terms += _remembered_terms(word) if len(word) <= _MAX_REMEMBERED else _terms_of_word(word)
    return terms


def _terms_of_word(word: str) -> tuple[str, ...]:
    terms = []
    for run in _RUN.finditer(word):
        letters = run[0]
        if run["syllables"]:
            # The first syllable by itself finds a word of one syllable before its ending.
            terms += [letters[0], *(letters[i : i + 2] for i in range(len(letters) - 1))]
        else:
            with _STEMMER_LOCK:
                terms.append(_STEMMER.stemWord(_without_accents(letters[:_MAX_TERM_LENGTH])))
    return tuple(terms)


_remembered_terms = lru_cache(maxsize=200_000)(_terms_of_word)


def _without_accents(word: str) -> str:
    return regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", word))
