"""The metrics `blend.NAME`: how one scores a case, and whether a run can have it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError
from ragjury._features.blends import PREFIX, Blend, BlendInput, find_blend, newest_versions
from ragjury._features.scoring.composite import PARTS, Combination
from ragjury._features.scoring.registry import BoundMetric
from ragjury._features.scoring.skipped import MetricUnavailable, SkippedMetric, SkipReason
from ragjury._formatting import format_list
from ragjury._records.metric import Metric, Score
from ragjury._records.run import RunMetric


@dataclass(frozen=True)
class BlendEvaluator(Combination):
    """A version of a blend. The digest stands for its weights in the metric's fingerprint."""

    family = "blend"

    blend: Blend = field(compare=False)
    blend_digest: str

    def metrics(self, columns: Collection[str]) -> list[Metric]:
        return [self.blend.metric]

    def combine(self, parts: Mapping[Metric, float | str]) -> Score:
        """Predict a case's label. An input that skipped the case counts as average."""
        values = {metric.name: value for metric, value in parts.items()}
        if failed := [name for name, value in values.items() if value == "error"]:
            return Score.error(f"It needs a value of {' and '.join(failed)}.")
        definition = self.blend.definition
        model = definition.model
        effects = {}
        for term, blended in zip(model.terms, definition.inputs, strict=True):
            if not isinstance(value := values[blended.name], str):
                effects[blended.name] = term.effect(value)
        if not effects:
            return Score.skipped("None of its inputs has a value.")
        # The order of the sum is that of `Ridge.predict`, so that a tie with its values is exact.
        predicted = model.mean
        for effect in effects.values():
            predicted += effect
        lowest, highest = model.bounds
        terms = "".join(
            f" {'−' if effect < 0 else '+'} {abs(effect):.2f} ({name})"
            for name, effect in effects.items()
        )
        return Score(
            min(max(predicted, lowest), highest),
            f"By version {self.blend.version}: the mean label {model.mean:.2f}{terms}.",
        )


def _bound(blend: Blend) -> BoundMetric:
    parts = {blended.name: blended.fingerprint for blended in blend.definition.inputs}
    return BoundMetric(blend.metric, BlendEvaluator(blend, blend.definition.digest), {PARTS: parts})


def is_blend_name(name: str) -> bool:
    """Whether a name has the form `blend.NAME` or `blend.NAME@VERSION`."""
    return name.lower().startswith(PREFIX)


def named_blends(
    workspace: Workspace, names: Sequence[str], kept: Mapping[str, RunMetric]
) -> list[Blend]:
    """Find the blends that these names mean. A name in `kept` means the version that it has."""
    found: dict[str, Blend] = {}
    for name in names:
        metric_name, has_version, number = name.partition("@")
        if has_version and not (number.isdecimal() and len(number) < 10):
            raise InputError(f"A blend's version is a number, as in {metric_name}@1.")
        version = kept[name].metric.version if name in kept else None
        with workspace.read() as tx:
            blend = find_blend(tx, metric_name, int(number) if has_version else version)
        if found.setdefault(blend.name, blend).version != blend.version:
            raise InputError("A run has the scores of one version of a blend. Name only one.")
    return list(found.values())


def with_blend(
    planned: list[BoundMetric],
    blend: Blend,
    columns: Collection[str],
    finished: Mapping[str, RunMetric],
    plan_inputs: Callable[[list[str]], list[BoundMetric]],
) -> list[BoundMetric]:
    """Add a blend to the planned metrics, with those of its inputs that are still needed.

    Args:
        finished: The metrics that the run has on all its cases.
        plan_inputs: Plans metrics by name, or raises an `InputError` that says why it cannot.

    Raises:
        MetricUnavailable: The run can have an input only with other settings, or not at all.
    """
    fingerprints = _fingerprints(planned, finished)
    needed = [
        blended
        for blended in blend.definition.inputs
        if fingerprints.get(blended.name) != blended.fingerprint
    ]
    try:
        _check_columns(blend.definition.inputs, columns)
        # An input that the run has in another form is left alone, since nobody asked to replace it.
        _check_unchanged([blended for blended in needed if blended.name in fingerprints])
        planned_names = {metric.name for metric in planned}
        names = {blended.name for blended in needed}
        offered = plan_inputs([blended.selector for blended in needed]) if needed else []
        added = [metric for metric in offered if metric.name in names - planned_names]
        fingerprints = _fingerprints(added, {})
        _check_unchanged(
            [each for each in needed if fingerprints.get(each.name) != each.fingerprint]
        )
    except InputError as error:
        skipped = SkippedMetric(blend.metric_name, SkipReason.UNAVAILABLE, error)
        raise MetricUnavailable(skipped) from None
    return [*planned, *added, _bound(blend)]


def blends_at_hand(
    workspace: Workspace,
    planned: list[BoundMetric],
    columns: Collection[str],
    finished: Mapping[str, RunMetric],
) -> list[BoundMetric]:
    """The newest version of each blend that needs nothing more than the run has or will have."""
    fingerprints = _fingerprints(planned, finished)
    planned_names = {metric.name for metric in planned}
    with workspace.read() as tx:
        newest = newest_versions(tx)
    return [
        _bound(blend)
        for blend in newest
        if blend.metric_name not in planned_names
        and all(
            fingerprints.get(blended.name) == blended.fingerprint
            and not _lacking_columns(blended, columns)
            for blended in blend.definition.inputs
        )
    ]


def _fingerprints(planned: list[BoundMetric], finished: Mapping[str, RunMetric]) -> dict[str, str]:
    stored = {name: metric.fingerprint for name, metric in finished.items()}
    return stored | {metric.name: metric.fingerprint for metric in planned}


def _lacking_columns(blended: BlendInput, columns: Collection[str]) -> list[str]:
    return [column for column in blended.requires if column not in columns]


def _check_columns(inputs: Sequence[BlendInput], columns: Collection[str]) -> None:
    lacking = {each.name: _lacking_columns(each, columns) for each in inputs}
    if names := [name for name in lacking if lacking[name]]:
        missing = dict.fromkeys(column for name in names for column in lacking[name])
        raise InputError(
            f"It blends {format_list(names)}, for which the run lacks {format_list(missing)}. "
            "Fit a blend of the metrics that this run can have."
        )


def _check_unchanged(changed: Sequence[BlendInput]) -> None:
    if changed:
        raise InputError(
            f"It was fitted with another version or other settings of "
            f"{format_list(each.name for each in changed)}, so its weights do not hold. "
            "Score the rated runs and this one alike, and fit the blend again."
        )
