"""The grounding metrics, from the detector's predictions, with their spans as evidence."""

import json
from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from itertools import chain
from operator import itemgetter
from statistics import fmean

from ragjury import _local
from ragjury._formatting import pluralize
from ragjury._grounding import chunks
from ragjury._grounding.agents import align_with_sources
from ragjury._grounding.claim_features import AlignedClaim, Alignment, FloatArray, align
from ragjury._grounding.detector import Detector, Relevance, in_force, shipped
from ragjury._grounding.logistic import sigmoid
from ragjury._grounding.models import RERANKER, CrossEncoders
from ragjury._grounding.tokens import TokenModel
from ragjury._records.case import Case
from ragjury._records.metric import Calibration, Claim, Score, Span

# The start and end of a part of a text.
Range = tuple[int, int]

_NO_CLAIMS = Score.skipped("The answer makes no claim.")
_MAX_QUOTE_LENGTH = 200
_MAX_PASSAGES_LISTED = 10


@dataclass(frozen=True)
class Support:
    """How well the passages support one answer.

    Attributes:
        probabilities: For each claim, the probability that it is unsupported.
        marks: For each claim, the parts to mark. They are empty if it counts as supported.
        adherence: The probability that the whole answer is supported.
    """

    probabilities: list[float]
    marks: list[list[Range]]
    adherence: float


@dataclass(frozen=True)
class Scorer:
    """Scores cases with a detector. A token model, if given, decides the claims in its place."""

    detector: Detector
    tokens: TokenModel | None = None

    @property
    def digest(self) -> str:
        """A hash of the parameters that this tier uses."""
        in_use = {
            name: value
            for name, value in self.detector.parameters.items()
            if self.detector.models or not name.startswith("model_")
        }
        return sha256(json.dumps(in_use, sort_keys=True).encode()).hexdigest()[:12]

    def score(self, cases: Sequence[Case], names: Collection[str]) -> list[dict[str, Score]]:
        """Score each case on at least the named metrics."""
        alignments = list(map(align_with_sources, cases))
        results = [{"fact_overlap": _fact_overlap(alignment)} for alignment in alignments]

        if "groundedness" in names or "context_adherence" in names:
            supports = self.support(cases, alignments)
            for scores, case, alignment, support in zip(
                results, cases, alignments, supports, strict=True
            ):
                scores.update(_support_scores(list(case.sources), alignment, support))

        # The other metrics are about the retriever, so they see no tool results.
        alignments = [
            align(case.question or "", case.answer or "", case.contexts or ())
            if len(alignment.passages) > len(case.contexts or ())
            else alignment
            for case, alignment in zip(cases, alignments, strict=True)
        ]
        relevances: Sequence[Relevance | None] = [None] * len(cases)
        if "chunk_relevance" in names or "completeness" in names:
            relevances = self.detector.relevant([case.question or "" for case in cases], alignments)
        if any(name.startswith("chunk_") or name == "completeness" for name in names):
            for scores, case, alignment, relevance in zip(
                results, cases, alignments, relevances, strict=True
            ):
                used = self._used_ranges(case, alignment)
                scores.update(_chunk_scores(case, used, alignment, relevance))
        return results

    def support(
        self, cases: Sequence[Case], alignments: Sequence[Alignment]
    ) -> list[Support | None]:
        """The support of each answer, or `None` for an answer that makes no claim."""
        logits = [None] * len(cases) if self.tokens else self.detector.claim_logits(alignments)
        return [
            self._support(case, alignment, claim_logits) if alignment.claims else None
            for case, alignment, claim_logits in zip(cases, alignments, logits, strict=True)
        ]

    def _support(
        self, case: Case, alignment: Alignment, claim_logits: FloatArray | None
    ) -> Support:
        claims = [aligned.claim for aligned in alignment.claims]
        if not any(alignment.passages):
            whole_claims = [[(claim.start, claim.end)] for claim in claims]
            return Support([1.0] * len(claims), whole_claims, adherence=0.0)
        if claim_logits is None:
            assert self.tokens
            probabilities, marks = self.tokens.check_claims(case, claims)
            return Support(probabilities, marks, adherence=1 - max(probabilities))

        probabilities = sigmoid(claim_logits).tolist()
        threshold = self.detector.threshold
        marks = []
        for aligned, probability in zip(alignment.claims, probabilities, strict=True):
            if probability >= threshold:
                new_part = chunks.covering_span(case.answer or "", aligned.claim, aligned.new_roots)
                marks.append([new_part])
            else:
                marks.append([])
        return Support(probabilities, marks, self.detector.adherence(alignment, claim_logits))

    def _used_ranges(self, case: Case, alignment: Alignment) -> list[list[Range]]:
        """For each passage, the parts of it that the answer used."""
        features = chunks.use_features(alignment)
        # The rows are those of all the passages' sentences. Each passage takes its own in turn.
        rows = zip(self.detector.used(features).tolist(), features.tolist(), strict=True)
        answer_roots = chunks.answer_roots(alignment)
        used = []
        for text, sentences in zip(case.contexts or (), alignment.passages, strict=True):
            ranges = []
            for sentence in sentences:
                probability, (share_in_answer, _, covers) = next(rows)
                # The model was fitted on answers of whole sentences. For a bare name or number,
                # a sentence that covers the whole claim counts as used.
                if probability >= 0.5 or covers == 1:
                    ranges.append(chunks.used_part(text, sentence, share_in_answer, answer_roots))
            used.append(ranges)
        return used


