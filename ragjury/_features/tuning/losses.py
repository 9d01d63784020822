"""Whether a round that was rolled back did worse than the best one, and on what evidence."""

from dataclasses import dataclass

from ragjury._features.tuning.decisions import timing_noise
from ragjury._features.tuning.status import StudyStatus
from ragjury._records.metric import Metric
from ragjury._records.study import TUNING, VALIDATION, Reason, ReasonKind, Round

_NO_GAIN = (ReasonKind.NO_GAIN_ON_TUNING, ReasonKind.NO_GAIN_ON_VALIDATION)


@dataclass(frozen=True)
class Loss:
    """The objectives on which a round was worse, on the split that decided it."""

    split: str
    objectives: list[str]
    # It is `None` where no test is on record, as on the tuning split.
    is_significant: bool | None


def round_loss(status: StudyStatus, round_: Round) -> Loss | None:
    """Find where a round that gained nothing was worse. It is `None` if it was nowhere."""
    reason = round_.reason
    if round_.decision != "rolled back":
        return None
    if isinstance(reason, Reason) and reason.kind not in _NO_GAIN:
        return None
    changes = reason.changes if isinstance(reason, Reason) else []
    if lost := [change.metric.name for change in changes if change.verdict == "worse"]:
        return Loss(VALIDATION, lost, is_significant=True)

    split = VALIDATION if VALIDATION in round_.scores else TUNING
    before = status.study.rounds[round_.against or 0].objective_values(split)
    after = round_.objective_values(split)
    if not before or not after:
        return None
    moves = zip(status.objectives, before, after, strict=True)
    lost = [metric.name for metric, best, tried in moves if _is_worse(metric, best, tried)]
    if not lost:
        return None
    return Loss(split, lost, is_significant=False if changes else None)


def _is_worse(metric: Metric, before: float, after: float) -> bool:
    # The same values, added up in another order, differ in their last bits.
    noise = timing_noise(before) if metric.unit == "ms" else 1e-9 * abs(before)
    loss = before - after if metric.higher_is_better else after - before
    return loss > noise
