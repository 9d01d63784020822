"""Diagnosing a database, and keeping what was found."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ragjury._core.settings import DatabaseSettings
from ragjury._core.workspace import Workspace
from ragjury._diagnostics import own_store, postgres, probe
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._diagnostics.drills.trial_results import statements_of
from ragjury._errors import InputError, not_found_error
from ragjury._features.db_health.changes import changes_between
from ragjury._features.db_health.golden_ids import golden_ids
from ragjury._features.db_health.proofs import with_outcomes
from ragjury._formatting import pluralize
from ragjury._readers.documents import read_document
from ragjury._records.diagnosis import DRILLS, WORST_FIRST, Check, Diagnosis, Reading, SetupPart
from ragjury._store import diagnoses

OWN_STORE = "store"
URL_VARIABLE = "RAGJURY_DIAGNOSE_URL"
_WEEK = timedelta(days=7)


@dataclass(frozen=True)
class DatabaseToDiagnose:
    """A database to diagnose. Only RagJury's own SQLite file has no `address`."""

    name: str
    location: str
    address: Address | None
    checks: Path | None = None
    scratch_url: str | None = None


def _configured(workspace: Workspace) -> dict[str, DatabaseSettings]:
    named = dict(workspace.settings.databases)
    if os.environ.get(URL_VARIABLE, "").strip():
        named.setdefault("system", DatabaseSettings(f"${URL_VARIABLE}"))
    return named


def database_names(workspace: Workspace) -> list[str]:
    """The names of the databases in the settings, and then that of RagJury's own store."""
    return list(dict.fromkeys([*_configured(workspace), OWN_STORE]))


def _address(url: str, what: str) -> Address:
    if url.startswith("$"):
        what = url[1:].strip("{}")
        if not (url := os.environ.get(what, "")):
            raise InputError(f"The variable {what}, which ragjury.toml names, is not set.")
    return Address.parse(url, what)


def scratch_server(database: DatabaseToDiagnose) -> Address:
    """The server on which a PostgreSQL database's scratch copies are made."""
    if database.scratch_url:
        setting = f"ragjury.toml, databases.{database.name}.scratch_url,"
        return _address(database.scratch_url, setting)
    assert database.address
    return database.address


def find_database(workspace: Workspace, reference: str | None = None) -> DatabaseToDiagnose:
    """Find a database by its name or URL. The default is the first that the settings name."""
    known = database_names(workspace)
    name = known[0] if reference is None else reference
    if settings := _configured(workspace).get(name):
        address = _address(settings.url, f"ragjury.toml, databases.{name}.url,")
        return DatabaseToDiagnose(
            name, str(address), address, settings.checks, settings.scratch_url
        )
    if name == OWN_STORE:
        if workspace.db.is_sqlite:
            return DatabaseToDiagnose(OWN_STORE, workspace.db.display_name, None)
        address = Address(workspace.db.libpq_parameters)
        return DatabaseToDiagnose(OWN_STORE, str(address), address)
    # Anything but a plain word may hold a password, and must not be repeated.
    if name.replace("-", "_").isidentifier():
        raise not_found_error("database", name, known)
    address = Address.parse(name, "The database's URL")
    return DatabaseToDiagnose(str(address), str(address), address)


def read_checks(
    workspace: Workspace, database: DatabaseToDiagnose, path: str | os.PathLike[str] | None = None
) -> ChecksFile:
    """All that is checked on a database: its saved set-up, merged with its checks file.

    The file at `path` takes the place of the one that the settings name.
    """
    file = saved_checks(workspace, database).merged_with(configured_checks(database, path))
    # A database may hold RagJury's own tables beside the user's.
    if database.name != OWN_STORE and not workspace.db.is_sqlite:
        own_location = str(Address(workspace.db.libpq_parameters))
        if database.location == own_location:
            return file.merged_with(ChecksFile(ignore=own_store.CHECKS.ignore))
    return file


def saved_checks(workspace: Workspace, database: DatabaseToDiagnose) -> ChecksFile:
    """The set-up that is saved for the database's location."""
    with workspace.read() as tx:
        return ChecksFile.model_validate(diagnoses.setup(tx, database.location))


