"""Planning a scoring: from what a user asked for to the metrics that will be computed.

`plan_scoring` is the only way in. It decides which names are meant, has the registry bind each to
its evaluator, and leaves out, with a reason, those that cannot be scored here and now.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.scoring import blended, composite, registry, rubric_judge
from ragjury._features.scoring.composite import Composite
from ragjury._features.scoring.named_judge import VersionedJudge
from ragjury._features.scoring.options import ScoringOptions
from ragjury._features.scoring.plugins import default_context
from ragjury._features.scoring.registry import BoundMetric
from ragjury._features.scoring.skipped import (
    MetricUnavailable,
    SkippedMetric,
    SkipReason,
    explain_skipped,
)
from ragjury._formatting import short_repr
from ragjury._judge.endpoints import (
    JudgeNotConfigured,
    embedding_endpoint,
    judge_endpoint,
    moderation_endpoint,
)
from ragjury._records.evaluator import Evaluator, EvaluatorContext
from ragjury._records.llm import LLMEvaluator
from ragjury._records.run import RunInfo, RunMetric
from ragjury._store import calibrations, scores


class Fallback(Enum):
    """What to plan when the options name no metric and no rubric."""

    # The default metrics that the columns allow.
    DEFAULTS = auto()
    # The run's unfinished metrics; or else those with errors; or else the defaults.
    UNFINISHED = auto()
    # The defaults and every metric of the run, in order to score its outputs anew.
    SAME_AS_RUN = auto()


@dataclass(frozen=True)
class PlanRequest:
    """Everything that decides which metrics some cases get."""

    # The columns that the cases have, or are likely to have.
    columns: Collection[str]
    options: ScoringOptions = field(default_factory=ScoringOptions)
    # The stored run that the outputs belong to. Its rubrics and its grounding tier carry over.
    run: RunInfo | None = None
    fallback: Fallback = Fallback.DEFAULTS
    # Add the default metrics to the named ones.
    with_defaults: bool = False
    # Skip a named metric that cannot be scored, instead of raising an error. If none is left,
    # plan the defaults.
    skip_unavailable: bool = False
    # The imported scores in which less is better, for outputs that belong to no stored run yet.
    lower_is_better: Sequence[str] = ()
    # The names are those of the run's metrics, so a named judge keeps the version that it has.
    as_stored: bool = False

    @classmethod
    def for_run(cls, run: RunInfo, options: ScoringOptions) -> "PlanRequest":
        """Ask for more scores on a stored run, as `ragjury score` does."""
        return cls(run.columns, options, run, Fallback.UNFINISHED)


@dataclass(frozen=True)
class ScoringPlan:
    """The metrics to compute, and those that were left out."""

    metrics: list[BoundMetric]
    skipped: list[SkippedMetric] = field(default_factory=list)
    # The rubrics that were picked for the judge because the user named none.
    picked_rubrics: list[str] = field(default_factory=list)
    # Whether stored errors are scored again.
    retry_errors: bool = True

    @property
    def names(self) -> list[str]:
        """The names of the planned metrics."""
        return [metric.name for metric in self.metrics]

    @property
    def judged(self) -> list[BoundMetric]:
        """The planned metrics that call a language model."""
        return [metric for metric in self.metrics if metric.is_judged]

    @property
    def local(self) -> list[BoundMetric]:
        """The planned metrics that need neither a judge nor other metrics' scores."""
        return [metric for metric in self.metrics if metric.is_local]

    def explain(self) -> list[str]:
        """Say what was picked and left out, for an error's message or a job's log."""
        picked = [
            f"The judge's criteria are those of the rubric {short_repr(rubric)}."
            for rubric in self.picked_rubrics
        ]
        return picked + explain_skipped(self.skipped)


def plan_scoring(workspace: Workspace, request: PlanRequest) -> ScoringPlan:
    """Choose the metrics for a request.

    A metric that merely came with its family, or with "all", is skipped if it cannot be scored.
    One that was named raises an `InputError`, unless the request says to skip it.
    """
    options = request.options
    workspace = _with_grounding_tier(workspace, options.grounding)
    names, evaluators = registry.parse_selector(options.metrics)
    is_anything_named = bool(names or evaluators or options.rubric)

    if request.fallback is Fallback.UNFINISHED and (options.resume or not is_anything_named):
        return _plan_unfinished(workspace, request, names)
    if request.fallback is Fallback.SAME_AS_RUN and not is_anything_named:
        stored_names = list(_stored_metrics(workspace, request.run))
        return _plan_stored(workspace, request, _with_defaults(workspace, request, stored_names))

    if request.with_defaults:
        names = _with_defaults(workspace, request, names)
    if request.skip_unavailable:
        plan = _plan_available(workspace, request, names, evaluators)
        if not plan.metrics:
            defaults = _plan_named(workspace, request, [])
            plan = replace(defaults, skipped=plan.skipped + defaults.skipped)
    else:
        plan = _plan_named(workspace, request, names, evaluators)
    return replace(plan, retry_errors=not options.resume)


