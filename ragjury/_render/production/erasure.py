"""The sentences and the JSON of erasures, retention periods and the hashing of users."""

from collections.abc import Mapping
from typing import Any

from ragjury._core.user_keys import KEY_FILE_VARIABLE, KEY_VARIABLE
from ragjury._features.erasure import Erased, Found, Preview, Remains, UserHashing
from ragjury._formatting import format_list, pluralize
from ragjury._records.stream import LoggedErasure, StreamInfo
from ragjury._render.console import Document, line

_KEY = f"{KEY_VARIABLE} or {KEY_FILE_VARIABLE}"
LOG_NOT_CLEARED = (
    "The SQLite file and its write-ahead log still hold the text, since another process is in a "
    "long read. A worker clears them when that has ended, and so does erasing again."
)
_MAX_NAMED = 8
_CAUSES = {
    "record": "One record",
    "user": "A user's records",
    "retention": "Retention period",
    "deletion": "A deleted stream of this name",
}


def _where(found: Found) -> str:
    return found.stream or "any stream"


def title(preview: Preview, erased: Erased | None = None) -> str:
    """Say how many records will be erased, or were; or on what grounds there are none."""
    found = preview.found
    count = erased.records if erased else found.count
    if count:
        streams = ", ".join(preview.streams) or _where(found)
        records = f"{pluralize(count, 'record')} of {streams}"
        return f"Erased {records}." if erased else f"This erases {records}, and cannot be undone."
    if found.was_erased or found.count:
        return "That was erased already."
    if found.hashing is None:
        return f"No record of {_where(found)} is older than that."
    searched = pluralize(found.hashing.searched, "record")
    if not found.is_complete:
        return f"This user is not among {searched}, but others could not be searched."
    return (
        f"This user is not among the {searched} with a user in {_where(found)}. "
        "The id must be exactly as it was logged."
    )


def _by_name(counts: Mapping[str, int], noun: str) -> str:
    named = [f"{name} ({count:,})" for name, count in counts.items()]
    places = ", ".join(named[:_MAX_NAMED])
    if len(named) > _MAX_NAMED:
        places += f" and {len(named) - _MAX_NAMED:,} more"
    return f"{pluralize(sum(counts.values()), noun)} in {places}"


def _what_goes(preview: Preview) -> list[str]:
    """List what an erasure removes."""
    goes = []
    if preview.first_logged and preview.last_logged:
        days = dict.fromkeys(f"{t:%d %B %Y}" for t in (preview.first_logged, preview.last_logged))
        goes.append(
            f"The ids, users, questions, answers, steps and tags of "
            f"{pluralize(preview.streams.total(), 'record')} from {' to '.join(days)}, with the "
            "reasons for their scores."
        )
    if unarrived := preview.found.count - len(preview.found.output_ids):
        records = pluralize(unarrived, "record")
        goes.append(f"The waiting spans or early feedback of {records} yet to arrive.")
    if preview.passages:
        goes.append(f"{pluralize(preview.passages, 'passage')} that nothing else has retrieved.")
    if preview.feedback:
        goes.append(f"The text of users' clicks and problem reports ({preview.feedback:,}).")
    if preview.comments:
        goes.append(f"{pluralize(preview.comments, 'comment')} by reviewers.")
    if preview.golden_cases:
        goes.append(
            f"{_by_name(preview.golden_cases, 'golden case')}, made from these records. "
            "Each dataset gets a new version without them."
        )
    if preview.runs:
        goes.append(f"The text of {_by_name(preview.runs, 'output')}, on those cases.")
    if preview.judges:
        goes.append(f"The examples and quotes that {format_list(preview.judges)} took from them.")
    if preview.replies:
        goes.append(f"The judge's cached replies and embeddings about them ({preview.replies:,}).")
    if preview.untraced_replies:
        goes.append(
            f"Cached replies that may quote them, or be about other cases "
            f"({preview.untraced_replies:,}). No score is lost, but asking for those again costs "
            "money again."
        )
    return goes


def _what_stays(preview: Preview) -> list[str]:
    """List what an erasure leaves on purpose."""
    if not preview.streams:
        return []
    stays = ["Times, latencies, token counts and the values of scores, so that trends hold."]
    if preview.labels:
        stays.append(f"The values, reviewers and times of {pluralize(preview.labels, 'label')}.")
    if preview.items:
        stays.append(f"{pluralize(preview.items, 'item')} in queues, handed to no reviewer.")
    if preview.shared_passages:
        passages = pluralize(preview.shared_passages, "passage")
        stays.append(f"{passages} that other records or runs have retrieved too.")
    if preview.other_turns:
        turns = pluralize(preview.other_turns, "other turn")
        stays.append(f"{turns} of the same conversations, whose history may quote these records.")
    return stays


def _out_of_reach(
    preview: Preview, remains: Remains | None = None, *, compact: bool = False
) -> list[str]:
    """List where the text may still be afterwards. `remains` is known once it has been erased."""
    if remains is None:
        remains = Remains.DEAD_ROWS
        if preview.is_sqlite:
            remains = Remains.NONE if compact or preview.is_rewritten else Remains.FRAGMENTS
    places = [
        "Backups, exports and reports made earlier, and the logs of the judge's provider.",
        "Words that a person or a model has put elsewhere, as into a rubric, a note, a judge's "
        "instructions or a golden case with another id.",
    ]
    if preview.rubrics:
        rubrics = format_list(preview.rubrics)
        places.append(f"A comment that a criterion of {rubrics} quotes, since no rubric changes.")
    match remains:
        case Remains.DEAD_ROWS:
            places.append(
                "PostgreSQL's dead rows, write-ahead log and replicas, until their space is reused."
            )
        case Remains.FRAGMENTS:
            places.append(
                "Stray fragments in the unused space of the SQLite file, until it is compacted."
            )
        case Remains.WRITE_AHEAD_LOG:
            places.append(LOG_NOT_CLEARED)
    return places


