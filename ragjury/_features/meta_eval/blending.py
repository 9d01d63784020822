"""Fitting a blend of metrics to a criterion's labels, offering or declining it, and saving it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, not_found_error
from ragjury._features.blends import Blend, BlendInput, Definition, add_version, question_key
from ragjury._features.meta_eval.alignment import FAIR_CORRELATION, Alignment
from ragjury._features.results import independent_units, load_score_vector
from ragjury._features.review import FinalLabels
from ragjury._features.scoring import PlanRequest, ScoringOptions, carry_out_plan, plan_scoring
from ragjury._formatting import format_list
from ragjury._records.review import QueuedAnswer
from ragjury._records.run import RunInfo, RunMetric
from ragjury._statistics import ranks, ridge
from ragjury._statistics.clusters import linked
from ragjury._statistics.intervals import Estimate, Values
from ragjury._statistics.ranks import Groups
from ragjury._store import runs, scores
from ragjury._store.database import Transaction

MIN_ANSWERS_TO_BLEND = 30
MIN_QUESTIONS_TO_BLEND = ridge.FOLDS
# A smaller gain in Spearman's correlation is not worth a metric that is harder to read.
_MIN_GAIN = 0.01
# A metric that skips more of the labelled answers is about something else, as refusals are.
_MIN_SHARE_SCORED = 0.5


class NoBlend(Enum):
    """Why no blend is offered."""

    TOO_FEW_LABELS = auto()
    EQUAL_LABELS = auto()
    TOO_FEW_METRICS = auto()
    # Cross-validated, it follows the labels too loosely to stand in for them.
    TOO_WEAK = auto()
    NO_GAIN = auto()


@dataclass(frozen=True)
class BlendOffer:
    """A blend for one criterion, and whether it is good enough to be saved."""

    queue: str
    labels: FinalLabels
    # The runs whose labelled answers count.
    runs: list[str]
    questions: int
    # The independent units among the questions. A conversation is one.
    units: int
    is_model_labelled: bool
    declined: NoBlend | None = None
    # It is None if there was too little to fit one.
    definition: Definition | None = None
    # The metrics that some of the runs lack, have not finished, or have with other settings.
    uneven_metrics: list[str] = field(default_factory=list)
    # The metrics that all of them have alike, and that the fit may choose from.
    shared_metrics: list[str] = field(default_factory=list)

    @property
    def default_name(self) -> str:
        return re.sub(r"[^\w-]+", "_", self.labels.name.lower())[:60]


@dataclass(frozen=True)
class SavedBlend:
    """A saved blend, and what became of the runs that it was to score."""

    blend: Blend
    is_new: bool
    scored_runs: list[str]
    # The runs on which the judge must first score an input. Nobody has agreed to pay for that.
    awaiting_judge: list[str]
    refusals: dict[str, InputError]


def offer_blend(
    workspace: Workspace, alignment: Alignment, criterion: str, metrics: Collection[str] = ()
) -> BlendOffer:
    """Fit a blend to a criterion's labels on the runs that count, and cross-validate it.

    Args:
        metrics: The only metrics to choose from. The default is all but time, tokens and cost.
    """
    (aligned,) = alignment.only(criterion).criteria.values()
    labels = aligned.labels
    answers = [alignment.answers[item] for item in labels.final]
    ratings = np.array(list(labels.final.values()), dtype=np.float64)
    with workspace.read() as tx:
        run_ids = sorted({answer.run_id for answer in answers})
        rated = [run for run_id in run_ids if (run := runs.with_id(tx, run_id))]
        keys = _question_keys(tx, answers)
        units = _units(tx, answers, keys)
        shared, uneven = _shared_metrics(tx, rated, metrics)
        matrix = _score_matrix(tx, rated, answers, shared)
    offer = BlendOffer(
        alignment.queue,
        labels,
        sorted(run.name for run in rated),
        len(set(keys)),
        len(np.unique(units)),
        alignment.is_model_labelled,
        uneven_metrics=uneven,
        shared_metrics=[of_runs[0].name for of_runs in shared],
    )
    if len(answers) < MIN_ANSWERS_TO_BLEND or offer.units < MIN_QUESTIONS_TO_BLEND:
        return replace(offer, declined=NoBlend.TOO_FEW_LABELS)
    if not np.ptp(ratings):
        return replace(offer, declined=NoBlend.EQUAL_LABELS)
    columns = usable_columns(matrix)
    if len(columns) < 2:
        return replace(offer, declined=NoBlend.TOO_FEW_METRICS)

    candidates = [shared[column][0] for column in columns]
    better = labels.metric.higher_is_better
    signs = np.array(
        [1.0 if each.metric.higher_is_better == better else -1.0 for each in candidates]
    )
    folds = folds_of(units, keys)
    fitted = ridge.cross_validate(matrix[:, columns], ratings, signs, labels.bounds, folds)
    definition = Definition(
        queue=alignment.queue,
        criterion=labels.name,
        higher_is_better=better,
        is_model_labelled=alignment.is_model_labelled,
        answers=len(answers),
        questions=offer.questions,
        units=offer.units,
        candidates=tuple(map(_as_input, candidates)),
        model=fitted.blend,
        without_fold=fitted.without_fold,
        fold_by_question=dict(zip(keys, folds.tolist(), strict=True)),
        fold_by_id={each.id: fold for each, fold in zip(answers, folds.tolist(), strict=True)},
        spearman=ranks.spearman(fitted.blend_held_out, ratings, units),
        single_spearman=ranks.spearman(fitted.single_held_out, ratings, units),
        best_single=candidates[fitted.best_column].name,
        has_picked_cases=alignment.has_non_random_items,
    )
    declined = why_declined(fitted.blend, definition.spearman, definition.single_spearman)
    return replace(offer, definition=definition, declined=declined)


def why_declined(blend: ridge.Ridge, spearman: Estimate, of_single: Estimate) -> NoBlend | None:
    """Decide on a blend by its cross-validated correlation, and that of the best single metric."""
    value, low, _ = spearman
    if value is None or value < FAIR_CORRELATION or (low or 0) <= 0:
        return NoBlend.TOO_WEAK
    if len(blend.terms) < 2 or value < (of_single[0] or 0) + _MIN_GAIN:
        return NoBlend.NO_GAIN
    return None


def usable_columns(matrix: Values) -> list[int]:
    """The metrics that vary on the labelled answers, and have a value on enough of them."""
    is_scored = (~np.isnan(matrix)).mean(axis=0) >= _MIN_SHARE_SCORED
    return [int(column) for column in np.flatnonzero(is_scored & ridge.varies(matrix))]


def folds_of(units: Groups, keys: Sequence[str]) -> Groups:
    """Deal the units into folds in the order of their questions' hashes, which is as if random."""
    in_order = dict.fromkeys(unit for _, unit in sorted(zip(keys, units.tolist(), strict=True)))
    fold_of = {unit: place % ridge.FOLDS for place, unit in enumerate(in_order)}
    return np.array([fold_of[unit] for unit in units.tolist()], dtype=np.intp)


