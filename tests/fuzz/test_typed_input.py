"""Whatever a person types, in an option, a form or a file of settings, is read or refused."""

import json
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import example
from hypothesis import strategies as st

import ragjury
from ragjury._core.settings import Settings, settings_from
from ragjury._core.workspace import open_workspace
from ragjury._diagnostics.address import Address
from ragjury._diagnostics.checks_file import ChecksFile
from ragjury._features.compare import build_leaderboard
from ragjury._features.datasets.call_lines import read_calls, write_call
from ragjury._features.datasets.gold_id_lines import read_gold_ids, write_gold_ids
from ragjury._features.experiments import ExperimentTable
from ragjury._features.gate import load_criteria
from ragjury._features.review.infer_rubric import parse_scale
from ragjury._features.review.rubrics import parse_rubric, validated_rubric
from ragjury._features.tuning.config import read_study_config
from ragjury._paths import bundled
from ragjury._readers.documents import validated
from ragjury._records.window import parse_window
from ragjury._targets.templates import ResponsePaths
from tests.support.fuzzing import damaged, damaged_bytes, fuzzed, read_or_refused, texts

pytestmark = pytest.mark.slow
NOW = datetime(2026, 3, 1, tzinfo=UTC)
RUBRICS = sorted(bundled("data", "rubrics").glob("*.toml"))
STUDIES = [
    bundled("data", "demo", "study.toml"),
    *Path(__file__).parents[2].glob("examples/*/*.toml"),
]
SETTINGS = {
    "evaluator_folders": ["mine"],
    "criteria": "gate.toml",
    "primary": ["mrr"],
    "evaluators": {"retrieval": {"fuzzy_threshold": 0.5}},
    "judge": {"concurrency": 2},
    "prices": {"mine": {"input": 1, "output": 2}},
    "databases": {"main": {"url_env": "MAIN_URL", "checks": "checks.toml"}},
    "targets": {"bot": {"url": "http://localhost/v1", "timeout_s": 5, "response": {"answer": "a"}}},
}


def tables_of(paths):
    return [tomllib.loads(path.read_text("utf-8")) for path in sorted(paths)]


@fuzzed(texts(".. 7 0 d h m w 2026-03-01 0001-01-01 9999-12-31 T09:00 +23:00 -23:00 Z W01 -", 5))
def test_a_window(text):
    window = read_or_refused(parse_window, text, NOW)
    if window and window.since and window.until:
        assert window.since < window.until


@fuzzed(texts("1 0 10 - – to . ..", 4))
def test_a_scale(text):
    assert len(read_or_refused(parse_scale, text) or [0, 1]) > 1


@fuzzed(texts("postgresql:// user : @ / ? & = % %4 %00 host port 5432 [ ] ,"))
def test_a_databases_url(text):
    str(read_or_refused(Address.parse, f"postgresql://{text}", "The URL"))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@fuzzed(texts("a . [ ] * ? ( ) | & @ ` ' \" { } : , 0 - length == !"))
def test_a_path_into_a_response(text):
    read_or_refused(ResponsePaths, {"answer": text})


IDS = texts("""doc 1 , ; = " \\ ? :// . \u2028 \x0b""", 4).map(str.strip).filter(bool)


@fuzzed(st.dictionaries(IDS, st.sampled_from([0, 1, 2.5]), max_size=3), IDS)
def test_gold_ids_read_back_as_they_were_written(grades, typed):
    read_or_refused(read_gold_ids, typed, lambda _: False)
    read_back = read_gold_ids(write_gold_ids(grades), lambda _: False)
    assert {name: float(grade) for name, grade in read_back.items()} == grades


@fuzzed(texts("""find { } " : , 1 [ ] NaN null \\"""))
def test_expected_calls_are_written_as_they_were_read(line):
    calls = read_or_refused(read_calls, [line]) or []
    assert repr(read_calls(map(write_call, calls))) == repr(calls)


@fuzzed(damaged(tables_of([bundled("data", "acceptance.toml")])))
def test_criteria(content):
    read_or_refused(load_criteria, Settings(), content)


@fuzzed(damaged(tables_of(RUBRICS)), damaged_bytes([path.read_bytes() for path in RUBRICS]))
def test_a_rubric(content, file):
    read_or_refused(validated_rubric, content, "The rubric")
    read_or_refused(parse_rubric, file.decode(errors="replace"), Path("rubric.toml"))


@fuzzed(damaged([SETTINGS]))
def test_settings(content):
    Path("settings.json").write_text(json.dumps(content))
    read_or_refused(settings_from, "settings.json")


@fuzzed(damaged(tables_of(STUDIES)))
def test_a_study(content):
    Path("study.json").write_text(json.dumps(content))
    read_or_refused(read_study_config, Path("study.json"))


@fuzzed(damaged(tables_of([bundled("data", "checks", "papers.toml")])))
def test_a_databases_checks(content):
    if checks := read_or_refused(validated, content, ChecksFile, "The checks"):
        assert checks.digest


@pytest.fixture
def stored():
    """A run, a stream and a corpus to ask about."""
    rows = [{"question": "Why?", "answer": "So.", "reference": "So", "topic": "a"}]
    ragjury.streams.create("chat")
    ragjury.corpus.add([{"id": "p", "text": "So it is."}], name="library")
    return ragjury.evaluate(rows, name="r", parameters={"top_k": 5}, metrics=["token_f1"])


@pytest.fixture
def table(stored):
    workspace = open_workspace()
    return ExperimentTable(build_leaderboard(workspace, workspace.run("r")), None, lambda _: None)


@fuzzed(
    texts(
        """token_f1 recall@ mrr human. top_k created topic chat r So @ 7d >= < = != 5 . , " _""", 4
    )
)
@example("9" * 50_000)
def test_names_thresholds_and_searches(stored, table, text):
    read_or_refused(table.searched, table.leaderboard.runs, text)
    read_or_refused(ragjury.load_run, text)
    read_or_refused(stored.show, by=text)
    read_or_refused(stored.case, text)
    read_or_refused(ragjury.streams.set, "chat", track=[text])
    read_or_refused(ragjury.corpus.search, "library", text)
