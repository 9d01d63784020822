"""Commands on whole databases."""

from pathlib import Path
from typing import Any

import click

import ragjury
from ragjury._cli.output import ask_to_continue, json_option, print_json, print_result
from ragjury._cli.stopping import stops_gently

checks_option = click.option(
    "--checks",
    metavar="FILE",
    help="A checks file, with named queries, rules on the data and thresholds. The database's "
    "saved set-up is used too.",
)
unique_option = click.option(
    "--unique",
    metavar="TABLE.COLUMN",
    multiple=True,
    help="A column whose duplicate rate to measure. May repeat.",
)
golden_set_option = click.option(
    "--golden-set",
    metavar="NAME|FILE",
    help="A golden set whose relevant_ids the vector stores must hold.",
)


@click.command()
@click.argument("database", metavar="[URL|NAME]", required=False)
@checks_option
@unique_option
@click.option(
    "--drill",
    "drills",
    type=click.Choice(["writes", "backup"]),
    multiple=True,
    help="A drill to run on scratch objects: 'writes' times inserts, and 'backup' restores a "
    "dump. May repeat.",
)
@click.option("--migration", metavar="FILE", help="A file of SQL to rehearse on a scratch copy.")
@golden_set_option
@json_option
@stops_gently
def diagnose(database: str | None, migration: str | None, as_json: bool, **options: Any) -> None:
    """Check a PostgreSQL database's health, read-only, and say how to mend it.

    NAME is one from ragjury.toml, or 'store' for RagJury's own. The default is the first that the
    settings name, or else the store. Exits with 1 if a check fails or a drill cannot run.
    """
    sql_file = None if migration is None else Path(migration)
    diagnosis = ragjury.diagnose(database, migration=sql_file, **options)
    print_result(diagnosis, as_json)
    if diagnosis.status == "fail" or diagnosis.has_undone_drill:
        raise click.exceptions.Exit(1)


@click.command("setup-checks")
@click.argument("database", metavar="[URL|NAME]", required=False)
@click.option("--replace", metavar="FILE", help="A checks file to save as the new set-up.")
@click.option("--clear", is_flag=True, help="Remove the saved set-up.")
@json_option
def setup_checks(database: str | None, replace: str | None, clear: bool, as_json: bool) -> None:
    """Show or replace what is saved to be checked on a PostgreSQL database.

    This is the set-up of the Database page: unique keys, required columns, queries to time and
    vector stores. `ragjury diagnose` uses it together with any checks file.
    """
    if clear and replace is not None:
        raise click.UsageError("Give --replace or --clear, not both.")
    print_result(ragjury.setup_checks(database, replace={} if clear else replace), as_json)


@click.command("try-fix")
@click.argument("check")
@click.argument("database", metavar="[URL|NAME]", required=False)
@click.option("--subject", help="The finding's table, index or query, if the check has several.")
@checks_option
@unique_option
@golden_set_option
@click.option("--estimate", is_flag=True, help="Say how much would be copied, and stop.")
@click.option("--yes", is_flag=True, help="Copy without asking.")
@json_option
@stops_gently
def try_fix(
    check: str, database: str | None, estimate: bool, yes: bool, as_json: bool, **options: Any
) -> None:
    """Try the fix of a finding on a copy of the database, and show before and after.

    CHECK is the name that `ragjury diagnose` gives the finding, such as query_plan. The database
    itself is only read. Exits with 1 unless the fix is proven.
    """

    def confirm(size: object) -> None:
        if estimate:
            print_result(size, as_json)
            raise click.exceptions.Exit
        click.echo(size, err=True)
        if not yes:
            ask_to_continue()

    trial = ragjury.try_fix(check, database, confirm=confirm, **options)
    print_result(trial, as_json)
    if not trial.proven:
        raise click.exceptions.Exit(1)


def _print_counts(file: str, counts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"file": file, "rows": counts})
    else:
        print_result(counts, as_json)


@click.command()
@click.argument("file")
@json_option
@stops_gently
def backup(file: str, as_json: bool) -> None:
    """Save everything in RagJury's database to FILE, which must be new."""
    _print_counts(file, ragjury.backup(file), as_json)


@click.command()
@click.argument("file")
@json_option
@stops_gently
def restore(file: str, as_json: bool) -> None:
    """Load the backup in FILE into an empty database, SQLite or PostgreSQL."""
    _print_counts(file, ragjury.restore(file), as_json)
