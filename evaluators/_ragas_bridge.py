"""Adapters from a `Judge` to Ragas's interfaces. Importing this module takes seconds."""

import json
import os
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

from ragjury import Judge

from ._ragas_checks import CHECKS

# Ragas reads this once, as it loads.
os.environ["RAGAS_DO_NOT_TRACK"] = "true"

from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms.base import InstructorBaseRagasLLM
from ragas.metrics import collections
from ragas.prompt.metrics.base_prompt import BasePrompt


def metric(name: str, *parts: Any, **options: Any) -> Any:
    """Build one of Ragas's metrics. It sends the same prompts, but caches their JSON schemas."""
    instance = getattr(collections, name)(*parts, **options)
    for prompt in vars(instance).values():
        if isinstance(prompt, BasePrompt):
            model: Any = prompt.output_model
            prompt.output_model = _with_known_schema(model)
    return instance


@cache
def _with_known_schema(model: Any) -> Any:
    schema = model.model_json_schema()
    return SimpleNamespace(model_json_schema=lambda: schema)


class CheckedLLM(InstructorBaseRagasLLM):
    """A judge as Ragas's language model, with every reply checked.

    It keeps its `replies`, which are the only way to the claims and verdicts behind a value.

    With `samples`, a prompt that is sent again gets a new reply instead of the cached one.
    """

    def __init__(self, judge: Judge, *, samples: bool = False) -> None:
        self._judge, self._samples = judge, samples
        self.replies: list[Any] = []

    def generate(self, prompt: str, response_model: Any) -> Any:
        raise NotImplementedError("Ragas's metrics call agenerate")

    async def agenerate(self, prompt: str, response_model: Any) -> Any:
        # The input is JSON, so no text inside it can hold this line break.
        prompt_input = json.loads(prompt.rpartition("\ninput: ")[2].removesuffix("\nOutput: "))
        reply = await self._judge.ask(
            prompt,
            response_model,
            check=partial(CHECKS[response_model.__name__], prompt_input),
            sample=len(self.replies) if self._samples else 0,
        )
        self.replies.append(reply)
        return reply


class Embedder(BaseRagasEmbedding):
    """A judge as Ragas's embedding model."""

    def __init__(self, judge: Judge) -> None:
        super().__init__()
        self._judge = judge

    def embed_text(self, text: str, **options: Any) -> list[float]:
        raise NotImplementedError("Ragas's metrics call aembed_text")

    async def aembed_text(self, text: str, **options: Any) -> list[float]:
        return (await self._judge.embed([text]))[0]

    async def aembed_texts(self, texts: list[str], **options: Any) -> list[list[float]]:
        return await self._judge.embed(texts)
