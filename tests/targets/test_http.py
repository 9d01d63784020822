"""HTTP endpoints as targets."""

from pathlib import Path

import pytest

import ragjury
from tests.support.live import ONE_QUESTION, SECRET, echo_cases, only_case, stored_cases
from tests.support.live_server import serving
from tests.support.samples import HOSTILE


def test_one_cases_404_is_a_failed_case_and_a_repeated_key_is_hidden():
    def reply(body, _):
        replies = {"Say 0": 404, "Say 1": {"error": str(body)}, "Say 2": ["Say", " 2", "Say 2"]}
        return replies[body["question"]]

    with serving(reply) as url:
        run = ragjury.run(echo_cases(3), url, concurrency=1, parameters={"accessToken": SECRET})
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
            "run",
            "--golden=g.jsonl",
            f"--target={url}/ask?key=$TOKEN",
            "--name=r",
            "--param=k=3",
            '--request={"q": "Q: {question}", "k": "{k}"}',
            "--header=Authorization: Bearer $TOKEN",
            "--response=answer=data.text",
            "--response=context_ids=data.docs[*].n",
            "--concurrency=1",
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
        case = only_case(
            f"{url}/v1", [ONE_QUESTION[0] | {"history": history}], parameters=parameters
        )
    assert (case["answer"], case["input_tokens"], case["model"]) == ("Paris\u2028is", 9, "m")
    assert ("first_token_ms" in case) == streams


def streamed_case(deltas):
    parts = [{"id": "c", "created": 1, "choices": [{"delta": delta}]} for delta in deltas]
    with serving(lambda *_: parts) as url:
        return stored_cases(ragjury.run(ONE_QUESTION, f"{url}/v1"))[0]


def piece(arguments, name=None, **call):
    return {"tool_calls": [call | {"function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [
            piece("", "a", index=0, id="1"),
            piece('{"y"', "b", index=1, id="2"),
            piece('{"x": 1}', index=0),
            piece(": 2}", index=1),
        ],
        [piece('{"x": 1}', "a", index=0, id="1"), piece('{"y": 2}', "b", index=0, id="2")],
        [piece('{"x": 1}', "a"), piece({"y": 2}, "b")],
    ],
)
def test_a_stream_keeps_its_parallel_calls(deltas):
    case = streamed_case(deltas)
    calls = [{"name": "a", "arguments": {"x": 1}}, {"name": "b", "arguments": {"y": 2}}]
    assert (case.tool_calls, case.predicted["tool"], case.error) == (calls, "a", None)


def test_a_stream_keeps_its_refusal_and_its_repeated_text():
    refused = streamed_case([{"refusal": "I cannot "}, {"content": None, "refusal": "help."}])
    assert (refused.answer, refused.tags) == ("I cannot help.", {"refusal": "true"})
    case = streamed_case([{"content": text} for text in ("very ", "very ", "very very ")])
    assert (case.answer, case.tags, case.tool_calls) == ("very very very very", {}, None)
    assert "no answer" in streamed_case([{"role": "assistant"}]).error
