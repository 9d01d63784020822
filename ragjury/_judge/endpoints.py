"""The endpoints of the judge and the embedding and moderation models, read from the environment."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ragjury._errors import InputError

# The judge at OpenAI, unless the user names another.
DEFAULT_JUDGE_MODEL = "gpt-6-luna"
_OPENAI_URL = "https://api.openai.com/v1"
_AZURE_API_VERSION = "2024-10-21"
_JUDGE_ARGUMENT = "the argument judge (--judge)"
HOW_TO_CONNECT = (
    "No judge is connected. Set OPENAI_API_KEY; or OPENAI_BASE_URL and RAGJURY_JUDGE_MODEL for a "
    "compatible server; or AZURE_OPENAI_ENDPOINT, AZURE_OPENAI_API_KEY and RAGJURY_JUDGE_MODEL."
)


class JudgeNotConfigured(InputError):
    """The environment names no judge at all."""


@dataclass(frozen=True)
class Endpoint:
    """A model on a server, and the key to call it with.

    Attributes:
        key_variable: The environment variable that holds the key, for messages to name.
        model_variable: Likewise, the one that names the model.
        deployment: The name of the deployment. Only Azure has this and `api_version`.
    """

    model: str
    url: str
    key: str = field(repr=False)
    key_variable: str
    model_variable: str
    deployment: str | None = None
    api_version: str | None = None

    def __str__(self) -> str:
        return f"{self.model} at {urlsplit(self.url).netloc}"

    def redact(self, text: str, min_key_length: int = 6) -> str:
        """Remove the key from a text, since servers repeat keys in their messages.

        A short key is left alone, because it is a placeholder such as "none".
        """
        return text.replace(self.key, "[key]") if len(self.key) >= min_key_length else text


def judge_endpoint(model: str | None = None) -> Endpoint:
    """Return the endpoint of the judge's chat model: `model`, or else the environment's."""
    return _endpoint("JUDGE", DEFAULT_JUDGE_MODEL, model)


def embedding_endpoint() -> Endpoint:
    """Return the endpoint of the embedding model. By default it is on the judge's server."""
    url = _read_url("RAGJURY_EMBEDDING_BASE_URL")
    if not url:
        return _endpoint("EMBEDDING", "text-embedding-3-small")
    key_variable = "RAGJURY_EMBEDDING_API_KEY"
    # The judge's key must not be sent to another server.
    if not _read(key_variable) and _origin(url) == _origin(_base_url() or _OPENAI_URL):
        key_variable = "OPENAI_API_KEY"
    return _openai_endpoint(url, key_variable, "RAGJURY_EMBEDDING_MODEL")


def moderation_endpoint() -> Endpoint:
    """Return the endpoint of the moderation model, which is on the judge's server.

    Only OpenAI's server is assumed to have such a model without its being named.
    """
    endpoint = _endpoint("MODERATION", "omni-moderation-latest")
    if endpoint.deployment:
        raise InputError("Azure OpenAI has no moderation endpoint.")
    return endpoint


def _endpoint(role: str, openai_default: str, model: str | None = None) -> Endpoint:
    """Return the endpoint of a model on the judge's server. `role` is part of its variables."""
    model_variable = f"RAGJURY_{role}_MODEL"
    if url := _base_url():
        default_model = openai_default if url == _OPENAI_URL else ""
        return _openai_endpoint(url, "OPENAI_API_KEY", model_variable, default_model, model)
    if url := _read_url("AZURE_OPENAI_ENDPOINT"):
        return _azure_endpoint(url, model_variable, f"RAGJURY_{role}_DEPLOYMENT", model)
    if not _read_key("OPENAI_API_KEY"):
        raise JudgeNotConfigured(HOW_TO_CONNECT)
    return _openai_endpoint(_OPENAI_URL, "OPENAI_API_KEY", model_variable, openai_default, model)


def _openai_endpoint(
    url: str,
    key_variable: str,
    model_variable: str,
    default_model: str = "",
    chosen_model: str | None = None,
) -> Endpoint:
    model = chosen_model or _read_model(model_variable, default_model)
    named_by = _JUDGE_ARGUMENT if chosen_model else model_variable
    return Endpoint(model, url, _read_key(key_variable), key_variable, named_by)


def _azure_endpoint(
    url: str, model_variable: str, deployment_variable: str, chosen_model: str | None
) -> Endpoint:
    model = chosen_model or _read_model(model_variable)
    # The environment's deployment is one of the environment's model, and of no other.
    is_the_environments = model == _read(model_variable)
    return Endpoint(
        model,
        url,
        key=_read_key("AZURE_OPENAI_API_KEY"),
        key_variable="AZURE_OPENAI_API_KEY",
        model_variable=deployment_variable if is_the_environments else _JUDGE_ARGUMENT,
        deployment=(_read(deployment_variable) if is_the_environments else "") or model,
        api_version=_read("OPENAI_API_VERSION") or _AZURE_API_VERSION,
    )


def _base_url() -> str:
    return _read_url("OPENAI_BASE_URL") or _read_url("OPENAI_API_BASE")


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc


def _read(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _read_model(variable: str, default: str = "") -> str:
    model = _read(variable) or default
    if not (model and model.isprintable()):
        raise InputError(f"Set {variable} to the name of the model that the server offers.")
    return model


def _read_key(variable: str) -> str:
    key = _read(variable)
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a character that no key has. Copy the key again.")
    return key


def _read_url(variable: str) -> str:
    url = _read(variable)
    if url and not _is_plain_http_url(url):
        # It may hold a secret, so the message does not repeat it.
        raise InputError(
            f"{variable} must look like https://HOST/v1, with no key or password in it."
        )
    return url.rstrip("/")


def _is_plain_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    may_hold_secret = bool(parts.query) or "@" in parts.netloc
    is_http = parts.scheme in ("http", "https")
    return is_http and has_host and url.isprintable() and not may_hold_secret
