"""Commands that say whether a run is better, whether it is good enough, and why not."""

import click

from ragjury._cli.output import json_option, print_document, print_json
from ragjury._cli.runs import by_option

criteria_option = click.option(
    "--criteria",
    metavar="FILE",
    help="Default: those that ragjury.toml names, or the built-in ones.",
)
baseline_option = click.option(
    "--baseline", metavar="RUN", help="A run against which no metric may be significantly worse."
)


@click.command()
@click.argument("base")
@click.argument("candidate")
@by_option
@click.option(
    "--metrics", metavar="A,B", multiple=True, help="Only these, for fewer tests to correct for."
)
@json_option
def compare(
    base: str, candidate: str, by: tuple[str, ...], metrics: tuple[str, ...], as_json: bool
) -> None:
    """Say for each metric whether one run is better than another, beyond chance."""
    import ragjury

    print_document(ragjury.compare(base, candidate, by=by, metrics=metrics), as_json)


@click.command()
@click.argument("run")
@criteria_option
@baseline_option
@click.option("--junit", metavar="FILE", help="Also write the outcome as JUnit XML.")
@click.option("--markdown", metavar="FILE", help="Also write the outcome as Markdown.")
@json_option
def gate(run: str, criteria: str | None, as_json: bool, **options: str | None) -> None:
    """Check a run against acceptance criteria. The exit status is 1 if it fails."""
    import ragjury

    found = ragjury.gate(run, criteria, **options)
    print_document(found, as_json)
    raise click.exceptions.Exit(0 if found["passed"] else 1)


@click.command()
@click.argument("run")
@click.option(
    "--top", type=int, default=5, show_default=True, help="Below this, a passage is ranked too low."
)
@json_option
def failures(run: str, top: int, as_json: bool) -> None:
    """Sort a run's failing cases by cause, and name what to fix first."""
    import ragjury

    print_document(ragjury.load_run(run).failures(top), as_json)


@click.command()
@click.argument("run")
@click.option("--out", metavar="DIR", required=True, help="The folder for the two files.")
@criteria_option
@baseline_option
@json_option
def report(run: str, out: str, criteria: str | None, baseline: str | None, as_json: bool) -> None:
    """Write report.html, one file for a team meeting, and results.json."""
    import ragjury

    files = ragjury.report(run, out, criteria=criteria, baseline=baseline)
    if as_json:
        print_json({"run": run, "files": list(map(str, files))})
    else:
        click.echo(f"Wrote {files[0]} and {files[1]}.")


@click.command()
@click.option("--queue", help="Only this queue's labels. Default: every queue's.")
@click.option(
    "--criterion", help="The one that rates support. Default: one named like faithfulness."
)
@click.option("--reset", is_flag=True, help="Go back to the shipped weights.")
@json_option
def calibrate(queue: str | None, criterion: str | None, reset: bool, as_json: bool) -> None:
    """Refit the fast grounding tier on people's labels, and keep it if it is better."""
    import ragjury

    print_document(ragjury.calibrate(queue, criterion, reset=reset), as_json)
