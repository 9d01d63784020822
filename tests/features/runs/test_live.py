"""Putting questions to functions, runnables and endpoints."""

import asyncio
import json
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import ragjury
from ragjury import InputError, ServiceError
from ragjury._core.workspace import open_workspace
from ragjury._demo.assistant import System
from ragjury._features.runs.jobs import submit_live_run
from ragjury._paths import bundled
from ragjury._targets import perturbations
from ragjury._worker.loop import work_once
from tests.support.live_server import serving
from tests.support.postgres import free_port
from tests.support.samples import HOSTILE

GOLD = [{"id": "a", "question": "Capital?", "reference": "Paris is", "relevant_ids": ["d1"]}]
SECRET = "s3cret-token"


def numbered(size):
    return [{"id": f"n{n}", "question": f"Say {n}", "reference": f"Say {n}"} for n in range(size)]


def only_case(target, golden=GOLD, **options):
    return ragjury.run(golden, target, **options).cases().iloc[0]


async def later(question):
    await asyncio.sleep(0)
    return "Paris is", [{"id": "d1", "text": "T"}]


def parts(question):
    yield {"context_ids": ["d1"]}
    yield "Paris"
    time.sleep(0.05)
    yield " is"


async def async_parts(question):
    for part in parts(question):
        yield part


def plain(question):
    return {
        "result": "Paris is",
        "source_documents": [{"page_content": "T", "metadata": {"id": "d1"}}],
    }


@pytest.mark.parametrize("target", [plain, later, parts, async_parts])
def test_a_function_of_any_kind(target):
    case = only_case(target)
    assert (case["answer"], case["mrr"]) == ("Paris is", 1)
    if "parts" in target.__name__:
        assert 0 <= case["first_token_ms"] <= case["latency_ms"] - 50


@pytest.mark.parametrize(
    ("reply", "ids"),
    [
        (
            {"answer": "A", "sources": [{"text": "t"}, {"id": "d1", "text": "u"}]},
            ["(no id 1)", "d1"],
        ),
        ({"answer": "A", "sources": ["d1"]}, ["d1"]),
        ({"response": "A", "context": [1, 2], "doc_ids": [7]}, ["7"]),
        (
            {
                "messages": [{"role": "assistant", "content": "A"}],
                "documents": [({"id": "d1"}, 0.5)],
            },
            ["d1"],
        ),
    ],
)
def test_the_shapes_of_replies(reply, ids):
    case = only_case(lambda question: reply)
    assert (case["answer"], case["context_ids"]) == ("A", ids)
    assert "1" not in case.get("contexts", [])


def test_ctrl_c_keeps_the_answer_that_is_on_its_way():
    asked = []

    def system(question):
        asked.append(question)
        if asked == ["Say 0", "Say 1"]:
            time.sleep(0.3)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            time.sleep(0.3)
        return question

    # A test run that was started in the background would ignore the signal.
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        ragjury.run(numbered(3), system)
    signal.signal(signal.SIGINT, usual)
    ragjury.run(numbered(3), system)
    assert asked == ["Say 0", "Say 1", "Say 2"]


def test_langchain_runnables_work_as_they_are():
    from langchain_classic.chains import create_retrieval_chain
    from langchain_core.documents import Document
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.retrievers import BaseRetriever

    class Retriever(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(f"On {query}", id="d1")]

    usage = {"input_tokens": 3, "output_tokens": 2, "total_tokens": 5}
    model = GenericFakeChatModel(messages=iter([AIMessage("Paris is", usage_metadata=usage)] * 9))
    chain = ChatPromptTemplate.from_template("{input}") | model
    for target in (model, chain, create_retrieval_chain(Retriever(), chain)):
        case = only_case(target)
        assert (case["answer"], case["input_tokens"]) == ("Paris is", 3), case.get("error")
    assert (case["contexts"], case["mrr"]) == (["On Capital?"], 1)
    assert only_case(Retriever())["mrr"] == 1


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

    run = ragjury.run(numbered(5), flaky, timeout_s=2)
    hang.set()
    errors = list(run.cases()["error"])
    for error, cause in zip(errors, ["ZeroDivision", "NoneType", "no answer", "2 s"], strict=False):
        assert cause in error
    assert run.metrics["exact_match"].value == 0.2
    assert "Left out 'cost'" in run.notes[0]
    assert "failed on 4 cases" in run.notes[1]


