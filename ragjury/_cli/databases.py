"""Commands on whole databases."""

from dataclasses import asdict
from pathlib import Path

import click

from ragjury._cli.output import json_option, print_json, print_tables
from ragjury._cli.stopping import stops_gently
from ragjury._formatting import pluralize


@click.command()
@click.argument("database", metavar="[URL|NAME]", required=False)
@click.option("--checks", metavar="FILE", help="Named queries, rules on the data, and targets.")
@click.option("--unique", metavar="TABLE.COLUMN", multiple=True, help="Measure its duplicate rate.")
@click.option(
    "--drill",
    "drills",
    type=click.Choice(["writes", "backup"]),
    multiple=True,
    help="Also time inserts, or restore a dump, on scratch objects. May repeat.",
)
@click.option("--migration", metavar="FILE", help="Rehearse this SQL on a scratch copy.")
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
    from ragjury._render.review_tables import diagnosis_tables

    ddl = None if migration is None else read_text(Path(migration))
    found = ragjury.diagnose(database, checks=checks, unique=unique, drills=drills, migration=ddl)
    if as_json:
        print_json({"status": found.status, "verdict": found.verdict, **asdict(found)})
    else:
        for part in diagnosis_tables(found):
            # SQL is printed past the layout, which would break its lines.
            click.echo(part) if isinstance(part, str) else print_tables(part)
    raise click.exceptions.Exit(int(found.status == "fail" or found.has_undone_drill))


def _report(verb: str, file: str, counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json({"file": file, "rows": counts})
    else:
        main = ", ".join(f"{name}: {counts[name]:,}" for name in ("runs", "judgments", "diagnoses"))
        rows = pluralize(sum(counts.values()), "row")
        click.echo(f"{verb} {file} ({main}). All {rows} were checked against their source.")


@click.command()
@click.argument("file")
@json_option
@stops_gently
def backup(file: str, as_json: bool) -> None:
    """Save everything in RagJury's database to one new file."""
    import ragjury

    _report("Saved", file, ragjury.backup(file), as_json)


@click.command()
@click.argument("file")
@json_option
@stops_gently
def restore(file: str, as_json: bool) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL."""
    import ragjury

    _report("Restored", file, ragjury.restore(file), as_json)
