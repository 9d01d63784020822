"""What a comparison of two runs found, in numbers and in words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ragjury._features.compare.comparability import SettingChange
from ragjury._features.results import headline_metrics
from ragjury._formatting import pluralize
from ragjury._records.metric import Metric, format_value
from ragjury._records.run import RunInfo
from ragjury._statistics.paired import Delta
from ragjury._store.bulk import Ids

Verdict = Literal["better", "worse", "inconclusive"]


@dataclass(frozen=True)
class MetricDifference:
    """One metric over the cases that have a value in both runs. Wins are the candidate's."""

    metric: Metric
    gap: Delta | None
    wins: int = 0
    ties: int = 0
    losses: int = 0
    # Corrected for this many tests.
    adjusted_p: float = 1.0
    tests: int = 1
    # Equal for two metrics whose pairs differ in just the same way.
    signature: int = 0
    # Each side's number of values, where the runs share no case and so nothing is paired.
    apart: tuple[int, int] | None = None

    @property
    def size(self) -> str:
        return (
            "{:,} and {:,} cases".format(*self.apart)
            if self.apart
            else pluralize(self.pairs, "pair")
        )

    @property
    def pairs(self) -> int:
        return self.wins + self.ties + self.losses

    @property
    def verdict(self) -> Verdict:
        if not (self.gap and self.gap.is_clear(self.adjusted_p)) or self._is_a_blink:
            return "inconclusive"
        return "better" if (self.gap.difference > 0) == self.metric.higher_is_better else "worse"

    @property
    def _is_a_blink(self) -> bool:
        """Under a millisecond, two runs' times differ with the machine's state alone."""
        return self.metric.unit == "ms" and self.gap is not None and abs(self.gap.difference) < 1

    @property
    def detectable(self) -> float | None:
        return self.gap.detectable(self.tests) if self.gap else None

    @property
    def p_in_words(self) -> str:
        return "< 0.001" if self.adjusted_p < 0.001 else f"{self.adjusted_p:.3f}"

    def signed(self, value: float | None) -> str:
        """With the decimals that the interval's width makes meaningful."""
        if value is None or not self.gap:
            return "–"
        size = (self.gap.high or 0) - (self.gap.low or 0) or abs(self.gap.difference) or 1
        if self.metric.unit:  # a wide interval must not round the difference to 0
            size = min(size, 10 * abs(self.gap.difference) or size)
        decimals = min(max(1 - math.floor(math.log10(size)), 0), 12)
        text = f"{abs(value):,.{max(decimals, 3) if self.metric.bounds == (0, 1) else decimals}f}"
        return "+−"[value < 0] + text if text.strip("0.") else text

    @property
    def interval(self) -> str:
        if not self.gap or self.gap.low is None:
            return "–"
        return f"{self.signed(self.gap.low)} to {self.signed(self.gap.high)}"

    def __str__(self) -> str:
        name, gap, pairs = self.metric.name, self.gap, self.size
        if gap is None:
            return f"{name} is not defined for both runs on the same cases."
        if not gap.changed:
            moved = f"{name} is the same on all {pairs}"
        else:
            was, now = (format_value(v, self.metric) for v in (gap.base, gap.candidate))
            within = f", 95% interval {self.interval}" * (gap.low is not None)
            moved = f"{name} went from {was} to {now} ({self.signed(gap.difference)}{within})"
        if self.verdict != "inconclusive":
            return f"{moved}, which is {self.verdict} beyond chance."
        if gap.changed and self._is_a_blink:
            return f"{moved}, which is too little to count."
        if gap.changed:
            alone = f" once {self.tests} comparisons are allowed for" * gap.is_clear(gap.p)
            moved += f", which could be chance{alone}"
        least, greatest = self.metric.bounds
        size = self.detectable
        if size is None or (least is not None and greatest is not None and size > greatest - least):
            return f"{moved}. That is too few cases to show a difference."
        shown = format_value(size, self.metric, unit=self.metric.stage != "people")
        return (
            f"{moved}. {pairs} would usually show a difference of {shown}." if size else f"{moved}."
        )

    def to_dict(self) -> dict[str, Any]:
        names = ("base", "candidate", "difference", "low", "high", "p")
        return {name: getattr(self.gap, name, None) for name in names} | {
            "adjusted_p": self.adjusted_p if self.gap else None,
            **{name: getattr(self, name) for name in ("pairs", "wins", "ties", "losses")},
            "unpaired": self.apart,
            "verdict": self.verdict,
            "detectable": self.detectable,
            "summary": str(self),
        }