def fast(calibration: Calibration | None = None) -> Scorer:
    """The fast tier's scorer, with the shipped weights or a team's calibration."""
    return Scorer(Detector(in_force(calibration)))


def with_models(nli: str | None, reranker: str | None, tokens: str | None) -> Scorer:
    """The model tier's scorer. Each argument names a model, or is `None` for the default."""
    _local.require("The model tier of grounding")
    models = CrossEncoders(nli, reranker or RERANKER)
    return Scorer(Detector(shipped(), models), TokenModel(tokens) if tokens else None)


def _support_scores(
    fields: list[str], alignment: Alignment, support: Support | None
) -> dict[str, Score]:
    """The scores of an answer. `fields` has the field of each of the alignment's passages."""
    if support is None:
        return {"groundedness": _NO_CLAIMS, "context_adherence": _NO_CLAIMS}
    spans = [Span("answer", start, end) for start, end in chain.from_iterable(support.marks)]
    verdict = partial(_claim_verdict, fields)
    claims = list(map(verdict, alignment.claims, support.probabilities, support.marks))
    # No chunk metric marks the used parts of a tool's result.
    used = [
        Span(fields[source.passage], source.sentence.start, source.sentence.end)
        for aligned, marks in zip(alignment.claims, support.marks, strict=True)
        for source in aligned.sources
        if not marks and fields[source.passage].startswith("steps.")
    ]
    all_spans = [*spans, *dict.fromkeys(used)]
    unsupported = sum(map(bool, support.marks))
    reason = f"Likely unsupported: {unsupported} of {pluralize(len(claims), 'sentence')}."
    return {
        "groundedness": Score(1 - fmean(support.probabilities), reason, all_spans, claims=claims),
        "context_adherence": Score(support.adherence, reason, spans),
    }


def _claim_verdict(
    fields: list[str], aligned: AlignedClaim, probability: float, marks: list[Range]
) -> Claim:
    """The evidence for one claim. `probability` is that of its being unsupported."""
    text = aligned.claim.text
    reason = f"Supported with a probability of {1 - probability:.0%}."
    if not aligned.sources:
        return Claim(text, "unsupported" if marks else "no source", not marks, reason)
    source = aligned.sources[0]
    quote = source.sentence.text
    if len(quote) > _MAX_QUOTE_LENGTH:
        quote = quote[:_MAX_QUOTE_LENGTH] + "…"
    reason += f" Closest: “{quote}”"
    if marks:
        return Claim(text, "unsupported", False, reason)
    name, _, index = fields[source.passage].partition(".")
    if name == "steps":
        return Claim(text, f"step {int(index) + 1}", True, reason)
    rank = source.passage + 1
    return Claim(text, f"passage {rank}", True, reason, passage=rank)


def _fact_overlap(alignment: Alignment) -> Score:
    """The share of the answer's numbers, dates and names that the passages have."""
    facts: dict[str, bool] = {}
    spans = []
    for aligned in alignment.claims:
        facts |= aligned.facts
        if missing := {root for root, is_present in aligned.facts.items() if not is_present}:
            offset = aligned.claim.start
            for start, end in chunks.word_spans(aligned.claim.text, missing):
                spans.append(Span("answer", offset + start, offset + end))
    if not facts:
        return Score.skipped("The answer has no number, date or name.")
    present = sum(facts.values())
    return Score(present / len(facts), f"In the passages: {present} of {len(facts)}.", spans)


