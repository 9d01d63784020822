"""LangGraph, LangChain and LlamaIndex as targets, with a scripted model on loopback."""

import asyncio
from typing import TypedDict

import pytest

import ragjury
from tests.support import frameworks
from tests.support.frameworks import PASSAGES
from tests.support.live import outline, stored_cases

pytestmark = pytest.mark.slow

ROME = {"id": "rome", "question": "Where is Rome?", "relevant_ids": ["doc-Rome"]}


@pytest.fixture
def model():
    with frameworks.scripted_chat() as (url, requests):
        yield url, requests


@pytest.mark.parametrize("is_async", [False, True])
def test_a_graph_gives_its_calls_passages_and_tokens(model, is_async):
    agent = frameworks.langgraph_agent(model[0], is_async=is_async)
    golden = [
        ROME | {"question": "Rome, Oslo or Atlantis?", "expected_tools": ["look_up"] * 3},
        {"id": "hello", "question": "Hello", "expected_tools": ["look_up"]},
    ]
    run = ragjury.run(golden, agent, concurrency=2)
    case, greeting = stored_cases(run)

    assert [call["arguments"]["city"] for call in case.tool_calls] == ["Rome", "Oslo", "Atlantis"]
    assert outline(case) == ["user", *["look_up"] * 3, "retrieval", "retrieval", "assistant"]
    found, _, failed = case.steps[1:4]
    assert (found["result"], failed["error"]) == (
        PASSAGES["doc-Rome"],
        "No city is named Atlantis.",
    )
    assert 0 < found["start_ms"] < case.steps[-1]["start_ms"] < case.latency_ms
    assert sorted(case.context_ids) == ["doc-Oslo", "doc-Rome"]
    assert (case.input_tokens, case.output_tokens, case.model) == (40, 10, "scripted")
    assert (case.answer, case.tags) == (case.steps[-1]["content"], {})
    assert (greeting.answer, greeting.tool_calls) == ("Answer 1", [])
    assert run.metrics["tool.sequence_match"].value == 0.5


@pytest.mark.parametrize("memory", ["none", "async", "sync"])
def test_a_graph_hears_each_turn_once(model, memory):
    from langgraph.checkpoint.memory import InMemorySaver

    class SyncSaver(InMemorySaver):
        async def aget_tuple(self, config):
            raise NotImplementedError

    url, requests = model
    checkpointer = {"none": None, "async": InMemorySaver(), "sync": SyncSaver()}[memory]
    golden = [{"question": q, "conversation_id": "c"} for q in ("Where is Rome?", "Thanks")]
    run = ragjury.run(golden, frameworks.langgraph_agent(url, checkpointer=checkpointer), repeats=2)

    said = [[m["content"] for m in body["messages"] if m["role"] == "user"] for body in requests]
    assert said == 2 * [["Where is Rome?"], ["Where is Rome?"], ["Where is Rome?", "Thanks"]]
    *_, last = stored_cases(run)
    assert (last.answer, last.input_tokens, outline(last)) == (
        "Answer 2",
        20,
        ["user", "assistant"],
    )
    assert last.history[1] == {"role": "assistant", "content": PASSAGES["doc-Rome"]}


def test_a_function_may_return_a_graphs_state(model):
    agent = frameworks.langgraph_agent(model[0])

    def answer(question, history):
        return agent.invoke({"messages": [*history, ("user", question)]})

    earlier = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    (case,) = stored_cases(ragjury.run([ROME | {"history": earlier}], answer))
    assert outline(case) == ["user", "look_up", "assistant"]
    assert (case.answer, case.input_tokens) == (PASSAGES["doc-Rome"], 40)
    assert case.tool_calls == [{"name": "look_up", "arguments": {"city": "Rome"}}]


def test_a_graph_that_loops_keeps_the_steps_that_led_there(model):
    agent = frameworks.langgraph_agent(model[0]).with_config(recursion_limit=2)
    (case,) = stored_cases(ragjury.run([ROME], agent))
    assert "GraphRecursionError" in case.error
    assert outline(case) == ["user", "look_up", "retrieval"]


