"""How hard an answer is to read."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from ragjury import Case, Evaluator, Metric, Score
from ragjury.text import is_english, sentences

# This is the grade of one word of one syllable.
_LOWEST_GRADE = -3.4
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*|\d+(?:[.,]\d+)*")
_VOWELS = re.compile(r"[aeiouy]+")
_SILENT_E = re.compile(
    r"(?:[^aeiouyl]|[aeiouyl]l|[gq]u)e$|(?:[^aeiouytdl]|[aeiouyl]l)ed$"
    r"|(?:[^aeiouycghlsxz]|[aeiouyl]l|th)es$|[aeiouy][^aeiouy]e(?:ly|ful|ment|ments|ness|less)$"
)
_TWO_SOUNDS = re.compile(
    r"[^cgstln]i[aou]|[ln]i(?:a$|u)|[^gq]u[ao]|[aeiouy]ing|eo(?!p)|[^aeiou]ie(?:t|st)|[^c]ien[ct]|scien|creat[eio]"
    r"|ism$|[aeiou]y[aeiou](?!d$|s$|$)|[aeiou][^aeiou]ea$"
)


@dataclass(frozen=True)
class Readability(Evaluator):
    """Syllables are counted by spelling, and a number as one. Other languages are skipped."""

    family = "text"
    default = False

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [
            Metric(
                "readability",
                "The US school grade needed to read the answer (Flesch-Kincaid).",
                ("answer",),
                bounds=(_LOWEST_GRADE, None),
                higher_is_better=False,
                headline=False,
            )
        ]

    def score(self, case: Case) -> dict[str, Score]:
        answer = case.answer or ""
        if not is_english(answer):
            return {"readability": Score.skipped("The answer is not English prose.")}
        by_sentence = [_WORD.findall(sentence.lower()) for sentence in sentences(answer)]
        words = [word for sentence in by_sentence for word in sentence]
        sentence_count = sum(1 for sentence in by_sentence if sentence)
        syllables = sum(map(_syllables, words))
        grade = 0.39 * len(words) / sentence_count + 11.8 * syllables / len(words) - 15.59
        reason = f"Sentences: {sentence_count}; words: {len(words)}; syllables: {syllables}."
        return {"readability": Score(grade, reason)}


def _syllables(word: str) -> int:
    word = re.split("['’]", word)[0]
    syllables = len(_VOWELS.findall(word)) + len(_TWO_SOUNDS.findall(word))
    if _SILENT_E.search(word):
        syllables -= 1
    return max(1, syllables)