def _with_grounding_tier(workspace: Workspace, tier: str | None) -> Workspace:
    """Put the tier of the `grounding` option into the settings, in place of any that they have."""
    if tier is None:
        return workspace
    if tier not in ("fast", "model"):
        raise InputError(f"The grounding tier is 'fast' or 'model', not {short_repr(tier)}.")
    families = dict(workspace.settings.evaluators)
    families["grounding"] = families.get("grounding", {}) | {"tier": tier}
    return replace(workspace, settings=replace(workspace.settings, evaluators=families))


def _evaluator_context(workspace: Workspace, request: PlanRequest) -> EvaluatorContext:
    """Gather the prices, the team's calibration as it is now, and what is known of the run."""
    run = request.run
    lower_is_better = run.provenance.get("lower_is_better", ()) if run else request.lower_is_better
    with workspace.read() as tx:
        return replace(
            default_context(workspace.settings),
            calibration=calibrations.current(tx),
            run_settings=scores.settings_of(tx, run.id) if run else {},
            lower_is_better=tuple(lower_is_better),
        )


def connected_judge(model: str | None = None) -> str | None:
    """Name the judge's model and server, or return `None` if no judge is configured.

    An unusable setting raises an `InputError`.
    """
    try:
        return str(judge_endpoint(model))
    except JudgeNotConfigured:
        return None


def _stored_metrics(workspace: Workspace, run: RunInfo | None) -> dict[str, RunMetric]:
    if run is None:
        return {}
    with workspace.read() as tx:
        return {metric.name: metric for metric in scores.list_metrics(tx, run.id)}


def _with_defaults(workspace: Workspace, request: PlanRequest, names: Sequence[str]) -> list[str]:
    context = _evaluator_context(workspace, request)
    defaults = registry.selected_names(workspace.settings, request.columns, [], context)
    return list(dict.fromkeys([*defaults, *names]))


def _with_all_spelled_out(
    workspace: Workspace, request: PlanRequest, names: Sequence[str]
) -> list[str]:
    """Replace "all" by the names of the metrics that it stands for."""
    others = [name for name in names if name.lower() != "all"]
    if len(others) == len(names):
        return others
    context = _evaluator_context(workspace, request)
    allowed = registry.selected_names(workspace.settings, request.columns, ["all"], context)
    return list(dict.fromkeys([*allowed, *others]))


def _plan_unfinished(
    workspace: Workspace, request: PlanRequest, only: Collection[str]
) -> ScoringPlan:
    """Plan the run's unfinished metrics; or else those with errors; or else the defaults.

    `only` narrows the unfinished metrics, unless it is empty.
    """
    stored = _stored_metrics(workspace, request.run)
    names = [name for name, metric in stored.items() if metric.aggregate is None]
    if only:
        names = [name for name in names if name in only]
    is_resuming = request.options.resume or bool(names)
    if not is_resuming:
        names = [
            name for name, metric in stored.items() if metric.aggregate and metric.aggregate.errors
        ]
        if not names:
            return ScoringPlan(_plan_named(workspace, request, []).metrics)

    candidates = _plan_stored(workspace, request, names)
    metrics = []
    skipped = list(candidates.skipped)
    for metric in candidates.metrics:
        earlier = stored.get(metric.name)
        if earlier is None:
            continue  # It merely came with a named one.
        if earlier.fingerprint == metric.fingerprint:
            metrics.append(metric)
        elif metric.is_judged:
            skipped.append(
                SkippedMetric(metric.name, SkipReason.JUDGE_CHANGED, earlier_judge=earlier.judge)
            )
        elif metric.is_composite:
            skipped.append(SkippedMetric(metric.name, SkipReason.COMPOSITE_CHANGED))
        elif metric.name in names:
            metrics.append(metric)  # Computing it anew costs nothing.
    if is_resuming and skipped and not metrics:
        raise InputError(f"The scoring cannot be resumed. {' '.join(explain_skipped(skipped))}")
    return ScoringPlan(metrics, skipped, retry_errors=not is_resuming)


