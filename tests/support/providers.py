"""Scripts for the judge's server that behave as particular providers do."""

import json
from dataclasses import dataclass

from aiohttp import web

from tests.support.judge_server import completion, failure


@dataclass
class Ollama:
    """Cuts a prompt to its window without an error, and heeds only `max_tokens`."""

    window: int
    reply_tokens: int = 10

    def tokens(self, call):
        """A word is a token here."""
        return sum(len(message["content"].split()) for message in call.body["messages"])

    def __call__(self, call):
        written = min(self.reply_tokens, call.body.get("max_tokens", self.reply_tokens))
        return completion(call.right, usage=(min(self.tokens(call), self.window), written))


def with_thinking(call, tokens):
    """Gemini's reply, whose thinking is counted only in the total."""
    body = json.loads(completion(call.right).text)
    body["usage"]["total_tokens"] += tokens
    return web.json_response(body)


def gemini_rate_limit(delay, in_a_list):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return web.json_response([{"error": error}] if in_a_list else {"error": error}, status=429)


def groq_bad_reply(generated):
    return failure(
        400,
        "Generated JSON does not match the expected schema. Please adjust your prompt.",
        type="invalid_request_error",
        code="json_validate_failed",
        failed_generation=generated,
    )
