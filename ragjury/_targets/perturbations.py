"""Perturbations of questions and corpora, for robustness tests. Each is the same every time."""

import math
import random
import re
import unicodedata
from collections.abc import Callable, Mapping

Corpus = Mapping[str, str]

DUPLICATES = "duplicates"
_COPY_SUFFIX = "~copy"
_WORDS_PER_TYPO = 5
_WORDS_PER_SENTENCE = 15
# A long document is this many times the length of the original.
_LONG_FACTOR = 10
# Unicode has the 21 vowels of Hangul in a row.
_FIRST_HANGUL_VOWEL = 0x1161
_HANGUL_VOWELS = 21


def typos(question: str) -> str:
    """Put a typo into one word in five."""
    rng = random.Random(question)
    # The words are at the odd positions, between the other characters.
    parts = re.split(r"([^\W\d_]+)", question)
    word_positions = range(1, len(parts), 2)
    candidates = [position for position in word_positions if _is_long_enough(parts[position])]
    typo_count = min(len(candidates), math.ceil(len(word_positions) / _WORDS_PER_TYPO))
    for position in rng.sample(candidates, typo_count):
        parts[position] = _with_typo(parts[position], rng)
    return "".join(parts)


def changed_case(question: str) -> str:
    """Put a question into upper or lower case, where that changes it."""
    variants = [text for text in (question.upper(), question.lower()) if text != question]
    return random.Random(question).choice(variants) if variants else question


def long_documents(corpus: Corpus) -> Corpus:
    """Make each document ten times as long with filler, and vary where in that its text stands."""
    filler = _Filler(corpus)
    padded = {}
    for number, (document_id, text) in enumerate(corpus.items()):
        length = len(text.split())
        lengths_before = number % _LONG_FACTOR
        before = filler.text(lengths_before * length)
        after = filler.text((_LONG_FACTOR - 1 - lengths_before) * length)
        padded[document_id] = f"{before} {text} {after}".strip()
    return padded


def noise(corpus: Corpus) -> Corpus:
    """Add one document of filler for each real one, of the same length."""
    filler = _Filler(corpus)
    noisy = dict(corpus)
    for number, text in enumerate(corpus.values()):
        noisy[f"noise~{number}"] = filler.text(len(text.split()))
    return noisy


def duplicates(corpus: Corpus) -> Corpus:
    """Add a copy of each document."""
    copies = {document_id + _COPY_SUFFIX: text for document_id, text in corpus.items()}
    return {**corpus, **copies}


def original_id(document_id: str) -> str:
    """Map the id of a copy from `duplicates` to its original's, since it is as relevant."""
    return document_id.removesuffix(_COPY_SUFFIX)


def _is_long_enough(word: str) -> bool:
    return len(word) >= (4 if word.isascii() else 2)


def _with_typo(word: str, rng: random.Random) -> str:
    """Drop, double or swap a letter. In Hangul, mistype a vowel."""
    index = rng.randrange(len(word) - 1)
    letter = word[index]
    following = word[index + 1]
    if "가" <= letter <= "힣":
        mistyped = _with_neighbouring_vowel(letter, rng) + following
    else:
        variants = [following, letter + letter + following]
        if letter != following:
            variants.append(following + letter)
        mistyped = rng.choice(variants)
    return word[:index] + mistyped + word[index + 2 :]


def _with_neighbouring_vowel(syllable: str, rng: random.Random) -> str:
    initial, vowel, *final = list(unicodedata.normalize("NFD", syllable))
    offset = (ord(vowel) - _FIRST_HANGUL_VOWEL + rng.choice((-1, 1))) % _HANGUL_VOWELS
    neighbour = chr(_FIRST_HANGUL_VOWEL + offset)
    return unicodedata.normalize("NFC", "".join([initial, neighbour, *final]))


class _Filler:
    """Writes a corpus's words in random order: alike to a retriever, but holding no answer."""

    def __init__(self, corpus: Corpus) -> None:
        self._rng = random.Random(0)
        self._words = [
            word.strip(".!?") or "x" for text in corpus.values() for word in text.split()
        ]

    def text(self, word_count: int) -> str:
        sentences = []
        for start in range(0, word_count, _WORDS_PER_SENTENCE):
            length = min(_WORDS_PER_SENTENCE, word_count - start)
            sentences.append(" ".join(self._rng.choices(self._words, k=length)) + ".")
        return " ".join(sentences)


# The keys name the variations of a robustness test.
OF_QUESTIONS: dict[str, Callable[[str], str]] = {"typos": typos, "case": changed_case}
OF_CORPORA: dict[str, Callable[[Corpus], Corpus]] = {
    "long": long_documents,
    "noise": noise,
    DUPLICATES: duplicates,
}
