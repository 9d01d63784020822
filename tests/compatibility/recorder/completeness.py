"""Checks that a recording leaves out nothing that the release has added."""

import dataclasses
import tomllib
from pathlib import Path

import ragjury
from tests.compatibility import databases
from tests.compatibility.recorder import plan, private_calls

# The judge's model is known only so that it can be refused with advice.
_REFUSED_KEYS = {"judge.model"}
# A span waits there for five minutes at most.
_PASSING_TABLES = {"pending_spans"}


def require_every_json_command(commands):
    lines = [*plan.READING_COMMANDS, *plan.OTHER_COMMANDS, plan.RESTORE]
    missing = [
        name
        for name, command in commands.items()
        if "--json" in command["parameters"]
        and not any(f"ragjury {line} ".startswith(f"{name} ") for line in lines)
    ]
    assert not missing, f"Add these commands to recorder/plan.py: {missing}"


def require_every_page(urls):
    scripts = (Path(ragjury.__file__).parent.parent / "pages").glob("[!_]*.py")
    missing = {f"/{script.stem}" for script in scripts} - {url.partition("?")[0] for url in urls}
    assert not missing, f"Add these pages to recorder/plan.py: {missing}"


def require_every_table(url):
    empty = {table for table, rows in databases.all_rows(url).items() if not rows}
    assert empty <= _PASSING_TABLES, f"Fill these tables in recorder/filling.py: {empty}"


def require_every_file_key():
    for name, schema in private_calls.file_schemas().items():
        example = tomllib.loads(Path(name).read_text(encoding="utf-8"))
        missing = set(_unused_keys(schema, [example], schema["$defs"])) - _REFUSED_KEYS
        assert not missing, f"Add these keys to project/{name}: {missing}"


def _unused_keys(schema, examples, definitions, prefix=""):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    tables = [example for example in examples if isinstance(example, dict)]
    for key, part in schema.get("properties", {}).items():
        values = [table[key] for table in tables if key in table]
        if values:
            yield from _unused_keys(part, values, definitions, f"{prefix}{key}.")
        elif not key.startswith("_"):
            yield prefix + key
    if isinstance(part := schema.get("additionalProperties"), dict):
        values = [value for table in tables for value in table.values()]
        yield from _unused_keys(part, values, definitions, prefix)
    if part := schema.get("items"):
        values = [value for example in examples for value in example]
        yield from _unused_keys(part, values, definitions, prefix)


def require_every_evaluator_setting():
    example = tomllib.loads(Path("every_key/ragjury.toml").read_text(encoding="utf-8"))
    missing = []
    for family, evaluator in private_calls.built_in_evaluators():
        for field in dataclasses.fields(evaluator):
            key = field.metadata.get("also_called", field.name)
            if not key.startswith("_") and key not in example["evaluators"].get(family, {}):
                missing.append(f"evaluators.{family}.{key}")
    assert not missing, f"Add these keys to project/every_key/ragjury.toml: {missing}"
