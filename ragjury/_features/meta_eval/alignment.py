"""Which metric should we believe? Each one against each criterion that people rated."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from ragjury._features.results import load_score_vector
from ragjury._features.review import (
    FinalLabels,
    QueueLabels,
    final_labels_of,
    is_model_labelled,
    label_source,
)
from ragjury._formatting import format_list
from ragjury._records.metric import Metric
from ragjury._records.review import NON_RANDOM_SAMPLING, QueuedAnswer
from ragjury._statistics import ranks
from ragjury._statistics.intervals import Estimate, Values
from ragjury._statistics.ranks import UNDEFINED, Groups
from ragjury._store import queues, runs, scores

LENGTH = Metric("answer length", "The number of characters in the answer.", bounds=(0, None))
_MOST_TRACKED = 3
_FEWEST_TO_RECOMMEND = 20
# A weaker correlation is of no use, and two metrics this alike say the same.
_WEAKEST, _REDUNDANT = 0.2, 0.9


@dataclass(frozen=True)
class Fit:
    """`spearman` has the sign of the raw values; the others take a better value to mean good."""

    metric: Metric
    items: int
    spearman: Estimate
    auroc: Estimate = UNDEFINED
    kappa: Estimate = UNDEFINED
    threshold: float | None = None
    # 1 where a rise in the metric should go with a rise in the rating; else -1.
    sign: int = 1

    @property
    def strength(self) -> Estimate:
        """Spearman's rho, above 0 where the two agree on what is better."""
        value, low, high = (None if end is None else self.sign * end for end in self.spearman)
        return (value, low, high) if self.sign > 0 else (value, high, low)

    @property
    def rule(self) -> str:
        side = "above" if self.metric.higher_is_better else "below"
        return "" if self.threshold is None else f"{side} {self.threshold:,.4g}"

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = {"items": self.items, "threshold": self.threshold}
        for name in ("spearman", "auroc", "kappa"):
            document |= zip((name, f"{name}_low", f"{name}_high"), getattr(self, name), strict=True)
        return document


@dataclass(frozen=True)
class Aligned:
    """One criterion. `fits` are best first; `people` is one reviewer against the others' mean."""

    rated: FinalLabels
    fits: dict[str, Fit]
    length: Fit
    people: Fit

    @property
    def trusted(self) -> list[Fit]:
        """Clearly above 0, strong enough to use, and stronger than the answer's length."""
        least = max(_WEAKEST, abs(self.length.spearman[0] or 0))
        return [
            fit
            for fit in self.fits.values()
            if fit.items >= _FEWEST_TO_RECOMMEND
            if (fit.strength[1] or 0) > 0 and (fit.strength[0] or 0) > least
        ]


@dataclass(frozen=True)
class Recommendation:
    metric: str
    criterion: str
    spearman: float | None
    threshold: float | None
    summary: str


@dataclass(frozen=True)
class Dispute:
    """An answer that the metric and the raters put far apart."""

    place: QueuedAnswer
    score: float
    rating: float
    metric_is_kinder: bool


@dataclass(frozen=True)
class Alignment:
    queue: str
    whose: str
    criteria: dict[str, Aligned]
    notes: list[str]
    places: dict[int, QueuedAnswer]
    # By metric name, then by item.
    values: dict[str, dict[int, float]]

    @property
    def title(self) -> str:
        if not (best := next(iter(self.recommended), None)):
            return f"No metric clearly follows {self.whose} yet"
        return f"{best.metric} follows {self.whose} best, on {best.criterion}"

    @property
    def why_none(self) -> str:
        if all(len(a.rated.final) < 2 * _FEWEST_TO_RECOMMEND for a in self.criteria.values()):
            return "There are few ratings so far. Fifty or more would tell the metrics apart."
        return "None does clearly better than the answer's length. Try a judged metric."

    @cached_property
    def recommended(self) -> list[Recommendation]:
        """Each criterion's best metric first, then the runners-up that add something."""
        candidates = [
            (rank, -(fit.strength[0] or 0), name, fit)
            for name, aligned in self.criteria.items()
            for rank, fit in enumerate(aligned.trusted)
        ]
        chosen: list[Recommendation] = []
        for *_, name, fit in sorted(candidates, key=lambda row: row[:2]):
            metric = fit.metric.name
            if len(chosen) < _MOST_TRACKED and not any(
                self._alike(metric, c.metric) for c in chosen
            ):
                rule = f", and call an answer good {fit.rule}" * bool(fit.rule)
                words = f"Track {metric} for {name} (Spearman {fit.spearman[0]:.2f}){rule}."
                chosen.append(Recommendation(metric, name, fit.spearman[0], fit.threshold, words))
        return chosen

    def _alike(self, first: str, second: str) -> bool:
        both = [item for item in self.values[first] if item in self.values[second]]
        x, y = (np.array([self.values[name][item] for item in both]) for name in (first, second))
        return abs(ranks.spearman(x, y, np.zeros(len(both), np.intp))[0] or 0) > _REDUNDANT

    def disputes(self, criterion: str, name: str) -> list[Dispute]:
        """The widest first, by where each side ranks the answer among the others."""
        aligned, scored = self.criteria[criterion], self.values[name]
        fit, final = aligned.fits[name], aligned.rated.final
        items = [item for item in final if item in scored]
        if len(items) < 2:
            return []
        x = np.array([scored[item] for item in items]) * _direction(fit.metric)
        y = np.array([final[item] for item in items])
        gaps = ranks.shares_below(x) - ranks.shares_below(y * _direction(aligned.rated.metric))
        disputed = np.abs(gaps) > 0.5
        if fit.threshold is not None:
            passes, side = x > fit.threshold * _direction(fit.metric), _side(aligned.rated, y)
            disputed = (side != 0) & (passes != (side > 0))
            gaps = np.where(passes, 1, -1) * (1 + np.where(passes, gaps, -gaps) + 1e-9)
        return [
            Dispute(self.places[items[at]], scored[items[at]], float(y[at]), bool(gaps[at] > 0))
            for at in np.argsort(-np.abs(gaps), kind="stable")
            if disputed[at]
        ]

    def to_dict(self) -> dict[str, Any]:
        criteria = self.criteria.items()
        return {
            "queue": self.queue,
            "criteria": {c: {n: fit.to_dict() for n, fit in a.fits.items()} for c, a in criteria},
            "yardsticks": {
                c: {"answer_length": a.length.to_dict(), "people": a.people.to_dict()}
                for c, a in criteria
            },
            "recommended": [
                asdict(found)
                | {
                    "disagreements": [
                        {"run": d.place.run, "id": d.place.id, "score": d.score, "rating": d.rating}
                        for d in self.disputes(found.criterion, found.metric)[:20]
                    ]
                }
                for found in self.recommended
            ],
            "notes": self.notes,
        }


