"""The `ragjury` command. Commands import the library when they run, to keep `--help` quick."""

import atexit
import gc
import sys
from typing import Any

import click

from ragjury._cli import (
    analysis,
    corpus,
    databases,
    datasets,
    experiments,
    judges,
    live,
    people,
    reading,
    review,
    runs,
    safety,
    serving,
    streams,
    themes,
    tuning,
)
from ragjury._cli.arguments import check_arguments_of
from ragjury._errors import RagJuryError
from ragjury._version import __version__

# What an interrupted command advises, by the command's name.
_HOW_TO_RESUME = {
    "evaluate": "`ragjury score RUN` finishes a run that was stored.",
    "score": "`ragjury score RUN` finishes a run that was stored.",
    "run": "Run the same command again to resume.",
    "judge": "Run the same command again. No reply is paid for twice.",
    "tune": "Run the same command with --resume to resume.",
}


class _Commands(click.Group):
    """The top-level group. It turns expected errors into a message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """The commands in the order of their use, rather than alphabetically."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # A console that cannot show a character should not end the command.
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")
        # A run is millions of small objects with no cycles, which the default would scan in vain.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except RagJuryError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            from ragjury._core.faults import explanation_of

            if (cause := explanation_of(error)) is None:
                raise
            click.echo(f"Error: {cause}", err=True)
            ctx.exit(cause.exit_status)
        except KeyboardInterrupt:
            advice = _HOW_TO_RESUME.get(ctx.invoked_subcommand or "", "")
            click.echo(f"Interrupted. {advice}".rstrip(), err=True)
            ctx.exit(130)


@click.group(
    "ragjury",
    cls=_Commands,
    commands=[
        serving.demo,
        serving.dashboard,
        serving.worker,
        reading.preview,
        runs.evaluate,
        live.run,
        runs.score,
        runs.show,
        experiments.list_runs,
        analysis.compare,
        experiments.side_by_side,
        experiments.pareto,
        analysis.gate,
        analysis.failures,
        analysis.report,
        tuning.tune,
        safety.safety,
        streams.stream,
        streams.drift,
        runs.export,
        experiments.set_details,
        experiments.rename,
        experiments.archive,
        experiments.delete,
        runs.metrics,
        review.review,
        themes.theme,
        judges.judge,
        analysis.calibrate,
        corpus.corpus,
        datasets.dataset,
        reading.mappings,
        people.people,
        databases.diagnose,
        databases.setup_checks,
        databases.try_fix,
        databases.backup,
        databases.restore,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def main() -> None:
    """Evaluate RAG systems and agents.

    RAGJURY_DATABASE_URL picks the database; the default is .ragjury/ragjury.db under the working
    folder. Exit status: 0 done, 1 a check failed, 2 bad input, 3 an outside service failed.
    """


check_arguments_of(main)
