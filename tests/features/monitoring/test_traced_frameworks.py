"""Applications that real instrumentations trace, and that the OpenTelemetry SDK reports."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import ragjury
from ragjury._core.workspace import open_workspace
from ragjury._features.monitoring.streams import configure_stream
from tests.support import frameworks
from tests.support.frameworks import PASSAGES
from tests.support.live import outline, stored_cases

pytestmark = pytest.mark.slow


@pytest.fixture
def url():
    with frameworks.scripted_chat() as (url, _):
        yield url


@contextmanager
def traced(exporter, *instrumentors, **batching):
    """Yield a tracer provider that sends batches, with the SDK's default settings."""
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter, **batching))
    for instrumentor in instrumentors:
        instrumentor.instrument(tracer_provider=provider)
    try:
        yield provider
    finally:
        for instrumentor in instrumentors:
            instrumentor.uninstrument()
        provider.shutdown()


def exporter_to(endpoint):
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    headers = {"Authorization": f"Bearer {endpoint.token}"}
    return OTLPSpanExporter(f"{endpoint.url}/v1/traces", headers=headers)


@contextmanager
def traced_to_file(*instrumentors):
    """Write the spans to spans.json, in OTLP's JSON."""
    from google.protobuf.json_format import MessageToDict
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    exporter = InMemorySpanExporter()
    with traced(exporter, *instrumentors) as provider:
        yield provider
    document = MessageToDict(encode_spans(exporter.get_finished_spans()))
    for scope in document["resourceSpans"][0]["scopeSpans"]:
        for span in scope["spans"]:
            for name in span.keys() & {"traceId", "spanId", "parentSpanId"}:
                span[name] = base64.b64decode(span[name]).hex()
    Path("spans.json").write_text(json.dumps(document))


def langchain_tracer():
    from openinference.instrumentation.langchain import LangChainInstrumentor

    return LangChainInstrumentor()


def test_all_traces_of_a_chain_with_long_passages_arrive(endpoint, url):
    filler = " More is said about it here." * 70
    passages = {f"{key}-{n}": text + filler for key, text in PASSAGES.items() for n in range(5)}
    questions = [f"Where is Rome, number {n}?" for n in range(120)]
    with traced(exporter_to(endpoint), langchain_tracer()):
        chain = frameworks.retrieval_chain(url, frameworks.langchain_retriever(passages, k=5))
        for question in questions:
            chain.invoke({"input": question})

    cases = stored_cases(ragjury.load_run("chat"))
    assert sorted(case.question for case in cases) == sorted(questions)
    for case in cases:
        assert (case.answer, case.input_tokens, case.output_tokens) == ("Answer 1", 20, 5)
        assert sorted(case.context_ids) == [f"doc-Rome-{n}" for n in range(5)]
        assert outline(case) == ["user", "retrieval", "assistant"]


def test_a_graphs_traces_are_the_turns_of_a_conversation(endpoint, url):
    from langgraph.checkpoint.memory import InMemorySaver

    configure_stream(open_workspace(), "chat", mask_pii=True)
    agent = frameworks.langgraph_agent(url, checkpointer=InMemorySaver())
    with traced(exporter_to(endpoint), langchain_tracer(), max_export_batch_size=4):
        for question in ("I am kim@example.com", "Rome, Oslo or Atlantis?"):
            agent.invoke({"messages": [("user", question)]}, {"configurable": {"thread_id": "t1"}})

    first, case = stored_cases(ragjury.load_run("chat"))
    assert (first.question, first.answer, first.tool_calls) == ("I am [EMAIL]", "Answer 1", [])
    assert (first.conversation_id, case.conversation_id) == ("t1", "t1")
    assert [turn["content"] for turn in case.history] == ["I am [EMAIL]", "Answer 1"]
    assert outline(case) == ["user", *["look_up"] * 3, "retrieval", "retrieval", "assistant"]
    assert [call["arguments"]["city"] for call in case.tool_calls] == ["Rome", "Oslo", "Atlantis"]
    found, _, failed = case.steps[1:4]
    assert (found["result"], failed["error"]) == (
        PASSAGES["doc-Rome"],
        "No city is named Atlantis.",
    )
    assert 0 < found["start_ms"] < case.steps[-1]["start_ms"] < case.latency_ms
    assert (case.answer, case.input_tokens) == (case.steps[-1]["content"], 40)
    assert sorted(case.context_ids) == ["doc-Oslo", "doc-Rome"]
    stored = b"".join(path.read_bytes() for path in Path(".ragjury").iterdir())
    assert b"kim@example.com" not in stored


