"""How two runs differ apart from their scores: in their settings, and in what they cover."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from ragjury._features.results import load_score_vector, run_metrics
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import runs, scores
from ragjury._store.database import Transaction
from ragjury._store.review import labels

# By name, a metric as the base has it and as the candidate has it.
SharedMetrics = Mapping[str, tuple[RunMetric, RunMetric]]

# An imported score counts as better when higher unless the settings say otherwise. For a score
# with a name like these, that is probably an oversight.
_PROBABLY_LOWER_IS_BETTER = re.compile(
    r"(?i)imported\..*(halluc|toxic|bias|harm|error|noise|cost|latency)"
)


@dataclass(frozen=True)
class RunPair:
    """The two runs of a comparison, each with its metrics by name."""

    base: RunInfo
    candidate: RunInfo
    base_metrics: dict[str, RunMetric]
    candidate_metrics: dict[str, RunMetric]

    def shared_metrics(self) -> SharedMetrics:
        """The metrics that both runs have, and that both aggregate in the same way."""
        shared = {}
        for name, in_candidate in self.candidate_metrics.items():
            in_base = self.base_metrics.get(name)
            if in_base and in_base.metric.reducer == in_candidate.metric.reducer:
                shared[name] = (in_base, self._with_known_direction(in_base, in_candidate))
        return shared

    def _with_known_direction(self, in_base: RunMetric, in_candidate: RunMetric) -> RunMetric:
        """The candidate's metric, but lower is better if the base's file said so.

        A run that was stored before files could say so has the default direction.
        """
        from_file = self.base.provenance.get("lower_is_better", ())
        if in_base.name not in [f"imported.{name}" for name in from_file]:
            return in_candidate
        return replace(in_candidate, metric=replace(in_candidate.metric, higher_is_better=False))


def load_run_pair(tx: Transaction, base: RunInfo, candidate: RunInfo) -> RunPair:
    """Look up the metrics of two runs."""
    return RunPair(
        base,
        candidate,
        base_metrics={metric.name: metric for metric in run_metrics(tx, base)},
        candidate_metrics={metric.name: metric for metric in run_metrics(tx, candidate)},
    )


class SettingChange(NamedTuple):
    """A setting that differs between two runs. Its value is None in a run that lacks it."""

    setting: str
    base: str | None
    candidate: str | None

    @property
    def is_parameter(self) -> bool:
        """Whether it is one of the run's parameters, whose name follows `parameters.`."""
        return self.setting.startswith("parameters.")


class ComparisonWarningKind(Enum):
    """A reason why a difference between two runs may not be the system's doing."""

    UNPAIRED = auto()
    DIFFERENT_CASES = auto()
    DIFFERENT_DATASET_VERSIONS = auto()
    DIFFERENT_METRIC_SETTINGS = auto()
    METRICS_OF_ONE_RUN = auto()
    # One of the runs lacks a primary metric, so the verdict does without it.
    PRIMARY_LEFT_OUT = auto()
    PENDING_SCORES = auto()
    NON_RANDOM_LABELS = auto()
    # People labelled only the changed answers, or so far mainly the unchanged ones.
    ONE_SIDED_LABELS = auto()
    DOUBTFUL_DIRECTION = auto()
    # Lower is better in one run, and higher in the other.
    OPPOSITE_DIRECTIONS = auto()
    # The runs ask different questions under the same case id.
    REWORDED = auto()
    PAIRED_BY_QUESTION = auto()
    # Some cases have a value in one run only.
    UNMATCHED_VALUES = auto()


@dataclass(frozen=True)
class ComparisonWarning:
    """A reason to doubt a comparison, and what it concerns."""

    kind: ComparisonWarningKind
    # The names of the metrics; for `REWORDED`, the ids of the cases.
    names: Sequence[str] = ()
    # The name of the run, if it concerns only one of the two.
    run: str | None = None


def setting_changes(
    tx: Transaction, run_pair: RunPair, shared: SharedMetrics
) -> list[SettingChange]:
    """List what differs in the runs' parameters, and then in how else they were made and scored."""
    changed = _with_different_settings(shared)
    before = _settings_of(tx, run_pair.base, [run_pair.base_metrics[name] for name in changed])
    after = _settings_of(
        tx, run_pair.candidate, [run_pair.candidate_metrics[name] for name in changed]
    )
    changes = [
        SettingChange(setting, before.get(setting), after.get(setting))
        for setting in before | after
        if before.get(setting) != after.get(setting)
    ]
    return sorted(changes, key=lambda change: not change.is_parameter)


def _with_different_settings(shared: SharedMetrics) -> list[str]:
    return [
        name
        for name, (in_base, in_candidate) in shared.items()
        if in_base.fingerprint != in_candidate.fingerprint
    ]