def test_a_graph_with_a_state_of_its_own_gets_the_tags_and_may_pause():
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import StateGraph
    from langgraph.types import interrupt

    class State(TypedDict):
        tenant: str
        question: str
        answer: str
        route: str

    def node(state, config):
        if state["question"] == "Refund?":
            interrupt("May I?")
        return {"answer": f"{state['tenant']} {config['configurable']['tenant']}", "route": "faq"}

    builder = StateGraph(State).add_node(node).set_entry_point("node")
    golden = [{"question": q, "tenant": "acme"} for q in ("Hello?", "Refund?")]
    graph = builder.compile(checkpointer=InMemorySaver())
    answered, paused = stored_cases(ragjury.run(golden, graph, send_tags="tenant"))
    assert (answered.answer, answered.tags["route"]) == ("acme acme", "faq")
    assert "interrupt" in paused.error
    with pytest.raises(ragjury.InputError, match="compile"):
        ragjury.run(golden, builder)


def test_a_chains_documents_are_known_by_the_users_ids(model):
    chain = frameworks.retrieval_chain(model[0], frameworks.langchain_retriever())
    run = ragjury.run([ROME], chain)
    (case,) = stored_cases(run)
    assert (case.answer, case.context_ids[0], case.input_tokens) == ("Answer 1", "doc-Rome", 20)
    assert (outline(case), case.tags) == (["user", "retrieval", "assistant"], {})
    assert run.metrics["mrr"].value == 1


def test_a_query_engine_gives_each_question_its_own_passages_and_tokens(model):
    from llama_index.core.instrumentation import get_dispatcher

    index = frameworks.llamaindex_index()
    engine = index.as_query_engine(llm=frameworks.llamaindex_model(model[0]))
    handlers = list(get_dispatcher().event_handlers)
    golden = [
        {"question": f"Where is {city}?", "relevant_ids": [f"doc-{city}"]}
        for city in frameworks.CITIES
    ]
    run = ragjury.run(golden, engine, concurrency=3, repeats=2)
    for case in stored_cases(run):
        assert (case.answer, case.input_tokens, case.model) == ("Answer 1", 20, "scripted")
        assert (outline(case), case.tags) == (["user", "retrieval", "assistant"], {})
        assert (case.steps[1]["query"], case.contexts[0]) == (
            case.question,
            PASSAGES[case.context_ids[0]],
        )
    assert run.metrics["mrr"].value == 1
    assert get_dispatcher().event_handlers == handlers

    assert ragjury.run(golden, index.as_retriever()).metrics["mrr"].value == 1
    assert ragjury.run(golden, lambda question: engine.query(question)).metrics["mrr"].value == 1
    with pytest.raises(ragjury.InputError, match="takes only the question"):
        ragjury.run(golden, engine, parameters={"top_k": 2})


def test_the_frameworks_streams_are_put_together(model):
    import openai

    url, _ = model
    engine = frameworks.llamaindex_index().as_query_engine(
        llm=frameworks.llamaindex_model(url), streaming=True
    )
    (case,) = stored_cases(ragjury.run([ROME], engine))
    assert (case.answer, case.context_ids[0]) == ("Answer 1", "doc-Rome")
    assert 0 < case.first_token_ms < case.latency_ms

    tools = [{"type": "function", "function": {"name": "look_up", "parameters": {}}}]
    client = openai.OpenAI(base_url=url, api_key="none")

    def with_openai(question, stream):
        messages = [{"role": "user", "content": question}]
        create = client.chat.completions.create
        return create(model="scripted", messages=messages, tools=tools, stream=stream)

    def with_langchain(question, stream):
        bound = frameworks.chat_model(url).bind_tools(tools)
        return bound.stream(question) if stream else bound.invoke(question)

    for target in (with_openai, with_langchain):
        for stream in (True, False):
            golden = [{"question": "Rome or Oslo?"}]
            (case,) = stored_cases(ragjury.run(golden, target, parameters={"stream": stream}))
            cities = [call["arguments"] for call in case.tool_calls]
            assert (cities, case.error) == ([{"city": "Rome"}, {"city": "Oslo"}], None)
            assert (case.input_tokens, case.tags) == (20, {})


def graph_of(node, *, has_messages=False, checkpointer=None, context=None, **keys):
    from langgraph.graph import MessagesState, StateGraph

    state = TypedDict("State", (MessagesState.__annotations__ if has_messages else {}) | keys)
    builder = StateGraph(state, context_schema=context).add_node("node", node)
    return builder.set_entry_point("node").compile(checkpointer=checkpointer)