def _plan_stored(workspace: Workspace, request: PlanRequest, names: Sequence[str]) -> ScoringPlan:
    """Plan metrics by the exact names that a run has for them, and skip the unavailable ones."""
    # A stored rubric metric carries its own criterion, so no rubric is looked up by name.
    request = replace(request, options=ScoringOptions(), as_stored=True)
    context = _evaluator_context(workspace, request)
    declared = registry.declared_names(workspace.settings, request.columns, names, context)
    known_names = []
    skipped = []
    for name in names:
        if name in declared or rubric_judge.is_rubric_metric(name) or blended.is_blend_name(name):
            known_names.append(name)
        else:
            skipped.append(SkippedMetric(name, SkipReason.NO_EVALUATOR))
    if not known_names:
        return ScoringPlan([], skipped)

    plan = _plan_available(workspace, request, known_names)
    unavailable = [metric for metric in plan.skipped if metric.name in known_names]

    # A name may also be a family's, whose other judged metrics nobody has agreed to pay for.
    exact_names = list(known_names)
    for metric in plan.metrics:
        exact_names += metric.parts
    others = [m for m in plan.metrics if not m.is_local and m.name in exact_names]
    others.sort(key=lambda metric: exact_names.index(metric.name))
    return ScoringPlan(plan.local + others, skipped + unavailable)


def _plan_available(
    workspace: Workspace,
    request: PlanRequest,
    names: Sequence[str],
    evaluators: Sequence[Evaluator] = (),
) -> ScoringPlan:
    """Plan the named metrics that can be scored, and skip the rest.

    An evaluator refuses a whole request by raising, so after a refusal each name is tried alone.
    """
    try:
        return _plan_named(workspace, request, names, evaluators)
    except InputError:
        pass
    available_names = []
    skipped = []
    for name in _with_all_spelled_out(workspace, request, names):
        try:
            _plan_named(workspace, request, [name])
        except MetricUnavailable as error:
            skipped.append(replace(error.skipped, name=name))
        except InputError as error:
            skipped.append(SkippedMetric(name, SkipReason.UNAVAILABLE, error))
        else:
            available_names.append(name)
    if not (available_names or evaluators):
        return ScoringPlan([], skipped)
    # They are planned together, so that the metrics of one evaluator share its work.
    plan = _plan_named(workspace, request, available_names, evaluators)
    return replace(plan, skipped=skipped + plan.skipped)


def _plan_named(
    workspace: Workspace,
    request: PlanRequest,
    names: Sequence[str],
    evaluators: Sequence[Evaluator] = (),
) -> ScoringPlan:
    """Plan the named metrics, families, blends and evaluators, or else the defaults.

    The defaults and "all" include each blend whose inputs the run has or will have.
    """
    stored = _stored_metrics(workspace, request.run)
    blend_names = _blend_names(workspace, request, names)
    blends = blended.named_blends(workspace, blend_names, stored if request.as_stored else {})
    other_names = [name for name in names if name not in blend_names]
    names_others = bool(other_names or evaluators or request.options.rubric)
    plan = ScoringPlan([])
    if names_others or not blends:
        plan = _plan_evaluated(workspace, request, other_names, evaluators)

    def plan_inputs(inputs: list[str]) -> list[BoundMetric]:
        return _plan_evaluated(
            workspace, replace(request, options=ScoringOptions()), inputs
        ).metrics

    # Outputs that are scored anew have none of the run's scores.
    is_anew = request.fallback is Fallback.SAME_AS_RUN
    finished = {} if is_anew else {name: m for name, m in stored.items() if m.aggregate}
    metrics = plan.metrics
    for blend in blends:
        metrics = blended.with_blend(metrics, blend, request.columns, finished, plan_inputs)
    if not (names_others or blends) or "all" in map(str.lower, names):
        metrics = metrics + blended.blends_at_hand(workspace, metrics, request.columns, finished)
    return replace(plan, metrics=metrics)


def _blend_names(workspace: Workspace, request: PlanRequest, names: Sequence[str]) -> list[str]:
    """The names that mean blends. A user's own metric may start with `blend.` too."""
    candidates = [name for name in names if blended.is_blend_name(name)]
    if not candidates:
        return []
    context = _evaluator_context(workspace, request)
    declared = registry.declared_names(workspace.settings, request.columns, candidates, context)
    return [name for name in candidates if name not in declared]


