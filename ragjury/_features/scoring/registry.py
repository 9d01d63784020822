"""The registry of metrics: which ones exist, and which of them a name stands for."""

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
from ragjury._features.scoring.composite import Combination, Composite
from ragjury._features.scoring.plugins import (
    default_context,
    family_of,
    give_context,
    is_built_in,
    load_evaluators,
)
from ragjury._features.scoring.rubric_judge import CriterionJudge
from ragjury._features.scoring.skipped import MetricUnavailable, SkippedMetric, SkipReason
from ragjury._formatting import short_repr
from ragjury._judge.prices import PriceList
from ragjury._records.evaluator import Evaluator, EvaluatorContext
from ragjury._records.function_metric import FunctionMetric
from ragjury._records.llm import LLMEvaluator
from ragjury._records.metric import STAGES, Metric
from ragjury._records.rubric import Criterion

# Metric names, family names, "all" or evaluators. In one string, commas separate the names.
MetricSelector: TypeAlias = str | Evaluator | Iterable[str | Evaluator] | None

# These stand in for a run's columns where there is no run.
_EXAMPLE_COLUMNS = ("scores.NAME", "expected_X")
_RUBRIC_PREFIXES = ("human.", "model_labelled.", "judge.")


@dataclass(frozen=True)
class BoundMetric:
    """A metric, and the evaluator that computes it."""

    metric: Metric
    evaluator: Evaluator
    # Settings that planning adds: a judged metric's models and prompts, or a composite's parts.
    extra_settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        """The metric's name."""
        return self.metric.name

    @property
    def family(self) -> str:
        """The name of the evaluator's family."""
        return family_of(self.evaluator)

    @property
    def is_judged(self) -> bool:
        """Whether it calls a language model."""
        return isinstance(self.evaluator, LLMEvaluator)

    @property
    def is_composite(self) -> bool:
        """Whether it is the weighted mean of other metrics."""
        return isinstance(self.evaluator, Composite)

    @property
    def is_combination(self) -> bool:
        """Whether it is computed from other metrics' scores, as the composite and blends are."""
        return isinstance(self.evaluator, Combination)

    @property
    def parts(self) -> list[str]:
        """The names of the metrics that it is computed from, once it is planned."""
        return list(self.extra_settings.get(composite.PARTS, ()))

    @property
    def is_local(self) -> bool:
        """Whether it is computed from a case alone, with no judge and no other scores."""
        return not (self.is_judged or self.is_combination)

    @property
    def settings(self) -> dict[str, Any]:
        """The evaluator's fields and the extra settings, as JSON values."""
        fields = dataclasses.fields(self.evaluator)
        values = {f.name: getattr(self.evaluator, f.name) for f in fields if f.compare}
        text = json.dumps({**values, **self.extra_settings}, default=_stable_json)
        return dict(json.loads(text))

    @property
    def fingerprint(self) -> str:
        """A hash that is equal only where two runs' values of the metric mean the same."""
        metric = self.metric
        inputs = [
            metric.name,
            metric.version,
            metric.reducer,
            metric.bounds,
            self.settings,
            metric.higher_is_better,
        ]
        return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def _stable_json(value: Any) -> Any:
    """Turn a setting into JSON that is the same in every process.

    A set has no order, and a function's repr holds an address.
    """
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, PriceList):
        return dict(value)
    if hasattr(value, "model_dump") and not isinstance(value, type):
        return value.model_dump(mode="json")
    return getattr(value, "__qualname__", None) or str(value)


def list_all_metrics(
    settings: Settings, columns: Collection[str] = _EXAMPLE_COLUMNS
) -> list[BoundMetric]:
    """List every metric, whether or not the columns allow it."""
    example_judge = CriterionJudge(Criterion(name="CRITERION", type="yes_no"))
    any_criterion = Metric(
        "judge.CRITERION", "The judge's answer to a rubric's criterion, on its scale.", ("answer",)
    )
    declared = _declared_metrics(load_evaluators(settings), columns)
    return [*declared, BoundMetric(any_criterion, example_judge)]


def declared_names(
    settings: Settings, columns: Collection[str], names: Sequence[str], context: EvaluatorContext
) -> set[str]:
    """Find the names that the installed evaluators declare when they are asked for `names`."""
    evaluators = _evaluators_for(settings, names, context)
    return {metric.name for metric in _declared_metrics(evaluators, columns)}


