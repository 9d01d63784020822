"""From what a user asked for to the metrics that will be worked out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from importlib.util import find_spec

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.scoring import rubric_judge
from ragjury._features.scoring.composite import NAME as COMPOSITE
from ragjury._features.scoring.composite import PARTS, Composite
from ragjury._features.scoring.registry import (
    BoundMetric,
    MetricSelector,
    available,
    choose,
    itemised,
)
from ragjury._formatting import format_list, short_repr
from ragjury._judge.endpoints import (
    HOW_TO_CONNECT,
    embedding_endpoint,
    judge_endpoint,
    moderation_endpoint,
)
from ragjury._records.llm import LLMEvaluator, Usage
from ragjury._records.run import RunInfo
from ragjury._store import calibrations, scores


@dataclass(frozen=True)
class ScoringOptions:
    """With `resumes`, errors stay, and a judged metric goes on only as it was begun."""

    wanted: MetricSelector = None
    rubric: str | None = None
    budget: float | None = None
    resumes: bool = False
    # Shown the estimate and any warnings before anything is stored. It may raise, to stop there.
    review: Callable[[Usage, list[str]], None] | None = None
    # The tier of the grounding metrics, in place of the settings'.
    grounding: str | None = None
    # Dask's: so many processes on this machine, or a scheduler's address.
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and not (type(self.workers) is int and 0 < self.workers <= 512):
            raise InputError(f"workers is a number from 1 to 512, not {short_repr(self.workers)}.")
        if self.workers and self.scheduler:
            raise InputError("Give a number of workers or a scheduler, not both.")
        if (self.workers or self.scheduler) and not find_spec("distributed"):
            raise InputError('Workers need the cluster extra: pip install ".[cluster]" in a clone.')


@dataclass(frozen=True)
class ScoringPlan:
    offers: list[BoundMetric]
    notes: list[str] = field(default_factory=list)
    retries: bool = True

    @property
    def judged(self) -> list[BoundMetric]:
        return [offer for offer in self.offers if offer.is_judged]


def for_columns(
    workspace: Workspace,
    columns: Collection[str],
    order: ScoringOptions,
    run: RunInfo | None = None,
) -> ScoringPlan:
    workspace = for_grounding(workspace, order.grounding, run)
    names, given = itemised(order.wanted)
    criteria = [name for name in names if rubric_judge.asks_for_one(name)]
    if order.rubric and not criteria:
        criteria = [rubric_judge.FAMILY]
    judges, notes = rubric_judge.resolve(workspace, criteria, order.rubric, run)
    others = [name for name in names if name not in criteria]
    offers = (
        choose(workspace.settings, columns, [*others, *given])
        if others or given or not judges
        else []
    )
    offers += [BoundMetric(metric, judge) for judge in judges for metric in judge.metrics(columns)]

    ready, left_out = [], dict[str, list[str]]()
    for offer in offers:
        try:
            ready.append(_with_judge(offer, workspace.settings.judge.temperature))
        except InputError as error:
            # One that merely came with its family is left out; one that was named is an error.
            if offer.metric.name in map(str.lower, names) or offer.evaluator in [*given, *judges]:
                raise InputError(f"{offer.metric.name} cannot be scored. {error}") from None
            left_out.setdefault(str(error), []).append(offer.metric.name)
    ready = _with_parts(ready, left_out)
    for family in {offer.family for offer in offers} - {offer.family for offer in ready}:
        if family in map(str.lower, names):
            raise InputError(
                f"The family {short_repr(family)} cannot be scored. {next(iter(left_out))}"
            )
    notes += [
        f"Left out {format_list(metrics, 12)}. {cause}" for cause, metrics in left_out.items()
    ]
    return ScoringPlan(ready, notes, not order.resumes)


def for_grounding(workspace: Workspace, tier: str | None, run: RunInfo | None) -> Workspace:
    """With the team's calibration as it is now, and that tier; else the settings', or the run's."""
    if tier not in (None, "fast", "model"):
        raise InputError(f"The grounding tier is 'fast' or 'model', not {short_repr(tier)}.")
    with workspace.read() as tx:
        settings = replace(workspace.settings, _calibration=calibrations.current(tx))
        used = scores.settings_of(tx, run.id).values() if run else ()
    if not tier and "tier" not in settings.evaluators.get("grounding", {}):
        tier = next((own["tier"] for own in used if "_weights" in own and "tier" in own), None)
    if tier:
        own = settings.evaluators.get("grounding", {}) | {"tier": tier}
        settings = replace(settings, evaluators=settings.evaluators | {"grounding": own})
    return replace(workspace, settings=settings)


