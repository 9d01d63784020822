"""The environment variables that a release documented still have their effects.

These are written by hand, since no list of them exists to record. Add to them; remove nothing.
"""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

import ragjury
from tests.compatibility import databases

CASES = [{"question": "Which river?", "answer": "The Seine.", "reference": "Seine"}]
OPENAI = {"OPENAI_BASE_URL": "{origin}/v1", "OPENAI_API_KEY": "key-a"}
AZURE = {"AZURE_OPENAI_ENDPOINT": "{origin}", "AZURE_OPENAI_API_KEY": "key-a"}


@pytest.fixture
def connect(judge, monkeypatch):
    """Sets these variables in place of those of `judge`. "{origin}" is the judge's address."""

    def set_variables(variables):
        for name in judge.environment:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, value.format(origin=judge.origin))

    return set_variables


@pytest.mark.parametrize(
    ("metric", "variables", "path"),
    [
        ("self_check", OPENAI | {"RAGJURY_JUDGE_MODEL": "model-a"}, "/v1/chat/completions"),
        (
            "self_check",
            {
                "OPENAI_API_BASE": "{origin}/v1",
                "OPENAI_API_KEY": "key-a",
                "RAGJURY_JUDGE_MODEL": "model-a",
            },
            "/v1/chat/completions",
        ),
        (
            "self_check",
            AZURE
            | {
                "RAGJURY_JUDGE_MODEL": "model-a",
                "RAGJURY_JUDGE_DEPLOYMENT": "ours",
                "OPENAI_API_VERSION": "2025-01-01",
            },
            "/openai/deployments/ours/chat/completions?api-version=2025-01-01",
        ),
        (
            "semantic_similarity",
            AZURE
            | {
                "RAGJURY_EMBEDDING_MODEL": "model-a",
                "RAGJURY_EMBEDDING_DEPLOYMENT": "ours",
                "OPENAI_API_VERSION": "2025-01-01",
            },
            "/openai/deployments/ours/embeddings?api-version=2025-01-01",
        ),
        (
            "semantic_similarity",
            {
                "RAGJURY_EMBEDDING_BASE_URL": "{origin}/apart",
                "RAGJURY_EMBEDDING_API_KEY": "key-a",
                "RAGJURY_EMBEDDING_MODEL": "model-a",
            },
            "/apart/embeddings",
        ),
        (
            "moderation",
            OPENAI | {"RAGJURY_MODERATION_MODEL": "model-a", "RAGJURY_JUDGE_MODEL": "model-b"},
            "/v1/moderations",
        ),
    ],
)
def test_variables_choose_the_server_the_model_and_the_key(judge, connect, metric, variables, path):
    connect(variables)
    ragjury.evaluate(CASES, metrics=metric)
    call = judge.calls[0]
    assert call.path == path
    assert call.body["model"] == "model-a"
    assert {"key-a", "Bearer key-a"} & set(call.headers.values())


@contextmanager
def server_that_replies(reply):
    """Gives its address, and a list that gathers the Authorization headers that it is sent."""
    authorizations = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            authorizations.append(self.headers["Authorization"])
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", authorizations
        finally:
            server.shutdown()


def test_a_variable_holds_the_key_of_a_target(monkeypatch):
    monkeypatch.setenv("RAGJURY_TARGET_API_KEY", "key-a")
    golden = [{"question": "Which river?", "reference": "Seine"}]
    with server_that_replies({"choices": [{"message": {"content": "Seine"}}]}) as (url, sent):
        ragjury.run(golden, f"{url}/v1", metrics="exact_match")
    assert sent == ["Bearer key-a"]


def test_a_variable_holds_the_token_of_a_stream(monkeypatch):
    monkeypatch.setenv("RAGJURY_STREAM_TOKEN", "token-a")
    with server_that_replies({"stored": ["a"], "ignored": [], "rejected": []}) as (url, sent):
        stream = ragjury.Stream(url=url)
        stream.log("Which river?", "The Seine.", id="a")
        assert stream.flush()
    assert sent == ["Bearer token-a"]


def test_variables_name_the_database_to_diagnose_and_its_programs(postgres, monkeypatch, tmp_path):
    url = databases.new_towns_database(postgres)
    monkeypatch.setenv("RAGJURY_DIAGNOSE_URL", url)
    monkeypatch.setenv("RAGJURY_POSTGRES_BIN", str(tmp_path))
    diagnosis = ragjury.diagnose(drills=["backup"])
    assert diagnosis.database.endswith(url.rpartition("/")[2])
    # That folder has no pg_dump.
    assert diagnosis.has_undone_drill


@pytest.mark.unmigrated
def test_the_store_is_under_the_working_folder_unless_a_variable_names_it(
    cli, monkeypatch, tmp_path
):
    cli("runs")
    assert (tmp_path / ".ragjury" / "ragjury.db").exists()
    monkeypatch.setenv("RAGJURY_DATABASE_URL", "sqlite:///named.db")
    cli("runs")
    assert (tmp_path / "named.db").exists()
