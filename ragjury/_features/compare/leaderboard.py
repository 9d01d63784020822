"""Runs side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragjury._core.workspace import Workspace
from ragjury._features.results import default_sort_metric, headline_metrics, load_results
from ragjury._formatting import format_list
from ragjury._records.metric import STAGES, Metric
from ragjury._records.run import Result, RunInfo

_ENOUGH_LABELS = 20


@dataclass(frozen=True)
class Leaderboard:
    """The runs on one dataset, oldest first, and their results by run name and metric name."""

    runs: Sequence[RunInfo]
    results: dict[str, dict[str, Result]]

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those that have a value in some run."""
        measured = {
            name: result.metric
            for run in reversed(self.runs)
            for name, result in self.results[run.name].items()
            if result.aggregate.value is not None
        }
        return dict(sorted(measured.items(), key=lambda pair: STAGES.index(pair[1].stage)))

    def headlines(self, most: int) -> list[Metric]:
        """All of people's criteria come first, since metrics only stand in for them."""
        rated = [m for m in self.metrics.values() if m.stage == "people" and m.headline][: most - 2]
        others = [metric for metric in self.metrics.values() if metric not in rated]
        return rated + headline_metrics(others, most - len(rated))

    def usual_metric(self, run: RunInfo) -> str | None:
        """People's word, where they have rated every run; else the answer's computed quality."""
        rated = [
            name
            for name, metric in self.metrics.items()
            if name.startswith("human.") and metric.headline
            if sum(r.aggregate.scored >= _ENOUGH_LABELS for _, r in self.measured(name))
            == len(self.runs)
        ]
        return rated[0] if rated else default_sort_metric(self.results[run.name])

    def measured(self, metric: str) -> list[tuple[RunInfo, Result]]:
        found = ((run, self.results[run.name].get(metric)) for run in self.runs)
        return [(run, r) for run, r in found if r and r.aggregate.value is not None]

    def ranked(self, metric: str) -> list[tuple[RunInfo, Result]]:
        """Best first, and the newest first among equals."""
        sign = -1 if self.metrics[metric].higher_is_better else 1
        newest_first = reversed(self.measured(metric))
        return sorted(newest_first, key=lambda pair: sign * (pair[1].aggregate.value or 0))

    def lead_is_clear(self, metric: str) -> bool:
        """Whether the first run's interval is apart from the second's."""
        first, second = (result.aggregate for _, result in self.ranked(metric)[:2])
        if first.low is None or first.high is None or second.low is None or second.high is None:
            return False
        return first.low > second.high or first.high < second.low

    def cautions(self) -> list[str]:
        """Why these runs may not be comparable."""
        cautions = []
        if len({run.version_id for run in self.runs}) > 1:
            cautions.append("These runs were scored against different versions of the golden set.")
        elif len({run.cases for run in self.runs}) > 1:
            cautions.append("These runs cover different numbers of cases.")
        if changed := [
            name
            for name in self.metrics
            if len({result.source.fingerprint for _, result in self.measured(name)}) > 1
        ]:
            cautions.append(
                f"The version or settings of {format_list(changed)} differ between these runs."
            )
        if copies := [
            run.name
            for run in self.runs
            if (same := self.results[run.name].get("exact_match")) and same.aggregate.value == 1
            if same.aggregate.scored >= _ENOUGH_LABELS
        ]:
            cautions.append(
                f"Every answer of {format_list(copies)} equals its reference. "
                "If they are the references, "
                "metrics that compare the two say nothing."
            )
        if unfinished := [
            run.name
            for run in self.runs
            if any(result.aggregate.pending for result in self.results[run.name].values())
        ]:
            cautions.append(
                f"Scoring is unfinished for {format_list(unfinished)}; see the Scoring page."
            )
        return cautions


def build_leaderboard(workspace: Workspace, run: RunInfo) -> Leaderboard:
    """Of the runs on this one's dataset. A stream is alone on its own."""
    peers = [other for other in workspace.runs() if other.dataset == run.dataset]
    runs = [run] if run.is_stream else peers
    return Leaderboard(runs, {run.name: load_results(workspace, run) for run in runs})