def test_the_answer_is_found_wherever_a_chain_has_it(url):
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.runnables import RunnablePassthrough

    retriever = frameworks.langchain_retriever()
    model = frameworks.chat_model(url)
    chain = ChatPromptTemplate.from_template("Answer this: {question}") | model
    with traced_to_file(langchain_tracer()) as provider:
        model.invoke("Q?")
        chain.invoke({"question": "Q?"})
        RunnablePassthrough.assign(answer=chain).invoke({"question": "Q?", "text": "Given"})
        RunnablePassthrough.assign(draft=chain | StrOutputParser()).invoke({"question": "Q?"})
        with provider.get_tracer("app").start_as_current_span("POST /ask"):
            ranked = [document.metadata["id"] for document in retriever.invoke("Q?")]
            chain.invoke({"question": "Q?"})
        # The model's span has more attributes than the SDK keeps.
        (RunnablePassthrough() | model).invoke(
            [("user", "Hm"), ("ai", "Well")] * 40 + [("user", "Q?")]
        )

    *cases, long = stored_cases(ragjury.evaluate("spans.json"))
    assert [(case.question, case.answer) for case in cases] == [("Q?", "Answer 1")] * 5
    assert cases[-1].context_ids == ranked
    assert (long.question, long.answer, len(long.history)) == ("Q?", "Answer 41", 80)
    assert long.tags == {"attributes_dropped": "true"}


def test_llamaindex_makes_cases_of_its_questions_and_none_of_its_indexing(url):
    from llama_index.core.agent.workflow import FunctionAgent
    from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

    def look_up(city: str):
        """Find a city."""
        return f"{city} is big."

    async def ask_an_agent():
        await FunctionAgent(tools=[look_up], llm=model, streaming=False).run("How is Oslo?")

    model = frameworks.llamaindex_model(url)
    with traced_to_file(LlamaIndexInstrumentor()):
        frameworks.llamaindex_index().as_query_engine(llm=model).query("Where is Rome?")
        # Playwright may have a loop running in this thread.
        with ThreadPoolExecutor() as pool:
            pool.submit(asyncio.run, ask_an_agent()).result()

    run = ragjury.evaluate("spans.json")
    query, agent = stored_cases(run)
    assert "Left out 2 traces of indexing" in " ".join(run.notes)
    assert (query.question, query.answer, query.input_tokens) == ("Where is Rome?", "Answer 1", 20)
    assert (query.context_ids[0], outline(query)) == (
        "doc-Rome",
        ["user", "retrieval", "assistant"],
    )
    assert (agent.question, agent.answer, agent.input_tokens) == (
        "How is Oslo?",
        "Oslo is big.",
        40,
    )
    assert outline(agent) == ["user", "look_up", "assistant"]
    assert (agent.steps[1]["arguments"], agent.steps[1]["result"]) == (
        {"city": "Oslo"},
        agent.answer,
    )


def test_gen_ai_spans(endpoint, url, monkeypatch):
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor
    from opentelemetry.util.genai.handler import TelemetryHandler

    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "span_only")
    with traced(exporter_to(endpoint), OpenAIInstrumentor()) as provider:
        handler = TelemetryHandler(tracer_provider=provider)
        with handler.embedding("openai", request_model="small"):
            pass
        with handler.invoke_local_agent(agent_name="guide") as invocation:
            invocation.conversation_id = "c1"
            with handler.retrieval() as retrieval:
                retrieval.query_text = "Rome"
                retrieval.documents = [{"id": "d1", "score": 1, "content": "On Rome"}]
            frameworks.langgraph_agent(url).invoke({"messages": [("user", "Where is Rome?")]})
            with handler.tool("log") as tool:
                tool.arguments, tool.tool_result = {"level": 1}, "Logged"

    (case,) = stored_cases(ragjury.load_run("chat"))
    assert (case.question, case.answer) == ("Where is Rome?", PASSAGES["doc-Rome"])
    assert (case.conversation_id, case.model, case.input_tokens) == ("c1", "scripted", 40)
    assert outline(case) == ["user", "retrieval", "look_up", "assistant", "log"]
    assert [step["result"] for step in case.steps[2::2]] == [case.answer, "Logged"]
    assert [call["arguments"] for call in case.tool_calls] == [{"city": "Rome"}, {"level": 1}]
    assert (case.contexts, case.context_ids) == (["On Rome"], ["d1"])
