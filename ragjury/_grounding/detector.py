"""From features to predictions: for each claim, the answer, and the passages' sentences."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, Protocol

import numpy as np

from ragjury._grounding import chunks
from ragjury._grounding.claim_features import FEATURES, Alignment, Table
from ragjury._grounding.logistic import chance, logits
from ragjury._paths import bundled
from ragjury._records.metric import Calibration

# By model: its weights, or a threshold.
Parameters = Mapping[str, Any]

ANSWER_FEATURES = {
    "hazard": "log of the sum, over its claims, of minus the log of the chance of support",
    "claims": "log of its number of claims",
    "structured": "1 if the passages are structured data",
    "structured_claims": "the product of those two",
}
INFERENCE_FEATURES = {
    "fast": "the fast tier's log-odds",
    "entailment": "the cross-encoder's log-odds that the sources entail the claim, over 5",
    "contradiction": "the same that they contradict it",
    "close_contradiction": "how sure that is, times how nearly one sentence has all its words",
    "paraphrase": "the chance of entailment, times the share of new words",
}
RANKED_FEATURES = {
    **chunks.RELEVANCE_FEATURES,
    "ranked": "the reranker's score for the question and the sentence, over 5",
    "ranked_best": "the best such score in its passage",
    "ranked_before": "that of the sentence before it",
}
# The cross-encoder sees an answer's most doubtful claims, but none that words alone have settled.
MOST_IN_DOUBT, _SETTLED = 4, 4.0
_COLUMN = {name: place for place, name in enumerate(FEATURES)}


class Models(Protocol):
    """The model tier's networks. Each takes and gives one list for each case."""

    def infer(self, pairs: Sequence[list[tuple[str, str]]]) -> list[Table]:
        """For each premise and claim, the log-odds of entailment and of contradiction."""

    def rank(self, pairs: Sequence[list[tuple[str, str]]]) -> list[Table | None]:
        """For each question and sentence, a score; `None` for a language that it cannot read."""


@cache
def shipped() -> Parameters:
    found: Parameters = json.loads(bundled("data", "grounding.json").read_text(encoding="utf-8"))
    return found


def fast_claims(parameters: Parameters, found: Alignment) -> Table:
    """Each claim's log-odds of being unsupported."""
    return logits(parameters["claim"], list(FEATURES), found.features)


def answer_features(found: Alignment, odds: Table) -> Table:
    hazard, claims = np.log(np.logaddexp(0, odds).sum()), np.log(len(odds))
    return np.array([[hazard, claims, found.is_structured, found.is_structured * claims]])


def in_doubt(found: Alignment, odds: Table) -> list[int]:
    close, reordered = (found.features[:, _COLUMN[name]] for name in ("best_sentence", "reordered"))
    # A sentence's own words in another order look safest to the fast tier, and may swap roles.
    doubt = np.where((close == 1) & (reordered > 0), np.maximum(odds, -2), odds)
    worst_first = np.argsort(-doubt, kind="stable").tolist()
    unsettled = (n for n in worst_first if abs(doubt[n]) < _SETTLED and found.claims[n].sources)
    return list(unsettled)[:MOST_IN_DOUBT]


def premises(found: Alignment, places: Sequence[int]) -> list[tuple[str, str]]:
    """Each claim with the sentences, from anywhere in the passages, that cover it best."""
    pairs = []
    for aligned in (found.claims[place] for place in places):
        ordered = sorted(aligned.sources, key=lambda s: (s.passage, s.sentence.start))
        pairs.append((" ".join(source.sentence.text for source in ordered), aligned.claim.text))
    return pairs


def inference_features(found: Alignment, odds: Table, places: list[int], said: Table) -> Table:
    entailment, contradiction = said.reshape(-1, 2).T
    close, new = (found.features[places, _COLUMN[name]] for name in ("best_sentence", "new_share"))
    products = chance(contradiction - 3) * np.maximum(4 * close - 3, 0), chance(entailment) * new
    return np.column_stack([odds[places], entailment / 5, contradiction / 5, *products])


def ranking_pairs(question: str, found: Alignment) -> list[tuple[str, str]]:
    return [(question, sentence.text) for sentence in chain.from_iterable(found.passages)]


def ranked_features(found: Alignment, fast: Table, ranked: Table) -> Table:
    ends = np.cumsum([len(sentences) for sentences in found.passages])
    parts = [part for part in np.split(ranked.ravel() / 5, ends[:-1]) if len(part)]
    best = np.concatenate([np.full(len(part), part.max()) for part in parts])
    before = np.concatenate([np.concatenate([part[:1], part[:-1]]) for part in parts])
    return np.column_stack([fast, np.concatenate(parts), best, before])


@dataclass(frozen=True)
class Detector:
    """Without `models`, the fast tier."""

    parameters: Parameters
    models: Models | None = None

    def _of(self, name: str) -> Any:
        return self.parameters[f"model_{name}" if self.models else name]

    @property
    def threshold(self) -> float:
        """The chance from which a claim is marked as unsupported."""
        return float(self._of("threshold"))

    def claims(self, cases: Sequence[Alignment]) -> list[Table]:
        """Each claim's log-odds of being unsupported."""
        odds = [fast_claims(self.parameters, found) for found in cases]
        if self.models:
            places = list(map(in_doubt, cases, odds))
            heard = self.models.infer(list(map(premises, cases, places)))
            for found, own, doubted, said in zip(cases, odds, places, heard, strict=True):
                table = inference_features(found, own, doubted, said)
                own[doubted] = logits(self._of("claim"), list(INFERENCE_FEATURES), table)
        return odds

    def adherence(self, found: Alignment, odds: Table) -> float:
        """The chance that the whole answer is supported."""
        return float(
            chance(
                -logits(self._of("answer"), list(ANSWER_FEATURES), answer_features(found, odds))
            )[0]
        )

    def used(self, features: Table) -> Table:
        return chance(logits(self.parameters["used"], list(chunks.USE_FEATURES), features))

    def relevant(
        self, questions: Sequence[str], cases: Sequence[Alignment]
    ) -> list[tuple[Table, float]]:
        """For each case, its sentences' chances of bearing on the question, and their threshold."""
        pairs = list(map(ranking_pairs, questions, cases)) if self.models else []
        heard = self.models.rank(pairs) if self.models else [None] * len(cases)
        found = []
        for question, case, ranked in zip(questions, cases, heard, strict=True):
            table, name = chunks.relevance_features(question, case.passages), "relevant"
            if ranked is not None and len(table):
                table, name = ranked_features(case, table, ranked), "model_relevant"
            odds = logits(self.parameters[name], list(RANKED_FEATURES)[: table.shape[1]], table)
            found.append((chance(odds), float(self.parameters[f"{name}_threshold"])))
        return found


def in_force(calibration: Calibration | None) -> Parameters:
    return {**shipped(), **(calibration.parameters if calibration else {})}
