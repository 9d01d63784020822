"""The detector: logistic models that turn features into predictions.

It predicts whether each claim is supported, whether the whole answer is, and whether each sentence
of the passages was used and is relevant. The model tier adds a natural language inference (NLI)
model and a reranker to the fast tier's features.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from ragjury._grounding import chunks
from ragjury._grounding.claim_features import FEATURES, Alignment, FloatArray
from ragjury._grounding.logistic import logits, sigmoid
from ragjury._paths import bundled
from ragjury._records.metric import Calibration

# The contents of data/grounding.json: each logistic model's weights, and each threshold, by name.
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
_MAX_DOUBTFUL_CLAIMS = 4
_SETTLED_LOGIT = 4.0
_COLUMN = {name: index for index, name in enumerate(FEATURES)}


class Relevance(NamedTuple):
    """Each sentence's probability of being relevant, and the threshold for marking it so."""

    probabilities: FloatArray
    threshold: float


class Models(Protocol):
    """The model tier's neural models. Each method takes and returns one item per case."""

    def infer(self, pairs: Sequence[list[tuple[str, str]]]) -> list[FloatArray]:
        """For each premise and claim, the log-odds of entailment and of contradiction."""

    def rank(self, pairs: Sequence[list[tuple[str, str]]]) -> list[FloatArray | None]:
        """For each question and sentence, a score; `None` for a language that it cannot read."""


@cache
def shipped() -> Parameters:
    """The parameters that come with RagJury."""
    parameters: Parameters = json.loads(bundled("data", "grounding.json").read_text("utf-8"))
    return parameters


def fast_claim_logits(parameters: Parameters, alignment: Alignment) -> FloatArray:
    """Each claim's log-odds of being unsupported, by the fast tier."""
    return logits(parameters["claim"], list(FEATURES), alignment.features)


def answer_features(alignment: Alignment, claim_logits: FloatArray) -> FloatArray:
    """The one row of `ANSWER_FEATURES` for an answer with at least one claim."""
    hazard = np.log(np.logaddexp(0, claim_logits).sum())
    log_claims = np.log(len(claim_logits))
    structured_claims = log_claims if alignment.is_structured else 0
    return np.array([[hazard, log_claims, alignment.is_structured, structured_claims]])


def doubtful_claims(alignment: Alignment, claim_logits: FloatArray) -> list[int]:
    """The indices of the claims that the NLI model should check, the most doubtful first."""
    best_sentence = alignment.features[:, _COLUMN["best_sentence"]]
    reordered = alignment.features[:, _COLUMN["reordered"]]
    # A sentence's own words in another order look safest to the fast tier, and may swap roles.
    may_swap_roles = (best_sentence == 1) & (reordered > 0)
    doubt = np.where(may_swap_roles, np.maximum(claim_logits, -2), claim_logits)
    unsettled = [
        index
        for index in np.argsort(-doubt, kind="stable").tolist()
        if abs(doubt[index]) < _SETTLED_LOGIT and alignment.claims[index].sources
    ]
    return unsettled[:_MAX_DOUBTFUL_CLAIMS]


def inference_pairs(alignment: Alignment, indices: Sequence[int]) -> list[tuple[str, str]]:
    """A (premise, claim) pair for each of these claims. The premise is its sources, in order."""
    pairs = []
    for index in indices:
        aligned = alignment.claims[index]
        sources = sorted(
            aligned.sources, key=lambda source: (source.passage, source.sentence.start)
        )
        premise = " ".join(source.sentence.text for source in sources)
        pairs.append((premise, aligned.claim.text))
    return pairs


def inference_features(
    alignment: Alignment, claim_logits: FloatArray, indices: list[int], nli_logits: FloatArray
) -> FloatArray:
    """A row of `INFERENCE_FEATURES` for each of the claims that the NLI model checked."""
    entailment, contradiction = nli_logits.reshape(-1, 2).T
    best_sentence = alignment.features[indices, _COLUMN["best_sentence"]]
    new_share = alignment.features[indices, _COLUMN["new_share"]]
    close_contradiction = sigmoid(contradiction - 3) * np.maximum(4 * best_sentence - 3, 0)
    paraphrase = sigmoid(entailment) * new_share
    return np.column_stack(
        [claim_logits[indices], entailment / 5, contradiction / 5, close_contradiction, paraphrase]
    )


