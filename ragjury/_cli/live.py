"""`ragjury run`, the command that puts a golden set to a live system."""

import json
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from ragjury._cli.output import json_option, progress_bar
from ragjury._cli.reading import read_options
from ragjury._cli.runs import by_option, mask_option, print_run
from ragjury._cli.scoring import scoring_options
from ragjury._errors import InputError

if TYPE_CHECKING:
    from ragjury._features.mappings import ReadOptions
    from ragjury._features.scoring import ScoringOptions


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
@click.option(
    "--corpus",
    metavar="PATH",
    help="The documents for a target that takes them. Default: those of the golden file.",
)
@click.option(
    "--request", metavar="JSON", help='The body to post to an HTTP target, with "{question}" in it.'
)
@click.option(
    "--response",
    metavar="FIELD=PATH",
    multiple=True,
    help="The JMESPath of a field in an HTTP target's reply. May repeat.",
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
    golden: tuple[str, ...],
    target: str,
    name: str | None,
    param: tuple[str, ...],
    corpus: str | None,
    request: str | None,
    response: tuple[str, ...],
    header: tuple[str, ...],
    concurrency: int | None,
    timeout: float | None,
    robustness: bool,
    fresh: bool,
    mask_pii: bool,
    reading: "ReadOptions",
    options: "ScoringOptions",
    by: tuple[str, ...],
    as_json: bool,
) -> None:
    """Put each golden question to a live system, and score its answers.

    After a crash, the same command resumes with the questions that have no answer yet.
    """
    from ragjury._api.runs import run_with_options

    target_overrides = {
        "request": _request_body(request),
        "parameters": {key: _json_or_text(text) for key, text in _pairs(param, "--param").items()},
        "response": _pairs(response, "--response"),
        "headers": _pairs(header, "--header", ":"),
        "concurrency": concurrency,
        "timeout_s": timeout,
    }
    # What the target prints must not get into --json.
    with redirect_stdout(sys.stderr), progress_bar("Asking") as progress:
        new_run = run_with_options(
            golden,
            target,
            options,
            target_overrides=target_overrides,
            name=name,
            corpus=corpus,
            robustness=robustness,
            fresh=fresh,
            mask_pii=mask_pii,
            read_options=reading,
            slice_tags=by,
            progress=progress,
        )
    print_run(new_run, by, as_json)


def _request_body(text: str | None) -> dict[str, Any] | None:
    body = None if text is None else _json_or_text(text)
    if body is not None and not isinstance(body, dict):
        raise InputError('--request takes a JSON object, such as {"query": "{question}"}.')
    return body


def _pairs(texts: tuple[str, ...], option: str, separator: str = "=") -> dict[str, str]:
    """Parse the values of an option that takes NAME=VALUE."""
    pairs = {}
    for text in texts:
        name, has_separator, value = text.partition(separator)
        if not (name.strip() and has_separator):
            # The message does not repeat the text, since its value may be a secret.
            raise InputError(f"{option} takes NAME{separator}VALUE.")
        pairs[name.strip()] = value.strip()
    return pairs


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
