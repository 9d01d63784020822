"""A fix as data, and the script that a person pastes into psql or any other client."""

import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from ragjury._records.diagnosis import Check

# While a statement waits for a lock, every later reader of that table queues behind it.
LOCK_TIMEOUT = "5s"
_WIDTH = 88


@dataclass(frozen=True)
class Fix:
    """The SQL that mends a finding. Its statements have no closing semicolon.

    Attributes:
        notes: What to know before running it, in sentences.
        statements: These run as one transaction, so a failure leaves nothing behind.
        standalone: These follow, each as a step of its own. They are those that no transaction
            may hold, such as VACUUM or CREATE INDEX CONCURRENTLY, and those that need none.
        tables: The tables whose rows a trial on a copy needs. A fix that reaches beyond its
            database, to a role, a session or the server, names none, and is never tried.
        deleted_rows: How many rows it deletes of each table; `None` if they were not counted.
        query: A query that it speeds up, for a trial to time.
    """

    notes: tuple[str, ...] = ()
    statements: tuple[str, ...] = ()
    standalone: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    deleted_rows: Mapping[str, int | None] = field(default_factory=dict)
    query: str | None = None

    def __add__(self, later: "Fix") -> "Fix":
        return Fix(
            _distinct(self.notes + later.notes),
            self.statements + later.statements,
            self.standalone + later.standalone,
            _distinct(self.tables + later.tables),
            {**self.deleted_rows, **later.deleted_rows},
            self.query or later.query,
        )

    @property
    def steps(self) -> list[str]:
        """The parts of the script. A client may send each as one batch."""
        steps = [f"{statement};" for statement in self.standalone]
        if self.statements:
            body = [f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'", *self.statements]
            steps.insert(0, ";\n".join(["BEGIN", *body, "COMMIT;"]))
        notes = list(self.notes)
        if len(steps) > 1:
            notes.append("Send each step on its own, as psql does.")
            steps = [f"-- Step {n} of {len(steps)}\n{step}" for n, step in enumerate(steps, 1)]
        return [comment(*notes) + steps[0], *steps[1:]]


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def with_fix(check: Check, fix: Fix | None) -> Check:
    """The check with this fix. A fix that is only notes becomes advice in the check's detail."""
    if fix is None:
        return check
    if not (fix.statements or fix.standalone):
        return replace(check, detail=" ".join([check.detail, *fix.notes]))
    steps = fix.steps
    return replace(
        check,
        fix="\n\n".join(steps),
        steps=steps if len(steps) > 1 else [],
        trial_tables=list(fix.tables),
        trial_query=fix.query,
        deleted_rows=dict(fix.deleted_rows),
    )


def comment(*sentences: str) -> str:
    """SQL comment lines. A name's own line breaks go, since they would end the comment."""
    lines = (
        line
        for sentence in sentences
        for line in textwrap.wrap(
            " ".join(sentence.split()), _WIDTH, break_long_words=False, break_on_hyphens=False
        )
    )
    return "".join(f"-- {line}\n" for line in lines)


def do_block(body: str) -> str:
    """A DO statement around PL/pgSQL, quoted so that no name inside can end it."""
    tag = "$$"
    while tag in body:
        tag = f"${tag.strip('$')}x$"
    return f"DO {tag} BEGIN\n{body}\nEND {tag}"
