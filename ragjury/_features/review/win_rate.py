"""How often reviewers prefer one run's answer to another's, in a queue of pairs."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from ragjury._features.review.adjudication import ItemLabels, QueueLabels
from ragjury._records.metric import Aggregate
from ragjury._records.review import POINTS_FOR_A
from ragjury._records.rubric import Criterion
from ragjury._statistics.clusters import clusters_if_any
from ragjury._statistics.intervals import confidence_interval
from ragjury._store import runs
from ragjury._store.review import queues, slots
from ragjury._store.schema import now


@dataclass(frozen=True)
class WinRate:
    """The first run's win rate against the second. The fields are keys of the JSON report.

    A tie counts as half a win, and so does an item on which the reviewers split evenly.
    """

    first: str
    second: str
    rate: Aggregate
    wins: int
    ties: int
    losses: int

    @property
    def preferred_run(self) -> str | None:
        """The run that is preferred, if the rate's interval excludes one half."""
        if self.rate.low is not None and self.rate.low > 0.5:
            return self.first
        if self.rate.high is not None and self.rate.high < 0.5:
            return self.second
        return None


def measure_win_rates(
    queue_labels: QueueLabels, unit_by_item: Mapping[int, int]
) -> dict[str, WinRate]:
    """The win rate on each criterion; none unless the queue is one of pairs.

    Each item counts once, however many reviewers labelled it.
    """
    queue = queue_labels.queue
    if queue.mode != "pairs":
        return {}
    with queue_labels.workspace.read() as tx:
        items = queues.load_items(tx, queue, queue_labels.by_item)
        run_names = runs.run_names(tx, [item.output_ids[0] for item in items.values()])
        item_count = slots.progress(tx, queue, now()).items

    first, second = queue.pair
    win_rates = {}
    for criterion in queue_labels.criteria:
        shares = []
        units = []
        for item_id, item_labels in queue_labels.by_item.items():
            share_for_a = _share_for_a(item_labels, criterion)
            if share_for_a is not None:
                is_first_shown_as_a = run_names[items[item_id].output_ids[0]] == first
                shares.append(share_for_a if is_first_shown_as_a else 1 - share_for_a)
                units.append(unit_by_item[item_id])
        estimate = confidence_interval(shares, "mean", (0, 1), clusters_if_any(units))
        unlabelled = item_count - len(shares)
        win_rates[criterion.name] = WinRate(
            first=first,
            second=second,
            rate=Aggregate(
                *estimate, scored=len(shares), skipped=unlabelled, errors=0, units=len(set(units))
            ),
            wins=sum(share > 0.5 for share in shares),
            ties=shares.count(0.5),
            losses=sum(share < 0.5 for share in shares),
        )
    return win_rates


def _share_for_a(item_labels: ItemLabels, criterion: Criterion) -> float | None:
    """How much of an item's vote goes to the answer shown as A. An adjudication decides alone."""
    adjudicated = item_labels.adjudicated_answer(criterion)
    votes = [adjudicated] if adjudicated else list(item_labels.answers(criterion).values())
    return fmean(POINTS_FOR_A[str(vote)] for vote in votes) if votes else None
