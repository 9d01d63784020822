"""Commands that say whether a run is better, whether it is good enough, and why not."""

from typing import Any, Literal

import click

import ragjury
from ragjury._cli.output import json_option, print_json, print_result
from ragjury._cli.runs import by_option
from ragjury._errors import InputError

criteria_option = click.option(
    "--criteria",
    metavar="FILE",
    help="A TOML or JSON file of acceptance criteria. "
    "Default: the file that ragjury.toml names, or else the built-in criteria.",
)
baseline_option = click.option(
    "--baseline",
    metavar="RUN",
    help="A run against which no metric of quality may be significantly worse. By default, time, "
    "tokens and cost may rise by 20%. Default: the dataset's pinned baseline.",
)
no_baseline_option = click.option(
    "--no-baseline", is_flag=True, help="Do without the dataset's pinned baseline."
)


def _baseline(name: str | None, is_unwanted: bool) -> str | Literal[False] | None:
    if is_unwanted and name is not None:
        raise InputError("Give --baseline or --no-baseline, not both.")
    return False if is_unwanted else name


@click.command()
@click.argument("base", metavar="[BASE]")
@click.argument("candidate", metavar="CANDIDATE", required=False)
@by_option
@click.option(
    "--metrics",
    metavar="A,B",
    multiple=True,
    help="The only metrics to compare, which then decide the verdict. May repeat. "
    "Default: all that both runs have, with the verdict from CANDIDATE's primary metrics.",
)
@json_option
def compare(
    base: str, candidate: str | None, by: tuple[str, ...], metrics: tuple[str, ...], as_json: bool
) -> None:
    """Give one verdict on the run CANDIDATE against the run BASE, and one on each metric.

    Without BASE, it is the pinned baseline of the dataset.
    """
    print_result(ragjury.compare(base, candidate, by=by, metrics=metrics), as_json)


@click.command()
@click.argument("run")
@criteria_option
@baseline_option
@no_baseline_option
@click.option("--junit", metavar="FILE", help="A file to write the outcome to, as JUnit XML.")
@click.option("--markdown", metavar="FILE", help="A file to write the outcome to, as Markdown.")
@json_option
def gate(baseline: str | None, no_baseline: bool, as_json: bool, **options: Any) -> None:
    """Check RUN against acceptance criteria. The exit status is 1 if it fails."""
    result = ragjury.gate(baseline=_baseline(baseline, no_baseline), **options)
    print_result(result, as_json)
    raise click.exceptions.Exit(0 if result.passed else 1)


@click.command()
@click.argument("run")
@click.option(
    "--top",
    type=int,
    default=5,
    show_default=True,
    help="The number of top passages among which a relevant one must be, or it is ranked too low.",
)
@json_option
def failures(run: str, top: int, as_json: bool) -> None:
    """Sort RUN's failing cases by cause, and name what to fix first."""
    print_result(ragjury.load_run(run).failures(top), as_json)


@click.command()
@click.argument("run")
@click.option(
    "--out",
    metavar="DIR",
    required=True,
    help="The folder to write report.html and results.json to.",
)
@criteria_option
@baseline_option
@no_baseline_option
@json_option
def report(
    run: str, baseline: str | None, no_baseline: bool, as_json: bool, **options: Any
) -> None:
    """Write a report on RUN: one self-contained HTML page, and the same numbers as JSON."""
    files = ragjury.report(run, baseline=_baseline(baseline, no_baseline), **options)
    if as_json:
        replaced = list(map(str, files.replaced))
        print_json({"run": run, "files": list(map(str, files)), "replaced": replaced})
    else:
        click.echo("\n".join(files._lines()))


@click.command()
@click.option("--queue", help="The queue whose labels to use. Default: every queue.")
@click.option(
    "--criterion",
    help="The rubric criterion that measures faithfulness. "
    "Default: one with a name like 'faithful', 'supported' or 'grounded'.",
)
@click.option("--reset", is_flag=True, help="Go back to the weights that RagJury ships with.")
@json_option
def calibrate(queue: str | None, criterion: str | None, reset: bool, as_json: bool) -> None:
    """Refit the fast grounding detector on people's labels, and keep it if it is better."""
    print_result(ragjury.calibrate(queue, criterion, reset=reset), as_json)
