"""Where the judge and the embedding model are. Addresses and keys come from the environment."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ragjury._errors import InputError

_OPENAI = "https://api.openai.com/v1"
_AZURE_API_VERSION = "2024-10-21"
HOW_TO_CONNECT = (
    "No judge is connected. Set OPENAI_API_KEY; or OPENAI_BASE_URL and RAGJURY_JUDGE_MODEL for a "
    "compatible server; or AZURE_OPENAI_ENDPOINT, AZURE_OPENAI_API_KEY and RAGJURY_JUDGE_MODEL."
)


class JudgeNotConfigured(InputError):
    """The environment names no judge at all."""


@dataclass(frozen=True)
class Endpoint:
    """Only Azure has a `deployment`. The variables' names are kept for messages."""

    model: str
    url: str
    key: str = field(repr=False)
    key_variable: str
    model_variable: str
    deployment: str | None = None
    api_version: str | None = None

    def __str__(self) -> str:
        return f"{self.model} at {urlsplit(self.url).netloc}"

    def redact(self, text: str, shortest: int = 6) -> str:
        """Servers repeat keys in their messages. A short one is a placeholder such as "none"."""
        return text.replace(self.key, "[key]") if len(self.key) >= shortest else text


def judge_endpoint() -> Endpoint:
    return _endpoint("JUDGE", "gpt-4o-mini")


def embedding_endpoint() -> Endpoint:
    if url := _address("RAGJURY_EMBEDDING_BASE_URL"):
        # The judge's key is not another server's business.
        is_judges = urlsplit(url)[:2] == urlsplit(_base_url() or _OPENAI)[:2]
        variable = "RAGJURY_EMBEDDING_API_KEY"
        if is_judges and not _variable(variable):
            variable = "OPENAI_API_KEY"
        model = "RAGJURY_EMBEDDING_MODEL"
        return Endpoint(_model(model), url, _key(variable), variable, model)
    return _endpoint("EMBEDDING", "text-embedding-3-small")


def moderation_endpoint() -> Endpoint:
    """At the judge's server. Only OpenAI's is taken to have one without being told."""
    endpoint = _endpoint("MODERATION", "omni-moderation-latest")
    if endpoint.deployment:
        raise InputError("Azure OpenAI has no moderation endpoint.")
    return endpoint


def _endpoint(role: str, openai_default: str) -> Endpoint:
    model = f"RAGJURY_{role}_MODEL"
    key = "OPENAI_API_KEY"
    if url := _base_url():
        default = openai_default if url == _OPENAI else ""
        return Endpoint(_model(model, default), url, _key(key), key, model)
    if url := _address("AZURE_OPENAI_ENDPOINT"):
        key, deployment = "AZURE_OPENAI_API_KEY", f"RAGJURY_{role}_DEPLOYMENT"
        return Endpoint(
            _model(model),
            url,
            _key(key),
            key,
            deployment,
            deployment=_variable(deployment) or _model(model),
            api_version=_variable("OPENAI_API_VERSION") or _AZURE_API_VERSION,
        )
    if not _key(key):
        raise JudgeNotConfigured(HOW_TO_CONNECT)
    return Endpoint(_model(model, openai_default), _OPENAI, _key(key), key, model)


def _base_url() -> str:
    return _address("OPENAI_BASE_URL") or _address("OPENAI_API_BASE")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _model(variable: str, default: str = "") -> str:
    if not (model := _variable(variable) or default) or not model.isprintable():
        raise InputError(f"Set {variable} to the name of the model that the server offers.")
    return model


def _key(variable: str) -> str:
    key = _variable(variable)
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has. Copy the key again.")
    return key


def _address(variable: str) -> str:
    if not (address := _variable(variable)):
        return ""
    try:
        parts = urlsplit(address)
        is_plain = parts.hostname and parts.port != 0 and not (parts.query or "@" in parts.netloc)
    except ValueError:
        is_plain = False
    if not (is_plain and parts.scheme in ("http", "https") and address.isprintable()):
        # It may hold a secret, so the message does not repeat it.
        raise InputError(
            f"{variable} must look like https://HOST/v1, with no key or password in it."
        )
    return address.rstrip("/")
