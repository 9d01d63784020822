"""Quality against cost: the Pareto front, and the cheapest run that shows no clear loss."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median_high

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.compare import Leaderboard, MetricDifference
from ragjury._features.experiments.listing import verdict_against
from ragjury._formatting import short_repr
from ragjury._records.metric import Metric
from ragjury._records.run import Result, RunInfo

# On fewer cases even a large loss could be chance, so that speaks for no run.
_MIN_PAIRS = 20


@dataclass(frozen=True)
class Point:
    """A run, with its result on the metric of quality and on that of cost."""

    run: RunInfo
    quality: Result
    cost: Result

    @property
    def merit(self) -> float:
        """Its quality, signed so that more is better."""
        value = self.quality.aggregate.value or 0
        return value if self.quality.metric.higher_is_better else -value

    @property
    def price(self) -> float:
        return self.cost.aggregate.value or 0


@dataclass(frozen=True)
class Pareto:
    """The runs on one dataset, by one metric of quality and one of cost.

    Attributes:
        points: The runs that have both values, the cheapest first.
        front: Those that no other run matches on both while beating them on one.
        choice: The cheapest of the front that is not clearly worse than the best.
        loss: The paired difference of the choice from the best, unless it is the best.
        left_out: The other runs.
        next_is_untested: Whether the next cheaper run shares too few cases with the best to tell.
    """

    leaderboard: Leaderboard
    quality: Metric
    cost: Metric
    points: list[Point]
    front: list[Point]
    choice: Point
    loss: MetricDifference | None
    left_out: list[RunInfo]
    next_is_untested: bool

    @property
    def best(self) -> Point:
        """The run of the highest quality, and the cheapest of several."""
        return max(self.front, key=lambda point: point.merit)


def quality_metrics(leaderboard: Leaderboard) -> list[str]:
    """The metrics of quality that some run has, the default first."""
    names = [name for name, metric in leaderboard.metrics.items() if not metric.is_price]
    return sorted(leaderboard.primary.lead(names), key=lambda n: n != leaderboard.default_metric)


def cost_metrics(leaderboard: Leaderboard) -> list[str]:
    """The metrics of money, tokens and time that some run has, the default first."""
    return [metric.name for metric in _prices(leaderboard.metrics.values())]


def leading_prices(metrics: Iterable[Metric]) -> list[Metric]:
    """The one metric of money or else tokens, and the one of time, that a list of runs shows."""
    by_kind: dict[bool, Metric] = {}
    for metric in _prices(metrics):
        by_kind.setdefault(metric.unit == "ms", metric)
    return list(by_kind.values())


def _prices(metrics: Iterable[Metric]) -> list[Metric]:
    # Times vary with the machine's load, so money and tokens come before them.
    prices = (metric for metric in metrics if metric.is_price)
    return sorted(prices, key=lambda metric: (metric.unit == "ms", not metric.headline))


def small_runs(leaderboard: Leaderboard) -> list[RunInfo]:
    """The runs with under half the usual number of cases. A smoke test tops any list by luck."""
    usual = median_high([run.distinct_cases for run in leaderboard.runs] or [0])
    return [run for run in leaderboard.runs if run.distinct_cases < usual / 2]


def systems(leaderboard: Leaderboard, metric: str) -> Iterator[tuple[RunInfo, Result]]:
    """The runs whose value of a metric speaks for a setting, each with that result.

    A perturbed run, a copy of the references, a small run and a half-scored run do not.
    """
    unfit = {*leaderboard.left_out(metric), *(run.name for run in small_runs(leaderboard))}
    for run, result in leaderboard.measured(metric):
        if not ("variation" in run.provenance or run.name in unfit or result.aggregate.pending):
            yield run, result


def pareto_front(
    workspace: Workspace, leaderboard: Leaderboard, quality: str | None, cost: str | None
) -> Pareto:
    """Find the runs that give the most for their cost. Without names, it takes the defaults."""
    quality = _chosen("quality", quality, quality_metrics(leaderboard))
    cost = _chosen("cost", cost, cost_metrics(leaderboard))
    costs = {run.id: result for run, result in systems(leaderboard, cost)}
    points = [
        Point(run, result, costs[run.id])
        for run, result in systems(leaderboard, quality)
        if run.id in costs
    ]
    if not points:
        raise InputError(
            f"No run has a value of both {short_repr(quality)} and {short_repr(cost)}."
        )
    points.sort(key=lambda point: point.price)
    front = undominated(points)
    choice, loss, is_untested = _cheapest_without_clear_loss(workspace, front)
    plotted = {point.run.id for point in points}
    left_out = [run for run in leaderboard.runs if run.id not in plotted]
    metrics = leaderboard.metrics
    return Pareto(
        leaderboard,
        metrics[quality],
        metrics[cost],
        points,
        front,
        choice,
        loss,
        left_out,
        is_untested,
    )


def undominated(points: Iterable[Point]) -> list[Point]:
    """The points that no other matches on both measures and beats on one, the cheapest first."""
    front: list[Point] = []
    for point in sorted(points, key=lambda point: (point.price, -point.merit)):
        is_tied = front and (point.merit, point.price) == (front[-1].merit, front[-1].price)
        if not front or is_tied or point.merit > front[-1].merit:
            front.append(point)
    return front


def _chosen(kind: str, name: str | None, options: list[str]) -> str:
    if not options:
        needs = "`cost`, tokens or `latency_ms`" if kind == "cost" else "a score of quality"
        raise InputError(f"No run here has a metric of {kind}. That needs outputs with {needs}.")
    if name is not None and name not in options:
        raise not_found_error(f"metric of {kind}", name, options)
    return name or options[0]


def _cheapest_without_clear_loss(
    workspace: Workspace, front: list[Point]
) -> tuple[Point, MetricDifference | None, bool]:
    """Walk down the front from the best run, for as long as the loss could be chance.

    Also returns whether the walk ended at a run that could not be tested.
    """
    best = max(front, key=lambda point: point.merit)
    name = best.quality.metric.name
    choice, loss = best, None
    for point in reversed([point for point in front if point.price < best.price]):
        comparison = verdict_against(workspace, best.run, point.run, [name])
        difference = comparison.metrics[name] if comparison else None
        delta = difference.delta if difference and difference.pairs >= _MIN_PAIRS else None
        if difference is None or delta is None or delta.low is None or delta.high is None:
            return choice, loss, True
        is_surely_lower = delta.high < 0 if difference.metric.higher_is_better else delta.low > 0
        if is_surely_lower or difference.verdict == "worse":
            break
        choice, loss = point, difference
    return choice, loss, False
