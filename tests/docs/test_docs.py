import re
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.generated_docs import DOCS, pages

ROOT = DOCS.parent
MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def test_the_generated_pages_are_current():
    for name, content in pages().items():
        assert (DOCS / name).read_text(encoding="utf-8") == content, "Run: make docs"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page):
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {"__name__": __name__})
    targets = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_requirements_pin_what_the_project_asks_for():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, lines)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        assert pins[wanted.name] in wanted.specifier, "Run: make requirements"
