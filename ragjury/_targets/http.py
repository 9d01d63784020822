"""An HTTP endpoint as the system under test."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx
import jmespath

from ragjury._errors import InputError, describe_error
from ragjury._formatting import short_repr
from ragjury._targets import secrets
from ragjury._targets.outputs import LIST_FIELDS, as_row
from ragjury._targets.settings import TargetSettings
from ragjury._targets.streams import StreamedReply
from ragjury._targets.system import Failed, Question, Row, System, Unreachable
from ragjury._targets.templates import Request, ResponsePaths

KEY_VARIABLE = "RAGJURY_TARGET_API_KEY"
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?")
# The event with which an OpenAI-compatible stream ends.
_DONE = object()
# These, like a redirect, are about the address or the key, and not about one question.
_UNREACHABLE_STATUSES = (401, 403, 404, 405)
# The only objects in a reply that are read without a path.
_KNOWN_OBJECTS = ("usage", "scores", "error", "tags")


class HttpSystem(System):
    """An HTTP endpoint, set up to be asked.

    A URL that ends in /v1 or /chat/completions, with no request of its own, is taken to be an
    OpenAI-compatible chat endpoint.
    """

    def __init__(self, settings: TargetSettings, corpus: Mapping[str, str] | None) -> None:
        self._settings = settings
        # Everything here is redacted from error messages.
        self._secrets = list(secrets.values_in(settings.parameters))

        self._url = self._expand_variables(settings.url or "")
        address = _parse_url(self._url)
        self._secrets += [address.password, *address.params.values()]
        path = address.path.rstrip("/")
        self._is_chat = settings.request is None and path.endswith(("/v1", "/chat/completions"))
        if self._is_chat and path.endswith("/v1"):
            self._url = str(address.copy_with(path=f"{path}/chat/completions"))
        headers = self._headers()

        self._paths = ResponsePaths(settings.response)
        self.takes_history = True
        self._request = None
        if settings.request is not None:
            values = dict(settings.parameters)
            if corpus is not None:
                values["corpus"] = [{"id": key, "text": text} for key, text in corpus.items()]
            self._request = Request(settings.request, values, settings.tag_arguments)
            self._require_placeholders(self._request)
            self.takes_history = self._request.has_history
            self.has_memory = "thread_id" in {*self._request.placeholders} - values.keys()
        self._client = httpx.Client(
            headers=headers,
            timeout=settings.timeout_s + 0.1,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
        )

    def ask(self, question: Question) -> Row:
        """Post one question, and read the reply, which may be streamed."""
        streamed = StreamedReply()
        try:
            with self._client.stream("POST", self._url, json=self._body(question)) as response:
                row = self._read_response(response, question, streamed)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unreachable(self._redacted(f"No connection: {error}")) from None
        except httpx.HTTPError as error:
            raise Failed(self._redacted(describe_error(error))) from None
        if row.get("error"):
            row["error"] = self._redacted(str(row["error"]))
        for name in row.keys() & {"tags", *LIST_FIELDS}:
            row[name] = secrets.redacted_within(row[name], self._secrets)
        return row

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def _expand_variables(self, text: str) -> str:
        """Replace each $NAME by the environment's value, which is then treated as a secret."""

        def value_of(match: re.Match[str]) -> str:
            value = os.environ.get(match[1], "").strip()
            if not value:
                raise InputError(f"The target needs the environment variable {match[1]}.")
            self._secrets.append(value)
            return value

        return _VARIABLE.sub(value_of, text)

    def _headers(self) -> dict[str, str]:
        templates = dict(self._settings.headers)
        has_authorization = "authorization" in map(str.lower, templates)
        if self._is_chat and not has_authorization and os.environ.get(KEY_VARIABLE):
            templates["Authorization"] = f"Bearer ${KEY_VARIABLE}"
        headers = {name: self._expand_variables(value) for name, value in templates.items()}
        for name, value in headers.items():
            if not all(text.isascii() and text.isprintable() for text in (name, value)):
                raise InputError("A header holds a character that HTTP does not allow.")
            # A key is a header's last word, as in "Bearer KEY".
            self._secrets += value.split()[-1:]
        return headers

    def _require_placeholders(self, request: Request) -> None:
        for name in (*self._settings.parameters, *self._settings.tag_arguments):
            if name not in request.placeholders:
                kind = "parameter" if name in self._settings.parameters else "tag"
                raise InputError(f'The request has no "{{{name}}}", so that {kind} is not sent.')

    def _redacted(self, text: str) -> str:
        return secrets.redacted(text, self._secrets)

    def _body(self, question: Question) -> Any:
        if self._request:
            return self._request.filled(question)
        parameters = self._settings.parameters
        body: dict[str, Any]
        if self._is_chat:
            body = {"messages": question.messages}
            # Streaming lets the time to the first token be measured.
            if parameters.get("stream", True):
                body |= {"stream": True, "stream_options": {"include_usage": True}}
        else:
            body = {"question": question.text}
            if question.history:
                body["history"] = question.history
        return body | parameters | question.tags

    def _read_response(
        self, response: httpx.Response, question: Question, streamed: StreamedReply
    ) -> Row:
        if response.status_code >= 300:
            raise self._http_failure(response)
        content_type = response.headers.get("content-type", "")
        if "event-stream" in content_type:
            return self._read_stream(_server_sent_events(response), question, streamed)
        if "ndjson" in content_type:
            events = (_decode_event(line) for line in _lines(response) if line)
            return self._read_stream(events, question, streamed)
        response.read()
        expects_json = self._paths or self._is_chat
        if "text/plain" in content_type and not expects_json and not response.text.startswith("{"):
            return {"answer": response.text}
        try:
            document = response.json()
        except ValueError:
            text = short_repr(self._redacted(response.text))
            raise Failed(f"The reply is not JSON: {text}") from None
        row = self._read_document(document, question)
        if row.keys() <= {"tags"} and isinstance(document, dict):
            raise Failed(f"No answer was found in the reply, whose keys are {list(document)[:12]}.")
        return row

    def _http_failure(self, response: httpx.Response) -> Failed:
        status = response.status_code
        body = " ".join(response.read().decode(errors="replace").split())
        message = f"HTTP {status}: {short_repr(self._redacted(body), 300)}"
        if status < 400 or status in _UNREACHABLE_STATUSES:
            return Unreachable(message)
        return Failed(message)

    def _read_stream(self, events: Iterator[Any], question: Question, reply: StreamedReply) -> Row:
        has_ended = False
        for event in events:
            if event is _DONE or jmespath.search("choices[0].finish_reason", event):
                has_ended = True
            if event is not _DONE:
                reply.add(event, self._read_document(event, question))
            if reply.elapsed_s > self._settings.timeout_s:
                raise Failed("The stream did not end in time.")
        if self._is_chat and not (has_ended or reply.row.get("error")):
            raise Failed("The stream was cut off.")
        return reply.row

    def _read_document(self, document: Any, question: Question) -> Row:
        """Read a JSON reply. A field with no path is looked for under its common names."""
        if isinstance(document, str) or (isinstance(document, list) and not self._paths):
            return as_row(document, question)
        top_level = dict(document) if isinstance(document, dict) else {}
        objects = {
            name: top_level.pop(name)
            for name, value in list(top_level.items())
            if isinstance(value, dict) and name not in _KNOWN_OBJECTS
        }
        if self._is_chat and isinstance(error := top_level.get("error"), dict):
            top_level["error"] = error.get("message") or error
        try:
            row = as_row(top_level, question)
            row["tags"] = objects | row.get("tags", {})
            return self._paths.applied(row, document, question)
        except (AttributeError, TypeError):
            text = short_repr(self._redacted(json.dumps(document, ensure_ascii=False)), 200)
            raise Failed(f"The reply has a malformed message or tool call: {text}") from None


