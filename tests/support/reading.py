"""Reading a file's cases without storing them."""

import json
from pathlib import Path

from ragjury._core.workspace import open_workspace
from ragjury._features.runs.drafts import read_drafts
from ragjury._readers.columns.user_map import ColumnMap
from ragjury._records.case import columns_of, join_rows


def read(outputs, golden=None, **columns):
    """The columns of each case of a file with one run, and the notes as one text."""
    (draft,) = read_drafts(
        open_workspace(), outputs, golden, column_map=ColumnMap(list(columns.items()))
    )
    pairs = draft.answered
    return [columns_of(join_rows(*pair)) for pair in pairs], " ".join(draft.pairing.all_notes)


def has(case, **fields):
    """Assert that a case has these values. Two underscores in a name stand for a dot."""
    assert {name: case.get(name.replace("__", ".")) for name in fields} == fields
    return True


def scores_of(case):
    return {
        name.removeprefix("scores."): value
        for name, value in case.items()
        if name.startswith("scores.")
    }


def write_json(name, document):
    Path(name).write_text(json.dumps(document, indent=1))
    return name
