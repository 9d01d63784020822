"""Commands for golden data."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ragjury._cli.output import json_option, map_option, print_json, print_notes, print_tables
from ragjury._cli.runs import mask_option
from ragjury._errors import count

if TYPE_CHECKING:
    from ragjury._records.dataset import Version


def _described(version: "Version") -> dict[str, Any]:
    return {"dataset": version.dataset, "version": version.number, "cases": version.cases}


@click.group()
def dataset() -> None:
    """Golden data. A version is written NAME@NUMBER; NAME alone is the newest."""


@dataset.command("import")
@click.argument("file", nargs=-1, required=True)
@map_option
@click.option("--name", help="The dataset. Default: the file's name.")
@click.option("--add", is_flag=True, help="Keep the cases and fields that the file lacks.")
@click.option("--silver", is_flag=True, help="Mark the cases as unverified, to be approved.")
@click.option("--note", default="", help="What changed, for the version's history.")
@mask_option
@json_option
def import_dataset(
    file: tuple[str, ...],
    mapping: tuple[str, ...],
    name: str | None,
    add: bool,
    silver: bool,
    note: str,
    mask_pii: bool,
    as_json: bool,
) -> None:
    """Publish a golden file, or several joined on their ids, as a dataset's next version."""
    from ragjury._core import golden
    from ragjury._core.workspace import open_workspace
    from ragjury._readers.naming import pairs_from

    version, notes = golden.import_dataset(
        open_workspace(),
        file,
        name,
        add=add,
        silver=silver,
        note=note,
        columns=pairs_from(mapping),
        mask_pii=mask_pii,
    )
    if as_json:
        print_json(_described(version) | {"notes": notes})
    else:
        click.echo(f"{version.reference} has {count(version.cases, 'case')}.")
    print_notes(notes)


@dataset.command()
@click.argument("version")
@click.argument("file")
@json_option
def export(version: str, file: str, as_json: bool) -> None:
    """Write a version to .jsonl, .json, .csv, .xlsx or .parquet."""
    from ragjury._core import golden
    from ragjury._core.workspace import open_workspace

    written = golden.export_dataset(open_workspace(), version, file)
    if as_json:
        print_json(_described(written) | {"file": file})
    else:
        click.echo(f"Wrote the {count(written.cases, 'case')} of {written.reference} to {file}.")


@dataset.command()
@click.argument("old")
@click.argument("new", required=False)
@json_option
def diff(old: str, new: str | None, as_json: bool) -> None:
    """Show what changed between two versions, and who changed it.

    Given one version, it is compared with the one before it.
    """
    from ragjury._cli.reports import difference_table
    from ragjury._core import golden
    from ragjury._core.tables import plain
    from ragjury._core.workspace import open_workspace

    first, second, differences = golden.diff(open_workspace(), old, new)
    if as_json:
        print_json(
            {
                "old": first.reference,
                "new": second.reference,
                "cases": list(map(asdict, differences)),
            }
        )
    else:
        title = f"{first.reference} to {second.reference}: {golden.tally(differences)}"
        print_tables(plain(title, "bold"), difference_table(differences))


@dataset.command("list")
@json_option
def list_versions(as_json: bool) -> None:
    """List the datasets' versions."""
    from ragjury._core import golden
    from ragjury._core.tables import table
    from ragjury._core.workspace import open_workspace

    versions = [v for history in golden.list_datasets(open_workspace()).values() for v in history]
    if as_json:
        print_json(
            {"versions": [_described(v) | {"author": v.author, "note": v.note} for v in versions]}
        )
    else:
        rows = ([v.reference, v.author or "", v.note, v.cases] for v in versions)
        print_tables(table(["Version", "By", "Note"], ["Cases"], rows))
