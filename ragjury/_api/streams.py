"""`ragjury.streams`: managing and reading streams. `Stream` logs to one."""

from collections.abc import Iterable
from typing import Any, Literal

from ragjury._api.arguments import Confirm, as_list, confirm_usage, metric_names
from ragjury._api.project import Group
from ragjury._api.results.datasets import DatasetVersion
from ragjury._api.results.operations import (
    Erasure,
    ProblemReports,
    StreamList,
    StreamSummary,
    StreamToken,
)
from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, ServiceError
from ragjury._features import erasure, monitoring
from ragjury._features.judges import judge_checks
from ragjury._records.job import ProgressCallback
from ragjury._render import monitoring as wording
from ragjury._render.console import Document, line
from ragjury._render.judge_documents import with_checks
from ragjury._render.production.erasure import erasure_document, retention_document


class Streams(Group):
    """The functions on streams. A window of one is `NAME@7d` or `NAME@2026-03-01..2026-03-08`."""

    def create(
        self,
        name: str,
        *,
        metrics: str | Iterable[str] = (),
        track: str | Iterable[str] = (),
        budget: float | None = None,
        mask_pii: bool | None = None,
    ) -> StreamToken:
        """Create a stream, and give the token that logs to it over HTTP.

        Args:
            metrics: What the worker scores. The default, "quick", stands for the default metrics.
            track: The metrics to monitor, each with or without a threshold, as in "mrr>=0.8".
            budget: The US dollars that the judge may spend over the stream's whole life.
            mask_pii: Mask personal data before it is stored.
        """
        settings = _settings(metrics, track, budget, mask_pii)
        return _token(name, monitoring.create_stream(self._workspace, name, **settings))

    def set(
        self,
        name: str,
        *,
        metrics: str | Iterable[str] = (),
        track: str | Iterable[str] = (),
        budget: float | None = None,
        mask_pii: bool | None = None,
    ) -> StreamList:
        """Change a stream's settings, which are those of `create`. The others stay."""
        workspace = self._workspace
        monitoring.configure_stream(workspace, name, **_settings(metrics, track, budget, mask_pii))
        listed = _listed(workspace, only=tidy_name(name))
        return StreamList(Document(listed, [line(f"Saved the settings of {name}.")]))

    def token(self, name: str) -> StreamToken:
        """Give a stream a new token. Its previous one stops working."""
        return _token(name, monitoring.new_stream_token(self._workspace, name))

    def show(self, name: str) -> StreamSummary:
        """Read the tracked metrics, traffic and feedback of a stream or a window over time."""
        workspace = self._workspace
        series = monitoring.stream_timeseries(workspace, workspace.run(name))
        return StreamSummary(
            with_checks(wording.timeseries_document(series), judge_checks(workspace, series.run))
        )

    def reports(self, name: str) -> ProblemReports:
        """List users' problem reports on a stream or a window, both open and resolved."""
        workspace = self._workspace
        run = workspace.run(name)
        reports = monitoring.list_problem_reports(workspace, run)
        return ProblemReports(wording.problem_reports_document(run, reports))

    def resolve(
        self, name: str, report: int, *, dismiss: bool = False, comment: str = ""
    ) -> ProblemReports:
        """Resolve a problem report, by its number. `dismiss` records that it is not real."""
        monitoring.resolve_problem_report(
            self._workspace, name, int(report), upheld=not dismiss, comment=comment
        )
        resolved = [row for row in self.reports(name).reports if row["report"] == report]
        return ProblemReports(Document({"reports": resolved}, [f"Resolved report {report}."]))

    def sample(
        self,
        name: str,
        dataset: str,
        *,
        size: int = 50,
        embeddings: Literal["endpoint", "local", "words"] | None = None,
        confirm: Confirm | None = None,
    ) -> DatasetVersion:
        """Add a sample of a stream or a window to a dataset, as silver cases to approve.

        Args:
            embeddings: As in `drift`. They spread the sample over the topics.
            confirm: As in `drift`.
        """
        workspace = self._workspace
        drawn = monitoring.sample_to_dataset(
            workspace, workspace.run(name), dataset, size, embeddings, confirm_usage(confirm)
        )
        summary = line(wording.sample_summary(drawn))
        return DatasetVersion(Document(wording.sample_json(drawn), [summary]))

    def erase(
        self,
        name: str | None = None,
        *,
        record: str | int | None = None,
        user: str | int | None = None,
        dry_run: bool = False,
        compact: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Erasure:
        """Erase one record of a stream, or all of one user's, wherever their text went.

        Labels keep their values. If some records cannot be searched for the user, for lack of
        their key, the others are erased and a `ServiceError` is raised.

        Args:
            name: The stream. Without one, the user's records are erased in all streams.
            record: The id that the record was logged with.
            user: The id of the user, as it was logged.
            dry_run: Only say what would go.
            compact: Write a SQLite file anew however large it is. Writers wait meanwhile.
            progress: Is called with the number of records that are done, and the total.
        """
        workspace = self._workspace
        if (record is None) == (user is None):
            raise InputError("Give either a record or a user to erase.")
        if user is not None:
            found = erasure.find_user(workspace, name, user)
        elif name is None:
            raise InputError("A record's id belongs to one stream. Name that stream.")
        else:
            found = erasure.find_record(workspace, name, record)
        preview = erasure.preview_erasure(workspace, found)
        if dry_run:
            return Erasure(erasure_document(preview, None, compact=compact))
        erased = erasure.erase(workspace, found, compact=compact, progress=progress)
        document = erasure_document(preview, erased, compact=compact)
        if document.error:
            raise ServiceError(f"{document['summary']} {document.error}")
        return Erasure(document)

    def retain(
        self,
        name: str,
        days: int | None,
        *,
        dry_run: bool = False,
        compact: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Erasure:
        """Set a stream's retention period, and erase the records that are older, as `erase` does.

        Args:
            days: How long a record is kept. `None` removes the period.
            dry_run: Only say what would go, and set nothing.
            compact: As in `erase`.
            progress: As in `erase`.
        """
        workspace = self._workspace
        found = erasure.find_expired(workspace, name, days)
        preview = erasure.preview_erasure(workspace, found)
        erased = None
        if not dry_run:
            erasure.set_retention(workspace, name, days)
            erased = erasure.erase(workspace, found, compact=compact, progress=progress)
        return Erasure(retention_document(preview, erased, days, compact=compact))

    def list(self) -> StreamList:
        """List the streams and their settings."""
        return StreamList(_listed(self._workspace))


def _settings(
    metrics: str | Iterable[str],
    track: str | Iterable[str],
    budget: float | None,
    mask_pii: bool | None,
) -> dict[str, Any]:
    names = metric_names(metrics)
    return {"metrics": names, "track": as_list(track), "budget": budget, "mask_pii": mask_pii}


def _listed(workspace: Workspace, only: str | None = None) -> Document:
    with_sizes = [
        (stream, workspace.run(stream.name, may_be_empty=True).cases)
        for stream in monitoring.list_streams(workspace)
        if only in (None, stream.name)
    ]
    return wording.streams_document(with_sizes)


def _token(name: str, token: str) -> StreamToken:
    text = f"The token of {name} is in `.token`. It is given only this once."
    return StreamToken(Document({"stream": name, "token": token}, [line(text)]))


streams = Streams()
