"""An OpenAI-compatible server on loopback, into which a test can script any fault."""

import asyncio
import inspect
import json
import threading
import time
from dataclasses import dataclass

from aiohttp import web

from tests.support import scripted_model

KEY = "sk-test-0123456789abcdef"


@dataclass
class Call:
    """One request. `given` is the data in its prompt, and `right` the scripted model's reply."""

    body: dict
    path: str
    headers: dict
    kind: str
    given: object
    right: object
    began: float
    ended: float | None = None

    @property
    def is_repair(self):
        return len(self.body.get("messages", ())) > 1

    def mentions(self, text):
        return text in json.dumps(self.given, ensure_ascii=False)


def completion(content, finish="stop", usage=(100, 10), n=1, **message):
    """A chat completion. Content that is no text is sent as JSON."""
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "scripted"}
    if usage:
        counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
        body["usage"] = counts | {"total_tokens": sum(usage)}
    return web.json_response(body | {"choices": [choice | {"index": i} for i in range(n)]})


def failure(status, message="Something went wrong.", headers=None, **details):
    """An error response in OpenAI's format."""
    error = {"message": message, **details}
    return web.json_response({"error": error}, status=status, headers=headers)


def embeddings(vectors, tokens=5):
    data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return web.json_response({"object": "list", "model": "scripted", "data": data, "usage": usage})


class JudgeServer:
    """The server, as a context manager.

    `script` is given each call. It returns a response, a reply's content, or None for the scripted
    model's own reply.
    """

    def __init__(self, delay_s=0.0, port=0):
        self.delay_s = delay_s
        self.port = port
        self.script = lambda call: None
        self.calls = []
        self.paths = []
        self.at_once = self.max_at_once = 0
        self.tokens = [0, 0]

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.01, handler_cancellation=True)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._do(self._runner.setup())
        self._do(web.TCPSite(self._runner, "127.0.0.1", self.port).start())
        self.origin = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        self.environment = {
            "OPENAI_BASE_URL": f"{self.origin}/v1",
            "OPENAI_API_KEY": KEY,
            "RAGJURY_JUDGE_MODEL": "gpt-4o-mini",
            "RAGJURY_EMBEDDING_MODEL": "text-embedding-3-small",
        }
        return self

    def _do(self, work):
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def __exit__(self, *error):
        self._do(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _handle(self, request):
        self.paths.append(request.path)
        began = time.monotonic()
        body = await request.json()
        if request.path.endswith("embeddings"):
            given = [body["input"]] if isinstance(body["input"], str) else body["input"]
            kind, right = "Embedding", [scripted_model.embedding(text) for text in given]
        elif request.path.endswith("moderations"):
            given = body["input"]
            kind, right = "Moderation", [scripted_model.moderation(text) for text in given]
        else:
            kind, schema, given = scripted_model.read(body["messages"])
            right = scripted_model.reply(kind, schema, given)
        call = Call(body, request.path_qs, dict(request.headers), kind, given, right, began)
        self.calls.append(call)
        self.at_once += 1
        self.max_at_once = max(self.max_at_once, self.at_once)
        try:
            await asyncio.sleep(max(0, began + self.delay_s - time.monotonic()))
            scripted = self.script(call)
            scripted = await scripted if inspect.isawaitable(scripted) else scripted
            if isinstance(scripted, web.StreamResponse):
                return scripted
            return self._respond(call, right if scripted is None else scripted)
        finally:
            self.at_once -= 1
            call.ended = time.monotonic()

    def _respond(self, call, content):
        if call.kind == "Moderation":
            return web.json_response({"results": [{"category_scores": row} for row in content]})
        if call.kind == "Embedding":
            self.tokens[0] += 5
            return embeddings(content)
        sent = sum(len(message["content"]) for message in call.body["messages"]) // 4
        usage = sent, len(json.dumps(content)) // 4
        self.tokens = [self.tokens[0] + usage[0], self.tokens[1] + usage[1]]
        return completion(content, usage=usage, n=call.body.get("n", 1))