def test_the_limit_on_questions_at_once_is_reached_and_kept():
    together, lock, at_once = threading.Barrier(3, timeout=30), threading.Semaphore(3), []

    def system(question):
        at_once.append(lock.acquire(blocking=False))
        together.wait()
        lock.release()
        return question

    assert ragjury.run(numbered(9), system, concurrency=3).metrics["exact_match"].value == 1
    assert all(at_once)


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
        write("g.jsonl", numbered(9)),
    ]
    command += ["--target=my_app:answer", "--param=top_k=3", f"--param=api_key={SECRET}", "--json"]
    assert subprocess.run(command, capture_output=True).returncode == -9
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert Counter(Path("asked").read_text().splitlines()) == {f"Say {n}": 1 for n in range(9)}
    assert (found["run"], found["metrics"]["exact_match"]["value"]) == ("answer", 1)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert (
        found["provenance"].items()
        >= {
            "dataset": "g@1",
            "commit": commit,
            "index_fingerprint": "index-7",
            "parameters": {"top_k": 3, "api_key": "[secret]"},
        }.items()
    )
    # A finished run is no cache for the next.
    subprocess.run(command, capture_output=True, check=True)
    assert len(Path("asked").read_text().splitlines()) == 18


def test_an_interrupted_attempt_is_taken_up_only_by_the_same_target():
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ragjury.run(numbered(4), lambda question: "wrong", progress=stop)
    assert ragjury.run(numbered(4), lambda question: question).metrics["exact_match"].value == 1


def test_one_cases_404_is_a_failed_case_and_a_repeated_key_is_hidden():
    def reply(body, _):
        return {"Say 0": 404, "Say 1": {"error": str(body)}}.get(
            body["question"], ["Say", " 2", "Say 2"]
        )

    with serving(reply) as url:
        run = ragjury.run(numbered(3), url, concurrency=1, parameters={"accessToken": SECRET})
    assert list(run.cases()["exact_match"]) == [0, 0, 1]
    assert SECRET not in f"{run.cases().to_json()} {run.to_dict()}"


def test_an_endpoint_with_a_template_paths_and_a_header(cli, write, monkeypatch):
    seen = []

    def reply(body, headers):
        seen.append((body, headers["Authorization"]))
        return 500 if "fail" in body["q"] else {"data": {"text": "A", "docs": [{"n": 7, "t": "T"}]}}

    monkeypatch.setenv("TOKEN", SECRET)
    question = HOSTILE + ' "{k}" $TOKEN'
    write("g.jsonl", [{"question": question}, {"question": "fail"}])
    with serving(reply) as url:
        cli(
            *(
                "run",
                "--golden=g.jsonl",
                f"--target={url}/ask?key=$TOKEN",
                "--name=r",
                "--param=k=3",
            ),
            *(
                '--request={"q": "Q: {question}", "k": "{k}"}',
                "--header=Authorization: Bearer $TOKEN",
            ),
            *(
                "--response=answer=data.text",
                "--response=context_ids=data.docs[*].n",
                "--concurrency=1",
            ),
        )
    assert seen[0] == ({"q": f"Q: {question}", "k": 3}, f"Bearer {SECRET}")
    good, bad = ragjury.load_run("r").cases().to_dict("records")
    assert (good["answer"], good["context_ids"], bad["error"][:8]) == ("A", ["7"], "HTTP 500")
    assert not any(SECRET.encode() in file.read_bytes() for file in Path(".ragjury").iterdir())


