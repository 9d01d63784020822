"""Which of OpenAI's parameters a server accepts, as learnt from the requests that it rejects."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from ragjury._judge.requests import Chat

CONTEXT_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too long|too many tokens", re.IGNORECASE
)
_MENTIONS_SEED = re.compile(r"\bseed\b")
_MENTIONS_TOKEN_LIMIT = re.compile(r"max_(completion_)?tokens")
_MENTIONS_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|grammar")

# What to try when a value is rejected. `None` leaves the parameter out.
_NEXT_TOKEN_LIMIT_NAME = {"max_completion_tokens": "max_tokens", "max_tokens": None}
_NEXT_RESPONSE_FORMAT = {"json_schema": "json_object", "json_object": None}


@dataclass(frozen=True)
class Capabilities:
    """The parameters to send to a server. The defaults are what OpenAI accepts.

    Attributes:
        token_limit_name: The name of the parameter that limits a reply's length, if there is one.
        response_format: The type of `response_format`, if the server takes one.
    """

    takes_temperature: bool = True
    takes_seed: bool = True
    token_limit_name: str | None = "max_completion_tokens"
    response_format: str | None = "json_schema"

    @property
    def limits_tokens(self) -> bool:
        """Whether requests carry a limit on the length of the reply."""
        return self.token_limit_name is not None

    def parameters(self, request: Chat, schema: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters for a request's body. `schema` describes its reply."""
        body: dict[str, Any] = {}
        if self.takes_temperature:
            body["temperature"] = request.temperature
        if self.takes_seed and request.seed is not None:
            body["seed"] = request.seed
        if self.token_limit_name:
            body[self.token_limit_name] = request.max_tokens
        if self.response_format:
            body["response_format"] = {"type": self.response_format}
            if self.response_format == "json_schema":
                body["response_format"]["json_schema"] = schema
        return body

    def after_overlong_reply(self) -> Self:
        """Return what to use once a reply has passed its limit. Ollama heeds only `max_tokens`."""
        if self.token_limit_name == "max_completion_tokens":
            return replace(self, token_limit_name="max_tokens")
        return self

    def fallback(self, rejection: str, *, guess: bool) -> Self | None:
        """Return what to try after a rejection with this message, or `None` if nothing is left.

        With `guess`, a message that names no parameter is taken to be about the response format.
        """
        if CONTEXT_TOO_LONG.search(rejection):
            # Some servers count the whole token limit against the context.
            return replace(self, token_limit_name=None) if self.limits_tokens else None
        if self.takes_temperature and "temperature" in rejection:
            return replace(self, takes_temperature=False)
        if self.takes_seed and _MENTIONS_SEED.search(rejection):
            return replace(self, takes_seed=False)
        if self.token_limit_name and _MENTIONS_TOKEN_LIMIT.search(rejection):
            return replace(self, token_limit_name=_NEXT_TOKEN_LIMIT_NAME[self.token_limit_name])
        if self.response_format and (guess or _MENTIONS_FORMAT.search(rejection)):
            return replace(self, response_format=_NEXT_RESPONSE_FORMAT[self.response_format])
        return None
