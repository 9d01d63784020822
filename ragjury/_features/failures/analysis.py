"""Why a run's cases fail, where they fail most, and what to fix first."""

from collections import Counter
from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.failures import causes
from ragjury._features.failures.causes import FAILURE_CAUSES, UNTOLD
from ragjury._features.results import load_score_vector, run_metrics, slice_members
from ragjury._formatting import pluralize
from ragjury._records.metric import Aggregate
from ragjury._records.run import RunInfo
from ragjury._statistics.intervals import share_of
from ragjury._statistics.paired import LEVEL, holm
from ragjury._store import listing, runs
from ragjury._store.bulk import Ids
from ragjury._store.database import Transaction

DEFAULT_TOP = 5
_MOST_VALUES = 200
_FEWEST_CASES = 5
_BY_WORDS, _LONGEST_REFERENCE = ("answer_match", "token_f1", "exact_match"), 25
_BLIND_SPOTS = {
    "correctness": "Wrong answers cannot be seen: no metric of correctness applies.",
    "support": "Unsupported answers cannot be seen: there is no faithfulness or grounding metric.",
    "refusals": "Refusals cannot be seen: the run has no refusal metric.",
}


@dataclass(frozen=True)
class WeakSlice:
    """`rate` is the share of its cases that fail, and `rest` that of all the others."""

    tag: str
    value: str
    rate: Aggregate
    rest: float
    adjusted_p: float
    commonest: str


@dataclass(frozen=True)
class FailureAnalysis:
    run: RunInfo
    top: int
    # The cases on which some metric tells whether they fail.
    checked: int
    # The failing outputs by cause, the commonest first.
    outputs: dict[str, list[int]]
    weak: list[WeakSlice]
    metrics: list[str]
    notes: list[str]

    @property
    def failing(self) -> int:
        return sum(map(len, self.outputs.values()))

    def share(self, cause: str) -> Aggregate:
        return _rate(len(self.outputs.get(cause, ())), self.checked, self.run.cases)

    @property
    def title(self) -> str:
        if not self.checked:
            return f"No metric of {self.run.name} tells which cases fail"
        if not self.failing:
            return f"None of the {pluralize(self.checked, 'checked case')} of {self.run.name} fails"
        first = FAILURE_CAUSES[next(iter(self.outputs))].title.lower()
        return (
            f"{self.failing:,} of {pluralize(self.checked, 'case')} fail, most often by “{first}”"
        )

    @property
    def advice(self) -> str | None:
        """The most promising thing to fix."""
        if not self.outputs:
            return None
        (key, outputs), *others = self.outputs.items()
        cause, share = FAILURE_CAUSES[key], len(outputs) / self.checked
        words = (
            f"Fix first: {cause.title.lower()}. That could fix up to "
            f"{pluralize(len(outputs), 'case')}, {share:.0%} of those checked. {cause.remedy}"
        )
        if weak := next((part for part in self.weak if part.commonest == key), None):
            words += f" Begin where {weak.tag} is {weak.value}."
        # Two counts of the same cases differ by chance by about the root of their sum.
        if others and len(outputs) - len(others[0][1]) < 2 * len(outputs + others[0][1]) ** 0.5:
            words += f" “{FAILURE_CAUSES[others[0][0]].title}” may be as common."
        return words

    def to_dict(self, workspace: Workspace) -> dict[str, Any]:
        with workspace.read() as tx:
            ids = {cause: listing.keys_of(tx, outputs) for cause, outputs in self.outputs.items()}
        return {
            "run": self.run.name,
            "checked": self.checked,
            "failing": self.failing,
            "causes": {
                cause: {"cases": len(ids.get(cause, ()))}
                | {name: getattr(self.share(cause), name) for name in ("value", "low", "high")}
                | {"ids": ids.get(cause, [])}
                for cause in FAILURE_CAUSES
            },
            "weak_slices": [asdict(part) for part in self.weak],
            "advice": self.advice,
            "metrics": self.metrics,
            "notes": self.notes,
        }


