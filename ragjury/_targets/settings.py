"""How a target is described, in `ragjury.toml` or by a command's options."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_MAX_CONCURRENCY = 512
_MAX_TIMEOUT_S = 24 * 60 * 60


@dataclass(frozen=True)
class TargetSettings:
    """A target's table in `ragjury.toml`. It has either a function or a URL."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads this as it is)

    # "module:function", or from Python the callable itself.
    function: Any = None
    url: str | None = field(default=None, repr=False)
    # The JSON body, with placeholders such as "{question}".
    request: dict[str, Any] | None = None
    # A JMESPath expression for each output field.
    response: dict[str, str] = field(default_factory=dict)
    # In a header's value, $NAME is an environment variable.
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    parameters: dict[str, Any] = field(default_factory=dict)
    corpus: Path | None = None
    concurrency: int | None = None
    timeout_s: float = 120

    def __post_init__(self) -> None:
        if (self.function is None) == (self.url is None):
            raise ValueError("a target needs either a function or a url")
        if self.url is None and (self.request or self.response or self.headers):
            raise ValueError("only a target with a url has a request, a response or headers")
        if self.concurrency is not None and not 1 <= self.concurrency <= _MAX_CONCURRENCY:
            raise ValueError(f"concurrency must be from 1 to {_MAX_CONCURRENCY}")
        if not 0 < self.timeout_s <= _MAX_TIMEOUT_S:
            raise ValueError("the time-out must be above 0, and at most a day")

    @property
    def request_has_corpus(self) -> bool:
        """Whether the body of the request has a placeholder for the documents."""
        return "{corpus}" in json.dumps(self.request, default=str)
