"""The `dataset` commands, which manage the versions of golden sets."""

from typing import Any, Literal

import click

import ragjury
from ragjury._cli.output import json_option, print_result, progress_bar
from ragjury._cli.reading import read_options
from ragjury._cli.runs import mask_option
from ragjury._cli.scoring import cost_confirmation, judge_option
from ragjury._cli.stopping import stops_gently
from ragjury._records.named_values import named_values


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
    golden_sheet: str | None,
    golden_header_row: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Publish a golden FILE, or several joined, as a dataset's next version."""
    result = ragjury.datasets.publish(
        file, sheet=golden_sheet, header_row=golden_header_row, **options
    )
    print_result(result, as_json)


@dataset.command()
@click.argument("name")
@click.option("--corpus", help="The stored corpus that its cases will be written from.")
@json_option
def create(name: str, corpus: str | None, as_json: bool) -> None:
    """Start the dataset NAME with no cases, to be written in the dashboard."""
    print_result(ragjury.datasets.create(name, corpus=corpus), as_json)


@dataset.command()
@click.argument("name")
@json_option
def attention(name: str, as_json: bool) -> None:
    """List what needs attention in the dataset NAME, with its unpublished changes.

    That is duplicates, cases with no reference or no passage, passages that are gone, references
    that their passages do not support, and documents that no case covers.
    """
    print_result(ragjury.datasets.attention(name), as_json)


@dataset.command()
@click.argument("name")
@click.option("--queue", help='The queue. It is created if it is new. Default: "Check NAME".')
@json_option
def check(name: str, queue: str | None, as_json: bool) -> None:
    """Queue the unapproved cases of the dataset NAME, for a second person to check."""
    print_result(ragjury.datasets.check(name, queue=queue), as_json)


@dataset.command()
@click.argument("name")
@click.option("--note", default="", help="A note on what changed, for the dataset's history.")
@json_option
def publish(name: str, note: str, as_json: bool) -> None:
    """Publish the changes made in the dashboard as the next version of the dataset NAME."""
    print_result(ragjury.datasets.publish_draft(name, note=note), as_json)


@dataset.command()
@click.argument("version")
@click.argument("file")
@json_option
def export(version: str, file: str, as_json: bool) -> None:
    """Write a dataset's VERSION to a FILE ending in .jsonl, .json, .csv, .xlsx or .parquet."""
    print_result(ragjury.datasets.export(version, file), as_json)


@dataset.command()
@click.argument("old")
@click.argument("new", required=False)
@json_option
def diff(old: str, new: str | None, as_json: bool) -> None:
    """Show what changed from the version OLD to the version NEW, and who changed it.

    A version that is named alone is compared with the one before it.
    """
    print_result(ragjury.datasets.diff(old, new), as_json)


@dataset.command()
@click.argument("version", metavar="NAME@NUMBER")
@click.option("--undo", is_flag=True, help="Bring the version back.")
@json_option
def withdraw(version: str, undo: bool, as_json: bool) -> None:
    """Withdraw a version that was made by mistake.

    NAME then means the newest version that is not withdrawn. Nothing is deleted: the version keeps
    its number, and the runs that were scored on it keep their scores and labels.
    """
    print_result(ragjury.datasets.withdraw(version, undo=undo), as_json)


@dataset.command("set")
@click.argument("name")
@click.option(
    "--primary",
    metavar="A,B",
    multiple=True,
    help="Up to five metrics that lead every view of its runs, and decide their comparisons. "
    'May repeat. With "", they are chosen by role again.',
)
@click.option(
    "--baseline",
    metavar="RUN",
    help="The run that compare, gate, report and the pages hold the others against. "
    'With "", there is none.',
)
@click.option(
    "--corpus", help='The stored corpus that its cases are written from. With "", there is none.'
)
@json_option
def set_dataset(
    name: str, primary: tuple[str, ...], baseline: str | None, corpus: str | None, as_json: bool
) -> None:
    """Choose the primary metrics, the baseline or the corpus of the dataset NAME."""
    pinned: str | Literal[False] | None = False if baseline == "" else baseline
    print_result(
        ragjury.datasets.set(name, primary=primary or None, baseline=pinned, corpus=corpus), as_json
    )


@dataset.command("list")
@json_option
def list_versions(as_json: bool) -> None:
    """List every version of every dataset."""
    print_result(ragjury.datasets.list(), as_json)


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
@judge_option
@click.option("--estimate", is_flag=True, help="Print the estimated cost, and write nothing.")
@click.option("--yes", is_flag=True, help="Start without asking to confirm the estimated cost.")
@json_option
@stops_gently
def generate(
    corpus: str,
    name: str | None,
    persona: tuple[str, ...],
    estimate: bool,
    yes: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Have the judge's model write silver cases from documents.

    CORPUS is the name of a stored corpus, a folder of documents, or a table with the column `text`.
    After an interruption, the same command resumes, and pays only for the rest.
    """
    personas = {
        attribute: [value.strip() for value in values.split(",") if value.strip()]
        for attribute, values in named_values(filter(str.strip, persona), "--persona").items()
    }
    confirm = cost_confirmation(estimate, yes or options["budget"] is not None, as_json)
    with progress_bar("Writing") as progress:
        result = ragjury.generate(
            corpus, name or None, personas=personas, confirm=confirm, progress=progress, **options
        )
    print_result(result, as_json)