def parse_selector(selector: MetricSelector) -> tuple[list[str], list[Evaluator]]:
    """Split what a user passed as `metrics` into names and evaluators."""
    items: list[Any]
    if selector is None:
        items = []
    elif isinstance(selector, str):
        items = selector.split(",")
    elif isinstance(selector, Iterable):
        items = list(selector)
    else:
        items = [selector]

    names = []
    evaluators = []
    for item in items:
        if isinstance(item, Evaluator):
            evaluators.append(item)
        elif not isinstance(item, str):
            hint = " Put @ragjury.metric on the function." if inspect.isfunction(item) else ""
            raise InputError(f"metrics takes names and evaluators, not {short_repr(item)}.{hint}")
        elif item.strip():
            names.append(item.strip())
    return names, evaluators


def select_metrics(
    settings: Settings,
    columns: Collection[str],
    selector: MetricSelector = None,
    context: EvaluatorContext | None = None,
) -> list[BoundMetric]:
    """Bind the selected metrics to their evaluators.

    With nothing selected, these are the default metrics that the columns allow.
    """
    names, passed_in = parse_selector(selector)
    selected = _select(settings, columns, names, passed_in, context or default_context(settings))
    return _narrow_evaluators(selected, names)


def selected_names(
    settings: Settings, columns: Collection[str], names: Sequence[str], context: EvaluatorContext
) -> list[str]:
    """Name the metrics that `select_metrics` would bind, even those that cannot be scored here."""
    return [metric.name for metric in _select(settings, columns, names, [], context)]


def _select(
    settings: Settings,
    columns: Collection[str],
    names: Sequence[str],
    passed_in: Sequence[Evaluator],
    context: EvaluatorContext,
) -> list[BoundMetric]:
    """Find the metrics that the names and the evaluators stand for, or else the defaults."""
    passed_in = [give_context(evaluator, context) for evaluator in passed_in]
    evaluators = [
        installed
        for installed in _evaluators_for(settings, names, context)
        if not any(_replaces(evaluator, installed) for evaluator in passed_in)
    ]
    evaluators += passed_in
    declared = _declared_metrics(evaluators, columns)
    allowed = [metric for metric in declared if _columns_allow(metric, columns)]
    families = {family_of(evaluator) for evaluator in evaluators}

    selected = set()
    if not (names or passed_in):
        selected = {metric.name for metric in allowed if metric.evaluator.quick}
    names_to_expand = list(names)
    for evaluator in passed_in:
        if isinstance(evaluator, FunctionMetric):
            selected.add(evaluator.declared.name)
        else:
            names_to_expand.append(family_of(evaluator))
    for name in names_to_expand:
        selected.update(metric.name for metric in _expand(name, declared, allowed, families))

    selected = _settle_composite(selected, names, {metric.name: metric for metric in declared})
    return [metric for metric in declared if metric.name in selected]


def _evaluators_for(
    settings: Settings, names: Sequence[str], context: EvaluatorContext
) -> list[Evaluator]:
    """Load the installed evaluators, and let each add a named variant, such as `recall@7`."""
    evaluators = load_evaluators(settings, context)
    names = list(names)
    for evaluator in evaluators:
        if isinstance(evaluator, Composite):
            names += evaluator.weights
    for name in names:
        evaluators = [evaluator.including(name.lower()) for evaluator in evaluators]
    return evaluators


def _declared_metrics(
    evaluators: Sequence[Evaluator], columns: Collection[str]
) -> list[BoundMetric]:
    """List the evaluators' metrics by stage, and refuse reserved names and clashes."""
    by_name: dict[str, BoundMetric] = {}
    for evaluator in evaluators:
        family = short_repr(family_of(evaluator))
        try:
            declared = {metric.name: metric for metric in evaluator.metrics(columns)}
        except Exception as error:
            cause = describe_error(error)
            raise InputError(f"The evaluator {family} cannot list its metrics: {cause}") from error
        for name, metric in declared.items():
            if name.startswith(_RUBRIC_PREFIXES):
                raise InputError(
                    f"The evaluator {family} declares {name}, a name kept for rubrics."
                )
            earlier = by_name.get(name)
            if earlier and is_built_in(evaluator) == is_built_in(earlier.evaluator):
                raise InputError(f"Both {short_repr(earlier.family)} and {family} declare {name}.")
            # A user's metric stays theirs when a later release adds one of the same name.
            by_name[name] = BoundMetric(metric, evaluator)
    return sorted(by_name.values(), key=lambda bound: STAGES.index(bound.metric.stage))


