"""Online scoring: the worker scores the records that a stream has gained since its last visit."""

from dataclasses import replace

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError
from ragjury._features.results import judge_usage
from ragjury._features.scoring import (
    PlanRequest,
    ScoringOptions,
    ScoringPlan,
    carry_out_plan,
    explain_skipped,
    plan_scoring,
)
from ragjury._formatting import format_list
from ragjury._records.llm import dollars
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._records.stream import QUICK, StreamInfo
from ragjury._records.window import Window
from ragjury._store import jobs, scores, streams, windows
from ragjury._store.blocks import packing
from ragjury._store.database import Transaction


class BudgetSpent(InputError):
    """The judge has spent the stream's budget, so the new records wait until it is raised."""

    def __init__(self, budget: float) -> None:
        super().__init__(
            f"The judge has used up the stream's budget of {dollars(budget)}. "
            "`ragjury stream set NAME --budget USD` raises it."
        )
        self.budget = budget


def score_new_records(workspace: Workspace, stream: StreamInfo) -> str:
    """Score a stream's new records, and store how far that got.

    Returns:
        The message of the error that stopped it, or "". After an error the records keep waiting.
    """
    try:
        _score(workspace, stream)
    except RagJuryError as error:
        problem = storable(str(error))
        spent_budget = error.budget if isinstance(error, BudgetSpent) else None
        with workspace.write() as tx:
            if _has_same_settings(tx, stream):
                streams.save_problem(tx, stream, problem, spent_budget)
        return problem
    with workspace.write() as tx:
        if _has_same_settings(tx, stream):
            streams.save_progress(tx, stream, scored_to=stream.last_output)
    return ""


def pack_next_block(workspace: Workspace, stream: StreamInfo) -> bool:
    """Pack a little of a long stream, so that it loads quickly. Returns whether any was left."""
    with workspace.read() as tx:
        if packing.next_unpacked(tx, stream.run_id) is None:
            return False
    with workspace.write() as tx:
        packing.pack_next(tx, stream.run_id)
    return True


def _has_same_settings(tx: Transaction, stream: StreamInfo) -> bool:
    """If the settings changed during a visit, the records need another under the new ones."""
    current = streams.named(tx, stream.name)
    return current is not None and current.settings == stream.settings


def _score(workspace: Workspace, stream: StreamInfo) -> None:
    run = workspace.run(stream.name)
    plan = _plan(workspace, stream, run)
    with workspace.read() as tx:
        stored_fingerprints = {
            metric.name: metric.fingerprint for metric in scores.list_metrics(tx, run.id)
        }
        backfilled = _backfilled_metrics(tx, stream)
        has_open_job = any(job.is_open for job in jobs.list_jobs(tx, run_id=run.id, limit=1))
        window = Window(outputs=(stream.scored_to + 1, stream.last_output))
        new_records = windows.narrowed(tx, run, window, f"{run.name}@..")

    # The metrics that need no judge go first, so that a judge's outage does not hold them up.
    # They cost nothing, so one that is new or has changed is backfilled over the whole stream.
    needs_backfill = any((bound.name, bound.fingerprint) not in backfilled for bound in plan.local)
    records = run if needs_backfill else new_records
    carry_out_plan(workspace, records, ScoringOptions(), replace(plan, metrics=plan.local))

    if len(plan.local) < len(plan.metrics):
        _check_same_judge(plan, stored_fingerprints)
        # Judging starts a job of its own, which would cancel the open one.
        if plan.judged and has_open_job:
            raise InputError(
                "Judging waits until another scoring job on this stream has ended. "
                "See the Scoring page."
            )
        _judge_within_budget(workspace, stream, new_records, plan)
    if plan.skipped:
        raise InputError(" ".join(explain_skipped(plan.skipped)))


def _plan(workspace: Workspace, stream: StreamInfo, run: RunInfo) -> ScoringPlan:
    """Plan the configured or the default metrics, and the tracked ones.

    A metric that cannot be scored, or not yet, does not stop the others.
    """
    configured = [name for name in stream.settings.metrics if name != QUICK]
    tracked = [name for name in stream.settings.tracked if not name.startswith("human.")]
    request = PlanRequest(
        run.columns,
        ScoringOptions(list(dict.fromkeys(configured + tracked)), resume=True),
        run,
        with_defaults=QUICK in stream.settings.metrics or not configured,
        skip_unavailable=True,
        # An edit of a named judge must not stop the stream, nor change what its scores mean.
        as_stored=True,
    )
    return plan_scoring(workspace, request)


def _backfilled_metrics(tx: Transaction, stream: StreamInfo) -> set[tuple[str, str]]:
    """Return the name and fingerprint of each metric that covers the stream's past.

    A metric counts as covering it if it has scored the first and the last of those records.
    """
    metrics = scores.list_metrics(tx, stream.run_id)
    ends = streams.first_and_last_scored(tx, stream)
    scored = scores.already_scored(tx, [metric.id for metric in metrics], list(ends))
    return {(metric.name, metric.fingerprint) for metric in metrics if scored[metric.id] == ends}


def _check_same_judge(plan: ScoringPlan, stored_fingerprints: dict[str, str]) -> None:
    """Refuse to add scores to a judged metric whose model or settings have changed."""
    changed = [
        bound.name
        for bound in plan.judged
        if stored_fingerprints.get(bound.name, bound.fingerprint) != bound.fingerprint
    ]
    if changed:
        raise InputError(
            f"The model or settings for {format_list(changed)} are not those that the stream was "
            "judged with. Set them back, or score the stream again with `ragjury score`."
        )


def _judge_within_budget(
    workspace: Workspace, stream: StreamInfo, new_records: RunInfo, plan: ScoringPlan
) -> None:
    budget = stream.settings.budget
    if budget is None:
        budget = workspace.settings.judge.budget
    if budget is None:
        carry_out_plan(workspace, new_records, ScoringOptions(), plan)
        return
    # The usage is that of the whole stream, not only of the window.
    remaining = max(budget - (judge_usage(workspace, new_records).cost or 0), 0)
    # A remainder that was too little for one call would otherwise be tried again for ever.
    if remaining == 0 or stream.spent_budget == budget:
        raise BudgetSpent(budget)
    outcome = carry_out_plan(workspace, new_records, ScoringOptions(budget=remaining), plan)
    if outcome.is_over_budget:
        raise BudgetSpent(budget)
