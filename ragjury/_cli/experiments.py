"""The commands that list runs, weigh them against each other, and tidy them up."""

from typing import Any

import click

import ragjury
from ragjury._cli.output import json_option, print_result
from ragjury._records.named_values import parameters_from

dataset_option = click.option("--dataset", metavar="NAME", help="The dataset whose runs count.")


@click.command("runs")
@dataset_option
@click.option("--archived", is_flag=True, help="List the archived runs too.")
@json_option
def list_runs(dataset: str | None, archived: bool, as_json: bool) -> None:
    """List the runs, with the parameters that vary, the primary metrics and the verdicts."""
    print_result(ragjury.runs.list(dataset, archived=archived), as_json)


@click.command()
@click.option(
    "--quality", metavar="METRIC", help="The metric of quality. Default: the first primary one."
)
@click.option(
    "--cost",
    metavar="METRIC",
    help="The metric of money, tokens or time. Default: the first of these that the runs have.",
)
@dataset_option
@json_option
def pareto(as_json: bool, **options: Any) -> None:
    """Find the runs that give the most quality for their cost.

    Without --dataset, they are those on the dataset of the latest run.
    """
    print_result(ragjury.runs.pareto(**options), as_json)


@click.command()
@click.argument("runs", metavar="RUN RUN...", nargs=-1, required=True)
@click.option("--metric", help="The metric whose scores to show. Default: the first primary one.")
@click.option(
    "--differing",
    type=click.Choice(["score", "answer"]),
    help="Keep only the cases on which the runs differ in this.",
)
@json_option
def side_by_side(as_json: bool, **options: Any) -> None:
    """Show the answers and the scores of two to five runs, case by case."""
    print_result(ragjury.runs.side_by_side(**options), as_json)


@click.command("set")
@click.argument("run")
@click.option(
    "--param", metavar="NAME=VALUE", multiple=True, help="A parameter to record. May repeat."
)
@click.option("--unset", metavar="NAME", multiple=True, help="A parameter to remove. May repeat.")
@click.option("--note", help='The note on the run, in place of any other. "" removes it.')
@json_option
def set_details(
    run: str, param: tuple[str, ...], unset: tuple[str, ...], note: str | None, as_json: bool
) -> None:
    """Change the parameters or the note of RUN. What is not given stays as it is."""
    print_result(ragjury.Run(run).set(parameters_from(param), note=note, unset=unset), as_json)


@click.command()
@click.argument("run")
@click.argument("new")
@json_option
def rename(run: str, new: str, as_json: bool) -> None:
    """Give RUN the name NEW. Its labels, queues and studies follow, and so do old links."""
    print_result(ragjury.Run(run).rename(new), as_json)


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Bring the runs back.")
@json_option
def archive(runs: tuple[str, ...], undo: bool, as_json: bool) -> None:
    """Put runs away, so that lists and pages leave them out. Nothing is deleted."""
    print_result(ragjury.runs.archive(runs, undo=undo), as_json)


@click.command()
@click.argument("run")
@json_option
def delete(run: str, as_json: bool) -> None:
    """Delete a run that no reviewer has labelled.

    RUN is the name of a run or of a whole stream.
    """
    print_result(ragjury.Run(run).delete(), as_json)