def _question_keys(tx: Transaction, answers: Sequence[QueuedAnswer]) -> list[str]:
    questions = runs.questions(tx, [answer.output_id for answer in answers])
    return [question_key(*questions[answer.output_id]) for answer in answers]


def _units(tx: Transaction, answers: Sequence[QueuedAnswer], keys: Sequence[str]) -> Groups:
    """Join the answers that share a case, a conversation or the words of their question."""
    if not answers:
        return np.zeros(0, np.intp)
    by_case = independent_units(tx, [a.output_id for a in answers], [a.id for a in answers])
    return linked(by_case, np.unique(keys, return_inverse=True)[1]).astype(np.intp)


def _shared_metrics(
    tx: Transaction, rated: Sequence[RunInfo], only: Collection[str]
) -> tuple[list[list[RunMetric]], list[str]]:
    """Each metric that all the runs have alike, as each of them has it; and the others' names."""
    by_name: dict[str, list[RunMetric]] = {}
    for run in rated:
        for metric in scores.list_metrics(tx, run.id):
            is_derived = metric.is_blend or metric.name == "composite"
            if metric.metric.reducer == "mean" and not is_derived:
                of_runs = by_name.setdefault(metric.name, [])
                if metric.aggregate or run.is_stream:
                    of_runs.append(metric)
    for name in only:
        if name not in by_name:
            raise not_found_error("metric to blend", name, by_name)

    shared, uneven = [], []
    for name, of_runs in sorted(by_name.items()):
        is_wanted = name in only if only else not any(m.metric.is_price for m in of_runs)
        if not is_wanted:
            continue
        if len(of_runs) == len(rated) and len({metric.fingerprint for metric in of_runs}) == 1:
            shared.append(of_runs)
        else:
            uneven.append(name)
    if only and uneven:
        raise InputError(
            f"A blend of {format_list(uneven)} needs finished scores with the same settings on "
            f"each of {format_list(run.name for run in rated)}."
        )
    return shared, uneven


def _score_matrix(
    tx: Transaction,
    rated: Sequence[RunInfo],
    answers: Sequence[QueuedAnswer],
    shared: Sequence[Sequence[RunMetric]],
) -> Values:
    matrix = np.full((len(answers), len(shared)), np.nan)
    output_ids = np.array([answer.output_id for answer in answers], dtype=np.int64)
    run_ids = np.array([answer.run_id for answer in answers])
    for column, of_runs in enumerate(shared):
        for run, metric in zip(rated, of_runs, strict=True):
            rows = run_ids == run.id
            matrix[rows, column], _ = load_score_vector(tx, run, metric).at(output_ids[rows])
    return matrix


def _as_input(metric: RunMetric) -> BlendInput:
    selector = f"{metric.name}@{metric.judge_version[1]}" if metric.judge_version else metric.name
    return BlendInput(metric.name, metric.fingerprint, metric.metric.requires, selector)


def save_blend(workspace: Workspace, offer: BlendOffer, name: str | None = None) -> SavedBlend:
    """Save an offered blend, and score the runs of the rated datasets where that costs nothing."""
    if offer.declined or offer.definition is None:
        raise InputError("This blend was not offered, so it cannot be saved.")
    name = offer.default_name if name is None else name
    blend, is_new = add_version(workspace, name, offer.definition)
    rated = [workspace.run(run) for run in offer.runs]
    datasets = {run.dataset for run in rated}
    others = [
        run
        for run in workspace.runs()
        if run.dataset in datasets and run.name not in offer.runs and not run.is_stream
    ]
    saved = SavedBlend(blend, is_new, [], [], {})
    options = ScoringOptions([f"{blend.metric_name}@{blend.version}"])
    for run in rated + others:
        try:
            plan = plan_scoring(workspace, PlanRequest.for_run(run, options))
            if plan.judged:
                saved.awaiting_judge.append(run.name)
            else:
                carry_out_plan(workspace, run, options, plan)
                saved.scored_runs.append(run.name)
        except InputError as error:
            saved.refusals[run.name] = error
    return saved
