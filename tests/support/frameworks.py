"""Small applications built on the real frameworks, and the scripted model that they talk to.

The libraries are slow to load, so each function imports what it needs.
"""

import json
from contextlib import contextmanager
from itertools import takewhile

from tests.support.live_server import serving

CITIES = {"Paris": "France", "Rome": "Italy", "Oslo": "Norway"}
PASSAGES = {f"doc-{city}": f"{city} is the capital of {land}." for city, land in CITIES.items()}
TOKENS = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}


def _message(messages, tools):
    """Call the first tool for each city in the question, and then repeat the tools' results."""
    last = messages[-1]
    if last["role"] == "tool":
        results = takewhile(lambda message: message["role"] == "tool", reversed(messages))
        return {"content": " ".join(message["content"] for message in reversed(list(results)))}
    text = last["content"]
    cities = [city for city in (*CITIES, "Atlantis") if city in text]
    if not (tools and cities):
        return {"content": f"Answer {sum(message['role'] == 'user' for message in messages)}"}
    name = tools[0]["function"]["name"]
    functions = [{"name": name, "arguments": json.dumps({"city": city})} for city in cities]
    calls = [
        {"id": f"call-{len(messages)}-{n}", "type": "function", "function": function}
        for n, function in enumerate(functions)
    ]
    return {"content": None, "tool_calls": calls}


def _parts(choice):
    """A choice as a stream, in which the pieces of parallel calls take turns."""
    message = choice["message"]
    calls = list(enumerate(message.get("tool_calls", ())))
    deltas = [{"role": "assistant"}, *({"content": letter} for letter in message["content"] or "")]
    for index, call in calls:
        function = {"name": call["function"]["name"], "arguments": ""}
        deltas.append({"tool_calls": [call | {"index": index, "function": function}]})
    for half in (slice(5), slice(5, None)):
        for index, call in calls:
            function = {"arguments": call["function"]["arguments"][half]}
            deltas.append({"tool_calls": [{"index": index, "function": function}]})
    parts = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    ending = {"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}
    return [*parts, {"choices": [ending]}, {"choices": [], "usage": TOKENS}]


@contextmanager
def scripted_chat():
    """Yield the base URL of an OpenAI-compatible model, and the list of the requests it got."""
    requests = []

    def reply(body, _):
        requests.append(body)
        message = {"role": "assistant", **_message(body["messages"], body.get("tools"))}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": finish}
        head = {"id": f"reply-{len(requests)}", "created": 0, "model": "scripted"}
        if body.get("stream"):
            return [head | {"object": "chat.completion.chunk"} | part for part in _parts(choice)]
        return head | {"object": "chat.completion", "choices": [choice], "usage": TOKENS}

    with serving(reply) as url:
        yield f"{url}/v1", requests


def chat_model(url):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(model="scripted", base_url=url, api_key="none", max_retries=0)


def langchain_retriever(passages=PASSAGES, k=2):
    """A retriever over a vector store, which gives each document a random id."""
    from langchain_core.documents import Document
    from langchain_core.embeddings import Embeddings
    from langchain_core.vectorstores import InMemoryVectorStore

    class ByCity(Embeddings):
        def embed_documents(self, texts):
            return list(map(self.embed_query, texts))

        def embed_query(self, text):
            return [0.1 + (city in text) for city in CITIES]

    documents = [Document(text, metadata={"id": key}) for key, text in passages.items()]
    store = InMemoryVectorStore.from_documents(documents, ByCity())
    return store.as_retriever(search_kwargs={"k": k})


def retrieval_chain(url, retriever):
    from langchain_classic.chains import create_retrieval_chain
    from langchain_classic.chains.combine_documents import create_stuff_documents_chain
    from langchain_core.prompts import ChatPromptTemplate

    prompt = ChatPromptTemplate([("system", "Use this: {context}"), ("human", "{input}")])
    return create_retrieval_chain(retriever, create_stuff_documents_chain(chat_model(url), prompt))


def langgraph_agent(url, *, checkpointer=None, is_async=False):
    """An agent whose tool searches the passages, and fails on Atlantis."""
    from langchain.agents import create_agent
    from langchain_core.tools import ToolException, tool

    retriever = langchain_retriever(k=1)

    def look_up(city: str):
        """Find a city's country."""
        if city not in CITIES:
            raise ToolException(f"No city is named {city}.")
        return retriever.invoke(city)[0].page_content

    async def look_up_later(city: str):
        """Find a city's country."""
        return look_up(city)

    search = tool("look_up")(look_up_later if is_async else look_up)
    search.handle_tool_error = True
    return create_agent(
        chat_model(url), [search], system_prompt="Be brief.", checkpointer=checkpointer
    )


def llamaindex_model(url):
    from llama_index.llms.openai_like import OpenAILike

    options = {"is_chat_model": True, "is_function_calling_model": True, "max_retries": 0}
    return OpenAILike(model="scripted", api_base=url, api_key="none", **options)


def llamaindex_index():
    from llama_index.core import Document, MockEmbedding, VectorStoreIndex

    class ByCity(MockEmbedding):
        def _get_text_embedding(self, text):
            return [0.1 + (city in text) for city in CITIES]

        _get_query_embedding = _get_text_embedding

        async def _aget_query_embedding(self, query):
            return self._get_text_embedding(query)

    documents = [Document(text=text, metadata={"id": key}) for key, text in PASSAGES.items()]
    return VectorStoreIndex.from_documents(documents, embed_model=ByCity(embed_dim=len(CITIES)))