def configured_checks(
    database: DatabaseToDiagnose, path: str | os.PathLike[str] | None = None
) -> ChecksFile:
    """The checks file at `path`, or else the one that the settings name for the database."""
    if path := path or database.checks:
        return read_checks_file(path)
    return own_store.CHECKS if database.name == OWN_STORE else ChecksFile()


def read_checks_file(path: str | os.PathLike[str]) -> ChecksFile:
    """Read a checks file. An empty one is taken for a mistake."""
    file = read_document(Path(os.path.expanduser(path)), ChecksFile)  # noqa: PTH111
    if not file.model_fields_set:
        raise InputError(f"{path} has no queries, tables or thresholds in it.")
    return file


def checked_drills(
    database: DatabaseToDiagnose, file: ChecksFile, drills: Sequence[str], ddl: str | None
) -> list[str]:
    """The drills to run, in their order. A drill that cannot run on this database is an error."""
    if unknown := [name for name in drills if name not in DRILLS]:
        raise not_found_error("drill", unknown[0], DRILLS)
    drill_names = [
        name for name in DRILLS if name in drills or (name == "migration" and ddl is not None)
    ]
    if "migration" in drill_names and not (ddl or "").strip():
        raise InputError("A migration rehearsal needs the SQL of the migration, and this is empty.")
    if "migration" in drill_names and not file.queries:
        raise InputError("A migration rehearsal needs named queries, saved or in a checks file.")
    if drill_names and database.address is None:
        raise InputError("Drills are for PostgreSQL. `ragjury backup` saves and checks this store.")
    return drill_names


def expectations(
    workspace: Workspace,
    file: ChecksFile,
    unique: Sequence[str] = (),
    golden_set: str | os.PathLike[str] | None = None,
) -> postgres.Expectations:
    """What the checks hold a database to. `golden_set` takes the place of the file's."""
    return postgres.Expectations(file, unique, golden_ids(workspace, file, golden_set))


def diagnose_database(
    workspace: Workspace,
    database: DatabaseToDiagnose,
    *,
    checks: str | os.PathLike[str] | None = None,
    unique: Sequence[str] = (),
    drills: Sequence[str] = (),
    ddl: str | None = None,
    golden_set: str | os.PathLike[str] | None = None,
) -> Diagnosis:
    """Run the checks and the requested drills, and add the diagnosis to the history."""
    with workspace.read("manage") as tx:
        earlier = diagnoses.history(tx, database.location)
    file = read_checks(workspace, database, checks)
    version = ""
    drill_names = checked_drills(database, file, drills, ddl)
    if database.address is None:
        if checks or unique:
            raise InputError("A checks file and --unique are for PostgreSQL. Give its URL.")
        if golden_set is not None:
            raise InputError("--golden-set is for a vector store in PostgreSQL. Give its URL.")
        results, tables = own_store.diagnose_sqlite(workspace.db)
    else:
        server = scratch_server(database) if drill_names else database.address
        requested = postgres.Drills(drill_names, server, ddl or "")
        version = f"PostgreSQL {probe.server_version(database.address)}"
        named = {
            f"{t.name}.{key[0]}" for t in file.tables for key in t.unique_keys if len(key) == 1
        }
        unique = [text for text in unique if text not in named]
        expected = expectations(workspace, file, unique, golden_set)
        results, tables = postgres.diagnose(database.address, expected, requested)
        if database.name != OWN_STORE:
            results += _waiting_for_setup(file, unique)
    diagnosis = Diagnosis(
        database.location,
        datetime.now(UTC),
        results,
        tables,
        tuple(drill_names),
        version,
        setup_digest=file.digest,
    )
    # Before the file accepts any finding: a failed drill stays one in the history.
    summary = diagnosis.summary()
    if database.address:
        readings = [*earlier, Reading(0, diagnosis.created_at, **summary)]
        results = [*results, *_backup_record(readings)]
    ordered = sorted(
        map(file.applied_to, results), key=lambda check: WORST_FIRST.index(check.status)
    )
    diagnosis = replace(diagnosis, checks=with_outcomes(workspace, database.location, ordered))
    with workspace.write() as tx:
        if previous := diagnoses.latest(tx, database.location):
            changes = changes_between(previous, diagnosis)
            diagnosis = replace(diagnosis, previous_at=previous.created_at, changes=changes)
        diagnoses.add(tx, diagnosis, summary, database.name)
    return diagnosis


