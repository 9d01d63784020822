"""How a target is described, in `ragjury.toml` or by a command's options."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class TargetSettings:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads this as it is)

    # "module:function", or from Python the thing itself.
    function: Any = None
    url: str | None = field(default=None, repr=False)
    # The JSON body, with placeholders such as "{question}".
    request: dict[str, Any] | None = None
    # JMESPath expressions, by our fields' names.
    response: dict[str, str] = field(default_factory=dict)
    # In their values, $NAME is an environment variable.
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
        if self.concurrency is not None and not 1 <= self.concurrency <= 512:
            raise ValueError("concurrency must be from 1 to 512")
        if not 0 < self.timeout_s <= 86_400:
            raise ValueError("the time-out must be above 0, and at most a day")
