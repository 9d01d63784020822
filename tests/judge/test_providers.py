"""What today's providers do: their models, prices, token counts and errors."""

import json
import math
import re
from pathlib import Path

import pytest
from openai.types.shared import chat_model

import ragjury
from ragjury._judge.cut_prompts import is_clearly_cut
from ragjury._judge.endpoints import DEFAULT_JUDGE_MODEL
from ragjury._judge.options import Price
from ragjury._judge.prices import PriceList, price_of
from ragjury._judge.requests import Chat, Response
from tests.support import providers
from tests.support.judged import CASE, judged, set_judge, towns

METRIC = "judge.correctness"


def models_with_a_shutdown_date():
    notices = re.split(r"\n- ", Path(chat_model.__file__).read_text(encoding="utf-8"))[1:]
    return {
        model
        for notice in notices
        if re.search(r"shutdown\s+date", notice)
        for model in re.findall(r'"([\w.-]+)"', notice)
    }


def test_the_default_judge_is_current_and_has_a_price():
    retiring = models_with_a_shutdown_date()
    assert "gpt-4o-mini" in retiring, "The SDK gives its shutdown dates in another form now."
    assert DEFAULT_JUDGE_MODEL in chat_model.ChatModel.__args__
    assert DEFAULT_JUDGE_MODEL not in retiring
    assert price_of(DEFAULT_JUDGE_MODEL, {}, "https://api.openai.com/v1").output > 0


@pytest.mark.parametrize(
    ("model", "url", "is_known"),
    [
        ("gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai", True),
        ("llama-3.3-70b-versatile", "https://api.groq.com/openai/v1", True),
        ("gpt-6-luna", "https://team.openai.azure.com", True),
        ("claude-sonnet-4-5", "http://proxy.internal/v1", True),
        ("text-embedding-3-small", "http://proxy.internal/v1", True),
        ("llama-3.3-70b-versatile", "http://localhost:8000/v1", False),
        ("deepseek-r1:8b", "http://localhost:11434/v1", False),
        ("deepseek-r1", "http://localhost:11434/v1", False),
        ("whisper-1", "https://api.openai.com/v1", False),
        ("no-such-model", "https://api.openai.com/v1", False),
    ],
)
def test_a_price_is_the_providers_and_an_unknown_one_is_not_zero(model, url, is_known):
    price = price_of(model, {}, url)
    assert price.input > 0 if is_known else price is None


def test_a_configured_price_overrides_the_list_price():
    prices = PriceList({"gpt-6-luna": Price(7, 8), "own": Price(1, 2)})
    assert prices["gpt-6-luna"] == (7, 8)
    assert prices["own-2026-01-31"] == (1, 2)
    assert "claude-sonnet-4-5" in prices
    assert prices.get("no-such-model") is None


def test_thinking_counts_as_output_and_against_the_budget(judge, write):
    write("ragjury.toml", '[prices]\n"gpt-4o-mini" = { input = 0, output = 1000 }')
    judge.script = lambda call: providers.with_thinking(call, tokens=990)
    run = ragjury.evaluate(towns(10), metrics=METRIC, budget=3.5)
    assert (run.usage.calls, run.usage.output_tokens, run.usage.cost) == (3, 3000, 3)
    assert run.to_dict()["unfinished"]["cause"] == "over_budget"


def long_case(words):
    return [" ".join(f"word{n % 89}" for n in range(words))]


@pytest.mark.parametrize(
    ("words", "window"),
    [
        (9000, 4096),
        # Only a second, longer prompt shows that a little was cut.
        (4000, 4096),
        (9000, 6000),
        (6400, 6000),
        (9000, 100),
    ],
)
def test_a_cut_prompt_is_an_error_with_its_remedy_and_is_not_cached(judge, words, window):
    judge.script = providers.Ollama(window)
    rows = [*towns(4), CASE | {"contexts": long_case(words)}]
    run = ragjury.evaluate(rows, metrics=METRIC)
    assert run.to_dict()["metrics"][METRIC]["errors"] == 1
    assert "OLLAMA_CONTEXT_LENGTH" in run.scores().query("status == 'error'").reason.item()

    judge.script = providers.Ollama(32_768)
    assert run.score().to_dict()["metrics"][METRIC]["scored"] == 5


