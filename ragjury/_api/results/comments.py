"""The results of listing comments, and of working on their themes."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ragjury._api.results.base import Estimate, Record, Result


class Comment(Record):
    """What a reviewer wrote. In a pair, `run` was shown as A, and `rival_run` as B."""

    run: str | None
    id: str
    reviewer: str
    text: str
    theme: str | None
    number: str
    queue: str
    item: int
    kind: Literal["label", "skip", "adjudication"]
    criterion: str | None
    by_model: bool
    question: str | None
    answer: str | None
    repeat: int | None
    rival_run: str | None
    passage_rank: int | None


class Comments(Result):
    """Reviewers' comments. Its frame has a row per comment."""

    comments: list[Comment]

    _index = "number"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.comments


class ThemeList(Result):
    """The themes of some comments, the commonest first. Its frame has a row per theme."""

    summary: str
    themes: list[dict[str, Any]]
    comments: int
    ungrouped: int
    without_theme: int
    usage: dict[str, Any] | None

    _index = "name"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.themes


class ThemeChange(Result):
    """What a correction did, and the theme that it left."""

    summary: str
    theme: str | None


class ThemeCriterion(Result):
    """The criterion that a theme became, the rubric version that has it, and perhaps its judge."""

    summary: str
    theme: str
    criterion: str
    question: str
    rubric: str
    version: int
    judge: str | None


class RunTheme(Estimate):
    """The answers of a run whose comments have one theme, and their share of the reviewed ones."""

    name: str
    is_complaint: bool
    cases: int
    distinct_cases: int
    comments: int
    ids: list[str]


class RunComments(Record):
    """The comments on a run's answers by theme, the commonest complaint first."""

    summary: str | None
    reviewed: int
    count: int
    ungrouped: int
    without_theme: int
    themes: list[RunTheme]
    notes: list[str]
