"""An HTTP endpoint as the system under test."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx
import jmespath

from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._records.case import OUTPUT_FIELDS
from ragjury._targets import secrets
from ragjury._targets.outputs import Failed, Row, Stream, Unreachable, as_row
from ragjury._targets.settings import TargetSettings

KEY_VARIABLE = "RAGJURY_TARGET_API_KEY"
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_DONE = object()
_CHAT_PATHS = {
    "answer": "choices[0].message.content || choices[0].delta.content",
    "predicted_tool": "(choices[0].message || choices[0].delta).tool_calls[0].function.name",
    "input_tokens": "usage.prompt_tokens",
    "output_tokens": "usage.completion_tokens",
    "model": "model",
    "error": "error.message || error",
}


def label(url: str) -> str:
    """Without a password or a query, where keys are."""
    return str(secrets.recordable(url))


def takes_corpus(settings: TargetSettings) -> bool:
    return "{corpus}" in json.dumps(settings.request, default=str)


class HttpSystem:
    def __init__(self, settings: TargetSettings, corpus: Mapping[str, str] | None) -> None:
        self._secrets = list(secrets.values_in(settings.parameters))
        self._url = self._expanded(settings.url or "")
        try:
            address = httpx.URL(self._url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("The target's URL must look like https://HOST/PATH.")
        self._secrets += [address.password, *address.params.values()]
        headers = {name: self._expanded(value) for name, value in settings.headers.items()}
        path = address.path.rstrip("/")
        self._is_chat = settings.request is None and path.endswith(("/v1", "/chat/completions"))
        if self._is_chat and path.endswith("/v1"):
            self._url = str(address.copy_with(path=f"{path}/chat/completions"))
        if (
            self._is_chat
            and "authorization" not in map(str.lower, headers)
            and os.environ.get(KEY_VARIABLE)
        ):
            headers["Authorization"] = self._expanded(f"Bearer ${KEY_VARIABLE}")
        self._secrets += [word for value in headers.values() for word in value.split()[-1:]]
        if not all(
            text.isascii() and text.isprintable() for pair in headers.items() for text in pair
        ):
            raise InputError("A header holds a character that HTTP does not allow.")
        self._settings = settings
        self.fingerprint: str | None = None
        self._known = dict(settings.parameters)
        if corpus is not None:
            self._known["corpus"] = [{"id": doc, "text": text} for doc, text in corpus.items()]
        self._paths = _compiled((_CHAT_PATHS if self._is_chat else {}) | settings.response)
        if settings.request is not None and not re.search(
            r"\{(question|messages)\}", str(settings.request)
        ):
            raise InputError('The request needs the placeholder "{question}" or "{messages}".')
        names = {*self._known, "id", "question", "history", "messages"}
        for name in set(_PLACEHOLDER.findall(str(settings.request))) - names:
            raise not_found_error("placeholder", name, sorted(names))
        for name in settings.parameters if settings.request is not None else ():
            if f"{{{name}}}" not in str(settings.request):
                raise InputError(f'The request has no "{{{name}}}", so that parameter is not sent.')
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        self._client = httpx.Client(
            headers=headers, timeout=settings.timeout_s + 0.1, limits=limits
        )

    def _expanded(self, text: str) -> str:
        def value(name: re.Match[str]) -> str:
            if not (found := os.environ.get(name[1], "").strip()):
                raise InputError(f"The target needs the environment variable {name[1]}.")
            self._secrets.append(found)
            return found

        return _VARIABLE.sub(value, text)

    def _redacted(self, text: str) -> str:
        return secrets.redacted(text, self._secrets)

    def _body(self, question: Mapping[str, Any]) -> Any:
        messages = [*question["history"], {"role": "user", "content": question["question"]}]
        parameters = self._settings.parameters
        if self._is_chat:
            streams = parameters.get("stream", True)
            options = {"stream": True, "stream_options": {"include_usage": True}} if streams else {}
            return {"messages": messages, **options, **parameters}
        if self._settings.request is None:
            turns = {"history": question["history"]} if question["history"] else {}
            return {"question": question["question"], **turns, **parameters}
        return _filled(self._settings.request, {**self._known, **question, "messages": messages})

    def ask(self, question: Mapping[str, Any]) -> Row:
        began = time.perf_counter()
        try:
            with self._client.stream("POST", self._url, json=self._body(question)) as response:
                row = self._read(response, began)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unreachable(self._redacted(f"No connection: {error}")) from None
        except httpx.HTTPError as error:
            raise Failed(self._redacted(f"{type(error).__name__}: {error}")) from None
        return row | ({"error": self._redacted(str(row["error"]))} if row.get("error") else {})

    def _read(self, response: httpx.Response, began: float) -> Row:
        status, kind = response.status_code, response.headers.get("content-type", "")
        if status >= 300:
            said = short_repr(
                self._redacted(" ".join(response.read().decode(errors="replace").split())), 300
            )
            is_general = status < 400 or status in (401, 403, 404, 405)
            raise (Unreachable if is_general else Failed)(f"HTTP {status}: {said}")
        if "event-stream" in kind or "ndjson" in kind:
            return self._streamed(_events(response, is_sse="event-stream" in kind), began)
        response.read()
        if "text/plain" in kind and not self._paths and not response.text.startswith("{"):
            return {"answer": response.text}
        try:
            document = response.json()
        except ValueError:
            raise Failed(
                f"The reply is not JSON: {short_repr(self._redacted(response.text))}"
            ) from None
        if not (row := self._row(document)) and isinstance(document, dict):
            raise Failed(f"No answer was found in the reply, whose keys are {list(document)[:12]}.")
        return row

    def _streamed(self, events: Iterator[Any], began: float) -> Row:
        stream, has_ended = Stream(began), False
        for event in events:
            has_ended |= event is _DONE or bool(jmespath.search("choices[0].finish_reason", event))
            if event is not _DONE:
                stream.add(self._row(event))
            if time.perf_counter() - began > self._settings.timeout_s:
                raise Failed("The stream did not end in time.")
        if self._is_chat and not (has_ended or stream.row.get("error")):
            raise Failed("The stream was cut off.")
        return stream.row

    def _row(self, document: Any) -> Row:
        found = {name: path.search(document) for name, path in self._paths.items()}
        # Whatever has no path of its own is looked for under the usual names.
        usual = document if isinstance(document, dict) else {}
        usual = {
            k: v
            for k, v in usual.items()
            if not isinstance(v, dict) or k in ("usage", "scores", "error")
        }
        if isinstance(document, str) or (isinstance(document, list) and not self._paths):
            return as_row(document)
        row = {k: v for k, v in as_row(usual).items() if k not in found}
        return row | as_row({name: value for name, value in found.items() if value is not None})

    def close(self) -> None:
        self._client.close()


def _compiled(paths: Mapping[str, str]) -> dict[str, Any]:
    known = [*OUTPUT_FIELDS, "scores", "index_fingerprint", "tool"]
    compiled = {}
    for name, path in paths.items():
        if name not in known and not name.startswith("predicted_"):
            raise not_found_error("field of a response", name, known)
        try:
            compiled[name] = jmespath.compile(path)
        except jmespath.exceptions.JMESPathError:
            raise InputError(
                f"{short_repr(path)} is not a JMESPath, such as docs[*].text."
            ) from None
    return compiled


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    """In the parsed JSON and in one pass, so that a question stays text whatever it holds."""
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if (whole := _PLACEHOLDER.fullmatch(template)) and whole[1] in values:
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda name: str(values.get(name[1], name[0])), template)


def _lines(response: httpx.Response) -> Iterator[str]:
    """Not iter_lines, which also splits at the U+2028 that a JSON string may hold."""
    rest = ""
    for text in response.iter_text():
        *lines, rest = (rest + text).split("\n")
        yield from (line.removesuffix("\r") for line in lines)
    yield from (rest, "")


def _events(response: httpx.Response, *, is_sse: bool) -> Iterator[Any]:
    name, data = "", list[str]()
    for line in _lines(response):
        if not is_sse:
            data = [line]
        elif line.startswith("event:"):
            name = line.removeprefix("event:").strip()
        elif line.startswith("data:"):
            data.append(line.removeprefix("data:").removeprefix(" "))
        if is_sse and line:  # an empty line ends an event
            continue
        text = "\n".join(data)
        if name == "error":
            yield {"error": text or "The stream ended in an error."}
        elif text:
            yield _DONE if text == "[DONE]" else _decoded(text)
        name, data = "", []


def _decoded(text: str) -> Any:
    """A bare word, or a citation such as [1], is a part of the answer."""
    with suppress(ValueError):
        if re.match(r'\{|"|\[\s*[{"]', text):
            return json.loads(text)
    return text
