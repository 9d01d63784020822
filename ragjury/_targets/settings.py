"""How a target is described, in `ragjury.toml` or by a command's options."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_REPEATS = 1_000
_MAX_CONCURRENCY = 512
# What a target is given under these names is not a tag.
_RESERVED_NAMES = ("id", "case_id", "question", "history", "messages", "corpus", "thread_id")
_MAX_TIMEOUT_S = 24 * 60 * 60


@dataclass(frozen=True)
class TargetSettings:
    """A target's table in `ragjury.toml`. It has either a function or a URL."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 (pydantic reads this as it is)

    # "module:function", or from Python the callable itself.
    function: Any = None
    url: str | None = field(default=None, repr=False)
    # The JSON body, or the input of a runnable, with placeholders such as "{question}".
    request: dict[str, Any] | None = None
    # A JMESPath expression for each output field.
    response: dict[str, str] = field(default_factory=dict)
    # In a header's value, $NAME is an environment variable.
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    parameters: dict[str, Any] = field(default_factory=dict)
    corpus: Path | None = None
    concurrency: int | None = None
    timeout_s: float = 120
    # The tags of a case that the target gets with its question.
    send_tags: tuple[str, ...] = ()
    # How often each case is asked.
    repeats: int = 1
    # Whether a conversation's later turns get the system's own answers, and not the golden history.
    own_history: bool = False

    def __post_init__(self) -> None:
        if (self.function is None) == (self.url is None):
            raise ValueError("a target needs either a function or a url")
        if self.url is None and self.headers:
            raise ValueError("only a target with a url has headers")
        if self.concurrency is not None and not 1 <= self.concurrency <= _MAX_CONCURRENCY:
            raise ValueError(f"concurrency must be from 1 to {_MAX_CONCURRENCY}")
        if not 0 < self.timeout_s <= _MAX_TIMEOUT_S:
            raise ValueError("the time-out must be above 0, and at most a day")
        if not 1 <= self.repeats <= MAX_REPEATS:
            raise ValueError(f"repeats must be from 1 to {MAX_REPEATS:,}")
        for name in self.tag_arguments:
            if name in _RESERVED_NAMES or name in self.parameters:
                raise ValueError(f"the tag {name!r} cannot be sent, since that name is taken")

    @property
    def tag_arguments(self) -> list[str]:
        """The names under which the tags arrive. `profile.age` is a key of `profile`."""
        return list(dict.fromkeys(tag.partition(".")[0] for tag in self.send_tags))

    @property
    def way_of_asking(self) -> dict[str, Any]:
        """Those of `send_tags`, `repeats` and `own_history` that are not at their defaults."""
        settings = {
            "send_tags": list(self.send_tags),
            "repeats": self.repeats if self.repeats > 1 else None,
            "own_history": self.own_history,
        }
        return {name: value for name, value in settings.items() if value}

    @property
    def request_has_corpus(self) -> bool:
        """Whether the body of the request has a placeholder for the documents."""
        return "{corpus}" in json.dumps(self.request, default=str)