@pytest.mark.parametrize(
    "final", [{"generation": "Italy"}, {"final_answer": "Italy"}, {"messages": [("ai", "Italy")]}]
)
def test_what_a_graph_made_on_the_way_is_not_its_answer(final):
    keys = dict.fromkeys(("question", "result", "generation", "final_answer"), str)
    made = {"result": "[(1,)]", "steps": ["plan", "act"]} | final
    graph = graph_of(lambda state: made, has_messages=True, steps=list, **keys)
    (case,) = stored_cases(ragjury.run([ROME], graph))
    assert (case.answer, case.tags["result"]) == ("Italy", "[(1,)]")
    assert case.tags["reply.steps"] == ["plan", "act"]


def test_a_graphs_own_keys_are_guessed_with_a_note_or_named(model):
    def write(state):
        report = frameworks.chat_model(model[0]).invoke(state["user_message"]).content
        return {"plan": state["user_message"].upper(), "report": report}

    graph = graph_of(write, user_id=str, user_message=str, plan=str, report=str)
    run = ragjury.run([ROME], graph)
    assert stored_cases(run)[0].answer == "Answer 1"
    assert "sent as 'user_message'" in run.notes[-2]
    assert "read from 'report'" in run.notes[-1]

    request = {"user_message": "Tell me: {question}"}
    run = ragjury.run([ROME], graph, request=request, response={"answer": "plan"})
    assert stored_cases(run)[0].answer == "TELL ME: WHERE IS ROME?"
    assert not any("yourself" in note for note in run.notes)


def test_a_turn_is_not_credited_with_what_an_earlier_one_left_in_the_state():
    from langgraph.checkpoint.memory import InMemorySaver

    def node(state):
        if state["messages"][-1].content == "Thanks":
            return {"messages": [("ai", "You are welcome.")]}
        return {"answer": "Italy", "documents": ["Rome is in Italy."]}

    keys = {"answer": str, "documents": list, "query": str}
    graph = graph_of(node, has_messages=True, checkpointer=InMemorySaver(), **keys)
    golden = [{"question": q, "conversation_id": "c"} for q in ("Where is Rome?", "Thanks")]
    first, second = stored_cases(ragjury.run(golden, graph))
    assert (first.answer, first.contexts) == ("Italy", ["Rome is in Italy."])
    assert (second.answer, second.contexts) == ("You are welcome.", [])


def test_a_graph_gets_the_tags_in_its_context():
    graph = graph_of(
        lambda state, runtime: {"answer": runtime.context["tenant"]},
        context=TypedDict("Context", {"tenant": str}),
        question=str,
        answer=str,
    )
    run = ragjury.run([ROME | {"tenant": "acme"}], graph, send_tags="tenant")
    assert stored_cases(run)[0].answer == "acme"


def test_a_graph_that_times_out_keeps_its_steps(model):
    from langchain.agents import create_agent

    async def look_up(city: str):
        """Find a city's country."""
        await asyncio.sleep(60)

    agent = create_agent(frameworks.chat_model(model[0]), [look_up])
    (case,) = stored_cases(ragjury.run([ROME], agent, timeout_s=5))
    assert "No answer within" in case.error
    assert (outline(case), case.input_tokens) == (["user", "look_up"], 20)


def test_a_chain_gets_the_history_that_its_prompt_may_take(model):
    from langchain_classic.chains import create_retrieval_chain
    from langchain_classic.chains.combine_documents import create_stuff_documents_chain
    from langchain_core.prompts import ChatPromptTemplate

    prompt = ChatPromptTemplate(
        [("system", "{context}"), ("placeholder", "{chat_history}"), ("human", "{input}")]
    )
    answering = create_stuff_documents_chain(frameworks.chat_model(model[0]), prompt)
    retriever = frameworks.langchain_retriever()
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    golden = [ROME | {"history": history}]

    run = ragjury.run(golden, create_retrieval_chain(retriever, answering))
    assert stored_cases(run)[0].answer == "Answer 2"
    run = ragjury.run(golden, frameworks.retrieval_chain(model[0], retriever))
    assert "The target takes no history, so that of 1 case was not sent." in run.notes


def test_the_only_text_that_a_graph_writes_is_its_answer():
    graph = graph_of(lambda state: {"joke": f"{state['topic']} Ha."}, topic=str, joke=str)
    assert stored_cases(ragjury.run([ROME], graph))[0].answer == "Where is Rome? Ha."