def _plan_evaluated(
    workspace: Workspace,
    request: PlanRequest,
    names: Sequence[str],
    evaluators: Sequence[Evaluator] = (),
) -> ScoringPlan:
    """Plan the named metrics, families and evaluators, or else the defaults, without blends."""
    judges, picked_rubrics = _rubric_judges(workspace, request, names)
    other_names = [name for name in names if not rubric_judge.is_rubric_metric(name)]
    candidates = []
    if other_names or evaluators or not judges:
        context = _evaluator_context(workspace, request)
        candidates += registry.select_metrics(
            workspace.settings, request.columns, [*other_names, *evaluators], context
        )
    for judge in judges:
        candidates += [BoundMetric(metric, judge) for metric in judge.metrics(request.columns)]

    lowercase_names = {name.lower() for name in names}
    metrics = []
    skipped = []
    for candidate in candidates:
        try:
            metrics.append(_with_judge_settings(candidate, workspace))
        except InputError as error:
            left_out = SkippedMetric.for_lack_of_judge(candidate.name, error)
            is_passed_in = type(candidate.evaluator) in map(type, [*evaluators, *judges])
            if candidate.name in lowercase_names or is_passed_in:
                raise MetricUnavailable(left_out) from None
            skipped.append(left_out)
    metrics, skipped = _with_composite_parts(metrics, skipped)

    planned_families = {metric.family for metric in metrics}
    for candidate in candidates:
        if candidate.family in lowercase_names and candidate.family not in planned_families:
            raise InputError(
                f"The family {short_repr(candidate.family)} cannot be scored. {skipped[0].error}"
            )
    return ScoringPlan(metrics, skipped, picked_rubrics)


def _rubric_judges(
    workspace: Workspace, request: PlanRequest, names: Sequence[str]
) -> tuple[list[rubric_judge.CriterionJudge], list[str]]:
    """Find the judges of the named criteria, or of the whole rubric, and the rubrics picked."""
    rubric = request.options.rubric
    criteria = [name for name in names if rubric_judge.is_rubric_metric(name)]
    if not (criteria or rubric):
        return [], []
    # The import is here because it loads all of the review feature, which few scorings need.
    from ragjury._features.scoring.rubric_lookup import find_judges

    return find_judges(
        workspace,
        criteria or [rubric_judge.FAMILY],
        rubric,
        request.run,
        as_stored=request.as_stored,
    )


def _with_judge_settings(metric: BoundMetric, workspace: Workspace) -> BoundMetric:
    """Add the models and prompts to a judged metric's settings, and so to its fingerprint."""
    evaluator = metric.evaluator
    if not isinstance(evaluator, LLMEvaluator):
        return metric
    settings: dict[str, object] = {}
    if isinstance(evaluator, VersionedJudge):
        settings["judge_model"] = judge_endpoint(evaluator.model).model
    elif evaluator.asks(metric.name):
        settings["judge_model"] = judge_endpoint(workspace.judge_model).model
        settings["temperature"] = float(workspace.settings.judge.temperature)
    if evaluator.embeds(metric.name):
        settings["embedding_model"] = embedding_endpoint().model
    if evaluator.moderates(metric.name):
        # Moderation goes through the judge's client, so the judge must be configured too.
        judge_endpoint(workspace.judge_model)
        settings["moderation_model"] = moderation_endpoint().model
    settings["basis"] = evaluator.basis(metric.name)
    return replace(metric, extra_settings=settings)


def _with_composite_parts(
    metrics: list[BoundMetric], skipped: list[SkippedMetric]
) -> tuple[list[BoundMetric], list[SkippedMetric]]:
    """Add its parts' fingerprints to the composite's settings, or skip it with a skipped part."""
    by_name = {metric.name: metric for metric in metrics}
    kept = []
    for metric in metrics:
        if not isinstance(metric.evaluator, Composite):
            kept.append(metric)
            continue
        weights = metric.evaluator.weights
        if weights.keys() <= by_name.keys():
            parts = {name: by_name[name].fingerprint for name in weights}
            kept.append(replace(metric, extra_settings={composite.PARTS: parts}))
        else:
            skipped_part = next(part for part in skipped if part.name in weights)
            skipped = [*skipped, replace(skipped_part, name=metric.name)]
    return kept, skipped