@dataclass(frozen=True)
class Pairing:
    """The cases that two runs share, by id, and their outputs in each."""

    outputs: tuple[Ids, Ids]
    # The ids under which the two runs were asked different things.
    reworded: list[str]


@dataclass(frozen=True)
class Comparison:
    base: RunInfo
    candidate: RunInfo
    pairs: int
    metrics: dict[str, MetricDifference]
    changes: list[SettingChange]
    warnings: list[str]
    # By tag, by its value, and by metric.
    slices: dict[str, dict[str, dict[str, MetricDifference]]] = field(default_factory=dict)
    # `None` for two samples of traffic.
    pairing: Pairing | None = field(default=None, repr=False, compare=False)

    def having(self, verdict: Verdict) -> list[str]:
        """The leading metrics first."""
        found = [d.metric for d in self.metrics.values() if d.verdict == verdict]
        return [metric.name for metric in sorted(found, key=lambda metric: not metric.headline)]

    @property
    def leading(self) -> list[MetricDifference]:
        """A handful; and with them any rating, or the clearest metric, that has a verdict."""
        tested = [d for d in self.metrics.values() if d.gap]
        names = {metric.name for metric in headline_metrics([d.metric for d in tested], 8)}
        for verdict in ("better", "worse"):
            clear = [d for d in tested if d.verdict == verdict]
            names |= {d.metric.name for d in clear if d.metric.stage == "people"}
            if clear and names.isdisjoint(d.metric.name for d in clear):
                names.add(min(clear, key=lambda d: d.adjusted_p).metric.name)
        return [d for d in tested if d.metric.name in names]

    @property
    def title(self) -> str:
        better, worse = self.having("better"), self.having("worse")
        if better and worse:
            return (
                f"{self.candidate.name} is better than {self.base.name} in part, and worse in part"
            )
        if better or worse:
            word, among = "better" if better else "worse", pluralize(len(self.metrics), "metric")
            share = f"{len(better or worse)} of {among}"
            return f"{self.candidate.name} is {word} than {self.base.name} on {share}"
        return f"No clear difference between {self.candidate.name} and {self.base.name}"

    def __str__(self) -> str:
        parts = [
            f"{verdict.capitalize()} on {_listed(names)}."
            for verdict in ("better", "worse")
            if (names := self.having(verdict))
        ]
        rated = [d for name, d in self.metrics.items() if name.startswith("human.") and d.gap]
        if parts and rated and all(d.verdict == "inconclusive" for d in rated):
            parts.append("People's ratings show no clear difference.")
        if not parts and (first := self.main):
            parts.append(str(first))
        tests = max((d.tests for d in self.metrics.values()), default=1)
        allowed = f", allowing for {tests} comparisons" * (tests > 1)
        apart = f"{self.base.cases:,} and {self.candidate.cases:,} different cases"
        on = pluralize(self.pairs, "shared case") if self.pairs else apart
        return " ".join([*parts, f"On {on}{allowed}."])

    @property
    def main(self) -> MetricDifference | None:
        """What to look into first."""
        stages = {"people": 0, "answer": 1}
        return min(
            self.leading,
            key=lambda d: (d.verdict == "inconclusive", stages.get(d.metric.stage, 2)),
            default=None,
        )

    def to_dict(self) -> dict[str, Any]:
        def documents(metrics: Mapping[str, MetricDifference]) -> dict[str, Any]:
            return {name: difference.to_dict() for name, difference in metrics.items()}

        return {
            "base": self.base.name,
            "candidate": self.candidate.name,
            "pairs": self.pairs,
            "summary": f"{self.title}. {self}",
            "metrics": documents(self.metrics),
            "slices": {
                tag: {value: {"metrics": documents(part)} for value, part in parts.items()}
                for tag, parts in self.slices.items()
            },
            "changes": [change._asdict() for change in self.changes],
            "warnings": self.warnings,
        }


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if names[4:] else "")