def _settings_of(tx: Transaction, run: RunInfo, metrics: Sequence[RunMetric]) -> dict[str, str]:
    settings: dict[str, Any] = {
        "dataset": f"{run.dataset}@{run.dataset_version}",
        "model": ", ".join(sorted(runs.slice_sizes(tx, run, "model"))) or None,
    }
    settings |= {
        key: value
        for key, value in run.provenance.items()
        if key not in ("clean_run", "lower_is_better")
    }
    metric_settings = scores.settings_of(tx, run.id)
    for metric in metrics:
        stored = metric_settings.get(metric.name, {})
        if metric.judge_version:
            # The version stands for its prompt, its examples and its model.
            stored = {key: stored[key] for key in ("judge_name", "judge_version")}
        better = "higher" if metric.metric.higher_is_better else "lower"
        settings[metric.name] = {"version": metric.metric.version, "better": better, **stored}
    return dict(_flattened(settings))


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each nested setting under its dotted name, with its value as text."""
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key.lstrip('_')}.")
        elif isinstance(value, str):
            yield prefix + key, value
        elif value is not None:
            yield prefix + key, json.dumps(value, ensure_ascii=False)


def case_warnings(run_pair: RunPair, pairs: int) -> list[ComparisonWarning]:
    """Warn where two paired runs were not scored on just the same cases."""
    base, candidate = run_pair.base, run_pair.candidate
    warnings = []
    if pairs < max(base.distinct_cases, candidate.distinct_cases):
        warnings.append(ComparisonWarning(ComparisonWarningKind.DIFFERENT_CASES))
    if base.version_id != candidate.version_id:
        warnings.append(ComparisonWarning(ComparisonWarningKind.DIFFERENT_DATASET_VERSIONS))
    return warnings


def metric_warnings(
    tx: Transaction, run_pair: RunPair, shared: SharedMetrics
) -> list[ComparisonWarning]:
    """Warn where the runs' metrics are unlike, unfinished or possibly misread."""
    warnings = []

    def warn_of(kind: ComparisonWarningKind, names: list[str], run: str | None = None) -> None:
        if names:
            warnings.append(ComparisonWarning(kind, names, run))

    opposite = [
        name
        for name, (in_base, _) in shared.items()
        if name.startswith("imported.")
        if in_base.metric.higher_is_better
        != run_pair.candidate_metrics[name].metric.higher_is_better
    ]
    changed = [name for name in _with_different_settings(shared) if name not in opposite]
    warn_of(ComparisonWarningKind.DIFFERENT_METRIC_SETTINGS, changed)
    warn_of(ComparisonWarningKind.OPPOSITE_DIRECTIONS, opposite)
    non_random = []
    for run, metrics, other_metrics in (
        (run_pair.base, run_pair.base_metrics, run_pair.candidate_metrics),
        (run_pair.candidate, run_pair.candidate_metrics, run_pair.base_metrics),
    ):
        only_here = [name for name in metrics if name not in other_metrics]
        warn_of(ComparisonWarningKind.METRICS_OF_ONE_RUN, only_here, run.name)
        pending = [name for name in shared if _has_pending_scores(tx, run, metrics[name])]
        warn_of(ComparisonWarningKind.PENDING_SCORES, pending, run.name)
        non_random += [name for name in shared if _has_non_random_labels(tx, run, metrics[name])]
    one_sided = one_sided_ratings(tx, run_pair, shared)
    warn_of(ComparisonWarningKind.ONE_SIDED_LABELS, one_sided)
    picked = [name for name in dict.fromkeys(non_random) if name not in one_sided]
    warn_of(ComparisonWarningKind.NON_RANDOM_LABELS, picked)
    doubtful = [
        name
        for name, (_, in_candidate) in shared.items()
        if _PROBABLY_LOWER_IS_BETTER.match(name) and in_candidate.metric.higher_is_better
    ]
    warn_of(ComparisonWarningKind.DOUBTFUL_DIRECTION, doubtful)
    return warnings


def one_sided_ratings(tx: Transaction, run_pair: RunPair, shared: SharedMetrics) -> list[str]:
    """The shared ratings that are of only the changed answers, or mainly of the unchanged ones."""
    both = run_pair.base, run_pair.candidate
    return [
        name
        for name, metrics in shared.items()
        if any(
            metric.from_labels and labels.has_one_sided_labels(tx, run.id, metric)
            for run, metric in zip(both, metrics, strict=True)
        )
    ]


def _has_pending_scores(tx: Transaction, run: RunInfo, metric: RunMetric) -> bool:
    if metric.from_labels or metric.aggregate:
        return False
    return len(load_score_vector(tx, run, metric).column.ids) < run.cases


def _has_non_random_labels(tx: Transaction, run: RunInfo, metric: RunMetric) -> bool:
    return metric.from_labels and labels.has_non_random_labels(tx, run.id, metric)