def _size(text: str) -> int:
    """Count characters without white space, since that between sentences belongs to none."""
    if text.isprintable():
        return len(text) - text.count(" ")
    return len("".join(text.split()))


def _chunk_scores(
    case: Case, used: list[list[Range]], alignment: Alignment, relevance: Relevance | None
) -> dict[str, Score]:
    """The scores of the passages: attribution and utilization, and relevance if it was predicted.

    `used` has the used parts of each passage. Passages without text are left out.
    """
    texts = {index: text for index, text in enumerate(case.contexts or ()) if text.strip()}
    if not texts:
        nothing = Score(0.0, "No passage has any text.")
        names = ("chunk_attribution", "chunk_utilization", "chunk_relevance")
        return dict.fromkeys(names, nothing) | {"completeness": Score.skipped(nothing.reason)}

    def size(index: int, ranges: list[Range]) -> int:
        return sum(_size(texts[index][start:end]) for start, end in ranges)

    def spans(marked: list[list[Range]]) -> list[Span]:
        return [
            Span(f"contexts.{index}", start, end) for index in texts for start, end in marked[index]
        ]

    passage_sizes = {index: size(index, [(0, len(text))]) for index, text in texts.items()}

    def mean_share(sizes: dict[int, float], marked: list[list[Range]], heading: str) -> Score:
        shares = {index: sizes[index] / whole for index, whole in passage_sizes.items()}
        listed = [f"passage {index + 1}, {share:.0%}" for index, share in shares.items()]
        reason = f"{heading}: {'; '.join(listed[:_MAX_PASSAGES_LISTED])}."
        return Score(fmean(shares.values()), reason, spans(marked))

    probabilities = _relevance_by_passage(alignment, relevance)
    threshold = relevance.threshold if relevance else 1
    relevant = [
        [sentence for sentence, probability in passage.items() if probability >= threshold]
        for passage in probabilities
    ]
    # No sentence's relevance is sure, so each counts by its probability. The likeliest are marked.
    expected_sizes = {
        index: sum(
            probability * size(index, [sentence])
            for sentence, probability in probabilities[index].items()
        )
        for index in texts
    }

    # A used part lies within one sentence, so it is relevant as a whole or not at all.
    used_and_relevant = list(map(_ranges_within, used, relevant))
    used_size = sum(size(index, used_and_relevant[index]) for index in texts)
    relevant_size = sum(size(index, relevant[index]) for index in texts)
    if relevant_size:
        reason = f"Used: {used_size:,} of {relevant_size:,} relevant characters."
        completeness = Score(used_size / relevant_size, reason, spans(used_and_relevant))
    else:
        completeness = Score.skipped("No text of the passages seems relevant.")

    used_ranks = [str(index + 1) for index in texts if used[index]]
    used_sizes: dict[int, float] = {index: size(index, used[index]) for index in texts}
    return {
        "chunk_attribution": Score(
            len(used_ranks) / len(texts),
            f"Passages used: {', '.join(used_ranks) or 'none'}.",
            spans(used),
        ),
        "chunk_utilization": mean_share(used_sizes, used, "Used"),
        "chunk_relevance": mean_share(expected_sizes, relevant, "Likely relevant"),
        "completeness": completeness,
    }


def _relevance_by_passage(
    alignment: Alignment, relevance: Relevance | None
) -> list[dict[Range, float]]:
    """For each passage, each sentence's probability of being relevant, by the sentence's range."""
    if relevance is None:
        return [{} for _ in alignment.passages]
    probabilities = iter(relevance.probabilities.tolist())
    return [
        {(sentence.start, sentence.end): next(probabilities) for sentence in sentences}
        for sentences in alignment.passages
    ]


def _ranges_within(ranges: list[Range], outer_ranges: list[Range]) -> list[Range]:
    """Those of the ranges that lie within an outer one. The outer ones are in order, and apart."""
    return [
        (start, end)
        for start, end in ranges
        if (before := bisect_right(outer_ranges, start, key=itemgetter(0)))
        if end <= outer_ranges[before - 1][1]
    ]
