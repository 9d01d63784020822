"""The shape of the package: its exports, its declared dependencies and its layout."""

import ast
import subprocess
import sys
import tomllib
from collections import Counter
from importlib import import_module
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import ragjury

ROOT = Path(__file__).parents[1]
SHIPPED_CODE = [
    ROOT / "app.py",
    *(
        path
        for folder in ("ragjury", "evaluators", "pages", "db")
        for path in sorted((ROOT / folder).rglob("*.py"))
    ),
]
FEATURES = sorted(path.parent.name for path in ROOT.glob("ragjury/_features/*/__init__.py"))
MAX_MODULES_PER_FOLDER = 25


@pytest.fixture(scope="module")
def imports():
    """Every absolute import in the shipped code, as (file, module, name or None)."""
    listed = []
    for path in SHIPPED_CODE:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                listed += [(path, alias.name, None) for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                listed += [(path, node.module, alias.name) for alias in node.names]
    return listed


@pytest.mark.parametrize("module", ["guard", "ranking", "text"])
def test_a_public_module_is_an_attribute_of_the_package_in_a_fresh_process(module):
    program = f"import ragjury; print(ragjury.{module}.__name__)"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.strip() == f"ragjury.{module}"


def test_the_three_lists_of_public_names_are_equal():
    tree = ast.parse(Path(ragjury.__file__).read_text(encoding="utf-8"))
    typing_block = next(node for node in tree.body if isinstance(node, ast.If))
    typed_homes = {
        alias.name: node.module.removeprefix("ragjury.")
        for node in typing_block.body
        for alias in node.names
        if node.module != "ragjury"
    }
    assert typed_homes == ragjury._HOMES
    assert sorted(typed_homes) == sorted(ragjury.__all__)


def test_every_imported_package_is_declared(imports):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for extra in project["optional-dependencies"].values() for line in extra]
    declared = {
        canonicalize_name(Requirement(line).name) for line in project["dependencies"] + extras
    }
    distributions = packages_distributions()
    packages = {module.partition(".")[0] for _, module, _ in imports}
    undeclared = [
        package
        for package in sorted(packages - sys.stdlib_module_names - {"ragjury"})
        # An extra that is not installed goes by its import name.
        if declared.isdisjoint(map(canonicalize_name, distributions.get(package, [package])))
    ]
    assert undeclared == []


@pytest.mark.parametrize("feature", FEATURES)
def test_others_use_only_what_a_feature_lists(feature, imports):
    package = f"ragjury._features.{feature}"
    folder = ROOT / "ragjury" / "_features" / feature
    listed = import_module(package).__all__
    reaching_inside = [
        f"{path.relative_to(ROOT)}: {module} {name}"
        for path, module, name in imports
        if folder not in path.parents
        if module.startswith(f"{package}.") or (module == package and name not in listed)
    ]
    assert reaching_inside == []


def test_no_folder_has_too_many_modules():
    modules = [path for path in SHIPPED_CODE if path.name != "__init__.py"]
    sizes = Counter(str(path.parent.relative_to(ROOT)) for path in modules)
    del sizes["db/migrations/versions"]  # They are one series, and only ever added to.
    assert {folder: size for folder, size in sizes.items() if size > MAX_MODULES_PER_FOLDER} == {}


@pytest.mark.parametrize("feature", FEATURES)
def test_each_feature_has_a_folder_of_tests(feature):
    assert list((ROOT / "tests" / "features" / feature).glob("test_*.py"))
