"""Jobs: long work that is recorded in the store, so that it can be watched, cancelled and resumed.

Each kind of job has a request class. Its fields are the keys of the JSON in the `request` column,
so renaming one would strand the jobs that an earlier release queued.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, ClassVar, Literal, TypeVar

from ragjury._records.llm import Usage

# Called with the number of cases that are done, and the total.
ProgressCallback = Callable[[int, int], None]

# A "ready" job waits for a person to accept its estimate. A running job whose lease has expired is
# reported as "queued" if a worker may take it over, and otherwise as "interrupted".
JobState = Literal[
    "queued", "ready", "running", "done", "over_budget", "cancelled", "interrupted", "failed"
]
OPEN_STATES = ("queued", "ready", "running")


class JobKind(StrEnum):
    """What a job does. The values are stored."""

    SCORE = "score"
    RUN = "run"
    GENERATE = "generate"
    DRILL = "drill"
    TUNE = "tune"
    JUDGE = "judge"
    THEMES = "themes"
    TRIAL = "trial"
    UPLOAD = "upload"


@dataclass(frozen=True)
class JobRequest:
    """What a job was asked to do. There is a subclass for each kind of job."""

    kind: ClassVar[JobKind]

    @property
    def input_key(self) -> str | None:
        """The key under which input that is too large for the request waits in `pending`."""
        return None


@dataclass(frozen=True)
class ScoreRequest(JobRequest):
    """A request to score a stored run.

    A job that scores in the process that asked for it leaves most of these empty.

    Attributes:
        fingerprints: Each metric's fingerprint when the job was queued. The worker's must match.
        run: The name of the run or window. A window's bounds are fixed in it.
        resumes: Whether to score only the pending cases, and leave the errors as they are.
        accepted: Whether the job may call the judge without showing an estimate first.
        queue: Score only the cases that are labelled in this queue, or else a random `sample`.
        as_stored: Whether a named judge keeps the version that the run has.
    """

    kind = JobKind.SCORE

    metrics: list[str]
    budget: float | None = None
    fingerprints: dict[str, str] = field(default_factory=dict)
    run: str | None = None
    rubric: str | None = None
    resumes: bool = False
    accepted: bool = False
    queue: str | None = None
    sample: int | None = None
    as_stored: bool = False


@dataclass(frozen=True)
class LiveRunRequest(JobRequest):
    """A request to put a golden set's questions to a target, and store its answers as a run.

    Attributes:
        target: The name of a target in the settings.
        golden: A reference to one version of a dataset.
        name: The name of the new run, or `None` for a default one.
        repeats: How often to ask each case, or `None` for the target's own setting.
    """

    kind = JobKind.RUN

    target: str
    golden: str
    name: str | None
    robustness: bool
    repeats: int | None = None


@dataclass(frozen=True)
class GenerateRequest(JobRequest):
    """A request to generate golden cases from a corpus.

    Attributes:
        corpus: The key under which the documents wait in `pending`.
        recipe: The fields of a `GenerationConfig`.
        accepted: Whether a person has accepted the estimate.
        stored_corpus: The name of the stored corpus that takes the documents' place.
    """

    kind = JobKind.GENERATE

    corpus: str
    dataset: str
    recipe: dict[str, Any]
    budget: float | None
    accepted: bool = False
    stored_corpus: str | None = None

    @property
    def input_key(self) -> str:
        return self.corpus


@dataclass(frozen=True)
class DrillRequest(JobRequest):
    """A request to run drills on a database.

    Attributes:
        database: The database's name in the settings. Its URL is never stored.
        location: Where that name pointed when the job was queued, without the password.
        ddl: The migration to try out. It is erased when the job ends.
    """

    kind = JobKind.DRILL

    database: str
    location: str
    drills: list[str]
    ddl: str | None


@dataclass(frozen=True)
class TrialRequest(JobRequest):
    """A request to try a fix of a database's latest diagnosis on a copy.

    `database` and `location` are as in `DrillRequest`, and `fix_key` is the digest of the fix.
    """

    kind = JobKind.TRIAL

    database: str
    location: str
    fix_key: str


@dataclass(frozen=True)
class TuneRequest(JobRequest):
    """A request to work on a study. It is carried out by the command that made it."""

    kind = JobKind.TUNE

    study: str


JudgeWork = Literal["development", "test", "learn", "bias", "pairwise"]


@dataclass(frozen=True)
class JudgeRequest(JobRequest):
    """A request for work with a version of a named judge.

    Attributes:
        work: To measure it on the "development" or the "test" part, to "learn" from the labels, to
            check it for "bias", or to let it compare two runs "pairwise".
        runs: The base and the candidate of a pairwise comparison, and `sample` its size.
        accepted: Whether a person has accepted the estimate.
    """

    kind = JobKind.JUDGE

    judge: str
    version: int
    work: JudgeWork
    budget: float | None = None
    runs: list[str] = field(default_factory=list)
    sample: int | None = None
    accepted: bool = False


@dataclass(frozen=True)
class ThemesRequest(JobRequest):
    """A request to have the judge group the comments of a queue, of a run, or else all.

    Attributes:
        anew: Whether to regroup the comments that the judge has grouped before.
        accepted: Whether a person has accepted the estimate.
    """

    kind = JobKind.THEMES

    queue: str | None = None
    run: str | None = None
    anew: bool = False
    budget: float | None = None
    accepted: bool = False


Uploaded = Literal["run", "dataset", "ratings", "documents"]


@dataclass(frozen=True)
class UploadRequest(JobRequest):
    """A request to import uploaded files. The dashboard that has them carries it out itself."""

    kind = JobKind.UPLOAD

    what: Uploaded
    files: list[str]


REQUEST_TYPES: Mapping[JobKind, type[JobRequest]] = {
    JobKind.SCORE: ScoreRequest,
    JobKind.RUN: LiveRunRequest,
    JobKind.GENERATE: GenerateRequest,
    JobKind.DRILL: DrillRequest,
    JobKind.TUNE: TuneRequest,
    JobKind.JUDGE: JudgeRequest,
    JobKind.THEMES: ThemesRequest,
    JobKind.TRIAL: TrialRequest,
    JobKind.UPLOAD: UploadRequest,
}
RequestT = TypeVar("RequestT", bound=JobRequest)


@dataclass(frozen=True)
class LiveRunResult:
    """The result of a live run's job: the name under which the run was stored."""

    run: str