def align_metrics(ledger: QueueLabels) -> Alignment:
    criteria = final_labels_of(ledger)
    values: dict[str, dict[int, float]] = {}
    metrics: dict[str, Metric] = {}
    prints: dict[str, set[str]] = {}
    with ledger.workspace.read() as tx:
        places = {
            p.item_id: p
            for p in queues.queued_answers(tx, ledger.queue)
            if p.item_id in ledger.by_item
        }
        rated_runs = {place.run_id for place in places.values()}
        for run in (run for run in runs.list_runs(tx) if run.id in rated_runs):
            own = {p.output_id: p.item_id for p in places.values() if p.run_id == run.id}
            # A percentile or an F1 over classes has no value of its own on one case.
            for metric in (
                m for m in scores.list_metrics(tx, run.id) if m.metric.reducer == "mean"
            ):
                numbers = load_score_vector(tx, run, metric).at(np.array(list(own)))[0].tolist()
                found = {
                    i: v for i, v in zip(own.values(), numbers, strict=True) if not np.isnan(v)
                }
                values.setdefault(metric.name, {}).update(found)
                metrics[metric.name] = metric.metric
                prints.setdefault(metric.name, set()).add(metric.fingerprint)
    lengths = {item: float(place.answer_length or 0) for item, place in places.items()}
    group_of: dict[str, int] = {}
    groups = {item: group_of.setdefault(place.id, len(group_of)) for item, place in places.items()}
    aligned = {}
    for name, labels in criteria.items():
        fits = [_fit(metrics[n], found, labels, groups) for n, found in values.items() if found]
        fits.sort(
            key=lambda fit: (
                fit.items < _FEWEST_TO_RECOMMEND,
                fit.strength[0] is None,
                -(fit.strength[0] or 0),
            )
        )
        by_name = {fit.metric.name: fit for fit in fits}
        length = _fit(LENGTH, lengths, labels, groups)
        aligned[name] = Aligned(labels, by_name, length, _people(labels, groups))

    notes = []
    if is_model_labelled(ledger):
        notes.append("These ratings are model-labelled, so this says nothing about people.")
    if any(place.sampling in NON_RANDOM_SAMPLING for place in places.values()):
        notes.append("Some of these cases were picked, not drawn at random, which can skew this.")
    if mixed := [name for name, found in prints.items() if len(found) > 1]:
        notes.append(
            f"The version or settings of {format_list(mixed)} differ between the rated runs."
        )
    return Alignment(ledger.queue.name, label_source(ledger), aligned, notes, places, values)


def _direction(metric: Metric) -> int:
    return 1 if metric.higher_is_better else -1


def _side(labels: FinalLabels, ratings: Values) -> Values:
    """1 on the good side of the scale's middle, -1 on the other, and 0 on it."""
    return np.asarray(np.sign(ratings - sum(labels.bounds) / 2) * _direction(labels.metric))


def _fit(
    metric: Metric, values: Mapping[int, float], labels: FinalLabels, group_of: Mapping[int, int]
) -> Fit:
    items = [item for item in labels.final if item in values]
    x, y = (np.array([side[item] for item in items]) for side in (values, labels.final))
    groups: Groups = np.array([group_of[item] for item in items], dtype=np.intp)
    side = _side(labels, y)
    goodness, good = (x * _direction(metric))[side != 0], side[side != 0] > 0
    threshold = ranks.best_threshold(goodness, good)
    is_flat = threshold is None
    return Fit(
        metric,
        len(items),
        ranks.spearman(x, y, groups),
        UNDEFINED if is_flat else ranks.auroc(goodness, good, groups[side != 0]),
        UNDEFINED if is_flat else ranks.kappa(goodness, good, groups[side != 0]),
        threshold and threshold * _direction(metric),
        _direction(metric) * _direction(labels.metric),
    )


def _people(labels: FinalLabels, group_of: Mapping[int, int]) -> Fit:
    rows = [
        (own, fmean(said[:place] + said[place + 1 :]), group_of[item])
        for item, said in labels.by_reviewer.items()
        for place, own in enumerate(said if said[1:] else ())
    ]
    own, others, groups = np.array(rows).reshape(-1, 3).T
    items = sum(len(said) > 1 for said in labels.by_reviewer.values())
    meaning = "One reviewer's rating, against the mean of the other reviewers of the same answer."
    return Fit(
        Metric("one reviewer", meaning), items, ranks.spearman(own, others, groups.astype(np.intp))
    )
