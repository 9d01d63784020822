"""Spoiling questions and corpora, the same way every time, to see what a system can take."""

import random
import re
import unicodedata
from collections.abc import Callable, Mapping

Corpus = Mapping[str, str]

COPY = "~copy"
_WORDS_A_TYPO = 5
_WORDS_A_SENTENCE = 15


def typos(question: str) -> str:
    """In one word of five, a letter is dropped, doubled or swapped; a Hangul vowel is mistyped."""
    rng = random.Random(question)
    parts = re.split(r"([^\W\d_]+)", question)
    words = [
        n for n in range(1, len(parts), 2) if len(parts[n]) >= (4 if parts[n].isascii() else 2)
    ]
    for n in rng.sample(words, min(len(words), -(-len(parts[1::2]) // _WORDS_A_TYPO))):
        word = parts[n]
        at = rng.randrange(len(word) - 1)
        start, letter, following, end = word[:at], word[at], word[at + 1], word[at + 2 :]
        if "가" <= letter <= "힣":
            first, vowel, *last = list(unicodedata.normalize("NFD", letter))
            slip = chr(0x1161 + (ord(vowel) - 0x1161 + rng.choice((-1, 1))) % 21)
            middle = unicodedata.normalize("NFC", "".join([first, slip, *last])) + following
        else:
            swapped = [following + letter] * (letter != following)
            middle = rng.choice([following, letter * 2 + following, *swapped])
        parts[n] = start + middle + end
    return "".join(parts)


def changed_case(question: str) -> str:
    rng = random.Random(question)
    ways = [text for text in (question.upper(), question.lower()) if text != question]
    return rng.choice(ways) if ways else question


def _salad(corpus: Corpus) -> Callable[[int], str]:
    """The corpus's words in no order: alike to a retriever, but with no copy of an answer."""
    rng = random.Random(0)
    words = [word.strip(".!?") or "x" for text in corpus.values() for word in text.split()]

    def text(length: int) -> str:
        sizes = (min(_WORDS_A_SENTENCE, length - n) for n in range(0, length, _WORDS_A_SENTENCE))
        return " ".join(" ".join(rng.choices(words, k=size)) + "." for size in sizes)

    return text


def long_documents(corpus: Corpus) -> Corpus:
    salad, longer = _salad(corpus), {}
    for n, (doc, text) in enumerate(corpus.items()):
        length, before = len(text.split()), n % 10
        longer[doc] = f"{salad(before * length)} {text} {salad((9 - before) * length)}".strip()
    return longer


def noise(corpus: Corpus) -> Corpus:
    salad = _salad(corpus)
    return {
        **corpus,
        **{f"noise~{n}": salad(len(t.split())) for n, t in enumerate(corpus.values())},
    }


def duplicates(corpus: Corpus) -> Corpus:
    return {**corpus, **{doc + COPY: text for doc, text in corpus.items()}}


OF_QUESTIONS: dict[str, Callable[[str], str]] = {"typos": typos, "case": changed_case}
OF_CORPORA: dict[str, Callable[[Corpus], Corpus]] = {
    "long": long_documents,
    "noise": noise,
    "duplicates": duplicates,
}
