"""The results about datasets and their versions."""

from collections.abc import Iterable, Mapping
from typing import Any

from ragjury._api.results.base import Result


class DatasetVersion(Result):
    """A dataset's version after a change to it. Its other keys say what the change was."""

    dataset: str
    version: int
    cases: int


class DatasetList(Result):
    """Every version of every dataset. Its frame has a row for each."""

    versions: list[dict[str, Any]]

    _index = ("dataset", "version")

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.versions


class DatasetDiff(Result):
    """What differs between two versions. Its frame has a row per case."""

    old: str
    new: str
    cases: list[dict[str, Any]]

    _index = "id"

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.cases


class DatasetSettings(Result):
    """The primary metrics that a dataset names, its pinned baseline and its corpus."""

    dataset: str
    primary: list[str]
    baseline: str | None
    corpus: str | None


class DatasetAttention(Result):
    """What needs attention in a dataset. Its frame has a row per finding.

    `checked` says how many cases or documents each check could look at.
    """

    dataset: str
    checked: dict[str, int]
    findings: list[dict[str, Any]]

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.findings


class Generation(Result):
    """The cases that a model wrote. Its frame has a row for each that was dropped."""

    dataset: str
    version: int | None
    cases: int
    added: int
    dropped: list[dict[str, Any]]

    def _rows(self) -> Iterable[Mapping[str, Any]]:
        return self.dropped
