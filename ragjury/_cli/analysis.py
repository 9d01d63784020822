"""Commands that say whether a run is better, whether it is good enough, and why not."""

import click

from ragjury._cli.output import json_option, print_document, print_json
from ragjury._cli.runs import by_option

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
    "tokens and cost may rise by 20%.",
)


@click.command()
@click.argument("base")
@click.argument("candidate")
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
    base: str, candidate: str, by: tuple[str, ...], metrics: tuple[str, ...], as_json: bool
) -> None:
    """Give one verdict on the run CANDIDATE against the run BASE, and one on each metric."""
    import ragjury

    print_document(ragjury.compare(base, candidate, by=by, metrics=metrics), as_json)


@click.command()
@click.argument("run")
@criteria_option
@baseline_option
@click.option("--junit", metavar="FILE", help="A file to write the outcome to, as JUnit XML.")
@click.option("--markdown", metavar="FILE", help="A file to write the outcome to, as Markdown.")
@json_option
def gate(
    run: str,
    criteria: str | None,
    baseline: str | None,
    junit: str | None,
    markdown: str | None,
    as_json: bool,
) -> None:
    """Check RUN against acceptance criteria. The exit status is 1 if it fails."""
    import ragjury

    result = ragjury.gate(run, criteria, baseline=baseline, junit=junit, markdown=markdown)
    print_document(result, as_json)
    raise click.exceptions.Exit(0 if result["passed"] else 1)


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
    import ragjury

    print_document(ragjury.load_run(run).failures(top), as_json)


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
@json_option
def report(run: str, out: str, criteria: str | None, baseline: str | None, as_json: bool) -> None:
    """Write a report on RUN: one self-contained HTML page, and the same numbers as JSON."""
    import ragjury

    html_file, json_file = ragjury.report(run, out, criteria=criteria, baseline=baseline)
    if as_json:
        print_json({"run": run, "files": [str(html_file), str(json_file)]})
    else:
        click.echo(f"Wrote {html_file} and {json_file}.")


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
    import ragjury

    print_document(ragjury.calibrate(queue, criterion, reset=reset), as_json)