def _with_parts(offers: list[BoundMetric], left_out: dict[str, list[str]]) -> list[BoundMetric]:
    """Add its parts' fingerprints to a composite's; or leave it out with one of them."""
    by_name = {offer.metric.name: offer for offer in offers}
    kept = []
    for offer in offers:
        if not isinstance(offer.evaluator, Composite):
            kept.append(offer)
        elif (weights := offer.evaluator.weights).keys() <= by_name.keys():
            parts = {name: by_name[name].fingerprint for name in weights}
            kept.append(replace(offer, rests_on={PARTS: parts}))
        else:
            next(names for names in left_out.values() if weights.keys() & names).append(COMPOSITE)
    return kept


def _with_judge(offer: BoundMetric, temperature: float) -> BoundMetric:
    """Add the models and prompts to a judged metric's settings, and so to its fingerprint."""
    if not isinstance(evaluator := offer.evaluator, LLMEvaluator):
        return offer
    name = offer.metric.name
    parts: dict[str, object] = {}
    if evaluator.asks(name):
        parts |= {"judge_model": judge_endpoint().model, "temperature": float(temperature)}
    if evaluator.embeds(name):
        parts["embedding_model"] = embedding_endpoint().model
    if evaluator.moderates(name):
        judge_endpoint()  # it goes through the judge's client
        parts["moderation_model"] = moderation_endpoint().model
    parts["basis"] = evaluator.basis(name)
    return replace(offer, rests_on=parts)


def for_run(workspace: Workspace, run: RunInfo, order: ScoringOptions) -> ScoringPlan:
    """With nothing named: what is unfinished; or else the errors; or else the quick metrics."""
    names, given = itemised(order.wanted)
    if (names or given or order.rubric) and not order.resumes:
        return for_columns(workspace, run.columns, replace(order, wanted=[*names, *given]), run)
    with workspace.read() as tx:
        stored = scores.list_metrics(tx, run.id)
    workspace = for_grounding(workspace, order.grounding, run)
    unfinished = [m.name for m in stored if m.aggregate is None and (m.name in names or not names)]
    resumes = order.resumes or bool(unfinished)
    names = unfinished or [
        m.name for m in stored if m.aggregate and m.aggregate.errors and not resumes
    ]
    choice = among(workspace, run.columns, names, run)
    begun = {metric.name: metric for metric in stored}
    offers, notes = [], list(choice.notes)
    for offer in choice.offers:
        old = begun.get(offer.metric.name)
        if offer.is_judged and old and old.fingerprint != offer.fingerprint:
            notes.append(
                f"{old.name} was judged by {old.judge}, and the model or settings differ now. "
                f"Set them back to go on, or start afresh with --metrics {old.name}."
            )
        elif offer.is_composite and old and old.fingerprint != offer.fingerprint:
            notes.append(
                f"The weights or parts of {old.name} differ from those that it was begun with. "
                f"Set them back to go on, or start afresh with --metrics {old.name}."
            )
        elif offer.metric.name in names or (old and old.fingerprint == offer.fingerprint):
            offers.append(offer)
    if resumes and notes and not offers:
        raise InputError(f"The scoring cannot go on. {' '.join(notes)}")
    if not resumes and not names:
        offers = for_columns(workspace, run.columns, ScoringOptions(), run).offers
    return ScoringPlan(offers, notes, not resumes)


def among(
    workspace: Workspace, columns: Collection[str], names: Sequence[str], run: RunInfo
) -> ScoringPlan:
    """Those of a run's metrics that can be worked out here and now, and notes on the rest."""
    workspace = for_grounding(workspace, None, run)
    offered = available(workspace.settings, columns, names)
    offers: dict[str, BoundMetric] = {}
    left_out: dict[str, list[str]] = {}
    for name in names:
        try:
            if name not in offered and not rubric_judge.asks_for_one(name):
                raise InputError("No evaluator here offers that. Hand it to `Run.score`.")
            found = for_columns(workspace, columns, ScoringOptions([name]), run).offers
            offers |= {o.metric.name: o for o in found if name in (o.metric.name, COMPOSITE)}
        except InputError as error:
            cause = str(error).removeprefix(f"{name} cannot be scored. ")
            left_out.setdefault(cause, []).append(name)
    notes = [f"Left out {format_list(metrics, 12)}. {cause}" for cause, metrics in left_out.items()]
    # Chosen together, the metrics of one evaluator share its work.
    plain = [name for name, o in offers.items() if not (o.is_judged or o.is_composite)]
    together = choose(workspace.settings, columns, plain) if plain else []
    return ScoringPlan(
        together + [offer for name, offer in offers.items() if name not in plain], notes
    )


def connected_judge() -> str | None:
    """The model and its server, in words. An unusable setting raises an `InputError`."""
    try:
        return str(judge_endpoint())
    except InputError as error:
        if str(error) == HOW_TO_CONNECT:
            return None
        raise
