"""The commands that make, score and show runs."""

import subprocess
import sys

import click
import pytest

from ragjury._cli import main
from tests.support.samples import GOLDEN, HOSTILE, OUTPUTS

MY_METRIC = """
from dataclasses import dataclass
from ragjury import Evaluator, Metric

@dataclass(frozen=True)
class Brevity(Evaluator):
    limit: int = 100
    def metrics(self, columns):
        return [Metric("brief", "Whether the answer is brief.", needs=("answer",))]
    def score(self, case):
        return {"brief": len(case.answer) <= self.limit}
"""


@pytest.fixture
def files(write):
    return write("sys.jsonl", OUTPUTS), "--golden", write("gold.jsonl", GOLDEN)


def test_evaluate_show_and_score_print_the_same_document(database, cli, files):
    report = cli("evaluate", *files, "--by", "level", "--json")
    assert (report["run"], report["cases"]) == ("sys", 4)
    assert set(report["metrics"]["mrr"]) >= {"value", "low", "high", "scored", "skipped", "errors"}
    assert report["slices"]["level"]["easy"]["metrics"]["mrr"]["value"] == 0.75
    assert report["slices"]["level"]["(none)"]["metrics"]["mrr"]["value"] is None
    for command in ("show", "score"):
        assert cli(command, "sys", "--by", "level", "--json") == report
    assert cli("export", "sys", "out.csv", "--json")["cases"] == 4


def test_tables_show_users_text_as_text(cli, write):
    tag = "[red]x[/red]\x1b[2J"
    path = write("a.jsonl", [{"id": 1, "answer": HOSTILE, "tag": tag}])
    printed = cli("evaluate", path, "--by", "tag", "--name", "[/b]").stdout
    assert "Run [/b]" in printed
    assert "[red]x[/red]" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metrics", "rouge_x"], "Did you mean 'rouge_"),
        (["--metrics", "recall@0"], "No metric or family"),
        (["--by", "levle"], "Did you mean 'level'?"),
        (["--name", " "], "printable characters"),
        (["--golden", "absent.csv"], "Cannot read absent.csv"),
    ],
)
def test_bad_usage_stores_nothing(cli, files, options, message):
    result = cli("evaluate", *files, *options, "--json", status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert cli("runs", "--json") == {"runs": []}


def test_missing_things_are_named(cli, files):
    assert "Cannot read absent.csv" in cli("evaluate", "absent.csv", status=2).stderr
    alone = cli("evaluate", files[0], "--golden", "absent.csv", status=2)
    assert "neither a file nor a dataset" in alone.stderr
    cli("evaluate", *files)
    assert "Did you mean 'sys'?" in cli("show", "syss", status=2).stderr
    assert "must end in .jsonl" in cli("export", "sys", "out.pdf", status=2).stderr


def test_a_users_evaluator_with_settings(cli, files, write):
    write("mine/brevity.py", MY_METRIC)
    write("ragjury.toml", 'evaluator_folders = ["mine"]\n[evaluators.brevity]\nlimit = 5')
    assert cli("metrics", "--json")["metrics"]["brief"]["family"] == "brevity"
    assert cli("evaluate", *files, "--json")["metrics"]["brief"]["value"] == 0.5


@pytest.mark.parametrize(
    ("settings", "plugin", "message"),
    [
        ("colour = 1", MY_METRIC, "ragjury.toml, colour: there is no such key"),
        ("= =", MY_METRIC, "ragjury.toml cannot be read"),
        ("[evaluators.brevity]\nlimt = 5", MY_METRIC, "Did you mean 'limit'?"),
        ("[evaluators.brevity]\nlimit = 'x'", MY_METRIC, "evaluators.brevity, limit: "),
        ("[evaluators.retrieval]\nk = [0]", MY_METRIC, "at least 1"),
        ("", "\nimport absent_module", "brevity.py, line 2: ModuleNotFoundError"),
        ("", MY_METRIC.replace('Metric("brief"', 'Metric("human.x"'), "kept for rubrics"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_settings_and_plugins_are_named(cli, write, settings, plugin, message):
    write("mine/brevity.py", plugin)
    write("ragjury.toml", f'evaluator_folders = ["mine"]\n{settings}')
    assert message in cli("metrics", status=2).stderr


def test_help_loads_nothing_heavy():
    code = "import sys, ragjury._cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sqlalchemy", "numpy", "pandas", "streamlit", "pydantic"} & set(loaded)


def options_of(command):
    yield from (param for param in command.params if isinstance(param, click.Option))
    for subcommand in getattr(command, "commands", {}).values():
        yield from options_of(subcommand)


def test_every_options_help_begins_by_saying_what_it_is():
    footnotes = ("May repeat", "Default:")
    unexplained = [
        option.opts
        for option in options_of(main)
        if not option.help or option.help.startswith(footnotes)
    ]
    assert unexplained == []


def test_a_doubtful_reading_is_a_warning_and_comes_last(write, cli):
    write("a.csv", "question,answer,Soll\nWann?,Sechs,Sechs\n")
    write("b.csv", "question,Soll\nWann?,Sechs\n")
    for command in (["evaluate", "a.csv"], ["dataset", "import", "b.csv"]):
        first, *_, warning, remedy = cli(*command).stderr.splitlines()
        assert (first[:5], warning[:8]) == ("Note:", "Warning:")
        assert remedy.endswith("--map Soll=reference")