@dataclass(frozen=True)
class GenerateResult:
    """The result of a generation job. `document` is what `dataset generate --json` prints."""

    document: Mapping[str, Any]

    @property
    def dropped(self) -> list[dict[str, str]]:
        """The questions that were written but not kept, each with its reason."""
        return list(self.document.get("dropped", []))


@dataclass(frozen=True)
class UploadResult:
    """What became of an upload.

    Attributes:
        name: That of the run, the dataset, the queue or the corpus that has it now.
        outcome: What was stored. Like the `warnings`, it is only ever shown.
    """

    name: str
    outcome: str
    warnings: list[str] = field(default_factory=list)


# The other kinds of job leave their results in tables of their own.
JobResult = LiveRunResult | GenerateResult | UploadResult


@dataclass(frozen=True)
class JobProgress:
    """How many cases of a job are done. `seconds_left` is known only while that number rises."""

    done: int
    total: int
    seconds_left: float | None = None


@dataclass(frozen=True)
class JobEnding:
    """How a process leaves a job. A field that is `None` keeps its stored value."""

    state: JobState
    message: str | None = None
    estimate: Usage | None = None
    result: JobResult | None = None


@dataclass(frozen=True)
class Job:
    """A job as it stands in the store.

    Attributes:
        run: The name of the run that is scored. Only scoring jobs have one.
        by_worker: Whether a worker carries it out, rather than the process that asked for it.
        holder: The token of the process that has the lease.
        restarts: How often a worker has claimed it since it last made progress.
        done: The number of cases that are done, out of `total`.
        message: Notes, or the cause of a failure. It is only ever shown.
    """

    id: int
    run: str | None
    state: JobState
    request: JobRequest
    result: JobResult | None
    by_worker: bool
    author: str | None
    holder: str | None
    cancelling: bool
    restarts: int
    done: int
    total: int
    seconds_left: float | None
    estimate: Usage | None
    usage: Usage
    message: str
    created_at: datetime
    heartbeat_at: datetime

    @property
    def kind(self) -> JobKind:
        return self.request.kind

    @property
    def is_open(self) -> bool:
        """Whether the job has not ended yet."""
        return self.state in OPEN_STATES

    def request_as(self, request_type: type[RequestT]) -> RequestT:
        """Return the request, for a caller that knows the job's kind."""
        if not isinstance(self.request, request_type):
            raise TypeError(f"Job {self.id} is a {self.kind} job, not a {request_type.kind} job.")
        return self.request
