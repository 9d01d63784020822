"""Live runs: failures, resuming, provenance and robustness."""

import json
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError, ServiceError
from ragjury._core.workspace import open_workspace
from ragjury._demo.assistant import System
from ragjury._features.runs.jobs import submit_live_run
from ragjury._paths import bundled
from ragjury._worker.loop import work_once
from tests.support.live import SECRET, echo_cases
from tests.support.live_server import serving
from tests.support.postgres import free_port
from tests.support.processes import run_forked


@pytest.mark.slow
def test_failures_and_time_outs_are_failed_cases(database):
    hang = threading.Event()

    def flaky(question):
        replies = {
            "Say 1": None,
            "Say 2": {"model": "m"},
            "Say 4": {"answer": "Say 4", "cost": "free"},
        }
        if question == "Say 3":
            hang.wait()
        return 1 / 0 if question == "Say 0" else replies.get(question, question)

    run = ragjury.run(echo_cases(5), flaky, timeout_s=2)
    hang.set()
    errors = list(run.cases()["error"])
    for error, cause in zip(errors, ["ZeroDivision", "NoneType", "no answer", "2 s"], strict=False):
        assert cause in error
    assert run.metrics["exact_match"].value == 0.2
    assert "Left out 'cost'" in run.notes[0]
    assert "failed on 4 cases" in run.notes[1]


APP = """
import os
def answer(question, top_k=1, api_key=""):
    print("noise")
    if question == "Say 5" and os.path.exists("crash"):
        os.remove("crash")
        os.kill(os.getpid(), 9)
    open("asked", "a").write(question + "\\n")
    return question
answer.index_fingerprint = lambda: "index-7"
"""


@pytest.mark.slow
def test_after_a_crash_nothing_is_asked_twice_and_the_run_says_how_it_was_made(write):
    write("my_app.py", APP)
    write("crash", "")
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    command = [
        sys.executable,
        "-P",
        "-m",
        "ragjury",
        "run",
        "--golden",
        write("g.jsonl", echo_cases(9)),
    ]
    command += ["--target=my_app:answer", "--param=top_k=3", f"--param=api_key={SECRET}", "--json"]
    assert run_forked(command).returncode == -9
    document = json.loads(run_forked(command, check=True).stdout)
    assert Counter(Path("asked").read_text().splitlines()) == {f"Say {n}": 1 for n in range(9)}
    assert (document["run"], document["metrics"]["exact_match"]["value"]) == ("answer", 1)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (
        document["provenance"].items()
        >= {
            "dataset": "g@1",
            "commit": commit,
            "index_fingerprint": "index-7",
            "parameters": {"top_k": 3, "api_key": "[secret]"},
        }.items()
    )
    # A finished run is no cache for the next.
    run_forked(command, check=True)
    assert len(Path("asked").read_text().splitlines()) == 18


def test_an_interrupted_attempt_is_resumed_only_by_the_same_target():
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ragjury.run(echo_cases(4), lambda question: "wrong", progress=stop)
    assert ragjury.run(echo_cases(4), lambda question: question).metrics["exact_match"].value == 1


def test_a_target_that_is_not_there_or_cannot_work_stores_nothing(cli, write):
    write("g.jsonl", echo_cases(20))
    with serving(lambda *_: 401) as url:
        for arguments, status, message in [
            ([url], 3, "HTTP 401"),
            ([f"http://127.0.0.1:{free_port()}"], 3, "No connection"),
            ([url, "--header=A: $UNSET"], 2, "variable UNSET"),
            ([url, "--response=answer=a[["], 2, "JMESPath"),
            ([url, '--request={"q": "x"}'], 2, "placeholder"),
            ([url, '--request={"q": "{question}", "k": "{k}"}'], 2, "No placeholder"),
            (["http://[::1/ask"], 2, "must look like"),
            (["absent:f"], 2, "No module named"),
            (["json:absent"], 2, "has no 'absent'"),
            (["textwrap:dedent", "--param=k=1"], 2, "unexpected keyword"),
            (["textwrap:dedent", "--metrics=nonsense"], 2, "No metric"),
            (["textwrap:dedent", "--concurrency=0"], 2, "from 1 to 512"),
        ]:
            result = cli("run", "--golden=g.jsonl", "--target", *arguments, status=status)
            assert message in result.stderr
        with pytest.raises(ServiceError):
            ragjury.run("g.jsonl", url)
    assert cli("runs", "--json") == {"runs": []}


def test_the_dashboard_starts_only_targets_that_the_settings_name(cli, write):
    cli("dataset", "import", write("g.jsonl", echo_cases(3)))
    write("ragjury.toml", '[targets.echo]\nfunction = "textwrap:dedent"')
    admin = open_workspace()
    with pytest.raises(InputError, match="No target is named"):
        submit_live_run(admin, "os:getenv", "g", None, robustness=False)
    with pytest.raises(InputError, match="needs the role admin"):
        submit_live_run(admin.acting_as("viewer"), "echo", "g", None, robustness=False)
    submit_live_run(admin, "echo", "g", None, robustness=False)
    assert ragjury.load_run(work_once(admin).result.run).metrics["exact_match"].value == 1


@pytest.mark.slow
def test_robustness_gives_each_metrics_drop():
    corpus = {f"d{n}": f"Passage number{n} here" for n in range(30)}
    sizes = set()

    def brittle(question, corpus):
        sizes.add((len(corpus), len(corpus["d0"].split())))
        matches = [doc for doc in reversed(corpus) if doc.startswith(question.split()[1])]
        return {
            "answer": "x",
            "context_ids": matches[:1] if question.startswith("Passage ") else [],
        }

    # With the dot, no id is the beginning of another.
    corpus = {doc if doc == "d0" else f"{doc}.": text for doc, text in corpus.items()}
    golden = [{"question": f"Passage {doc}", "relevant_ids": [doc]} for doc in corpus]
    drops = (
        ragjury.run(golden, brittle, corpus=corpus, robustness=True).robustness().xs("mrr", level=1)
    )
    assert drops["drop"].to_dict() == {
        "typos": 1,
        "case": 1,
        "long": 0,
        "noise": 0,
        "duplicates": 0,
    }
    assert drops.loc["long", "low"] < 0 < drops.loc["long", "high"] < drops.loc["typos", "low"]
    assert sizes == {(30, 3), (30, 30), (60, 3)}


def scores_as_a_function_and_over_http(golden, corpus):
    system = System(corpus)
    with serving(lambda body, _: system(body["question"])) as url:
        runs = ragjury.run(golden, "demo", corpus=corpus), ragjury.run(golden, url)
    return [
        {name: value for name, value in run.metrics.items() if not name.endswith("_ms")}
        for run in runs
    ]


@pytest.mark.slow
def test_the_demos_system_scores_the_same_as_a_function_and_over_http():
    corpus = ragjury.read_corpus(bundled("data", "demo", "corpus.jsonl"))
    called, posted = scores_as_a_function_and_over_http(
        bundled("data", "demo", "golden.jsonl"), corpus
    )
    assert called == posted
    assert called["recall@5"].value > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("name", ["xquad.en.json", "KorQuAD_v1.0_dev.json"])
def test_it_also_scores_the_same_on_public_questions(public_data, name):
    path = public_data / "qa" / name
    called, posted = scores_as_a_function_and_over_http(path, ragjury.read_corpus(path))
    assert called == posted
    assert called["recall@5"].value > 0.6
