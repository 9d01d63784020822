"""The filters that decide which of the written questions are kept."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from rapidfuzz import fuzz, process

from ragjury._features.generation.assignments import Assignment
from ragjury._features.generation.config import OUT_OF_SCOPE
from ragjury._features.generation.prompts import QuestionDraft
from ragjury._records.storable import storable
from ragjury.text import answer_tokens, is_english

# The Indel similarity, out of 100, of two questions' sorted words.
_MIN_DUPLICATE_SIMILARITY = 88
# A script other than Latin counts as a passage's own if more than this share of letters is in it.
_MIN_SCRIPT_SHARE = 0.2
# English is told from other languages by its common words, which a shorter text may lack.
_MIN_QUESTION_WORDS = 8
_MIN_PASSAGE_WORDS = 24


class DropReason(StrEnum):
    """Why a written question was not kept."""

    NEAR_DUPLICATE = "near_duplicate"
    UNSUPPORTED = "unsupported"
    IN_SCOPE = "in_scope"
    LANGUAGE = "language"
    NO_FIT = "no_fit"
    UNUSABLE = "unusable"


@dataclass(frozen=True)
class DroppedQuestion:
    """A question that was not kept. It is empty if the model wrote none."""

    reason: DropReason
    document: str
    question: str
    # The checking model's reasoning, or the error of an unusable reply.
    explanation: str = ""
    # For a near-duplicate, the question that it resembles.
    duplicate_of: str | None = None


class QuestionFilter:
    """Checks each draft against its source, the dataset's questions and the drafts kept so far."""

    def __init__(self, dataset_questions: Iterable[str]) -> None:
        self._sorted_words = {question: _sorted_words(question) for question in dataset_questions}
        self._kept: set[str] = set()

    def keep_or_drop(self, assignment: Assignment, draft: QuestionDraft) -> DroppedQuestion | None:
        """Return why the draft is dropped. Otherwise, remember it as kept."""
        document = assignment.passage.document
        question = draft.question
        if draft.check is None:
            return DroppedQuestion(DropReason.NO_FIT, document, question)
        if not _is_same_language(question, assignment.passage.text):
            return DroppedQuestion(DropReason.LANGUAGE, document, question)
        if not draft.check.holds:
            is_out_of_scope = assignment.kind == OUT_OF_SCOPE
            reason = DropReason.IN_SCOPE if is_out_of_scope else DropReason.UNSUPPORTED
            return DroppedQuestion(reason, document, question, storable(draft.check.reasoning))
        original = self._near_duplicate_of(question)
        if original is not None:
            return DroppedQuestion(
                DropReason.NEAR_DUPLICATE, document, question, duplicate_of=original
            )
        self._sorted_words[question] = _sorted_words(question)
        self._kept.add(question)
        return None

    def _near_duplicate_of(self, question: str) -> str | None:
        # A question that the dataset has word for word is the same case, which an interrupted
        # attempt has stored. It still counts towards the quota.
        if question in self._sorted_words and question not in self._kept:
            return None
        words = _sorted_words(question)
        similar = process.extract_iter(
            words, self._sorted_words, scorer=fuzz.ratio, score_cutoff=_MIN_DUPLICATE_SIMILARITY
        )
        for other_words, _, other_question in similar:
            # Questions about 2019 and about 2020 are different, however similar they look.
            if _numbers(other_words) == _numbers(words):
                return str(other_question)
        return None


def _sorted_words(question: str) -> str:
    return " ".join(sorted(answer_tokens(question)))


def _numbers(words: str) -> list[str]:
    return [word for word in words.split() if any(map(str.isdigit, word))]


def _is_same_language(question: str, passage: str) -> bool:
    """Compare the scripts. Among languages in Latin letters, only English is told from the rest."""
    question_scripts = _letters_by_script(question)
    passage_scripts = _letters_by_script(passage)
    # Latin letters say little, since technical texts in any language are full of English words.
    non_latin_scripts = [
        script
        for script, letters in passage_scripts.items()
        if script != "LATIN" and letters > _MIN_SCRIPT_SHARE * passage_scripts.total()
    ]
    if non_latin_scripts:
        return any(question_scripts[script] for script in non_latin_scripts)
    is_mostly_latin = 2 * question_scripts["LATIN"] >= question_scripts.total()
    if not is_mostly_latin:
        return not passage_scripts["LATIN"]
    if len(question.split()) < _MIN_QUESTION_WORDS or len(passage.split()) < _MIN_PASSAGE_WORDS:
        return True
    return is_english(passage) or not is_english(question)


def _letters_by_script(text: str) -> Counter[str]:
    # The first word of a letter's Unicode name is its script, as in "HANGUL SYLLABLE GA".
    return Counter(unicodedata.name(letter, "?").split()[0] for letter in text if letter.isalpha())
