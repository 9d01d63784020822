"""Which of the written questions are kept."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from rapidfuzz import fuzz, process

from ragjury._features.generation.config import OUT_OF_SCOPE, Brief
from ragjury._features.generation.prompts import QuestionDraft
from ragjury._formatting import short_repr
from ragjury._store.bulk import digest
from ragjury.text import answer_tokens, is_english

DROP_REASONS = {
    "near_duplicate": "near-duplicates",
    "unsupported": "not supported by their source",
    "in_scope": "meant as out of scope, but answered by the corpus",
    "language": "not in their source's language",
    "no_fit": "with a source that fits no such question",
    "unusable": "unusable replies",
}
# Of 100, with the words in any order.
_LEAST_LIKENESS = 88


def case_id(question: str) -> str:
    return f"gen-{digest(question)[:12]}"


class QuestionFilter:
    def __init__(self, present: Iterable[str]) -> None:
        """`present` are the dataset's questions."""
        self._known = {question: _words(question) for question in present}
        self._taken: set[str] = set()

    def fault(self, brief: Brief, draft: QuestionDraft) -> tuple[str, str] | None:
        """A key of `REASONS` and the details; or `None`, and then the question counts as kept."""
        if draft.check is None:
            return "no_fit", ""
        if not _is_same_language(draft.question, brief.passage.text):
            return "language", ""
        if not draft.check.holds:
            return (
                "in_scope" if brief.kind == OUT_OF_SCOPE else "unsupported",
                draft.check.reasoning,
            )
        # Word for word, it is the same case: one that an earlier attempt has stored.
        is_again = draft.question in self._known and draft.question not in self._taken
        words = _words(draft.question)
        for other, _, question in () if is_again else self._alike(words):
            if _numbers(other) == _numbers(words):  # 2019 and 2020 are different questions
                return "near_duplicate", f"Of {short_repr(question, 200)}."
        self._known[draft.question] = words
        self._taken.add(draft.question)
        return None

    def _alike(self, words: str) -> Iterable[tuple[str, float, str]]:
        return process.extract_iter(
            words, self._known, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS
        )


def _words(question: str) -> str:
    return " ".join(sorted(answer_tokens(question)))


def _numbers(words: str) -> list[str]:
    return [word for word in words.split() if any(map(str.isdigit, word))]


def _is_same_language(question: str, passage: str) -> bool:
    """By the script; among those in Latin letters, it only tells English from the rest."""
    own, theirs = _scripts(question), _scripts(passage)
    # Technical texts in any language are full of English words.
    other = [s for s, n in theirs.most_common() if s != "LATIN" and n > 0.2 * theirs.total()]
    if other:
        return any(own[script] for script in other)
    if own["LATIN"] * 2 < own.total():
        return not theirs["LATIN"]
    is_long = min(len(question.split()), len(passage.split()) // 3) >= 8
    return not (is_long and is_english(question) and not is_english(passage))


def _scripts(text: str) -> Counter[str]:
    return Counter(unicodedata.name(letter, "?").split()[0] for letter in text if letter.isalpha())
