"""How two runs differ apart from their scores: in their settings, and in what they cover."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ragjury._features.results import load_score_vector
from ragjury._formatting import format_list
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import labels, runs, scores
from ragjury._store.database import Transaction

# By name, the base's and the candidate's.
Shared = Mapping[str, tuple[RunMetric, RunMetric]]
_SOUNDS_BAD = re.compile(r"(?i)imported\..*(halluc|toxic|bias|harm|error|noise|cost|latency)")


class SettingChange(NamedTuple):
    """`None` stands for a setting that a run does not have."""

    setting: str
    base: str | None
    candidate: str | None


def changes(
    tx: Transaction, base: RunInfo, candidate: RunInfo, shared: Shared
) -> list[SettingChange]:
    unequal = {n: pair for n, pair in shared.items() if pair[0].fingerprint != pair[1].fingerprint}
    sides = []
    for side, run in enumerate((base, candidate)):
        stored = scores.settings_of(tx, run.id)
        settings = {
            "dataset": f"{run.dataset}@{run.dataset_version}",
            "model": ", ".join(sorted(runs.slice_sizes(tx, run, "model"))) or None,
            **{key: value for key, value in run.provenance.items() if key != "clean_run"},
            **{
                name: {"version": pair[side].metric.version, **stored.get(name, {})}
                for name, pair in unequal.items()
            },
        }
        sides.append(dict(_flat(settings)))
    was, now = sides
    return [SettingChange(k, was.get(k), now.get(k)) for k in was | now if was.get(k) != now.get(k)]


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key.lstrip('_')}.")
        elif value is not None:
            yield (
                prefix + key,
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False),
            )


def warnings(
    tx: Transaction,
    both: tuple[RunInfo, RunInfo],
    metrics: Sequence[Mapping[str, RunMetric]],
    shared: Shared,
    pairs: int,
) -> list[str]:
    base, candidate = both
    found = []
    if pairs < max(base.cases, candidate.cases):
        found.append(
            f"The runs cover different cases: {pairs:,} are in both, {base.cases - pairs:,} only "
            f"in {base.name} and {candidate.cases - pairs:,} only in {candidate.name}."
        )
    if base.version_id != candidate.version_id:
        versions = " and ".join(f"{run.dataset}@{run.dataset_version}" for run in both)
        found.append(f"The runs were scored against different dataset versions: {versions}.")
    return found + of_metrics(tx, both, metrics, shared)


def of_metrics(
    tx: Transaction,
    both: tuple[RunInfo, RunInfo],
    metrics: Sequence[Mapping[str, RunMetric]],
    shared: Shared,
) -> list[str]:
    found = []
    if unequal := [name for name, (a, b) in shared.items() if a.fingerprint != b.fingerprint]:
        found.append(
            f"The metric version or settings of {format_list(unequal)} differ between the runs, "
            "so a "
            "difference may not be the system's. `ragjury score RUN --metrics ...` scores afresh."
        )
    for run, own, other in zip(both, metrics, reversed(metrics), strict=True):
        if alone := [name for name in own if name not in other]:
            found.append(f"Only {run.name} has {format_list(alone, 4)}.")
        if unfinished := [n for n in shared if _has_pending(tx, run, own[n])]:
            found.append(f"{run.name} is not fully scored on {format_list(unfinished, 4)}.")
    if any(
        metric.from_labels and labels.has_non_random_labels(tx, run.id, metric)
        for pair in shared.values()
        for run, metric in zip(both, pair, strict=True)
    ):
        found.append("Some rated cases were picked, not drawn at random, so ratings may mislead.")
    if unsure := [
        n for n, (_, m) in shared.items() if _SOUNDS_BAD.match(n) and m.metric.higher_is_better
    ]:
        found.append(
            f"A higher {format_list(unsure)} counts as better. If it is not, "
            "list it in ragjury.toml "
            "under [evaluators.imported] lower_is_better, and score the runs again."
        )
    return found


def _has_pending(tx: Transaction, run: RunInfo, metric: RunMetric) -> bool:
    if metric.from_labels or metric.aggregate:
        return False
    return len(load_score_vector(tx, run, metric).column.ids) < run.cases
