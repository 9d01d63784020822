"""The command that asks a live system."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ragjury._cli.output import json_option, map_option, progress_bar
from ragjury._cli.runs import by_option, mask_option, report
from ragjury._cli.scoring import order_options
from ragjury._errors import InputError

if TYPE_CHECKING:
    from ragjury._features.scoring import ScoringOptions


def _pairs(texts: tuple[str, ...], option: str, mark: str = "=") -> dict[str, str]:
    parts = [text.partition(mark) for text in texts]
    if not all(name.strip() and found for name, found, _ in parts):
        raise InputError(f"{option} takes NAME{mark}VALUE.")  # the value may be a secret
    return {name.strip(): value.strip() for name, _, value in parts}


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


@click.command()
@click.option("--golden", metavar="FILE|DATASET", multiple=True, required=True, help="May repeat.")
@click.option(
    "--target",
    required=True,
    metavar="module:function|URL|NAME",
    help="NAME is from ragjury.toml, or 'demo'.",
)
@click.option("--name", metavar="RUN", help="The run's name. Default: the target's.")
@click.option("--param", metavar="NAME=VALUE", multiple=True, help="Passed on, and recorded.")
@click.option("--corpus", metavar="PATH", help="Documents, for a target that takes them.")
@click.option("--request", metavar="JSON", help='The body to post, with "{question}" in it.')
@click.option("--response", metavar="FIELD=PATH", multiple=True, help="Where a reply has a field.")
@click.option("--header", metavar="'NAME: $VARIABLE'", multiple=True, help="An HTTP header.")
@click.option("--concurrency", type=int, help="Questions at once. Default: 1, or 4 over HTTP.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For each question. Default: 120.")
@click.option("--robustness", is_flag=True, help="Also run with spoiled questions and corpora.")
@click.option("--fresh", is_flag=True, help="Forget the answers of an interrupted attempt.")
@mask_option
@map_option
@order_options
@by_option
@json_option
def run(
    golden: tuple[str, ...],
    target: str,
    mapping: tuple[str, ...],
    order: "ScoringOptions",
    by: tuple[str, ...],
    as_json: bool,
    **given: Any,
) -> None:
    """Put each golden question to a live system, and score its answers.

    After a crash, the same command goes on with the questions that have no answer yet.
    """
    from ragjury import Run
    from ragjury._core.workspace import open_workspace
    from ragjury._features.runs import find_target, run_live
    from ragjury._readers.column_mapping import pairs_from

    request = given["request"] and _value(given["request"])
    if request is not None and not isinstance(request, dict):
        raise InputError('--request takes a JSON object, such as {"query": "{question}"}.')
    options = {
        "parameters": {
            name: _value(text) for name, text in _pairs(given["param"], "--param").items()
        },
        "request": request,
        "response": _pairs(given["response"], "--response"),
        "headers": _pairs(given["header"], "--header", ":"),
        "concurrency": given["concurrency"],
        "timeout_s": given["timeout"],
    }
    workspace, stdout, review = open_workspace(), sys.stdout, order.review

    def reviewed(*estimate: Any) -> None:
        with redirect_stdout(stdout):
            if review:
                review(*estimate)

    # What the target prints must not get into --json.
    with redirect_stdout(sys.stderr), progress_bar("Asking") as progress:
        stored, notes = run_live(
            workspace,
            golden,
            find_target(workspace, target, options),
            order=replace(order, review=reviewed),
            columns=pairs_from(mapping),
            by=by,
            progress=progress,
            **{name: given[name] for name in ("name", "corpus", "robustness", "fresh", "mask_pii")},
        )
    report(Run(workspace, stored.name, notes), by, as_json)
