"""Rubrics: the templates, files, and stored versions. A version never changes."""

from functools import cache
from pathlib import Path

from ragjury._core.workspace import Workspace, tidy_name
from ragjury._errors import InputError, not_found_error
from ragjury._formatting import short_repr
from ragjury._paths import bundled
from ragjury._readers.documents import read_document
from ragjury._readers.files import is_file
from ragjury._records.review import PAIR_OPTIONS
from ragjury._records.rubric import Rubric
from ragjury._store import queues
from ragjury._store.database import LockName, Transaction, advisory_lock

DEFAULT_RUBRICS = {
    "answers": "answer_quality",
    "pairs": "preference",
    "passages": "passage_relevance",
}


@cache
def rubric_templates() -> dict[str, Rubric]:
    """By their files' names."""
    files = sorted(bundled("data", "rubrics").glob("*.toml"))
    return {path.stem: read_document(path, Rubric) for path in files}


def rubric_versions(workspace: Workspace) -> dict[str, list[Rubric]]:
    """Each rubric's versions by its name, from the first. An unused template has one."""
    with workspace.read() as tx:
        stored = queues.rubric_versions(tx)
    return {rubric.name: [rubric] for rubric in rubric_templates().values()} | stored


def find_rubric(workspace: Workspace, reference: str) -> Rubric:
    """A file, or the newest version of a rubric or template."""
    if is_file(reference):
        return read_document(Path(reference).expanduser(), Rubric)
    known = rubric_versions(workspace)
    name = (
        rubric_templates()[reference].name
        if reference in rubric_templates()
        else tidy_name(reference)
    )
    for candidate, history in known.items():
        if candidate.casefold() == name.casefold():
            return history[-1]
    raise not_found_error("rubric or file", reference, known)


def save_rubric(workspace: Workspace, rubric: Rubric) -> int:
    """Make this the rubric's newest version, and return its number."""
    with workspace.write() as tx:
        return store_rubric(tx, rubric, as_newest=True)


def store_rubric(tx: Transaction, rubric: Rubric, *, as_newest: bool = False) -> int:
    """The number of the version that equals this rubric, which is added if there is none."""
    advisory_lock(tx, LockName.RUBRICS)
    history = queues.rubric_versions(tx).get(rubric.name, [])
    for number in range(len(history), 0, -1):
        if history[number - 1] == rubric and (number == len(history) or not as_newest):
            return number
    # An edited template's first version is the template.
    unedited = [t for t in rubric_templates().values() if t.name == rubric.name and t != rubric]
    for number, version in enumerate(
        [rubric] if history else [*unedited, rubric], len(history) + 1
    ):
        queues.add_rubric_version(tx, version, number)
    return number


def why_rubric_misfits(rubric: Rubric, mode: str) -> str | None:
    """Why a queue of this mode cannot use the rubric."""
    asked = [criterion for criterion in rubric.criteria if criterion.type != "comment"]
    compares = [c.type == "category" and c.options == PAIR_OPTIONS for c in asked]
    if mode == "pairs" and not (compares and all(compares)):
        return f"every criterion must be a category with the options {', '.join(PAIR_OPTIONS)}"
    if mode == "passages" and not (asked and asked[0].points[:1] == [0] and not asked[0].optional):
        return "its first criterion must be a required scale from 0, for not relevant"
    if mode == "answers" and any(compares):
        return "it compares two answers"
    return None


def require_fit(rubric: Rubric, mode: str) -> None:
    if cause := why_rubric_misfits(rubric, mode):
        raise InputError(
            f"A queue of {mode} cannot use the rubric {short_repr(rubric.name)}: {cause}."
        )