def analyse_failures(workspace: Workspace, run: RunInfo, top: int = DEFAULT_TOP) -> FailureAnalysis:
    if top < 1:
        raise InputError("The number of passages that count as the top must be at least 1.")
    with workspace.read() as tx:
        own = {metric.name: metric for metric in run_metrics(tx, run)}
        ids = runs.output_array(tx, run)
        if is_wordy := _has_long_references(tx, ids):
            own = {name: metric for name, metric in own.items() if name not in _BY_WORDS}
        used = [own[name] for names in causes.signs(own).values() for name in names]
        samples = {metric.name: load_score_vector(tx, run, metric) for metric in used}
        crashed = runs.output_array(tx, run, only_failed=True)
        told = causes.FailureClassifier(samples, ids, crashed, top).causes()
        weak = _weak_slices(tx, run, ids[told != UNTOLD], outcomes := told[told != UNTOLD])
    by_cause = {key: ids[told == place].tolist() for place, key in enumerate(FAILURE_CAUSES)}
    outputs = dict(sorted(((k, o) for k, o in by_cause.items() if o), key=lambda p: -len(p[1])))
    names = [name for name, sample in samples.items() if len(sample.numbers)]
    notes = [
        words
        for sign, words in _BLIND_SPOTS.items()
        if "answer" in run.columns and not causes.signs(names)[sign]
    ]
    if is_wordy:
        notes.append("The references are too long for shared words to tell a wrong answer.")
    if unchecked := run.cases - len(outcomes):
        notes.append(f"No score tells whether the other {pluralize(unchecked, 'case')} fail.")
    if any(len(s.column.ids) < run.cases and not s.source.from_labels for s in samples.values()):
        notes.append("Scoring is unfinished, so the counts will change.")
    return FailureAnalysis(run, top, len(outcomes), outputs, weak, names, notes)


def _has_long_references(tx: Transaction, ids: Ids) -> bool:
    """Going by a few hundred cases from all through the run."""
    cases = runs.load_cases(tx, ids[:: len(ids) // 200 + 1].tolist()).values()
    sizes = [min(len(text.split()) for text in case.reference) for case in cases if case.reference]
    return bool(sizes) and median(sizes) > _LONGEST_REFERENCE


def _rate(failing: int, checked: int, cases: int) -> Aggregate:
    return Aggregate(*share_of(failing, checked), checked, cases - checked, 0)


def _weak_slices(tx: Transaction, run: RunInfo, checked: Ids, outcomes: Ids) -> list[WeakSlice]:
    """By Fisher's exact test against all the other cases, corrected for the number of slices."""
    total, failing = len(outcomes), int(np.sum(outcomes >= 0))
    if not 0 < failing < total:
        return []
    from scipy.stats import hypergeom

    parts, seen = [], set()
    for tag in (tag for tag, values in runs.tags(tx, run.id).items() if values <= _MOST_VALUES):
        for value, ids in slice_members(tx, run, tag).items():
            inside = np.flatnonzero(np.isin(checked, ids))
            # Two tags that pick out the same cases are one finding.
            if _FEWEST_CASES <= len(inside) < total and inside.tobytes() not in seen:
                seen.add(inside.tobytes())
                sizes = np.bincount(
                    (own := outcomes[inside])[own >= 0], minlength=len(FAILURE_CAUSES)
                )
                found = +Counter(dict(zip(FAILURE_CAUSES, sizes.tolist(), strict=True)))
                parts.append((tag, value, _rate(found.total(), len(inside), len(ids)), found))
    ps = hypergeom.sf(
        [found.total() - 1 for *_, found in parts], total, failing, [p[2].scored for p in parts]
    )
    weak = [
        WeakSlice(
            *(tag, value, rate, (failing - found.total()) / (total - rate.scored), p),
            found.most_common(1)[0][0],
        )
        for (tag, value, rate, found), p in zip(parts, holm(ps.tolist()), strict=True)
        if p < LEVEL
    ]
    return sorted(weak, key=lambda part: part.adjusted_p)
