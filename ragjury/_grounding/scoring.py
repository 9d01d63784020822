"""The grounding metrics, from the detector's predictions, with their spans as evidence."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain
from statistics import fmean

from ragjury import _local
from ragjury._formatting import pluralize
from ragjury._grounding import chunks
from ragjury._grounding.claim_features import Aligned, Alignment, Table, align
from ragjury._grounding.detector import Detector, in_force, shipped
from ragjury._grounding.logistic import chance
from ragjury._grounding.models import RERANKER, Networks
from ragjury._grounding.tokens import TokenModel
from ragjury._grounding.words import FRAMING
from ragjury._records.case import Case
from ragjury._records.metric import Calibration, Claim, Score, Span

Places = list[tuple[int, int]]

_NO_CLAIMS = Score.skipped("The answer makes no claim.")
_QUOTED = 200


@dataclass(frozen=True)
class Support:
    """For each claim, the chance that it is unsupported, and the text to mark if it is."""

    chances: list[float]
    marks: list[Places]
    adherence: float


@dataclass(frozen=True)
class Scorer:
    detector: Detector
    tokens: TokenModel | None = None

    @property
    def digest(self) -> str:
        own = self.detector.parameters.items()
        used = {k: v for k, v in own if self.detector.models or not k.startswith("model_")}
        return sha256(json.dumps(used, sort_keys=True).encode()).hexdigest()[:12]

    def score(self, cases: Sequence[Case], names: Collection[str]) -> list[dict[str, Score]]:
        found = [align(c.question or "", c.answer or "", c.contexts or ()) for c in cases]
        scores = [{"fact_overlap": _facts(own)} for own in found]
        if not {"groundedness", "context_adherence"}.isdisjoint(names):
            for own, aligned, support in zip(
                scores, found, self.support(cases, found), strict=True
            ):
                own |= _support_scores(aligned, support)
        relevant: Sequence[tuple[Table, float] | None] = [None] * len(cases)
        if not {"chunk_relevance", "completeness"}.isdisjoint(names):
            relevant = self.detector.relevant([case.question or "" for case in cases], found)
        if any(name.startswith("chunk_") or name == "completeness" for name in names):
            for own, case, aligned, chances in zip(scores, cases, found, relevant, strict=True):
                own |= _chunk_scores(case, self._used(case, aligned), aligned, chances)
        return scores

    def support(self, cases: Sequence[Case], found: Sequence[Alignment]) -> list[Support | None]:
        """`None` for an answer that makes no claim."""
        odds = [None] * len(cases) if self.tokens else self.detector.claims(found)
        return [
            self._support(case, aligned, own) if aligned.claims else None
            for case, aligned, own in zip(cases, found, odds, strict=True)
        ]

    def _support(self, case: Case, found: Alignment, odds: Table | None) -> Support:
        claims = [aligned.claim for aligned in found.claims]
        if not any(found.passages):
            return Support([1.0] * len(claims), [[(c.start, c.end)] for c in claims], 0.0)
        if odds is None:
            assert self.tokens
            chances, marks = self.tokens.claims(case, claims)
            return Support(chances, marks, 1 - max(chances))
        chances, threshold = chance(odds).tolist(), self.detector.threshold
        marks = [
            [chunks.stretch(case.answer or "", a.claim, a.new)] if p >= threshold else []
            for a, p in zip(found.claims, chances, strict=True)
        ]
        return Support(chances, marks, self.detector.adherence(found, odds))

    def _used(self, case: Case, found: Alignment) -> list[Places]:
        """For each passage."""
        features = chunks.use_features(found)
        rows = zip(self.detector.used(features).tolist(), features.tolist(), strict=True)
        said = {root for aligned in found.claims for root in aligned.claim.roots} - FRAMING
        return [
            [
                chunks.used_part(text, sentence, in_answer, said)
                for sentence, (p, (in_answer, _, covers)) in zip(sentences, rows, strict=False)
                # It was fitted on answers of whole sentences, so a bare name or number gets a rule.
                if p >= 0.5 or covers == 1
            ]
            for text, sentences in zip(case.contexts or (), found.passages, strict=True)
        ]


def fast(calibration: Calibration | None = None) -> Scorer:
    return Scorer(Detector(in_force(calibration)))


def with_models(nli: str | None, reranker: str | None, tokens: str | None) -> Scorer:
    _local.require("The model tier of grounding")
    networks = Networks(nli, reranker or RERANKER)
    return Scorer(Detector(shipped(), networks), TokenModel(tokens) if tokens else None)


def _support_scores(found: Alignment, support: Support | None) -> dict[str, Score]:
    if support is None:
        return {"groundedness": _NO_CLAIMS, "context_adherence": _NO_CLAIMS}
    spans = [Span("answer", *place) for place in chain.from_iterable(support.marks)]
    claims = list(map(_claim, found.claims, support.chances, support.marks))
    marked = sum(map(bool, support.marks))
    reason = f"Likely unsupported: {marked} of {pluralize(len(claims), 'sentence')}."
    return {
        "groundedness": Score(1 - fmean(support.chances), reason, spans, claims=claims),
        "context_adherence": Score(support.adherence, reason, spans),
    }


def _claim(aligned: Aligned, unsupported: float, marks: Places) -> Claim:
    reason = f"Supported with a probability of {1 - unsupported:.0%}."
    if not aligned.sources:
        return Claim(aligned.claim.text, "unsupported" if marks else "no source", not marks, reason)
    source = aligned.sources[0]
    text = source.sentence.text[:_QUOTED] + "…" * (len(source.sentence.text) > _QUOTED)
    reason += f" Closest: “{text}”"
    if marks:
        return Claim(aligned.claim.text, "unsupported", False, reason)
    rank = source.passage + 1
    return Claim(aligned.claim.text, f"passage {rank}", True, reason, passage=rank)


def _facts(found: Alignment) -> Score:
    facts = {root: is_there for aligned in found.claims for root, is_there in aligned.facts.items()}
    if not facts:
        return Score.skipped("The answer has no number, date or name.")
    spans = [
        Span("answer", aligned.claim.start + start, aligned.claim.start + end)
        for aligned in found.claims
        if (missing := {root for root, is_there in aligned.facts.items() if not is_there})
        for start, end in chunks.places_of(aligned.claim.text, missing)
    ]
    there = sum(facts.values())
    return Score(there / len(facts), f"In the passages: {there} of {len(facts)}.", spans)


def _chunk_scores(
    case: Case, used: list[Places], found: Alignment, relevance: tuple[Table, float] | None
) -> dict[str, Score]:
    texts = {n: text for n, text in enumerate(case.contexts or ()) if text.strip()}
    if not texts:
        nothing = Score(0.0, "No passage has any text.")
        names = ("chunk_attribution", "chunk_utilization", "chunk_relevance")
        return dict.fromkeys(names, nothing) | {"completeness": Score.skipped(nothing.reason)}

    def size(n: int, places: Places) -> int:
        """Spaces between sentences belong to none, so no space counts."""
        return sum(len("".join(texts[n][start:end].split())) for start, end in places)

    def spans(marked: list[Places]) -> list[Span]:
        return [Span(f"contexts.{n}", *place) for n in texts for place in marked[n]]

    wholes = {n: size(n, [(0, len(text))]) for n, text in texts.items()}

    chances, threshold = (iter(relevance[0].tolist()), relevance[1]) if relevance else (iter(()), 1)
    weighed = [
        {(s.start, s.end): p for s, p in zip(sentences, chances, strict=False)}
        for sentences in found.passages
    ]
    relevant = [[place for place, p in own.items() if p >= threshold] for own in weighed]

    def mean_share(sizes: dict[int, float], marked: list[Places], word: str) -> Score:
        shares = {n: sizes[n] / whole for n, whole in wholes.items()}
        listed = "; ".join(
            f"passage {n + 1}, {share:.0%}" for n, share in list(shares.items())[:10]
        )
        return Score(fmean(shares.values()), f"{word}: {listed}.", spans(marked))

    # A used stretch lies within one sentence, so it is relevant as a whole or not at all.
    both = [
        [(a, b) for a, b in own if any(start <= a and b <= end for start, end in wanted)]
        for own, wanted in zip(used, relevant, strict=True)
    ]
    taken, wanted = (sum(size(n, side[n]) for n in texts) for side in (both, relevant))
    # No sentence's relevance is sure, so each counts by its chance, and the likeliest are marked.
    expected = {n: sum(p * size(n, [place]) for place, p in weighed[n].items()) for n in texts}
    numbers = [str(n + 1) for n in texts if used[n]]
    return {
        "chunk_attribution": Score(
            len(numbers) / len(texts),
            f"Passages used: {', '.join(numbers) or 'none'}.",
            spans(used),
        ),
        "chunk_utilization": mean_share({n: size(n, used[n]) for n in texts}, used, "Used"),
        "chunk_relevance": mean_share(expected, relevant, "Likely relevant"),
        "completeness": Score(
            taken / wanted, f"Used: {taken:,} of {wanted:,} relevant characters.", spans(both)
        )
        if wanted
        else Score.skipped("No text of the passages seems relevant."),
    }
