"""How far a queue's reviewers agree, and how each of them judges."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean, median
from typing import Any

from ragjury._features.review.adjudication import QueueLabels, comparable
from ragjury._formatting import pluralize
from ragjury._records.rubric import Answer, Criterion
from ragjury._statistics.agreement import (
    FEWEST_ITEMS,
    Level,
    cohen_kappa,
    krippendorff_alpha,
    raw_agreement,
)
from ragjury._statistics.intervals import confidence_interval

# Krippendorff's own limits for relying on data, and for tentative conclusions.
RELIABLE_ALPHA, TENTATIVE_ALPHA = 0.8, 0.667
_LEVELS: dict[str, Level] = {"scale": "ordinal", "categories": "sets"}


@dataclass(frozen=True)
class ReviewerPair:
    first: str
    second: str
    items: int
    kappa: float | None
    weighted_kappa: float | None
    raw: float | None


@dataclass(frozen=True)
class Leniency:
    """How much kinder a reviewer is than the others on the same items, in points of the scale."""

    value: float | None
    low: float | None
    high: float | None
    items: int

    @property
    def is_clear(self) -> bool:
        return self.items >= FEWEST_ITEMS and not (self.low or 0) <= 0 <= (self.high or 0)


@dataclass(frozen=True)
class CriterionAgreement:
    """On one criterion. `items` are those that two or more reviewers answered."""

    alpha: float | None
    low: float | None
    high: float | None
    level: Level
    items: int
    reviewers: int
    raw: float | None
    pairs: list[ReviewerPair]
    leniency: dict[str, Leniency]

    @property
    def grade(self) -> str:
        if self.alpha is None:
            return "undefined"
        if self.items < FEWEST_ITEMS:
            return "too early"
        return (
            "reliable"
            if self.alpha >= RELIABLE_ALPHA
            else "tentative"
            if self.alpha >= TENTATIVE_ALPHA
            else "weak"
        )

    def __str__(self) -> str:
        if self.raw is None:
            return "No item has two labels yet, so agreement cannot be measured."
        if self.alpha is None:
            return "Every label is the same, so agreement cannot be told from chance."
        if self.items < FEWEST_ITEMS:
            return f"With under {FEWEST_ITEMS} items labelled twice, it is too early to tell."
        meaning = {
            "reliable": "They agree well enough to rely on these labels",
            "tentative": "They agree well enough for tentative conclusions only",
            "weak": "Beyond chance they agree too little to rely on one label; sharpen the anchors",
        }[self.grade]
        if self.low is None or self.high is None:
            doubt = " With no disagreement to resample, there is no interval."
        elif any(self.low < limit < self.high for limit in (RELIABLE_ALPHA, TENTATIVE_ALPHA)):
            doubt = " More overlap could change that."
        else:
            doubt = ""
        return f"Two reviewers give the same answer {self.raw:.0%} of the time. {meaning}.{doubt}"


@dataclass(frozen=True)
class ReviewerStats:
    labels: int
    skips: int
    median_seconds: float | None
    summary: str


@dataclass(frozen=True)
class AgreementReport:
    criteria: dict[str, CriterionAgreement]
    reviewers: dict[str, ReviewerStats]

    @property
    def kappas(self) -> dict[str, dict[str, ReviewerPair]]:
        """By the pair's names, then by criterion."""
        by_pair: dict[str, dict[str, ReviewerPair]] = {}
        for name, agreement in self.criteria.items():
            for pair in agreement.pairs:
                by_pair.setdefault(f"{pair.first}, {pair.second}", {})[name] = pair
        return by_pair


def measure_agreement(ledger: QueueLabels) -> AgreementReport:
    criteria = {criterion.name: _agreement(ledger, criterion) for criterion in ledger.criteria}
    dockets = ledger.by_item.values()
    said = defaultdict(list)
    for judgment in (judgment for docket in dockets for judgment in docket.labels + docket.skips):
        said[judgment.signature].append(judgment.label)
    reviewers = {}
    for name, verdicts in sorted(said.items()):
        given = [verdict for verdict in verdicts if verdict.state == "given"]
        times = [verdict.duration_ms / 1000 for verdict in given if verdict.duration_ms is not None]
        pace = median(times) if times else None
        leniency = {
            key: found.leniency[name] for key, found in criteria.items() if name in found.leniency
        }
        summary = _habits_in_words(len(given), pace, leniency)
        reviewers[name] = ReviewerStats(len(given), len(verdicts) - len(given), pace, summary)
    return AgreementReport(criteria, reviewers)


def agreement_to_dict(ledger: QueueLabels) -> dict[str, Any]:
    found = measure_agreement(ledger)
    return {
        "queue": ledger.queue.name,
        "criteria": {name: asdict(a) | {"summary": str(a)} for name, a in found.criteria.items()},
        "reviewers": {name: asdict(habits) for name, habits in found.reviewers.items()},
        "win_rates": {name: asdict(rate) for name, rate in ledger.win_rates().items()},
        "open_disputes": sum(map(ledger.is_open, ledger.by_item.values())),
    }


def _agreement(ledger: QueueLabels, criterion: Criterion) -> CriterionAgreement:
    answered = [docket.answers(criterion) for docket in ledger.by_item.values()]
    shared = [answers for answers in answered if len(answers) > 1]
    units = [[comparable(answer) for answer in answers.values()] for answers in shared]
    level = _LEVELS.get(criterion.type, "nominal")
    return CriterionAgreement(
        *krippendorff_alpha(units, level),
        level=level,
        items=len(units),
        reviewers=len({name for answers in answered for name in answers}),
        raw=raw_agreement(units),
        pairs=_pairs(shared, is_scale=level == "ordinal"),
        leniency=_leniency(shared, criterion) if criterion.type in ("scale", "yes_no") else {},
    )


def _pairs(shared: list[dict[str, Answer]], *, is_scale: bool) -> list[ReviewerPair]:
    together = defaultdict(list)
    for answers in shared:
        for first, second in combinations(sorted(answers), 2):
            together[first, second].append(
                (comparable(answers[first]), comparable(answers[second]))
            )
    return [
        ReviewerPair(
            *names,
            len(pairs),
            cohen_kappa(pairs),
            cohen_kappa(pairs, quadratic=True) if is_scale else None,
            raw_agreement(pairs),
        )
        for names, pairs in sorted(together.items())
    ]


def _leniency(shared: list[dict[str, Any]], criterion: Criterion) -> dict[str, Leniency]:
    sign = 1 if criterion.higher_is_better else -1
    gaps = defaultdict(list)
    for answers in shared:
        for name, own in answers.items():
            gaps[name].append(
                sign * (own - fmean(a for other, a in answers.items() if other != name))
            )
    return {
        name: Leniency(*confidence_interval(own, "mean", (None, None)), len(own))
        for name, own in sorted(gaps.items())
    }


def _habits_in_words(labels: int, pace: float | None, leniency: dict[str, Leniency]) -> str:
    work = f"Gave {pluralize(labels, 'label')}" + (
        "." if pace is None else f", typically in {pace:.1f} s."
    )
    clear = {name: found.value or 0 for name, found in leniency.items() if found.is_clear}
    if not clear:
        return work + (" Not clearly stricter or kinder than the others." if leniency else "")
    name = max(clear, key=lambda key: abs(clear[key]))
    way = "Kinder" if clear[name] > 0 else "Stricter"
    return f"{work} {way} than the others on {name}, by {abs(clear[name]):.2f} on average."
