"""Overlap with a reference. On ASCII text each metric equals its reference implementation."""

import math
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from types import SimpleNamespace
from typing import Any, Self

from rapidfuzz.distance import LCSseq

from ragjury import Case, Evaluator, InputError, Metric, Score
from ragjury.text import bleu_tokens, meteor_tokens, overlap_tokens

from ._ngrams import Texts, shared_ngrams

ROUGE = {
    "rouge_1": "F1 of the words shared with a reference, articles included.",
    "rouge_2": "F1 of the word pairs shared with a reference.",
    "rouge_l": "F1 of the longest run of words, gaps allowed, in a reference's order.",
}


def _metric(name: str, description: str, version: int = 1) -> Metric:
    """Declare an overlap. It has no pass mark, since no one value of it means a right answer."""
    return Metric(
        name,
        description,
        requires=("reference", "answer"),
        headline=False,
        version=version,
        role="correctness",
        priority=-100,
        pass_mark=None,
        monitored=False,
    )


@dataclass(frozen=True)
class Rouge(Evaluator):
    """ROUGE is rouge-score's unstemmed F-measure, on the best reference."""

    _chosen: tuple[str, ...] = field(default=tuple(ROUGE), compare=False)

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [_metric(name, description, version=2) for name, description in ROUGE.items()]

    def for_metrics(self, names: Collection[str]) -> Self:
        return replace(self, _chosen=tuple(names))

    def score_batch(self, cases: Sequence[Case]) -> list[dict[str, Score]]:
        by_pair: dict[str, list[Score]] = {}
        if "rouge_l" in self._chosen:
            by_pair["rouge_l"] = [
                _rouge_l(answer, reference) for answer, reference in _pairs(cases, overlap_tokens)
            ]
        if self._chosen != ("rouge_l",):
            counted = shared_ngrams(2, _pairs(cases, overlap_tokens))
            by_pair["rouge_1"] = [_rouge_n(1, "Shared words", *counts) for counts in counted]
            by_pair["rouge_2"] = [_rouge_n(2, "Shared word pairs", *counts) for counts in counted]
        return _best_per_case(cases, by_pair)


def _rouge_l(answer: Sequence[str], reference: Sequence[str]) -> Score:
    shared = LCSseq.similarity(answer, reference)
    return _f_measure("Words in the same order", shared, len(answer), len(reference))


def _rouge_n(n: int, what: str, lengths: list[int], matches: list[int]) -> Score:
    in_answer, in_reference = (max(length - n + 1, 0) for length in lengths)
    return _f_measure(what, matches[n - 1], in_answer, in_reference)


def _f_measure(what: str, shared: int, in_answer: int, in_reference: int) -> Score:
    return Score(
        2 * shared / (in_answer + in_reference) if shared else 0.0,
        f"{what}: {shared}, of {in_answer} in the answer and {in_reference} in the reference.",
    )


def _pairs(cases: Sequence[Case], split: Callable[[str], Sequence[str]]) -> Iterator[Texts]:
    """Pair each answer with each of its references, as tokens."""
    for case in cases:
        answer = split(case.answer or "")
        yield from ((answer, split(reference)) for reference in case.reference or ())


def _best_per_case(
    cases: Sequence[Case], by_pair: dict[str, list[Score]]
) -> list[dict[str, Score]]:
    """Keep each case's best score, of the scores of `_pairs`."""
    ends = accumulate((len(case.reference or ()) for case in cases), initial=0)
    return [
        {name: max(scores[start:end]) for name, scores in by_pair.items()}
        for start, end in pairwise(ends)
    ]


@dataclass(frozen=True)
class Bleu(Evaluator):
    """BLEU is sacreBLEU's sentence score over 100, on all the references together."""

    default = False

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Precision of runs of one to four words, less a penalty for being short."
        return [_metric("bleu", description)]

    def score_batch(self, cases: Sequence[Case]) -> list[dict[str, Score]]:
        texts = (
            [bleu_tokens(text) for text in (case.answer or "", *(case.reference or ()))]
            for case in cases
        )
        return [{"bleu": _bleu(*counted)} for counted in shared_ngrams(4, texts)]


def _bleu(sizes: list[int], matches: list[int]) -> Score:
    if not any(matches):
        return Score(0.0, "No word is shared with a reference.")
    length, *references = sizes
    product = 1.0
    smoothed_match = 1.0
    shares = []
    for n, shared in enumerate(matches[:length]):
        # Exponential smoothing: each further order without a match counts half as much of one.
        if not shared:
            smoothed_match /= 2
        product *= (shared or smoothed_match) / (length - n)
        shares.append(f"{shared} of {length - n}")
    _, closest = min((abs(size - length), size) for size in references)
    brevity_penalty = math.exp(min(0, 1 - closest / length))
    return Score(
        brevity_penalty * product ** (1 / len(shares)),
        f"Shared runs of words, by length: {', '.join(shares)}. The reference has {closest} words.",
    )


@dataclass(frozen=True)
class Chrf(Evaluator):
    """chrF is sacreBLEU's sentence score over 100, on the best reference."""

    default = False

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "F-score of runs of one to six characters, with recall counting double."
        return [_metric("chrf", description)]

    def score_batch(self, cases: Sequence[Case]) -> list[dict[str, Score]]:
        pairs = _pairs(cases, _characters)
        return _best_per_case(
            cases, {"chrf": [_chrf(*counted) for counted in shared_ngrams(6, pairs)]}
        )


def _characters(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).split())


def _chrf(sizes: list[int], matches: list[int]) -> Score:
    # Only the orders of n-gram that both texts are long enough for count.
    matches = matches[: min(sizes)]
    if not any(matches):
        return Score(0.0, "No character is shared with a reference.")
    precision, recall = (
        sum(shared / (size - n) for n, shared in enumerate(matches)) / len(matches)
        for size in sizes
    )
    return Score(
        5 * precision * recall / (4 * precision + recall),
        f"Runs of characters: precision {precision:.2f}, recall {recall:.2f}.",
    )


@dataclass(frozen=True)
class Meteor(Evaluator):
    """METEOR is NLTK's. Synonyms match where NLTK has WordNet, unless `synonyms = false`."""

    default = False
    synonyms: bool | None = None

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        description = "Words and stems shared with a reference, less a penalty for another order."
        return [_metric("meteor", description)]

    def for_metrics(self, names: Collection[str]) -> Self:
        """Decide before scoring whether WordNet is there, so that the fingerprint records it."""
        if self.synonyms is False:
            return self
        from nltk.corpus import wordnet

        try:
            wordnet.ensure_loaded()
        except LookupError:
            if self.synonyms:
                how = "python -m nltk.downloader wordnet"
                raise InputError(f"METEOR's synonyms need WordNet: {how}") from None
            return replace(self, synonyms=False)
        return replace(self, synonyms=True)

    def score(self, case: Case) -> dict[str, Score]:
        from nltk.translate.meteor_score import meteor_score

        no_synonyms = {"wordnet": SimpleNamespace(synsets=lambda word: ())}
        value = meteor_score(
            [meteor_tokens(text) for text in case.reference or ()],
            meteor_tokens(case.answer or ""),
            stemmer=_stemmer(),
            **({} if self.synonyms else no_synonyms),
        )
        how = "words, stems and synonyms" if self.synonyms else "words and stems, not synonyms"
        return {"meteor": Score(value, f"Matched on {how}.")}


@cache
def _stemmer() -> Any:
    from nltk.stem import PorterStemmer

    # Stemming is most of METEOR's time, and words repeat.
    return SimpleNamespace(stem=lru_cache(maxsize=65_536)(PorterStemmer().stem))