def _parse_url(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host:
            return address
    raise InputError("The target's URL must look like https://HOST/PATH.")


def _lines(response: httpx.Response) -> Iterator[str]:
    """Split a streamed body into lines, and end with an empty one.

    httpx's `iter_lines` would also split at U+2028, which a JSON string may hold.
    """
    unfinished = ""
    for text in response.iter_text():
        *lines, unfinished = (unfinished + text).split("\n")
        for line in lines:
            yield line.removesuffix("\r")
    yield unfinished
    yield ""


def _server_sent_events(response: httpx.Response) -> Iterator[Any]:
    event_name = ""
    data_lines: list[str] = []
    for line in _lines(response):
        if line.startswith("event:"):
            event_name = line.removeprefix("event:").strip()
        elif line.startswith("data:"):
            data_lines.append(line.removeprefix("data:").removeprefix(" "))
        elif not line:
            # An empty line ends an event.
            text = "\n".join(data_lines)
            if event_name == "error":
                yield {"error": text or "The stream ended in an error."}
            elif text:
                yield _decode_event(text)
            event_name = ""
            data_lines = []


def _decode_event(text: str) -> Any:
    """Decode an event's JSON. A bare word, or a citation such as [1], is a part of the answer."""
    if text == "[DONE]":
        return _DONE
    if re.match(r'\{|"|\[\s*[{"]', text):
        with suppress(ValueError):
            return json.loads(text)
    return text
