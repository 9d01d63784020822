"""Telling a question that was reworded from another question under the same id."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ragjury._formatting import short_repr
from ragjury._records.case import GoldenRow
from ragjury._spool import Spool

# Two texts that are this alike, and have the same numbers, differ by a typing mistake or so.
_MIN_LIKENESS = 0.9
_COMPARED_CHARACTERS = 300


@dataclass(frozen=True)
class OtherQuestions:
    """The pairs of cases that have the same id and ask different things.

    Attributes:
        pairs: Each as the known case and the new one.
        compared: How many pairs had a question on both sides.
    """

    pairs: Sequence[tuple[GoldenRow, GoldenRow]]
    compared: int

    @property
    def are_other_cases(self) -> bool:
        """Whether the ids cannot mean the same cases. One question may have been rewritten."""
        return len(self.pairs) > 1 and 2 * len(self.pairs) > self.compared

    @property
    def example(self) -> str:
        known, new = self.pairs[0]
        return (
            f"{short_repr(known['id'])} is {short_repr(known['question'])} there, and "
            f"{short_repr(new['question'])} here"
        )


def other_questions(
    pairs: Iterable[tuple[GoldenRow, GoldenRow]],
    known_cases: Sequence[GoldenRow],
    *,
    is_freely_worded: bool = False,
) -> OtherQuestions:
    """Find the pairs, each of a known case and a new one, that ask different things.

    One that `is_freely_worded`, as by a simulated user, differs only if it is another case's.
    """
    compared = 0
    # The hashes of the known questions' words, once they are needed.
    known_questions: set[int] | None = None
    others: Spool[tuple[GoldenRow, GoldenRow]] = Spool()
    for known, new in pairs:
        if "question" not in known or "question" not in new:
            continue
        compared += 1
        if known["question"] == new["question"]:
            continue
        asked = _words(new["question"])
        # A ticket's search query is kept as its tag `query`.
        wordings = [_words(known["question"]), _words(str(known.get("tags", {}).get("query", "")))]
        if asked in wordings:
            continue
        if known_questions is None:
            known_questions = {hash(_words(case.get("question", ""))) for case in known_cases}
        is_anothers = hash(asked) in known_questions
        if is_anothers or not (is_freely_worded or _is_reworded(wordings[0], asked)):
            others.append((known, new))
    return OtherQuestions(others, compared)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _is_reworded(first: str, second: str) -> bool:
    """Whether one holds the other, as a prompt's template does, or the two are nearly equal."""
    shorter, longer = sorted((first, second), key=len)
    if " " in shorter and f" {shorter} " in f" {longer} ":
        return True
    if re.findall(r"\d+", first) != re.findall(r"\d+", second):
        return False
    matcher = SequenceMatcher(None, first[:_COMPARED_CHARACTERS], second[:_COMPARED_CHARACTERS])
    return matcher.quick_ratio() >= _MIN_LIKENESS and matcher.ratio() >= _MIN_LIKENESS
