"""Commands on whole databases."""

from dataclasses import asdict
from pathlib import Path

import click

from ragjury._cli.output import json_option, print_json, print_tables
from ragjury._cli.stopping import stops_gently
from ragjury._formatting import pluralize


@click.command()
@click.argument("database", metavar="[URL|NAME]", required=False)
@click.option(
    "--checks",
    metavar="FILE",
    help="A checks file, with named queries, rules on the data and thresholds.",
)
@click.option(
    "--unique",
    metavar="TABLE.COLUMN",
    multiple=True,
    help="A column whose duplicate rate to measure. May repeat.",
)
@click.option(
    "--drill",
    "drills",
    type=click.Choice(["writes", "backup"]),
    multiple=True,
    help="A drill to run on scratch objects: 'writes' times inserts, and 'backup' restores a "
    "dump. May repeat.",
)
@click.option("--migration", metavar="FILE", help="A file of SQL to rehearse on a scratch copy.")
@json_option
@stops_gently
def diagnose(
    database: str | None,
    checks: str | None,
    unique: tuple[str, ...],
    drills: tuple[str, ...],
    migration: str | None,
    as_json: bool,
) -> None:
    """Check a PostgreSQL database's health, read-only, and say how to mend it.

    NAME is one from ragjury.toml, or 'store' for RagJury's own. The default is the first that the
    settings name, or else the store. Exits with 1 if a check fails or a drill cannot run.
    """
    import ragjury
    from ragjury._readers.files import read_text
    from ragjury._render.db_health import diagnosis_tables

    ddl = None if migration is None else read_text(Path(migration))
    diagnosis = ragjury.diagnose(
        database, checks=checks, unique=unique, drills=drills, migration=ddl
    )
    if as_json:
        result = {
            "status": diagnosis.status,
            "healthy": diagnosis.is_healthy,
            "verdict": diagnosis.verdict,
        }
        print_json(result | asdict(diagnosis))
    else:
        for part in diagnosis_tables(diagnosis):
            # SQL is printed past the layout, which would break its lines.
            if isinstance(part, str):
                click.echo(part)
            else:
                print_tables(part)
    if diagnosis.status == "fail" or diagnosis.has_undone_drill:
        raise click.exceptions.Exit(1)


def _report(verb: str, file: str, counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json({"file": file, "rows": counts})
    else:
        highlights = ", ".join(
            f"{name}: {counts[name]:,}" for name in ("runs", "judgments", "diagnoses")
        )
        rows = pluralize(sum(counts.values()), "row")
        click.echo(f"{verb} {file} ({highlights}). All {rows} were checked against their source.")


@click.command()
@click.argument("file")
@json_option
@stops_gently
def backup(file: str, as_json: bool) -> None:
    """Save everything in RagJury's database to FILE, which must be new."""
    import ragjury

    _report("Saved", file, ragjury.backup(file), as_json)


@click.command()
@click.argument("file")
@json_option
@stops_gently
def restore(file: str, as_json: bool) -> None:
    """Load the backup in FILE into an empty database, SQLite or PostgreSQL."""
    import ragjury

    _report("Restored", file, ragjury.restore(file), as_json)
