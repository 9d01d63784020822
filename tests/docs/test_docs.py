import re
import tomllib
from textwrap import dedent

import pytest
from packaging.requirements import Requirement

from tests.generated_docs import DOCS, pages

ROOT = DOCS.parent
MANUAL = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]


def test_the_generated_pages_are_current():
    for name, content in pages().items():
        assert (DOCS / name).read_text(encoding="utf-8") == content, "Run: make docs"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_examples_run_and_links_resolve(page):
    text = page.read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    exec("\n".join(map(dedent, examples)), {"__name__": __name__})
    targets = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_requirements_pin_what_the_project_asks_for():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = {pin.name: next(iter(pin.specifier)).version for pin in map(Requirement, lines)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for wanted in map(Requirement, project["dependencies"]):
        assert pins[wanted.name] in wanted.specifier, "Run: make requirements"


def test_the_architecture_names_every_package_and_feature():
    text = (DOCS / "architecture.md").read_text(encoding="utf-8")
    package = ROOT / "ragjury"
    paths = [*package.iterdir(), *(package / "_features").iterdir()]
    names = {path.stem for path in paths if path.suffix in ("", ".py") and "__" not in path.name}
    assert names - set(re.findall(r"`(\w+)/?`", text)) == set()


@pytest.mark.parametrize(
    ("headline", "page", "figure"),
    [
        ("92% of short answers", "accuracy.md", "92.3%"),
        ("AUROC of 0.78", "accuracy.md", "0.781"),
        ("11 ms", "performance.md", "11 ms"),
        ("89% of 150", "safety.md", "**89%**"),
        ("4% false alarms", "safety.md", "4.0%"),
    ],
)
def test_the_readmes_headline_figures_stand_in_the_manual(headline, page, figure):
    assert headline in (ROOT / "README.md").read_text(encoding="utf-8")
    assert figure in (DOCS / page).read_text(encoding="utf-8")
