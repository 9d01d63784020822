"""Which of OpenAI's parameters a server accepts. It is learnt from the server's rejections."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

from ragjury._judge.requests import Chat

_CAP_NAMES = ("max_completion_tokens", "max_tokens", None)
_FORMATS = ("json_schema", "json_object", None)
TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|too many tokens", re.IGNORECASE)


@dataclass(frozen=True)
class Capabilities:
    """`cap` and `format` count the steps down from what OpenAI takes."""

    temperature: bool = True
    seed: bool = True
    cap: int = 0
    format: int = 0

    @property
    def is_capped(self) -> bool:
        return _CAP_NAMES[self.cap] is not None

    def parameters(self, request: Chat, schema: dict[str, Any]) -> dict[str, Any]:
        body: dict[str, Any] = {}
        if self.temperature:
            body["temperature"] = request.temperature
        if self.seed and request.seed is not None:
            body["seed"] = request.seed
        if name := _CAP_NAMES[self.cap]:
            body[name] = request.max_tokens
        if kind := _FORMATS[self.format]:
            body["response_format"] = {"type": kind}
            if kind == "json_schema":
                body["response_format"][kind] = schema
        return body

    def after(self, rejection: str, *, guess: bool) -> Self | None:
        """What to try next, if anything. With `guess`, also where the server names no parameter."""
        if TOO_LONG.search(rejection):
            # Some servers count the whole cap against the context.
            return replace(self, cap=2) if self.cap < 2 else None
        if self.temperature and "temperature" in rejection:
            return replace(self, temperature=False)
        if self.seed and re.search(r"\bseed\b", rejection):
            return replace(self, seed=False)
        if self.cap < 2 and re.search(r"max_(completion_)?tokens", rejection):
            return replace(self, cap=self.cap + 1)
        is_format = re.search(r"response.?format|schema|json.?(object|mode)|grammar", rejection)
        if self.format < 2 and (is_format or guess):
            return replace(self, format=self.format + 1)
        return None
