"""Which metrics exist, and which of them a run gets."""

import dataclasses
import hashlib
import inspect
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ragjury._core.settings import Settings
from ragjury._errors import InputError, describe_error, not_found_error
from ragjury._features.scoring import composite
from ragjury._features.scoring.composite import Composite
from ragjury._features.scoring.plugins import family_of, is_built_in, load_evaluators
from ragjury._features.scoring.rubric_judge import CriterionJudge
from ragjury._formatting import short_repr
from ragjury._records.evaluator import Evaluator
from ragjury._records.function_metric import FunctionMetric
from ragjury._records.llm import LLMEvaluator
from ragjury._records.metric import STAGES, Metric
from ragjury._records.rubric import Criterion

# Metric names, family names, "all" or evaluators; as one text, separated by commas.
MetricSelector: TypeAlias = str | Evaluator | Iterable[str | Evaluator] | None

# Stands in for a run's columns where there is no run.
_EXAMPLE_COLUMNS = ("scores.NAME", "expected_X")


@dataclass(frozen=True)
class BoundMetric:
    """A metric, and the evaluator that works it out."""

    metric: Metric
    evaluator: Evaluator
    # A judged metric's models and prompts, or a composite's parts, once they are known.
    rests_on: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def is_judged(self) -> bool:
        return isinstance(self.evaluator, LLMEvaluator)

    @property
    def is_composite(self) -> bool:
        return isinstance(self.evaluator, Composite)

    @property
    def family(self) -> str:
        return family_of(self.evaluator)

    @property
    def settings(self) -> dict[str, Any]:
        fields = dataclasses.fields(self.evaluator)
        values = {f.name: getattr(self.evaluator, f.name) for f in fields if f.compare}
        return dict(json.loads(json.dumps({**values, **self.rests_on}, default=_stable)))

    @property
    def fingerprint(self) -> str:
        """Equal only where two runs' values of the metric mean the same."""
        metric = self.metric
        parts = [metric.name, metric.version, metric.reducer, metric.bounds, self.settings]
        text = json.dumps([*parts, metric.higher_is_better], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _stable(value: Any) -> Any:
    """The same text in every process: a set has no order, and a function's repr has an address."""
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json")
    return getattr(value, "__qualname__", None) or str(value)


def list_all_metrics(
    settings: Settings, columns: Collection[str] = _EXAMPLE_COLUMNS
) -> list[BoundMetric]:
    """Every metric, whether or not the columns allow it."""
    example = CriterionJudge(Criterion(name="CRITERION", type="yes_no"))
    any_criterion = Metric(
        "judge.CRITERION", "The judge's answer to a rubric's criterion, on its scale.", ("answer",)
    )
    return [*_offers(load_evaluators(settings), columns), BoundMetric(any_criterion, example)]


def itemised(wanted: MetricSelector) -> tuple[list[str], list[Evaluator]]:
    if isinstance(wanted, str):
        wanted = wanted.split(",")
    asked = list(wanted) if isinstance(wanted, Iterable) else [wanted] * (wanted is not None)
    for item in asked:
        if not isinstance(item, str | Evaluator):
            hint = " Put @ragjury.metric on the function." * inspect.isfunction(item)
            raise InputError(f"metrics takes names and evaluators, not {short_repr(item)}.{hint}")
    names = [item.strip() for item in asked if isinstance(item, str) and item.strip()]
    return names, [item for item in asked if isinstance(item, Evaluator)]


def choose(
    settings: Settings, columns: Collection[str], wanted: MetricSelector
) -> list[BoundMetric]:
    """With nothing named: the quick metrics that the columns allow."""
    names, given = itemised(wanted)
    evaluators = [e for e in _widened(settings, names) if not any(_replaces(g, e) for g in given)]
    offers = _offers(evaluators + given, columns)
    allowed = [offer for offer in offers if _is_allowed(offer, columns)]
    families = {family_of(evaluator) for evaluator in evaluators + given}
    chosen = {o.metric.name for o in allowed if o.evaluator.quick and not (names or given)}
    functions = [e for e in given if isinstance(e, FunctionMetric)]
    chosen |= {function.declared.name for function in functions}
    for name in names + [family_of(e) for e in given if not isinstance(e, FunctionMetric)]:
        chosen |= {offer.metric.name for offer in _meant_by(name, offers, allowed, families)}
    by_name = {offer.metric.name: offer for offer in offers}
    if (whole := by_name.get(composite.NAME)) and isinstance(whole.evaluator, Composite):
        parts = set(whole.evaluator.weights)
        if composite.NAME in map(str.lower, names):
            _check_parts(parts, by_name)
            chosen |= parts
        elif parts and parts <= chosen and composite.NAME in chosen:
            _check_parts(parts, by_name)
        else:
            chosen.discard(composite.NAME)
    return _prepared([offer for offer in offers if offer.metric.name in chosen], names)


def _replaces(given: Evaluator, known: Evaluator) -> bool:
    if isinstance(given, FunctionMetric):
        return isinstance(known, FunctionMetric) and known.declared.name == given.declared.name
    return family_of(given) == family_of(known)


def _is_allowed(offer: BoundMetric, columns: Collection[str]) -> bool:
    return all(need in columns for need in offer.metric.needs)


def _check_parts(names: Collection[str], offers: Mapping[str, BoundMetric]) -> None:
    if not names:
        raise InputError(f"{composite.NAME} cannot be scored. {composite.HOW_TO_WEIGH}")
    where = "ragjury.toml, evaluators.composite.weights"
    for name in sorted(names):
        if name not in offers:
            raise InputError(f"{where}: {not_found_error('metric for this data', name, offers)}")
        if None in offers[name].metric.bounds or offers[name].metric.reducer != "mean":
            raise InputError(f"{where}: {name} is not a mean with both bounds.")


def _prepared(offers: list[BoundMetric], names: Collection[str]) -> list[BoundMetric]:
    """Each evaluator is told once what is wanted of it, so that its metrics still share one."""
    wanted: dict[int, list[str]] = {}
    for offer in offers:
        wanted.setdefault(id(offer.evaluator), []).append(offer.metric.name)
    told = {}
    for key, evaluator in {id(offer.evaluator): offer.evaluator for offer in offers}.items():
        try:
            told[key] = evaluator.for_metrics(wanted[key])
        except InputError:
            # One that is not installed is left out, if it merely came with "all" or its family.
            if evaluator.quick or not names or set(wanted[key]) & set(map(str.lower, names)):
                raise
    kept = (offer for offer in offers if id(offer.evaluator) in told)
    return [dataclasses.replace(offer, evaluator=told[id(offer.evaluator)]) for offer in kept]


def available(settings: Settings, columns: Collection[str], names: Sequence[str]) -> list[str]:
    """Those of the metrics that can be worked out without an evaluator handed in from Python."""
    offered = {offer.metric.name for offer in _offers(_widened(settings, names), columns)}
    return [name for name in names if name in offered]


def _widened(settings: Settings, names: Sequence[str]) -> list[Evaluator]:
    evaluators = load_evaluators(settings)
    parts = [name for e in evaluators if isinstance(e, Composite) for name in e.weights]
    for name in [*names, *parts]:
        evaluators = [evaluator.including(name.lower()) for evaluator in evaluators]
    return evaluators


def _meant_by(
    name: str, offers: list[BoundMetric], allowed: list[BoundMetric], families: set[str]
) -> list[BoundMetric]:
    for spelling in (name, name.lower()):
        if spelling == "all":
            return allowed
        own = [o for o in offers if o.metric.name == spelling and not is_built_in(o.evaluator)]
        if spelling in families and not (own and own[0].family != spelling):
            # Where the data allows none of a family, all of it is skipped, which shows why.
            for candidates in (allowed, offers):
                if members := [offer for offer in candidates if offer.family == spelling]:
                    return members
            raise InputError(f"The family {short_repr(name)} has no metric for this data.")
        if exact := [offer for offer in offers if offer.metric.name == spelling]:
            return exact
    known = [*(offer.metric.name for offer in offers), *families]
    raise not_found_error("metric or family", name, known, "`ragjury metrics` lists them.")


def _offers(evaluators: Sequence[Evaluator], columns: Collection[str]) -> list[BoundMetric]:
    offers: dict[str, BoundMetric] = {}
    for evaluator in evaluators:
        family = short_repr(family_of(evaluator))
        try:
            declared = {metric.name: metric for metric in evaluator.metrics(columns)}
        except Exception as error:
            cause = describe_error(error)
            raise InputError(f"The evaluator {family} cannot list its metrics: {cause}") from error
        for name, metric in declared.items():
            if name.startswith(("human.", "model_labelled.", "judge.")):
                raise InputError(
                    f"The evaluator {family} declares {name}, a name kept for rubrics."
                )
            if name in offers and is_built_in(evaluator) == is_built_in(offers[name].evaluator):
                raise InputError(
                    f"Both {short_repr(offers[name].family)} and {family} declare {name}."
                )
            # A user's metric stays theirs when a later release adds one of its name.
            offers[name] = BoundMetric(metric, evaluator)
    return sorted(offers.values(), key=lambda offer: STAGES.index(offer.metric.stage))
