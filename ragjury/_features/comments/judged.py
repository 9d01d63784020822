"""Grouping with a judge: it proposes themes from a sample, and then sorts every comment."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pydantic import BaseModel

from ragjury._core import jobs
from ragjury._core.workspace import Workspace
from ragjury._errors import InputError, ServiceError
from ragjury._features.comments.grouping import (
    Destination,
    Grouped,
    NewTheme,
    Work,
    plan_work,
    store_grouping,
    theme_name,
)
from ragjury._features.comments.listing import list_comments
from ragjury._features.judges import Spending, Spent
from ragjury._judge.requests import CaseError
from ragjury._records.job import JobKind, ThemesRequest
from ragjury._records.llm import Judge, Quoted, Subject, Usage
from ragjury._records.review import CommentScope, Placer, Theme
from ragjury._store.bulk import batches

if TYPE_CHECKING:
    from ragjury._core.judge_session import JudgeSession

# These keep a request within the context window of a small model.
_MAX_SAMPLE_LENGTH = 8_000
_MAX_TEXT_LENGTH = 400
_TEXTS_PER_CALL = 20
_MAX_KNOWN_THEMES = 30
_MAX_NEW_THEMES = 12
_EXAMPLE_LENGTH = 100

_PROPOSING = (
    "Reviewers wrote `comments` on a system's answers. Name the recurring themes that "
    "`known_themes` do not cover, at most `max_themes`, and none if there are none. A theme is one "
    "kind of fault or merit of an answer, such as “Leaves out part of the question”, and never the "
    "topic of a question. Name each in at most eight words, in the comments' language, and say "
    "whether it is a complaint."
)
_SORTING = (
    "Reviewers wrote `comments` on a system's answers. For every comment, give its number and the "
    "number of the one of `themes` that fits its main point, or 0 if none does."
)


# A docstring would be sent to the model, as part of the schema.
class ProposedTheme(BaseModel):
    name: str
    is_complaint: bool


class ProposedThemes(BaseModel):
    themes: list[ProposedTheme]


class SortedComment(BaseModel):
    comment: int
    theme: int


class SortedComments(BaseModel):
    comments: list[SortedComment]


# The themes to choose from, each with the text of one of its comments if it has any yet.
_Choices = dict[Theme | NewTheme, str]


def group_by_judge(
    workspace: Workspace, scope: CommentScope, spending: Spending, *, anew: bool = False
) -> Grouped:
    """Have the judge sort comments. What it has sorted is stored, even if the budget stops it."""
    from ragjury._judge.usage_tracker import OverBudget

    session = _open_session(workspace, spending)
    work = plan_work(workspace, scope, Placer.JUDGE, anew=anew)
    texts = list(dict.fromkeys(comment.text[:_MAX_TEXT_LENGTH] for comment in work.comments))
    parts = list(batches(texts, _TEXTS_PER_CALL))
    propose = partial(_propose, _known_choices(work))
    sample = _sample(texts)
    if spending.confirm:
        spending.confirm(_estimate(session, _known_choices(work), sample, parts))
    if not texts:
        return Grouped(0, 0, 0, spent=Spent(session.usage_tracker.usage))

    (choices,) = session.each([sample], propose, job_id=spending.job_id, subject=_subject)
    if isinstance(choices, CaseError):
        raise ServiceError(f"The judge proposed no themes. {choices}")
    if isinstance(choices, OverBudget):
        spent = Spent(session.usage_tracker.usage, is_over_budget=True)
        return Grouped(0, 0, 0, len(work.comments), spent)

    def count_comments(done: int, total: int) -> None:
        if spending.progress:
            spending.progress(len(work.comments) * done // total, len(work.comments))

    outcomes = session.each(
        parts, partial(_sort, choices), count_comments, spending.job_id, _subject
    )
    if all(isinstance(outcome, CaseError) for outcome in outcomes):
        raise ServiceError(f"The judge sorted no comment. {outcomes[0]}")
    by_text: dict[str, Destination] = {}
    for outcome in outcomes:
        if isinstance(outcome, dict):
            by_text |= outcome
    # A comment that was erased meanwhile must not live on in a theme's name.
    current_keys = {comment.key for comment in list_comments(workspace, scope)}
    destinations = {
        comment.key: by_text[text]
        for comment in work.comments
        if comment.key in current_keys
        if (text := comment.text[:_MAX_TEXT_LENGTH]) in by_text
    }
    is_over_budget = any(isinstance(outcome, OverBudget) for outcome in outcomes)
    return replace(
        store_grouping(workspace, destinations, Placer.JUDGE),
        unanswered=len(work.comments) - len(destinations),
        spent=Spent(session.usage_tracker.usage, is_over_budget),
    )


def submit_grouping(workspace: Workspace, request: ThemesRequest) -> None:
    """Queue a grouping by the judge. It stops after its estimate, until a person accepts that."""
    # This refuses a missing server or price now, and not in the worker.
    budget = _open_session(workspace, Spending(request.budget)).usage_tracker.budget
    busy = InputError("The judge is grouping comments already. Wait for that job, or cancel it.")
    with workspace.write() as tx:
        jobs.make_room(tx, JobKind.THEMES, if_open=busy)
        jobs.enqueue(workspace, tx, replace(request, budget=budget))


def _subject(_comments: list[str]) -> Subject:
    return Subject(any_of=Quoted.COMMENTS)


def _open_session(workspace: Workspace, spending: Spending) -> "JudgeSession":
    # The import is here because it loads the judge's client, which a page does not need.
    from ragjury._core.judge_session import JudgeSession

    workspace.require("manage")
    return JudgeSession(workspace, spending.budget, spending.spent)


def _known_choices(work: Work) -> _Choices:
    """The themes that stay: first those that people have kept, and then the largest."""
    ranked = sorted(work.known, key=lambda theme: (not theme.is_kept, -len(work.known[theme])))
    return {theme: work.known[theme][0][:_EXAMPLE_LENGTH] for theme in ranked[:_MAX_KNOWN_THEMES]}


def _sample(texts: Sequence[str]) -> list[str]:
    sample, length = [], 0
    for text in random.Random(0).sample(texts, len(texts)):
        length += len(text)
        if length > _MAX_SAMPLE_LENGTH:
            break
        sample.append(text)
    return sample


def _estimate(
    session: "JudgeSession", known: _Choices, sample: list[str], parts: list[list[str]]
) -> Usage:
    """Estimate both steps. The second gets the cached proposal, or else the dry run's stand-in."""
    if not parts:
        return Usage()
    choices = dict(known)

    async def propose(texts: list[str], judge: Judge) -> None:
        choices.update(await _propose(known, texts, judge))

    proposing = session.estimate([sample], 1, propose, expected_claims=lambda _: _MAX_NEW_THEMES)
    sort = partial(_ask_to_sort, choices)
    return proposing + session.estimate(parts, len(parts), sort, expected_claims=len)


