"""The worker's round of the streams: scoring the records that are new."""

from dataclasses import replace

from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, RagJuryError
from ragjury._features.results import judge_usage
from ragjury._features.scoring import ScoringOptions, ScoringPlan, choose, for_columns, score_chosen
from ragjury._formatting import format_list
from ragjury._records.llm import dollars
from ragjury._records.run import RunInfo
from ragjury._records.storable import storable
from ragjury._records.stream import QUICK, StreamInfo
from ragjury._records.window import Window
from ragjury._store import jobs, scores, streams, windows


def score_new_records(workspace: Workspace, stream: StreamInfo) -> str:
    """Returns what went wrong, which is also noted on the stream. Then those records wait."""
    try:
        _score_new(workspace, stream)
        changes: dict[str, object] = {"scored_to": stream.last_output, "problem": ""}
    except RagJuryError as error:
        changes = {"problem": storable(str(error))}
    with workspace.write() as tx:
        # Unless it was set anew meanwhile, and needs another round.
        if (now := streams.named(tx, stream.name)) and now.settings == stream.settings:
            streams.change(tx, stream, **changes)
    return str(changes["problem"])


def _score_new(workspace: Workspace, stream: StreamInfo) -> None:
    whole = workspace.run(stream.name)
    names = [name for name in stream.settings.metrics if name != QUICK]
    if QUICK in stream.settings.metrics or not names:
        names += [offer.metric.name for offer in choose(workspace.settings, whole.columns, None)]
    names += [name for name in stream.settings.tracked if not name.startswith("human.")]
    choice = _choice(workspace, whole, list(dict.fromkeys(names)))
    with workspace.read() as tx:
        stored = scores.list_metrics(tx, whole.id)
        ends = streams.ends(tx, stream)
        done = scores.already_scored(tx, [metric.id for metric in stored], list(ends))
        is_awaited = any(job.is_open for job in jobs.list_jobs(tx, run_id=whole.id, limit=1))
        window = Window(outputs=(stream.scored_to + 1, stream.last_output))
        new = windows.narrowed(tx, whole, window, f"{whole.name}@..")
    planned = {metric.name: metric.fingerprint for metric in stored}
    covering = {(metric.name, metric.fingerprint) for metric in stored if done[metric.id] == ends}

    # These go first, or a judge who is down would hold them up. A new one also covers the past.
    free = [offer for offer in choice.offers if not (offer.is_judged or offer.is_composite)]
    is_known = all((offer.metric.name, offer.fingerprint) in covering for offer in free)
    score_chosen(
        workspace, new if is_known else whole, ScoringOptions(), ScoringPlan(free, [], False)
    )
    if len(free) < len(choice.offers):
        if changed := [
            offer.metric.name
            for offer in choice.judged
            if planned.get(offer.metric.name, offer.fingerprint) != offer.fingerprint
        ]:
            raise InputError(
                f"The model or settings for {format_list(changed)} are not those that the stream "
                "was "
                "judged with. Set them back, or judge it afresh with `ragjury score`."
            )
        if choice.judged and is_awaited:  # a job of its own would cancel that one
            raise InputError("It waits for a job on this stream. See the Scoring page.")
        _judge(workspace, stream, new, replace(choice, retries=False))
    if choice.notes:
        raise InputError(" ".join(choice.notes))


def _choice(workspace: Workspace, whole: RunInfo, names: list[str]) -> ScoringPlan:
    """A metric that cannot be worked out, or not yet, does not stop the others."""
    try:
        return for_columns(workspace, whole.columns, ScoringOptions(names), whole)
    except InputError:
        usable, notes = [], []
        for name in names:
            try:
                for_columns(workspace, whole.columns, ScoringOptions([name]), whole)
                usable.append(name)
            except InputError as error:
                notes.append(str(error))
    found = for_columns(workspace, whole.columns, ScoringOptions(usable), whole)
    return ScoringPlan(found.offers, notes)


def _judge(workspace: Workspace, stream: StreamInfo, new: RunInfo, choice: ScoringPlan) -> None:
    budget = stream.settings.budget
    budget = workspace.settings.judge.budget if budget is None else budget
    left = None if budget is None else max(budget - (judge_usage(workspace, new).cost or 0), 0)
    spent = (
        f"The judge has used up the stream's budget of {dollars(budget or 0)}. "
        "`ragjury stream set NAME --budget USD` raises it."
    )
    # What is left may be too little for a call, and would be tried again for ever.
    if left == 0 or stream.problem == spent:
        raise InputError(spent)
    if not score_chosen(workspace, new, ScoringOptions(budget=left), choice).sufficed:
        raise InputError(spent)