def _waiting_for_setup(file: ChecksFile, unique: Sequence[str]) -> list[Check]:
    """The checks that had nothing to look at, so that their silence is not taken for a pass."""

    def waiting(name: str, part: SetupPart, detail: str) -> Check:
        return Check(name, "database", "unavailable", None, detail, setup=part)

    checks = []
    if not (unique or any(table.unique for table in file.tables)):
        detail = "No unique key is named, so duplicates were not checked."
        checks.append(waiting("duplicate_rate", "unique", detail))
    if not any(table.required for table in file.tables):
        detail = "No required column is named, so NULLs and blanks were not checked."
        checks.append(waiting("required_values", "required", detail))
    if not file.queries:
        detail = "No query is named, so query times and plans were not checked."
        checks.append(waiting("query_latency", "queries", detail))
    return checks


def _backup_record(readings: Sequence[Reading]) -> list[Check]:
    drilled = [reading for reading in readings if reading.restored is not None]
    if not drilled:
        detail = "No backup drill has been run, so nothing shows that a backup would restore."
        return [Check("backup_drill_age", "database", "unavailable", None, detail)]
    last = drilled[-1]
    good = sum(bool(reading.restored) for reading in drilled)
    age = readings[-1].at - last.at
    return [
        Check(
            "backup_success_rate",
            "database",
            "pass" if last.restored else "fail",
            good / len(drilled),
            f"{good:,} of {pluralize(len(drilled), 'drill')} restored whole"
            + ("." if last.restored else ", and the last one did not."),
            unit="share",
            target="the last one succeeded",
        ),
        Check(
            "backup_drill_age",
            "database",
            "warn" if age > _WEEK else "pass",
            age.total_seconds(),
            f"The last backup drill was on {last.at:%Y-%m-%d}.",
            unit="s",
            target="at most 7 days",
            limit=_WEEK.total_seconds(),
        ),
    ]


def diagnosis_history(workspace: Workspace, location: str) -> list[Reading]:
    """A database's stored diagnoses, oldest first."""
    with workspace.read() as tx:
        return diagnoses.history(tx, location)


def last_location(workspace: Workspace, name: str) -> str | None:
    """Where the database of this name was last diagnosed, for when its URL cannot be had."""
    with workspace.read() as tx:
        return diagnoses.last_location(tx, name)


def diagnosed_locations(workspace: Workspace) -> list[str]:
    """Every database that has been diagnosed."""
    with workspace.read() as tx:
        return diagnoses.databases(tx)


def stored_diagnosis(workspace: Workspace, reading: Reading) -> Diagnosis:
    """Load a diagnosis. Only admins get its example rows and plans' conditions, which hold data."""
    with workspace.read() as tx:
        diagnosis = diagnoses.load(tx, reading.id)
    if workspace.actor.may("manage"):
        return diagnosis
    return replace(diagnosis, checks=[_without_data(check) for check in diagnosis.checks])


def _without_data(check: Check) -> Check:
    plan = [step | {"condition": ""} for step in check.plan]
    check = replace(check, examples=[], plan=plan)
    # This fix spells out the rule's condition, which the set-up hides too.
    if check.name == "forbidden_rows" and check.status != "unavailable":
        return replace(check, fix=None, steps=[])
    # The comments of a fix that deletes rows may name them.
    if check.fix and check.deleted_rows:
        steps = [statements_of(step) for step in check.steps]
        return replace(check, fix=statements_of(check.fix), steps=steps)
    return check


def weekly_growth_bytes(readings: Sequence[Reading]) -> float | None:
    """How much the database grows per week, going by the last four weeks' readings.

    This is `None` until the readings span a day, since less says nothing about a week.
    """
    sized = [reading for reading in readings if reading.bytes is not None]
    if not sized:
        return None
    last = sized[-1]
    old_enough = [reading for reading in sized if last.at - reading.at >= timedelta(days=1)]
    recent = [reading for reading in old_enough if last.at - reading.at <= 4 * _WEEK]
    if not (first := next(iter(recent or old_enough[-1:]), None)):
        return None
    return ((last.bytes or 0) - (first.bytes or 0)) / ((last.at - first.at) / _WEEK)
