"""Whether a database's last diagnosis still speaks for it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto

from ragjury._core.workspace import Workspace
from ragjury._diagnostics import probe
from ragjury._errors import InputError
from ragjury._features.db_health.diagnose import DatabaseToDiagnose, read_checks, saved_checks
from ragjury._records.diagnosis import Diagnosis

# Long enough that a nightly diagnosis is always current.
_MAX_AGE = timedelta(days=2)


class Doubt(Enum):
    """Why the last diagnosis is no verdict on the database as it is now."""

    # A URL, a variable or a checks file cannot be used.
    SETTINGS = auto()
    # It was diagnosed by its URL, which is not kept.
    NO_URL = auto()
    UNREACHABLE = auto()
    # The attempt to connect has not ended yet.
    SILENT = auto()
    # The server is there, but the diagnosis that was just asked for ended in an error.
    FAILED = auto()
    # It is the demo's recording.
    RECORDED = auto()
    SETUP_CHANGED = auto()
    OLD = auto()


@dataclass(frozen=True)
class Standing:
    """The doubt about a database's last diagnosis, if any, and the error behind it."""

    doubt: Doubt | None = None
    cause: str = ""

    @property
    def is_usable(self) -> bool:
        """Whether the database can be checked now."""
        return self.doubt in (None, Doubt.SETUP_CHANGED, Doubt.OLD)


def standing_of(
    workspace: Workspace, database: DatabaseToDiagnose, last: Diagnosis | None
) -> Standing:
    """Ask whether the server is there, for two seconds at most, and look at the diagnosis."""
    workspace.require("read")
    if database.address:
        answer = probe.probe(database.address)
        if answer.error:
            return Standing(Doubt.UNREACHABLE, answer.error)
        if answer.is_pending:
            return Standing(Doubt.SILENT)
    try:
        file = read_checks(workspace, database)
    except InputError as error:
        return Standing(Doubt.SETTINGS, str(error))
    if last is None:
        return Standing()
    # A diagnosis from before set-ups could be saved has no digest, and none was saved for it.
    if last.setup_digest != file.digest and (
        last.setup_digest or saved_checks(workspace, database).content
    ):
        return Standing(Doubt.SETUP_CHANGED)
    return Standing(Doubt.OLD if datetime.now(UTC) - last.created_at > _MAX_AGE else None)


def is_being_probed(database: DatabaseToDiagnose) -> bool:
    """Whether the attempt that `standing_of` began is still waiting for the server."""
    return database.address is not None and probe.last_answer(database.address).is_pending