def ranking_pairs(question: str, alignment: Alignment) -> list[tuple[str, str]]:
    """A (question, sentence) pair for each sentence of the passages, for the reranker."""
    return [(question, sentence.text) for sentence in chain.from_iterable(alignment.passages)]


def ranked_features(
    alignment: Alignment, relevance_features: FloatArray, reranker_scores: FloatArray
) -> FloatArray:
    """A row of `RANKED_FEATURES` for each sentence: its relevance features, then the reranker's."""
    passage_ends = np.cumsum([len(sentences) for sentences in alignment.passages])
    by_passage = np.split(reranker_scores.ravel() / 5, passage_ends[:-1])
    by_passage = [scores for scores in by_passage if len(scores)]
    best = np.concatenate([np.full(len(scores), scores.max()) for scores in by_passage])
    before = np.concatenate([np.concatenate([scores[:1], scores[:-1]]) for scores in by_passage])
    return np.column_stack([relevance_features, np.concatenate(by_passage), best, before])


@dataclass(frozen=True)
class Detector:
    """One tier of the detector: the model tier if it has `models`, and otherwise the fast tier."""

    parameters: Parameters
    models: Models | None = None

    def _tier_parameter(self, name: str) -> Any:
        return self.parameters[f"model_{name}" if self.models else name]

    @property
    def threshold(self) -> float:
        """The probability from which a claim is marked as unsupported."""
        return float(self._tier_parameter("threshold"))

    def claim_logits(self, alignments: Sequence[Alignment]) -> list[FloatArray]:
        """For each answer, each claim's log-odds of being unsupported."""
        logits_by_case = [fast_claim_logits(self.parameters, alignment) for alignment in alignments]
        if not self.models:
            return logits_by_case
        indices_by_case = list(map(doubtful_claims, alignments, logits_by_case))
        nli_by_case = self.models.infer(list(map(inference_pairs, alignments, indices_by_case)))
        weights = self._tier_parameter("claim")
        for alignment, claim_logits, indices, nli_logits in zip(
            alignments, logits_by_case, indices_by_case, nli_by_case, strict=True
        ):
            features = inference_features(alignment, claim_logits, indices, nli_logits)
            claim_logits[indices] = logits(weights, list(INFERENCE_FEATURES), features)
        return logits_by_case

    def adherence(self, alignment: Alignment, claim_logits: FloatArray) -> float:
        """The probability that the whole answer is supported."""
        features = answer_features(alignment, claim_logits)
        unsupported = logits(self._tier_parameter("answer"), list(ANSWER_FEATURES), features)
        return float(sigmoid(-unsupported)[0])

    def used(self, features: FloatArray) -> FloatArray:
        """Each sentence's probability of having been used, from its `chunks.use_features`."""
        return sigmoid(logits(self.parameters["used"], list(chunks.USE_FEATURES), features))

    def relevant(
        self, questions: Sequence[str], alignments: Sequence[Alignment]
    ) -> list[Relevance]:
        """For each case, how likely each sentence of its passages is to bear on the question."""
        scores_by_case: Sequence[FloatArray | None] = [None] * len(alignments)
        if self.models:
            scores_by_case = self.models.rank(list(map(ranking_pairs, questions, alignments)))
        relevances = []
        for question, alignment, scores in zip(questions, alignments, scores_by_case, strict=True):
            features = chunks.relevance_features(question, alignment.passages)
            if scores is not None and len(features):
                model_name = "model_relevant"
                feature_names = list(RANKED_FEATURES)
                features = ranked_features(alignment, features, scores)
            else:
                model_name = "relevant"
                feature_names = list(chunks.RELEVANCE_FEATURES)
            probabilities = sigmoid(logits(self.parameters[model_name], feature_names, features))
            threshold = float(self.parameters[f"{model_name}_threshold"])
            relevances.append(Relevance(probabilities, threshold))
        return relevances


def in_force(calibration: Calibration | None) -> Parameters:
    """The shipped parameters, with a team's calibration in place of those that it refitted."""
    return {**shipped(), **(calibration.parameters if calibration else {})}
