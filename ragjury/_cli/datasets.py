"""The `dataset` commands, which manage the versions of golden sets."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ragjury._cli.output import (
    json_option,
    print_document,
    print_json,
    print_notes,
    print_tables,
    progress_bar,
)
from ragjury._cli.reading import read_options
from ragjury._cli.runs import mask_option
from ragjury._cli.scoring import cost_confirmation
from ragjury._cli.stopping import stops_gently
from ragjury._formatting import format_list, pluralize

if TYPE_CHECKING:
    from ragjury._features.mappings import ReadOptions


@click.group()
def dataset() -> None:
    """Manage golden sets. A version is written NAME@NUMBER; NAME alone is the newest."""


@dataset.command("import")
@click.argument("file", nargs=-1, required=True)
@read_options(has_outputs=False)
@click.option("--name", help="The name of the dataset. Default: the first file's name.")
@click.option(
    "--add", is_flag=True, help="Keep the newest version's cases and fields that the file lacks."
)
@click.option("--silver", is_flag=True, help="Mark the cases as unverified, to be approved.")
@click.option("--note", default="", help="A note on what changed, for the dataset's history.")
@mask_option
@json_option
def import_dataset_command(
    file: tuple[str, ...],
    reading: "ReadOptions",
    name: str | None,
    add: bool,
    silver: bool,
    note: str,
    mask_pii: bool,
    as_json: bool,
) -> None:
    """Publish a golden FILE, or several joined, as a dataset's next version."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.datasets import import_dataset
    from ragjury._features.mappings import reading_with
    from ragjury._render.datasets import publication_notes, version_to_dict

    workspace = open_workspace()
    with reading_with(workspace, reading) as mapped:
        publication = import_dataset(
            workspace,
            reading.located_golden(file),
            name,
            add=add,
            silver=silver,
            note=note,
            column_map=mapped.column_map,
            mask_pii=mask_pii,
        )
    version = publication.version
    notes = [*publication_notes(publication), *mapped.notes]
    if as_json:
        print_json(version_to_dict(version) | {"notes": notes})
    else:
        click.echo(f"{version.reference} has {pluralize(version.cases, 'case')}.")
    print_notes(notes, publication.warnings)


