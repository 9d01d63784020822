"""A fix that was tried on a copy, in words and for the terminal."""

from collections.abc import Iterator
from dataclasses import asdict
from textwrap import indent
from typing import Any

from rich.console import RenderableType

from ragjury._features.db_health import CopySize, Outcome, StoredTrial, Timing, Trial
from ragjury._formatting import pluralize
from ragjury._records.diagnosis import Check, amount
from ragjury._render.console import Document, line, plain, table
from ragjury._render.database.plans import plan_lines

# By how many of them are done.
STAGES = (
    "Copying the tables",
    "Checking the copy",
    "Applying the fix to the copy",
    "Checking the copy again",
    "Done",
)
STATUS_WORDS = {"fail": "Fail", "warn": "Warning", "pass": "Pass", "unavailable": "Not checked"}
_MAX_TABLES_NAMED = 5


def size_sentence(size: CopySize) -> str:
    """What a trial is about to copy, and where to."""
    names = [each.name for each in size.tables[:_MAX_TABLES_NAMED]]
    if more := len(size.tables) - len(names):
        names.append(f"{more:,} more")
    caution = (
        " The copy needs pgvector, which on most servers only a superuser may create, and this "
        "role is none. If that is refused, set scratch_url to a server of your own."
    )
    return (
        f"This copies the schema and about {pluralize(size.rows, 'row')} "
        f"({amount(size.bytes, 'bytes')} with indexes) of {_listed(names)} into a scratch "
        f"database on {size.server}, and drops that afterwards. The database itself is only read."
    ) + (caution if size.may_lack_pgvector else "")


def _listed(names: list[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def title(trial: Trial) -> str:
    """The outcome in a few words."""
    if trial.is_proven:
        return "Proven on a copy"
    return "Failed on a copy" if trial.outcome is Outcome.FAILED else "Not proven"


def explanation(trial: Trial) -> str:
    """Why the trial ended as it did."""
    ran = f"The fix ran in {amount(trial.seconds, 's')}"
    match trial.outcome:
        case Outcome.PROVEN:
            return f"{ran}. The check then passed, and no other check got worse."
        case Outcome.FAILED:
            return f"The server refused the fix: {trial.error}."
        case Outcome.NOT_MENDED:
            return f"{ran}, but the check did not pass afterwards."
        case Outcome.SIDE_EFFECTS:
            others = pluralize(len(trial.side_effects), "other check")
            return f"{ran} and the check passed, but {others} got worse."
        case Outcome.WITHOUT_TRIGGERS:
            return (
                f"{ran} and the check passed, but without the tables' triggers. They were off in "
                "the copy, since in this database they could act on the server or on other systems."
            )
        case Outcome.NOT_REPRODUCED if trial.before is None:
            return f"{ran}, but the checks as they are set up now do not look at this."
        case Outcome.NOT_REPRODUCED:
            return (
                f"{ran}, but the copy did not have the fault. It may rest on the live database's "
                "statistics or load, or have been mended since."
            )


def comparison(trial: Trial) -> list[tuple[str, str, str]]:
    """What was measured before and after the fix, a row for each."""
    if trial.outcome is Outcome.FAILED:
        return []
    heading = trial.check.replace("_", " ").capitalize()
    rows = [(f"The check: {heading}", _result(trial.before), _result(trial.after))]
    for name, (before, after) in trial.row_counts.items():
        rows.append((f"Rows of {name}", f"{before:,}", f"{after:,}"))
    for query in trial.queries:
        rows.append((f"Query: {query.name}", timing_words(query.before), timing_words(query.after)))
    return rows


def _result(check: Check | None) -> str:
    if check is None:
        return STATUS_WORDS["unavailable"]
    words = STATUS_WORDS[check.status]
    if check.value is None:
        return words
    return f"{words} ({amount(check.value, check.unit, check.limit)})"


def timing_words(timing: Timing | None) -> str:
    """A query's median time, its p95, and the rows that it looked at."""
    if timing is None:
        return "Could not run"
    return (
        f"{amount(timing.p50, 'ms')} (p95 {amount(timing.p95, 'ms')}), "
        f"looks at {pluralize(timing.examined, 'row')}"
    )


def changed_plans(trial: Trial) -> list[tuple[str, Timing, Timing]]:
    """The queries whose plans are worth showing: the finding's own, and those that changed."""
    return [
        (query.name, query.before, query.after)
        for query in trial.queries
        if query.before and query.after
        if query.name == trial.subject or _shape(query.before) != _shape(query.after)
    ]


def _shape(timing: Timing) -> list[str]:
    return [step["step"] for step in timing.plan]


def _size_json(size: CopySize) -> dict[str, Any]:
    return asdict(size) | {"rows": size.rows, "bytes": size.bytes}


def size_document(size: CopySize) -> Document:
    """The result of `ragjury try-fix --estimate`."""
    return Document(_size_json(size), [line(size_sentence(size))])


def trial_document(stored: StoredTrial) -> Document:
    """The result of `ragjury try-fix`."""
    trial = stored.trial
    content = {
        "database": stored.database,
        "created_at": stored.created_at.isoformat(),
        "proven": trial.is_proven,
        "summary": f"{title(trial)}. {explanation(trial)}",
        **trial.as_dict(),
        "copied": _size_json(trial.copied),
    }
    return Document(content, _trial_tables(trial))


def _trial_tables(trial: Trial) -> Iterator[RenderableType]:
    style = "bold green" if trial.is_proven else "bold red"
    yield plain(f"{title(trial)}: {trial.check}, {trial.subject}", style)
    yield plain(explanation(trial))
    if rows := comparison(trial):
        yield table(["On the copy", "Before", "After"], [], rows)
    for check in trial.side_effects:
        yield plain(f"{STATUS_WORDS[check.status]}, {check.name}: {check.subject}. {check.detail}")
    for name, *timings in changed_plans(trial):
        for when, timing in zip(("before", "after"), timings, strict=True):
            yield plain(f"\nThe plan of “{name}” {when}", "bold")
            yield line(indent("\n".join(plan_lines(timing.plan)), "  "))
    yield plain("\nThe fix that was tried", "bold")
    # Not indented, since a line of it may be inside a quoted text.
    yield line(trial.fix)