def _described(choices: _Choices) -> list[dict[str, object]]:
    return [
        {"number": number, "name": theme.name} | ({"example": example} if example else {})
        for number, (theme, example) in enumerate(choices.items(), 1)
    ]


async def _propose(known: _Choices, sample: list[str], judge: Judge) -> _Choices:
    data = {"known_themes": _described(known), "max_themes": _MAX_NEW_THEMES, "comments": sample}
    reply = await judge.ask(_PROPOSING, ProposedThemes, data)
    choices = dict(known)
    for proposed in reply.themes[:_MAX_NEW_THEMES]:
        name = theme_name(proposed.name)
        if all(name.casefold() != theme.name.casefold() for theme in choices):
            choices[NewTheme(name, proposed.is_complaint)] = ""
    return choices


async def _ask_to_sort(choices: _Choices, texts: list[str], judge: Judge) -> SortedComments:
    def check(reply: SortedComments) -> None:
        if sorted(each.comment for each in reply.comments) != list(range(1, len(texts) + 1)):
            raise ValueError(f"Give each of the comments 1 to {len(texts)} exactly once.")
        if not all(0 <= each.theme <= len(choices) for each in reply.comments):
            raise ValueError(f"A theme's number is from 0 to {len(choices)}.")

    numbered = [{"number": number, "text": text} for number, text in enumerate(texts, 1)]
    data = {"themes": _described(choices), "comments": numbered}
    return await judge.ask(_SORTING, SortedComments, data, check=check)


async def _sort(choices: _Choices, texts: list[str], judge: Judge) -> dict[str, Destination]:
    if not choices:
        return dict.fromkeys(texts)
    reply = await _ask_to_sort(choices, texts, judge)
    destinations: list[Destination] = [None, *choices]
    return {texts[each.comment - 1]: destinations[each.theme] for each in reply.comments}