def _replaces(passed_in: Evaluator, installed: Evaluator) -> bool:
    """Tell whether an evaluator from Python takes the place of an installed one."""
    if isinstance(passed_in, FunctionMetric):
        return (
            isinstance(installed, FunctionMetric)
            and installed.declared.name == passed_in.declared.name
        )
    return family_of(passed_in) == family_of(installed)


def _columns_allow(bound_metric: BoundMetric, columns: Collection[str]) -> bool:
    return all(column in columns for column in bound_metric.metric.requires)


def _expand(
    name: str, declared: list[BoundMetric], allowed: list[BoundMetric], families: set[str]
) -> list[BoundMetric]:
    """Find the metrics that a name stands for: all that are allowed, a family, or one metric."""
    for spelling in (name, name.lower()):
        if spelling == "all":
            return allowed
        exact = [metric for metric in declared if metric.name == spelling]
        # A user's metric goes before another family of the same name.
        hides_family = any(
            not is_built_in(metric.evaluator) and metric.family != spelling for metric in exact
        )
        if spelling in families and not hides_family:
            # Where the data allows none of a family, all of it is skipped, which shows why.
            for candidates in (allowed, declared):
                if members := [metric for metric in candidates if metric.family == spelling]:
                    return members
            raise InputError(f"The family {short_repr(name)} has no metric for this data.")
        if exact:
            return exact
    known = [*(metric.name for metric in declared), *families]
    raise not_found_error("metric or family", name, known, "`ragjury metrics` lists them.")


def _settle_composite(
    selected: set[str], names: Sequence[str], declared: Mapping[str, BoundMetric]
) -> set[str]:
    """Add the parts of a composite that was named. Drop an unnamed one that lacks a part."""
    bound_metric = declared.get(composite.NAME)
    if bound_metric is None or not isinstance(bound_metric.evaluator, Composite):
        return selected
    parts = set(bound_metric.evaluator.weights)
    is_named = composite.NAME in map(str.lower, names)
    is_complete = bool(parts) and parts <= selected and composite.NAME in selected
    if not (is_named or is_complete):
        return selected - {composite.NAME}
    _check_composite_parts(parts, declared)
    return selected | parts


def _check_composite_parts(parts: Collection[str], declared: Mapping[str, BoundMetric]) -> None:
    if not parts:
        no_weights = InputError(composite.HOW_TO_WEIGH)
        raise MetricUnavailable(SkippedMetric(composite.NAME, SkipReason.UNAVAILABLE, no_weights))
    where = "ragjury.toml, evaluators.composite.weights"
    for name in sorted(parts):
        if name not in declared:
            raise InputError(f"{where}: {not_found_error('metric for this data', name, declared)}")
        metric = declared[name].metric
        if None in metric.bounds or metric.reducer != "mean":
            raise InputError(f"{where}: {name} is not a mean with both bounds.")


def _narrow_evaluators(metrics: list[BoundMetric], names: Collection[str]) -> list[BoundMetric]:
    """Tell each evaluator which of its metrics were selected.

    Each is told once, so that its metrics still share one evaluator, and so its work.
    """
    # Evaluators are keyed by identity, because their fields may not be hashable.
    groups: dict[int, list[BoundMetric]] = {}
    for metric in metrics:
        groups.setdefault(id(metric.evaluator), []).append(metric)

    lowercase_names = {name.lower() for name in names}
    narrowed = {}
    for key, group in groups.items():
        evaluator = group[0].evaluator
        metric_names = [metric.name for metric in group]
        try:
            narrowed[key] = evaluator.for_metrics(metric_names)
        except InputError:
            # One that is not installed is left out, if it merely came with "all" or its family.
            if evaluator.quick or not names or lowercase_names.intersection(metric_names):
                raise
    return [
        dataclasses.replace(metric, evaluator=narrowed[id(metric.evaluator)])
        for metric in metrics
        if id(metric.evaluator) in narrowed
    ]
