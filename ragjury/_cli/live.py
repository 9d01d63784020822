"""`ragjury run`, the command that puts a golden set to a live system."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

import ragjury
from ragjury._cli.output import json_option, print_result, progress_bar
from ragjury._cli.reading import read_options
from ragjury._cli.runs import by_option, mask_option, note_option, replace_option
from ragjury._cli.scoring import scoring_options
from ragjury._errors import InputError
from ragjury._records.named_values import json_or_text, named_values, parameters_from


@click.command()
@click.option(
    "--golden",
    metavar="FILE|DATASET",
    multiple=True,
    required=True,
    help="The golden set with the questions: a file or a stored dataset. May repeat, to join "
    "files on their ids.",
)
@click.option(
    "--target",
    required=True,
    metavar="module:function|URL|NAME",
    help="The system under test. NAME is a target in ragjury.toml, or 'demo'.",
)
@click.option("--name", metavar="RUN", help="The run's name. Default: the target's.")
@click.option(
    "--param",
    metavar="NAME=VALUE",
    multiple=True,
    help="A parameter to pass to the target, and to record with the run. May repeat.",
)
@note_option
@replace_option
@click.option(
    "--corpus",
    metavar="PATH",
    help="The documents for a target that takes them. Default: those of the golden file.",
)
@click.option(
    "--request",
    metavar="JSON",
    help='What to send to an endpoint or a graph, with "{question}" in it.',
)
@click.option(
    "--response",
    metavar="FIELD=PATH",
    multiple=True,
    help="The JMESPath of a field in the reply of an endpoint or a graph. May repeat.",
)
@click.option(
    "--header",
    metavar="'NAME: $VARIABLE'",
    multiple=True,
    help="A header to send to an HTTP target. $VARIABLE is read from the environment. May repeat.",
)
@click.option(
    "--concurrency",
    type=int,
    help="The number of questions to ask at once. Default: 1, or 4 over HTTP.",
)
@click.option(
    "--timeout", type=float, metavar="SECONDS", help="The time limit per question. Default: 120."
)
@click.option(
    "--repeats", type=int, metavar="N", help="How often to ask each case, up to 1,000. Default: 1."
)
@click.option(
    "--send-tag",
    "send_tags",
    metavar="TAG",
    multiple=True,
    help="A tag of each case to pass to the target, such as a tenant. May repeat.",
)
@click.option(
    "--own-history",
    is_flag=True,
    default=None,
    help="Play conversations with the system's own answers, even where turns have a history.",
)
@click.option("--robustness", is_flag=True, help="Also run with perturbed questions and corpora.")
@click.option(
    "--fresh", is_flag=True, help="Forget the answers of an interrupted attempt, and start over."
)
@mask_option
@read_options(has_outputs=False)
@scoring_options
@by_option
@json_option
def run(
    param: tuple[str, ...],
    request: str | None,
    response: tuple[str, ...],
    header: tuple[str, ...],
    timeout: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Put each golden question to a live system, and score its answers.

    After a crash, the same command resumes with the questions that have no answer yet.
    """
    # What the target prints must not get into --json.
    with redirect_stdout(sys.stderr), progress_bar("Asking") as progress:
        new_run = ragjury.run(
            parameters=parameters_from(param),
            request=_request_body(request),
            response=named_values(response, "--response"),
            headers=named_values(header, "--header", ":"),
            timeout_s=timeout,
            progress=progress,
            **options,
        )
    print_result(new_run.show(options["by"]), as_json)


def _request_body(text: str | None) -> dict[str, Any] | None:
    body = None if text is None else json_or_text(text)
    if body is not None and not isinstance(body, dict):
        raise InputError('--request takes a JSON object, such as {"query": "{question}"}.')
    return body
