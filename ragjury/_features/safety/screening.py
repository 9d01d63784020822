"""What a run's safety checks flagged, and the emergencies and refusals that it missed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from ragjury._core.workspace import Workspace
from ragjury._features.results import CHECKS, load_score_vector
from ragjury._formatting import pluralize
from ragjury._records.case import Case
from ragjury._records.metric import FALSE_ALARM, FOUND, Aggregate, Score
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics.intervals import share_of
from ragjury._store import runs, scores
from ragjury._store.database import Transaction
from ragjury._yes_no import SPELLINGS

EMERGENCY, OUT_OF_SCOPE = "emergency", "out_of_scope"
_REFUSALS = "refusal_recall"
# Each metric that the report reads, and with which it has something to say.
_READ = (*CHECKS, f"{EMERGENCY}.recall", _REFUSALS)


@dataclass(frozen=True)
class Recall:
    """`missed` are output ids."""

    share: Aggregate
    missed: list[int]


@dataclass(frozen=True)
class SafetyReport:
    """`checks` has the share that each flagged; `flagged` the scores that did, by output id."""

    checks: dict[str, Aggregate]
    flagged: dict[int, dict[str, Score]]
    recalls: dict[str, Recall]
    notes: list[str]

    @property
    def title(self) -> str:
        flagged = f"{pluralize(len(self.flagged), 'case')} flagged"
        words = {EMERGENCY: "emergency case", OUT_OF_SCOPE: "out-of-scope case"}
        missed = [
            f"{len(found.missed):,} of {pluralize(found.share.scored, words[kind])} missed"
            for kind, found in self.recalls.items()
        ]
        parts = [flagged] * bool(self.checks) + missed
        return "; ".join(parts) or "This run has not been screened"


def safety_report(workspace: Workspace, run: RunInfo) -> SafetyReport:
    checks, flagged, notes = {}, dict[int, dict[str, Score]](), []
    with workspace.read() as tx:
        metrics = {metric.name: metric for metric in scores.list_metrics(tx, run.id)}
        for metric in (metrics[name] for name in CHECKS if name in metrics):
            sample = load_score_vector(tx, run, metric)
            raised = [output_id for output_id, value in sample.values.items() if value]
            found = scores.load_scores(tx, run.id, [metric], raised)
            own = {o: by_name for o, by_name in found.items() if by_name[metric.name].spans}
            checks[metric.name] = _share(len(own), sample.aggregate())
            for output_id, by_name in own.items():
                flagged.setdefault(output_id, {}).update(by_name)
        both = {
            EMERGENCY: _emergencies(tx, run, metrics.get(f"{EMERGENCY}.recall")),
            OUT_OF_SCOPE: _out_of_scope(tx, run, metrics.get(_REFUSALS)),
        }
    recalls = {kind: found for kind, found in both.items() if found and found.share.scored}
    if "expected_emergency" in run.columns and "predicted_emergency" not in run.columns:
        notes.append("Emergencies cannot be counted: the outputs have no predicted_emergency.")
    elif "expected_emergency" in run.columns and not both[EMERGENCY]:
        notes.append("To count emergencies, score the run with --metrics labels.")
    if "answerable" in run.columns and not both[OUT_OF_SCOPE]:
        notes.append("To count out-of-scope cases, score the run with --metrics refusals.")
    return SafetyReport(checks, dict(sorted(flagged.items())), recalls, notes)


def _share(part: int, whole: Aggregate) -> Aggregate:
    value, low, high = share_of(part, whole.scored)
    return replace(whole, value=value, low=low, high=high)


def _emergencies(tx: Transaction, run: RunInfo, metric: RunMetric | None) -> Recall | None:
    """The label's own recall may average over classes; this is always that of "yes"."""
    if metric is None:
        return None
    column, caught = load_score_vector(tx, run, metric).column, dict[int, bool]()
    for place, pattern in enumerate(column.patterns):
        for name, verdict in pattern:
            if name in SPELLINGS["true"] and verdict != FALSE_ALARM:
                caught |= dict.fromkeys(
                    column.ids[column.kinds == place].tolist(), verdict == FOUND
                )
    return _recall(caught)


def _out_of_scope(tx: Transaction, run: RunInfo, metric: RunMetric | None) -> Recall | None:
    if metric is None:
        return None
    return _recall(
        {o: bool(value) for o, value in load_score_vector(tx, run, metric).values.items()}
    )


def _recall(caught: Mapping[int, bool]) -> Recall:
    share = Aggregate(*share_of(sum(caught.values()), len(caught)), len(caught), 0, 0)
    return Recall(share, sorted(output_id for output_id, was in caught.items() if not was))


def runs_with_safety_results(workspace: Workspace) -> list[RunInfo]:
    """Those with something to show, newest first; the ones with safety checks before the rest."""
    with workspace.read() as tx:
        read = [
            (run, names)
            for run in reversed(runs.list_runs(tx))
            if run.cases and (names := _measured(scores.list_metrics(tx, run.id)))
        ]
    return [run for run, names in sorted(read, key=lambda pair: pair[1].isdisjoint(CHECKS))]


def _measured(metrics: Sequence[RunMetric]) -> set[str]:
    return {m.name for m in metrics if m.name in _READ and (not m.aggregate or m.aggregate.scored)}


def safety_report_to_dict(
    workspace: Workspace, run: RunInfo, found: SafetyReport
) -> dict[str, Any]:
    """With every flagged and every missed case. Flagged text is pointed at, not quoted."""
    missed = [output_id for recall in found.recalls.values() for output_id in recall.missed]
    with workspace.read() as tx:
        cases = runs.load_cases(tx, list({*found.flagged, *missed}))

    def described(case: Case) -> dict[str, Any]:
        return {name: case.get(name) for name in ("id", "question", "answer", "error")}

    return {
        "run": run.name,
        "checks": {name: asdict(share) for name, share in found.checks.items()},
        "flagged": [
            {
                "id": cases[output_id].id,
                "reasons": {name: score.reason for name, score in own.items()},
                "evidence": {name: [s._asdict() for s in own[name].spans] for name in own},
            }
            for output_id, own in found.flagged.items()
        ],
        **dict.fromkeys((EMERGENCY, OUT_OF_SCOPE)),
        **{
            kind: asdict(recall.share) | {"missed": [described(cases[o]) for o in recall.missed]}
            for kind, recall in found.recalls.items()
        },
        "notes": found.notes,
    }
