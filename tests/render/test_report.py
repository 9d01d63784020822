"""The HTML report."""

import json
import re
from pathlib import Path

import ragjury
from tests.support.samples import HOSTILE, numbered


def test_a_report_is_one_file_in_which_users_text_is_text(cli, write):
    name = HOSTILE[:90]
    for run, answer in (("base", "answer {n} of 30"), (name, HOSTILE.replace("{", "("))):
        ragjury.evaluate([row | {"question": HOSTILE} for row in numbered(30, answer)], name=run)
    cli("report", name, "--out", "out", "--baseline", "base")
    page, numbers = (
        Path("out/report.html").read_text(),
        json.loads(Path("out/results.json").read_text()),
    )
    assert not re.search(r"<(img|script|link)|<[^>]* (href|src)=|url\(|@import", page)
    for words in ("fails the gate", "Worse on", "&lt;img", "Wrong, passages unchecked"):
        assert words in page
    assert numbers["metrics"] == cli("show", name, "--json")["metrics"]
    assert (numbers["gate"]["passed"], numbers["failures"]["failing"]) == (False, 30)
    assert "Cannot write" in cli("report", "base", "--out", write("file", "x"), status=2).output