def test_a_prompt_that_happens_to_fill_a_window_is_scored(judge):
    uncut = providers.Ollama(10**6)
    judge.script = uncut
    judged(METRIC, contexts=long_case(100))
    words = 100 + 4096 - uncut.tokens(judge.calls[0])
    assert judged(METRIC, contexts=long_case(words)).status == "ok"
    assert [uncut.tokens(call) for call in judge.calls[1:]] == [4096, 4196]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [("-" * 40_000, 700), ("internationalisation " * 2000, 2000), ("大韩民国" * 2000, 2700)],
    ids=["a rule", "long words", "Chinese"],
)
def test_a_text_that_needs_few_tokens_is_not_taken_for_cut(text, tokens):
    request = Chat(None, (("user", text),), None, 1, 0)
    assert not is_clearly_cut(request, Response("", input_tokens=tokens))


def test_a_server_that_ignores_the_token_limit_gets_it_under_its_other_name(judge):
    set_judge(concurrency=1, max_tokens=50)
    judge.script = providers.Ollama(4096, reply_tokens=80)
    ragjury.evaluate(towns(4), metrics=METRIC)
    assert "max_completion_tokens" in judge.calls[0].body
    assert judge.calls[-1].body["max_tokens"] == 50


@pytest.mark.parametrize("in_a_list", [True, False])
def test_geminis_retry_delay_is_honoured(judge, in_a_list):
    def script(call):
        return providers.gemini_rate_limit("0.4s", in_a_list) if len(judge.calls) == 1 else None

    judge.script = script
    assert judged(METRIC).status == "ok"
    assert judge.calls[1].began - judge.calls[0].ended >= 0.39

    judge.script = lambda call: providers.gemini_rate_limit("3600s", in_a_list)
    with pytest.raises(ragjury.ServiceError, match=r"wait of 60 minutes: 429 'You exceeded"):
        judged(METRIC, answer="Another answer.")


def test_groqs_400_for_one_bad_reply_leaves_schemas_on(judge):
    def script(call):
        fails = len(judge.calls) == 1 or call.mentions("town2")
        return providers.groq_bad_reply('{"verdict": "the content filter"') if fails else None

    judge.script = script
    result = ragjury.evaluate(towns(5), metrics=METRIC).to_dict()["metrics"][METRIC]
    assert (result["scored"], result["errors"]) == (4, 1)
    assert {call.body["response_format"]["type"] for call in judge.calls} == {"json_schema"}
    assert any(call.is_repair for call in judge.calls)


@pytest.mark.parametrize("budget", [math.nan, math.inf, -1, True, "5"])
def test_a_budget_that_cannot_limit_is_refused_everywhere(judge, write, budget):
    ragjury.streams.create("live")
    attempts = [
        lambda: ragjury.evaluate([CASE], budget=budget),
        lambda: ragjury.evaluate([CASE], metrics=METRIC, budget=budget),
        lambda: ragjury.generate({"d": "Paris lies on the Seine. " * 20}, "g", budget=budget),
        lambda: ragjury.streams.create("other", budget=budget),
        lambda: ragjury.streams.set("live", budget=budget),
    ]
    for attempt in attempts:
        with pytest.raises(ragjury.InputError, match="A budget is 0 or more US dollars"):
            attempt()
    assert not judge.calls


def test_a_streams_budget_needs_a_price_whichever_is_set_first(judge, monkeypatch):
    monkeypatch.setenv("RAGJURY_JUDGE_MODEL", "local")
    ragjury.streams.create("a", metrics="faithfulness")
    ragjury.streams.create("b", budget=1)
    for name, change in [("a", {"budget": 1}), ("b", {"metrics": "faithfulness"})]:
        with pytest.raises(ragjury.InputError, match="needs the price"):
            ragjury.streams.set(name, **change)


def test_a_command_refuses_a_budget_of_nan(judge, cli, write):
    path = write("cases.json", json.dumps([CASE]))
    assert "not a finite number" in cli("evaluate", path, "--budget", "nan", status=2).stderr