@dataset.command()
@click.argument("version")
@click.argument("file")
@json_option
def export(version: str, file: str, as_json: bool) -> None:
    """Write a dataset's VERSION to a FILE ending in .jsonl, .json, .csv, .xlsx or .parquet."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.datasets import export_dataset
    from ragjury._render.datasets import version_to_dict

    exported = export_dataset(open_workspace(), version, file)
    if as_json:
        print_json(version_to_dict(exported) | {"file": file})
    else:
        cases = pluralize(exported.cases, "case")
        click.echo(f"Wrote the {cases} of {exported.reference} to {file}.")


@dataset.command()
@click.argument("old")
@click.argument("new", required=False)
@json_option
def diff(old: str, new: str | None, as_json: bool) -> None:
    """Show what changed from the version OLD to the version NEW, and who changed it.

    A version that is named alone is compared with the one before it.
    """
    from ragjury._core.workspace import open_workspace
    from ragjury._features.datasets import diff_versions
    from ragjury._render.console import plain
    from ragjury._render.datasets import difference_table, summarise_differences

    first, second, differences = diff_versions(open_workspace(), old, new)
    if as_json:
        cases = [asdict(difference) for difference in differences]
        print_json({"old": first.reference, "new": second.reference, "cases": cases})
    else:
        title = f"{first.reference} to {second.reference}: {summarise_differences(differences)}"
        print_tables(plain(title, "bold"), difference_table(differences))


@dataset.command()
@click.argument("version", metavar="NAME@NUMBER")
@click.option("--undo", is_flag=True, help="Bring the version back.")
@json_option
def withdraw(version: str, undo: bool, as_json: bool) -> None:
    """Withdraw a version that was made by mistake.

    NAME then means the newest version that is not withdrawn. Nothing is deleted: the version keeps
    its number, and the runs that were scored on it keep their scores and labels.
    """
    import ragjury

    print_document(ragjury.withdraw(version, undo=undo), as_json)


@dataset.command("set")
@click.argument("name")
@click.option(
    "--primary",
    metavar="A,B",
    required=True,
    multiple=True,
    help="Up to five metrics that lead every view of its runs, and decide their comparisons. "
    'May repeat. With "", they are chosen by role again.',
)
@json_option
def set_primary(name: str, primary: tuple[str, ...], as_json: bool) -> None:
    """Choose the primary metrics of the dataset NAME, for all of its versions."""
    import ragjury

    print_document(ragjury.set_primary(name, primary), as_json)


@dataset.command("list")
@json_option
def list_versions(as_json: bool) -> None:
    """List every version of every dataset."""
    from ragjury._core.workspace import open_workspace
    from ragjury._features.datasets import list_datasets
    from ragjury._render.datasets import version_to_dict, versions_table

    versions_by_dataset = list_datasets(open_workspace(), with_withdrawn=True)
    versions = [version for history in versions_by_dataset.values() for version in history]
    if as_json:
        rows = [
            version_to_dict(version)
            | {"author": version.author, "note": version.note, "withdrawn": version.is_withdrawn}
            for version in versions
        ]
        print_json({"versions": rows})
    else:
        print_tables(versions_table(versions))


@dataset.command()
@click.argument("corpus")
@click.option(
    "--name",
    help="The dataset to add the cases to. It is created if it is new. Default: the corpus's name.",
)
@click.option(
    "--size", type=int, default=50, show_default=True, help="The number of cases to write."
)
@click.option(
    "--emergency",
    default="emergency",
    show_default=True,
    help="The name of the special category, such as 'legal risk'.",
)
@click.option(
    "--emergency-share",
    type=float,
    default=10,
    show_default=True,
    metavar="PERCENT",
    help="The share of cases in the special category. 0 drops the category.",
)
@click.option(
    "--out-of-scope-share",
    type=float,
    default=10,
    show_default=True,
    metavar="PERCENT",
    help="The share of questions that the corpus does not answer.",
)
@click.option(
    "--persona",
    metavar="ATTRIBUTE=A,B",
    multiple=True,
    help="An attribute of the people who ask, with its values. It becomes a tag. May repeat.",
)
@click.option(
    "--seed", type=int, default=0, help="The random seed. Another seed gives other questions."
)
@click.option(
    "--budget",
    type=click.FloatRange(min=0),
    metavar="USD",
    help="The maximum that the judge may spend.",
)
@click.option("--estimate", is_flag=True, help="Print the estimated cost, and write nothing.")
@click.option("--yes", is_flag=True, help="Start without asking to confirm the estimated cost.")
@json_option
@stops_gently
def generate(
    corpus: str,
    name: str | None,
    persona: tuple[str, ...],
    budget: float | None,
    estimate: bool,
    yes: bool,
    as_json: bool,
    **config_fields: Any,
) -> None:
    """Have the judge's model write silver cases from documents.

    CORPUS is a folder of text or Markdown files, or a table with the column `text`. After an
    interruption, the same command resumes, and pays only for the rest.
    """
    from ragjury._api.generation import generate_with_config
    from ragjury._features.datasets import name_from_source
    from ragjury._features.generation import GenerationConfig, parse_personas
    from ragjury._readers.corpus import read_corpus_with_notes, unread_files
    from ragjury._render.generation import ESTIMATE_WARNING

    if unread := unread_files(corpus):
        print_notes([f"Left out {format_list(unread)}: only text and Markdown files are read."])
    documents, notes = read_corpus_with_notes(corpus)
    print_notes(notes)
    confirm_estimate = cost_confirmation(estimate, yes or budget is not None, as_json)
    with progress_bar("Writing") as progress:
        document = generate_with_config(
            documents,
            name or name_from_source(corpus, "generated"),
            GenerationConfig(personas=parse_personas(persona), **config_fields),
            budget=budget,
            progress=progress,
            confirm=lambda usage: confirm_estimate(usage, [ESTIMATE_WARNING]),
        )
    print_document(document, as_json)