@pytest.mark.parametrize("streams", [True, False])
def test_an_openai_compatible_chat_needs_no_mapping(streams, monkeypatch):
    usage = {"usage": {"prompt_tokens": 9, "completion_tokens": 2}, "model": "m"}
    history = [{"role": "user", "content": "Hello"}]

    def reply(body, headers):
        assert body["messages"] == [*history, {"role": "user", "content": "Capital?"}]
        assert (body["model"], headers["Authorization"]) == ("m", f"Bearer {SECRET}")
        if not body["stream"]:
            return {"choices": [{"message": {"content": "Paris\u2028is"}}], **usage}
        deltas = [{"role": "assistant"}, {"content": "Paris"}, {"content": "\u2028is"}]
        return [*({"choices": [{"delta": delta}]} for delta in deltas), {"choices": [], **usage}]

    monkeypatch.setenv("RAGJURY_TARGET_API_KEY", SECRET)
    with serving(reply) as url:
        parameters = {"model": "m"} | ({} if streams else {"stream": False})
        case = only_case(f"{url}/v1", [GOLD[0] | {"history": history}], parameters=parameters)
    assert (case["answer"], case["input_tokens"], case["model"]) == ("Paris\u2028is", 9, "m")
    assert ("first_token_ms" in case) == streams


def test_a_target_that_is_not_there_or_cannot_work_stores_nothing(cli, write):
    write("g.jsonl", numbered(20))
    with serving(lambda *_: 401) as url:
        for arguments, status, said in [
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
            assert (
                said in cli("run", "--golden=g.jsonl", "--target", *arguments, status=status).stderr
            )
        with pytest.raises(ServiceError):
            ragjury.run("g.jsonl", url)
    assert cli("runs", "--json") == {"runs": []}


def test_the_dashboard_starts_only_targets_that_the_settings_name(cli, write):
    cli("dataset", "import", write("g.jsonl", numbered(3)))
    write("ragjury.toml", '[targets.echo]\nfunction = "textwrap:dedent"')
    admin = open_workspace()
    with pytest.raises(InputError, match="No target is named"):
        submit_live_run(admin, "os:getenv", "g", None, robustness=False)
    with pytest.raises(InputError, match="needs the role admin"):
        submit_live_run(admin.acting_as("viewer"), "echo", "g", None, robustness=False)
    submit_live_run(admin, "echo", "g", None, robustness=False)
    assert ragjury.load_run(work_once(admin).result.run).metrics["exact_match"].value == 1


def test_robustness_gives_each_metrics_drop():
    corpus = {f"d{n}": f"Passage number{n} here" for n in range(30)}
    sizes = set()

    def brittle(question, corpus):
        sizes.add((len(corpus), len(corpus["d0"].split())))
        found = [doc for doc in reversed(corpus) if doc.startswith(question.split()[1])]
        return {"answer": "x", "context_ids": found[:1] if question.startswith("Passage ") else []}

    corpus = {doc + "." * (doc != "d0"): text for doc, text in corpus.items()}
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


@pytest.mark.parametrize(
    "question", ["Where is the library?", "한국의 수도는 어디인가?", "Look", "北京在哪里"]
)
def test_typos_change_a_question_a_little_and_always_alike(question):
    spoiled = perturbations.typos(question)
    assert question != spoiled == perturbations.typos(question)
    assert abs(len(spoiled) - len(question)) <= 1


def scores_as_a_function_and_over_http(golden, corpus):
    system = System(corpus)
    with serving(lambda body, _: system(body["question"])) as url:
        runs = ragjury.run(golden, "demo", corpus=corpus), ragjury.run(golden, url)
    return [{n: m for n, m in run.metrics.items() if not n.endswith("_ms")} for run in runs]


def test_the_demos_system_scores_the_same_as_a_function_and_over_http():
    corpus = ragjury.read_corpus(bundled("data", "demo", "corpus.jsonl"))
    called, posted = scores_as_a_function_and_over_http(
        bundled("data", "demo", "golden.jsonl"), corpus
    )
    assert called == posted
    assert called["recall@5"].value > 0.6


@pytest.mark.parametrize("name", ["xquad.en.json", "KorQuAD_v1.0_dev.json"])
def test_and_on_public_questions(public_data, name):
    path = public_data / "qa" / name
    called, posted = scores_as_a_function_and_over_http(path, ragjury.read_corpus(path))
    assert called == posted
    assert called["recall@5"].value > 0.6