def sections(
    preview: Preview, erased: Erased | None = None, *, compact: bool = False
) -> dict[str, list[str]]:
    """By its heading, each list of what an erasure does that is not empty."""
    unreached = _out_of_reach(preview, erased.remains if erased else None, compact=compact)
    lists = {
        "What went" if erased else "What goes": _what_goes(preview),
        "What stays": _what_stays(preview),
        "Out of reach": unreached if preview.found.count or preview.found.was_erased else [],
    }
    return {heading: entries for heading, entries in lists.items() if entries}


def search_problem(hashing: UserHashing | None) -> str | None:
    """Say which records could not be searched for a user, if any."""
    if not (hashing and hashing.unsearchable):
        return None
    records = pluralize(sum(hashing.unsearchable.values()), "record")
    keys = "a key" if len(hashing.unsearchable) == 1 else f"{len(hashing.unsearchable)} keys"
    return (
        f"No user can be found among {records}, hashed with {keys} that this process lacks. Add "
        f"what is missing to {_KEY}. If it is lost, erase by id or by a retention period."
    )


def search_notes(found: Found) -> list[str]:
    """Say what a search for a user cannot have covered."""
    if not (found.hashing and found.hashing.anonymous):
        return []
    records = pluralize(found.hashing.anonymous, "record")
    return [f"No search by user covers the {records} logged without one."]


def describe_hashing(hashing: UserHashing) -> str:
    """Say how a stream's users are hashed."""
    if not hashing.has_key:
        return (
            "No key is set here, so user ids are hashed without one. Whoever has the store can "
            f"test guesses against that. Set {_KEY} wherever records are stored or erased."
        )
    text = "User ids are hashed with a key that the store does not hold."
    if hashing.unkeyed:
        records = pluralize(hashing.unkeyed, "record")
        text += f" The hash without a key, which can be guessed back, is still on {records}."
    if hashing.has_lapsed:
        text += " The newest are among them, so a process that logs lacks the key."
    return text


def describe_retention(stream: StreamInfo) -> str:
    """Say how long a stream keeps its records."""
    days = stream.settings.retention_days
    if days is None:
        return f"{stream.name} keeps its records until they are erased."
    text = f"{stream.name} erases records older than {pluralize(days, 'day')}, once an hour."
    if stream.retention_applied_at:
        text += f" It last looked on {stream.retention_applied_at:%d %B %Y at %H:%M} UTC."
    return text


def retention_outcome(stream: str, days: int | None, *, is_set: bool) -> str:
    """Say what a retention period does from now on, or would do."""
    when = "From now on" if is_set else "From then on"
    if days is None:
        return f"{when}, {stream} keeps its records until they are erased."
    return (
        f"{when}, {stream} erases each record once it is older than {pluralize(days, 'day')}, "
        "with any golden case made from it."
    )


def logged_rows(logged: list[LoggedErasure]) -> list[list[str]]:
    """The log of erasures as a table: when, what, by whom, how many, and whether it has ended."""
    return [
        [
            f"{entry.time:%d %b %Y, %H:%M}",
            _CAUSES[entry.cause] + ("" if entry.stream else ", in all streams"),
            entry.author or "",
            f"{entry.erased:,}",
            _state(entry),
        ]
        for entry in logged
    ]


def _state(entry: LoggedErasure) -> str:
    if entry.erased < entry.found:
        return f"{entry.found - entry.erased:,} more were found. If it has stopped, erase again."
    return "Done" if entry.is_swept else "Clearing up"


def erasure_document(preview: Preview, erased: Erased | None, *, compact: bool) -> Document:
    """Build the result of `ragjury stream erase`. Without `erased`, it is a preview."""
    found = preview.found
    unreached = _out_of_reach(preview, erased.remains if erased else None, compact=compact)
    content: dict[str, Any] = {
        "erased": erased is not None,
        "complete": found.is_complete,
        "records": erased.records if erased else found.count,
        "streams": dict(preview.streams),
        "passages": preview.passages,
        "shared_passages": preview.shared_passages,
        "feedback": preview.feedback,
        "queue_items": preview.items,
        "labels": preview.labels,
        "comments": preview.comments,
        "cached_replies": preview.replies + preview.untraced_replies,
        "golden_cases": dict(preview.golden_cases),
        "runs": dict(preview.runs),
        "judges": preview.judges,
        "other_turns": preview.other_turns,
        "searched": found.hashing.searched if found.hashing else None,
        "unsearchable": sum(found.hashing.unsearchable.values()) if found.hashing else None,
        "remains": erased.remains.value if erased else None,
        "summary": title(preview, erased),
        "out_of_reach": unreached,
    }
    lines = [content["summary"]]
    for heading, entries in sections(preview, erased, compact=compact).items():
        lines += [f"{heading}:", *(f"  - {entry}" for entry in entries)]
    problem = search_problem(found.hashing)
    return Document(content, map(line, lines), search_notes(found), error=problem)


def retention_document(
    preview: Preview, erased: Erased | None, days: int | None, *, compact: bool
) -> Document:
    """Build the result of `ragjury stream retain`. Without `erased`, it is a preview."""
    document = erasure_document(preview, erased, compact=compact)
    outcome = retention_outcome(_where(preview.found), days, is_set=erased is not None)
    summary = f"{document['summary']} {outcome}" if days else outcome
    content = document | {"retention_days": days, "summary": summary}
    return Document(content, [line(summary), *document.parts[1:]])
