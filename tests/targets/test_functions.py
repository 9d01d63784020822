"""Python functions and LangChain runnables as targets."""

import asyncio
import time

import pytest

from tests.support.live import only_case


async def async_function(question):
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


def sync_function(question):
    return {
        "result": "Paris is",
        "source_documents": [{"page_content": "T", "metadata": {"id": "d1"}}],
    }


@pytest.mark.parametrize("target", [sync_function, async_function, parts, async_parts])
def test_a_function_of_any_kind(target):
    case = only_case(target)
    assert (case["answer"], case["mrr"]) == ("Paris is", 1)
    if "parts" in target.__name__:
        assert 0 <= case["first_token_ms"] <= case["latency_ms"] - 50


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
